"""What a model says about one video."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from tempoloc.core.intervals import union_length
from tempoloc.core.notebook import timeline
from tempoloc.core.segments import Segments
from tempoloc.core.timegrid import TimeGrid


@dataclass(frozen=True, eq=False)
class Curves:
    """Scores per step of `grid`: `class_scores` is (T, classes) and `attention` is (T,)."""

    grid: TimeGrid
    classes: tuple[str, ...]
    class_scores: np.ndarray
    attention: np.ndarray


@dataclass(frozen=True, eq=False)
class Prediction:
    """The segments found in a video, and the model's curves where they were asked for.

    `video` and `fps` are known if the input was a video.
    """

    segments: Segments
    duration_s: float | None = None
    curves: Curves | None = None
    video: Path | None = None
    fps: float | None = None

    def _repr_html_(self) -> str:
        return timeline(self.video.name if self.video else "", self.segments, self.duration_s)

    def totals(self) -> dict[str, tuple[int, float]]:
        """For each class that was found: its count, and the seconds that it covers."""
        labels, bounds_s = self.segments.labels, self.segments.bounds_s
        return {name: (int((own := labels == name).sum()), union_length(bounds_s[own])) for name in sorted(set(labels))}


class Predictions(dict[str, Prediction]):
    """Predictions by video id. A notebook shows the timelines of the first twenty."""

    def _repr_html_(self) -> str:
        shown = "".join(timeline(name, found.segments, found.duration_s) for name, found in islice(self.items(), 20))
        return shown + f"<p>And {len(self) - 20} more videos.</p>" * (len(self) > 20)
