"""What a label file says."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from tempoloc.core.errors import TempolocError
from tempoloc.core.prediction import Curves, Prediction
from tempoloc.core.segments import Segments

#: The label of a span that has no class.
PROPOSAL = "action"


@dataclass(frozen=True, eq=False)
class Record:
    """The labels of one video.

    `untimed` names the classes that happen at unknown times. A record with neither segments nor
    such tags says that nothing happens. `where` is the place in the file that first names it.
    `ignored_s` (N, 2) are stretches that count neither in training nor in scoring. `media` is the video's
    path as the file has it. A prediction may also have `tag_scores` and `curves`.
    """

    segments: Segments = field(default_factory=Segments.of)
    untimed: frozenset[str] = frozenset()
    duration_s: float | None = None
    subset: str | None = None
    where: str = ""
    ignored_s: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    media: str | None = None
    fps: float | None = None
    tag_scores: dict[str, float] = field(default_factory=dict)
    curves: Curves | None = None

    @staticmethod
    def of(prediction: Prediction) -> Record:
        media = str(prediction.video.absolute()) if prediction.video else None
        return Record(
            prediction.segments,
            duration_s=prediction.duration_s,
            media=media,
            fps=prediction.fps,
            curves=prediction.curves,
        )

    @property
    def tags(self) -> frozenset[str]:
        """Every class that happens in the video."""
        return self.untimed | frozenset(self.segments.labels)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Records by video name, as read from `source`. `doubts` are choices that its reader left to the user.

    `set_aside` names the videos of `source` that are in other subsets.
    """

    records: dict[str, Record]
    source: str = "the labels"
    doubts: tuple[str, ...] = ()
    set_aside: tuple[str, ...] = ()

    @staticmethod
    def of(predictions: Mapping[str, Prediction]) -> Dataset:
        return Dataset({name: Record.of(prediction) for name, prediction in predictions.items()}, "the predictions")

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({tag for record in self.records.values() for tag in record.tags}))

    @property
    def subsets(self) -> list[str]:
        return sorted({record.subset for record in self.records.values() if record.subset})

    def subset(self, name: str) -> Dataset:
        """The videos of one subset, whatever its letter case."""
        records = {
            video: record
            for video, record in self.records.items()
            if (record.subset or "").casefold() == name.casefold()
        }
        if not records:
            cure = f"It has: {', '.join(self.subsets)}." if self.subsets else "Leave out --subset."
            raise TempolocError(f"{self.source} has no subset '{name}'. {cure}")
        return Dataset(
            records, self.source, self.doubts, tuple(video for video in self.records if video not in records)
        )
