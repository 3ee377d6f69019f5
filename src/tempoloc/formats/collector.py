"""What every label reader shares: checking entries, and gathering them by video."""

import math
import unicodedata
from dataclasses import dataclass, field

from bs4.dammit import UnicodeDammit

from tempoloc.core.dataset import Dataset, Record
from tempoloc.core.errors import TempolocError
from tempoloc.core.names import folded, video_name
from tempoloc.core.segments import Event, Segments


def decode(data: bytes) -> str:
    """The text of a file saved as UTF-8, UTF-16 or Windows-1252."""
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


@dataclass
class Entries:
    """What has been read about one video so far."""

    name: str
    where: str
    events: list[Event] = field(default_factory=list)
    tags: set[str] = field(default_factory=set)
    duration_s: float | None = None
    subset: str | None = None


class Collector:
    """Takes a reader's entries. `where` is a place in the file, such as 'line 7'."""

    def __init__(self, source: str, names_only: bool = False) -> None:
        self.source, self.names_only = source, names_only
        self._by_spelling: dict[str, Entries] = {}
        self._videos: dict[str, Entries] = {}
        self._labels: dict[str, str] = {}
        self._classes: dict[str, tuple[str, str]] = {}

    def error(self, where: str, message: str) -> TempolocError:
        return TempolocError(f"{self.source}, {where}: {message}")

    def video(self, written: str, where: str) -> Entries:
        """The entries of the video that `written` names."""
        if written not in self._by_spelling:
            name = video_name(written)
            if not name:
                raise self.error(where, "the video's name is missing. Write it on every row.")
            self._by_spelling[written] = self._videos.setdefault(folded(name), Entries(name, where))
        return self._by_spelling[written]

    def tag(self, video: Entries, label: str, where: str) -> None:
        video.tags.add(self._label(label, where))

    def event(self, video: Entries, start_s: float, end_s: float, label: str, score: float | None, where: str) -> None:
        if not math.isfinite(start_s + end_s + (score or 0)):
            raise self.error(where, "times and scores must be finite numbers.")
        if end_s < start_s:
            raise self.error(where, f"the end ({end_s:g} s) is before the start ({start_s:g} s). Correct one of them.")
        video.events.append(Event(start_s, end_s, self._label(label, where), score))

    def _label(self, written: str, where: str) -> str:
        if written not in self._labels:
            label = " ".join(unicodedata.normalize("NFC", written).replace("\0", " ").split())
            if not label:
                raise self.error(where, "there are times but no label. Name what happens.")
            first, first_where = self._classes.setdefault(folded(label), (label, where))
            if first != label:
                raise self.error(where, f"the class '{label}' is spelled '{first}' at {first_where}. Use one spelling.")
            self._labels[written] = label
        return self._labels[written]

    def dataset(self) -> Dataset:
        if not self._videos:
            raise TempolocError(f"{self.source} names no video.")
        scored = {event.score is not None for video in self._videos.values() for event in video.events}
        if len(scored) > 1:
            video = next(v for v in self._videos.values() if any(e.score is None for e in v.events))
            raise self.error(video.where, f"'{video.name}' has a segment with no score. Give all a score, or none.")
        records = {
            video.name: Record(
                Segments.of(video.events),
                frozenset(video.tags - {event.label for event in video.events}),
                video.duration_s,
                video.subset,
                video.where,
            )
            for video in self._videos.values()
        }
        return Dataset(records, self.source)
