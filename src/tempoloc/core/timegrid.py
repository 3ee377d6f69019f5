"""The only place where steps become seconds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tempoloc.core.segments import Segments
from tempoloc.core.spans import Spans


@dataclass(frozen=True)
class TimeGrid:
    """`length` equal steps from time 0: step i covers [i, i + 1) * step_s.

    The video ends at `duration_s`, which may lie inside the last step.
    """

    step_s: float
    length: int
    duration_s: float

    @staticmethod
    def covering(duration_s: float, step_s: float) -> TimeGrid:
        """The shortest grid that covers `duration_s`, forgiving rounded timestamps."""
        return TimeGrid(step_s, max(1, math.ceil(duration_s / step_s - 0.05)), duration_s)

    @property
    def centres_s(self) -> np.ndarray:
        return (np.arange(self.length) + 0.5) * self.step_s

    def coarser(self, factor: int) -> TimeGrid:
        """The grid whose steps each join `factor` of these."""
        return TimeGrid(self.step_s * factor, -(-self.length // factor), self.duration_s)

    def to_spans(self, segments: Segments, classes: Sequence[str]) -> Spans:
        """`segments` in steps, cut to the video. Those wholly outside it are dropped."""
        spans = Spans(
            segments.bounds_s / self.step_s,
            np.array([classes.index(label) for label in segments.labels], np.int64),
            np.ones(len(segments)),
        ).clipped(min(self.length, self.duration_s / self.step_s))
        return spans[spans.lengths > 0]

    def to_segments(self, spans: Spans, classes: Sequence[str]) -> Segments:
        """`spans` in seconds, cut to the video and rounded to a tenth of a millisecond."""
        bounds_s = np.clip(spans.bounds * self.step_s, 0, self.duration_s).round(4)
        segments = Segments(bounds_s, np.array(list(classes), object)[spans.classes], spans.scores)
        return segments[segments.durations_s > 0]
