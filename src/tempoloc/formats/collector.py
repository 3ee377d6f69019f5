"""What every label reader shares: checking entries, and gathering them by video."""

import logging
import math
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from bs4.dammit import UnicodeDammit

from tempoloc.core.dataset import Dataset, Record
from tempoloc.core.errors import TempolocError
from tempoloc.core.names import folded, video_name
from tempoloc.core.prediction import Curves
from tempoloc.core.segments import Segments
from tempoloc.formats.reading import Reading

log = logging.getLogger("tempoloc")
#: A video's name -> its seconds, if it is at hand.
Measure = Callable[[str], float | None]


def decode(data: bytes) -> str:
    """The text of a file saved as UTF-8, UTF-16 or Windows-1252."""
    return (UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or "") if data else ""


@dataclass
class Entries:
    """What has been read about one video so far, apart from its segments."""

    number: int
    name: str
    where: str
    media: str | None
    tags: dict[str, float | None] = field(default_factory=dict)
    duration_s: float | None = None
    fps: float | None = None
    subset: str | None = None
    curves: Curves | None = None


class Collector:
    """Takes the entries of one file or several. `where` is a place in the file `path`, such as 'line 7'."""

    def __init__(self, source: Path, reading: Reading, names_only: bool, measure: Measure | None) -> None:
        self.source = self.path = source
        self.reading, self.names_only, self.measure = reading, names_only, measure or (lambda name: None)
        #: Choices that must be made before these labels are learned from or scored against.
        self.doubts: list[str] = []
        #: Whether entries were passed over for a reason that the user was told.
        self.skipped = False
        self._by_spelling: dict[str, Entries] = {}
        self._videos: dict[str, Entries] = {}
        self._labels: dict[str, str] = {}
        self._classes: dict[str, tuple[str, str]] = {}
        #: Per segment: video number, start, end and score, all in a row; and its label.
        self._numbers: list[float] = []
        self._names: list[str] = []

    def error(self, where: str, message: str) -> TempolocError:
        return TempolocError(f"{self.path}, {where}: {message}")

    def skip(self, message: str) -> None:
        self.skipped = True
        log.warning(f"{self.path}: {message}")

    def rate(self, what: str) -> float:
        """The frame rate that the user gave. `what` says why one is needed."""
        if self.reading.fps is None:
            raise TempolocError(f"{self.path}: {what}, and the file does not state the rate. Give it with --fps.")
        return self.reading.fps

    def own_video(self) -> Entries:
        """The video of a file that names none."""
        return self.video(self.reading.video or self.path.stem.removesuffix(".audacity"), "the file's name")

    def video(self, written: str, where: str) -> Entries:
        """The entries of the video that `written` names."""
        if written not in self._by_spelling:
            name = video_name(written)
            if not name:
                raise self.error(where, "the video's name is missing. Write it on every row.")
            media = written.strip() if len(name) < len(written.strip()) else None
            entries = Entries(len(self._videos), name, self._placed(where), media)
            self._by_spelling[written] = self._videos.setdefault(folded(name), entries)
        return self._by_spelling[written]

    def tag(self, video: Entries, label: str, where: str, score: float | None = None) -> None:
        if not math.isfinite(score or 0):
            raise self.error(where, "times and scores must be finite numbers.")
        video.tags[self.label(label, where)] = score

    def event(self, video: Entries, start_s: float, end_s: float, label: str, score: float | None, where: str) -> None:
        if not math.isfinite(start_s + end_s + (score or 0)):
            raise self.error(where, "times and scores must be finite numbers.")
        if end_s < start_s:
            raise self.error(where, f"the end ({end_s:g} s) is before the start ({start_s:g} s). Correct one of them.")
        self._names.append(self._labels.get(label) or self.label(label, where))
        self._numbers += (video.number, start_s, end_s, math.nan if score is None else score)

    def _placed(self, where: str) -> str:
        return where if self.path == self.source else f"{self.path.name}, {where}"

    def label(self, written: str, where: str) -> str:
        """The class that `written` names."""
        if written not in self._labels:
            label = " ".join(unicodedata.normalize("NFC", written).replace("\0", " ").split())
            if not label:
                raise self.error(where, "there are times but no label. Name what happens.")
            first, first_where = self._classes.setdefault(folded(label), (label, self._placed(where)))
            if first != label:
                raise self.error(where, f"the class '{label}' is spelled '{first}' at {first_where}. Use one spelling.")
            self._labels[written] = label
        return self._labels[written]

    def dataset(self, predictions: bool) -> Dataset:
        """Corrected predictions have scores on some segments only. As labels, they then have none."""
        if not self._videos and not self.skipped:
            raise TempolocError(f"{self.source} names no video.")
        videos, numbers = list(self._videos.values()), np.array(self._numbers, np.float64).reshape(-1, 4)
        unscored = np.isnan(numbers[:, 3])
        if predictions and unscored.any() and not unscored.all():
            video = videos[int(numbers[unscored.argmax(), 0])]
            raise self.error(video.where, f"'{video.name}' has a segment with no score. Give all a score, or none.")
        segments = Segments(numbers[:, 1:3], np.array(self._names, object), None if unscored.any() else numbers[:, 3])
        order = np.argsort(numbers[:, 0], kind="stable")
        parts = np.split(order, np.searchsorted(numbers[order, 0], np.arange(1, len(videos))))
        records = {
            video.name: Record(
                own := segments[part],
                frozenset(video.tags).difference(own.labels if video.tags else ()),
                video.duration_s,
                video.subset,
                video.where,
                media=video.media,
                fps=video.fps,
                tag_scores={tag: score for tag, score in video.tags.items() if score is not None},
                curves=video.curves,
            )
            for video, part in zip(videos, parts, strict=False)
        }
        return Dataset(records, str(self.source), tuple(self.doubts))
