"""A video as a model learns from it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from tempoloc.core.features import Rows
from tempoloc.core.spans import Spans


@dataclass(frozen=True, eq=False)
class _SomeRows:
    values: Rows
    rows: np.ndarray

    def __getitem__(self, rows: slice) -> np.ndarray:
        wanted = self.rows[rows]
        stretches = np.split(wanted, np.flatnonzero(np.diff(wanted) > 1) + 1)
        return np.concatenate([self.values[stretch[0] : stretch[-1] + 1] for stretch in stretches])


@dataclass(frozen=True, eq=False)
class Example:
    """`length` model steps of a video, from step `first` on. A step averages `pool` rows.

    `tags` (classes,) is 1 for each class that happens. `spans` has the times that are known.
    """

    name: str
    values: Rows
    length: int
    tags: np.ndarray
    spans: Spans
    pool: int = 1
    first: int = 0

    @property
    def untimed(self) -> np.ndarray:
        """(classes,) True for each class that happens, but at unknown times."""
        untimed = self.tags > 0
        untimed[self.spans.classes] = False
        return untimed

    def read(self, start: int, stop: int) -> np.ndarray:
        """Steps [start, stop) as (steps, channels), in the stored type unless they are pooled."""
        start, stop = self.first + start, self.first + min(stop, self.length)
        rows = self.values[start * self.pool : stop * self.pool]
        if self.pool == 1:
            return rows
        edges = np.arange(0, len(rows), self.pool)
        counts = np.diff(edges, append=len(rows)).astype(np.float32)
        return np.add.reduceat(rows.astype(np.float32), edges) / counts[:, None]

    def without(self, ignored: np.ndarray) -> Example:
        """This whole video with the steps that touch `ignored` (N, 2) cut out, unless an action is labelled there."""
        kept = np.ones(self.length, bool)
        for bounds, value in ((ignored, False), (self.spans.bounds, True)):
            for start, end in bounds.clip(0, self.length).tolist():
                kept[int(start) : math.ceil(end)] = value
        if kept.all():
            return self
        before = np.cumsum(~kept)[self.spans.bounds[:, :1].astype(int)]
        spans = Spans(self.spans.bounds - before, self.spans.classes, self.spans.scores)
        rows = np.flatnonzero(np.repeat(kept, self.pool))
        return replace(self, values=_SomeRows(self.values, rows), length=int(kept.sum()), spans=spans)

    def part(self, start: int, stop: int) -> Example:
        """Steps [start, stop) of a timed example, as an example of their own."""
        spans = self.spans.moved(-start).clipped(stop - start)
        spans = spans[spans.lengths > 0]
        tags = np.isin(np.arange(len(self.tags)), spans.classes).astype(np.float32)
        return replace(self, length=stop - start, tags=tags, spans=spans, first=self.first + start)
