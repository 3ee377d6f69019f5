"""BORIS plays several files in a row on one clock. This puts its events back into those files."""

import math
from collections.abc import Sequence

from tempoloc.core.errors import TempolocError
from tempoloc.core.names import match_names, video_name
from tempoloc.formats.collector import Collector
from tempoloc.formats.reading import paired


class Player:
    """`files` in order, the first starting at `offset_s`. An unknown length is looked up, or asked for."""

    def __init__(
        self, collector: Collector, files: Sequence[str], lengths_s: Sequence[float | None], offset_s: float, where: str
    ) -> None:
        self.collector, self.videos = collector, [collector.video(file, where) for file in files]
        self.edges_s = [offset_s]
        for video, length_s in zip(self.videos, lengths_s, strict=True):
            video.duration_s = length_s or video.duration_s
            if video is not self.videos[-1] and not collector.names_only:
                length_s = length_s or known_length(collector, video.name)
                if length_s is None:
                    raise collector.error(
                        where,
                        f"{', '.join(files)} share one clock, and the file does not say how long '{video.name}' is. "
                        f"Give --lengths {video.name.rpartition('/')[2]}=SECONDS, or the BORIS project itself.",
                    )
                self.edges_s.append(self.edges_s[-1] + length_s)
        self.edges_s.append(math.inf)

    def add(self, start_s: float, end_s: float, label: str, score: float | None, where: str) -> None:
        """An event that spans a join becomes one in each file."""
        for video, first_s, last_s in zip(self.videos, self.edges_s, self.edges_s[1:], strict=False):
            if not (end_s < first_s or start_s >= last_s or start_s < end_s == first_s):
                bounds_s = max(start_s, first_s) - first_s, min(end_s, last_s) - first_s
                self.collector.event(video, round(bounds_s[0], 6), round(bounds_s[1], 6), label, score, where)


def known_length(collector: Collector, name: str) -> float | None:
    given = paired(collector.reading.lengths, "--lengths")
    if (index := match_names([name], list(map(video_name, given))).get(name)) is None:
        return collector.measure(name)
    try:
        return float(list(given.values())[index])
    except ValueError as error:
        raise TempolocError(f"--lengths takes NAME=SECONDS, and not '{collector.reading.lengths}'.") from error
