"""Intervals as models see them: in steps, with class numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Spans:
    """Half-open intervals in steps. Step i covers [i, i + 1).

    `bounds` is (N, 2), `classes` and `scores` are (N,). Labelled spans score 1.
    """

    bounds: np.ndarray
    classes: np.ndarray
    scores: np.ndarray

    @staticmethod
    def join(parts: Sequence[Spans]) -> Spans:
        """All of `parts` in order; empty if there is none."""
        return Spans(
            np.concatenate([np.zeros((0, 2)), *(part.bounds for part in parts)]),
            np.concatenate([np.zeros(0, np.int64), *(part.classes for part in parts)]),
            np.concatenate([np.zeros(0), *(part.scores for part in parts)]),
        )

    @property
    def lengths(self) -> np.ndarray:
        return self.bounds[:, 1] - self.bounds[:, 0]

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, index: np.ndarray) -> Spans:
        return Spans(self.bounds[index], self.classes[index], self.scores[index])

    def moved(self, shift: float = 0.0, scale: float = 1.0) -> Spans:
        """The spans at (bounds + shift) * scale."""
        return Spans((self.bounds + shift) * scale, self.classes, self.scores)

    def clipped(self, length: float) -> Spans:
        """The spans cut to [0, length]. Some may become empty."""
        return Spans(np.clip(self.bounds, 0, length), self.classes, self.scores)

    def rescored(self, scores: np.ndarray) -> Spans:
        return Spans(self.bounds, self.classes, scores)

    def best_by_class(self, classes: int) -> np.ndarray:
        """Each class's highest score; 0 for one with no span."""
        best = np.zeros(classes)
        np.maximum.at(best, self.classes, self.scores)
        return best

    def best(self, count: int) -> Spans:
        """The `count` highest-scoring spans, best first."""
        return self[np.argsort(-self.scores, kind="stable")[:count]]
