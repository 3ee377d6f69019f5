"""What a model says about one video."""

from dataclasses import dataclass

import numpy as np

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
    """The segments found in a video, and the model's curves where they were asked for."""

    segments: Segments
    duration_s: float | None = None
    curves: Curves | None = None

    def totals(self) -> dict[str, tuple[int, float]]:
        """For each class that was found: its count, and its total duration in seconds."""
        names, index, counts = np.unique(self.segments.labels, return_inverse=True, return_counts=True)
        seconds = np.bincount(index, self.segments.durations_s, len(names))
        return {name: (int(n), float(s)) for name, n, s in zip(names, counts, seconds, strict=True)}
