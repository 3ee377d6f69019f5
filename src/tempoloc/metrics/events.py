"""Precision and recall of final events, and the score thresholds that give the best of both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tempoloc.metrics.matching import Matches

#: The tIoU at which a final event counts as right.
EVENT_IOU = 0.5
DEFAULT_THRESHOLD = 0.4
_CANDIDATES = np.linspace(0.05, 0.95, 91)
#: A class with this many validation examples has its own best threshold count half.
_TRUST = 10


@dataclass(frozen=True)
class Counts:
    """`right` of `found` events matched one of `true` labelled ones."""

    right: int
    found: int
    true: int

    @staticmethod
    def of(matches: Sequence[Matches]) -> "Counts":
        """The totals of `matches`, at their first tIoU threshold."""
        return Counts(
            sum(int(m.hits[0].sum()) for m in matches),
            sum(int(m.counted[0].sum()) for m in matches),
            sum(m.instances for m in matches),
        )

    @property
    def precision(self) -> float:
        return self.right / max(self.found, 1)

    @property
    def recall(self) -> float:
        return self.right / max(self.true, 1)


def choose_thresholds(matches: Mapping[str, Matches], classes: Sequence[str]) -> np.ndarray:
    """Each class's threshold of best F1, drawn towards the common one where examples are few."""
    if not any(m.hits.any() for m in matches.values()):
        return np.full(len(classes), DEFAULT_THRESHOLD)
    common = best_threshold(list(matches.values()))
    thresholds = np.full(len(classes), common)
    for index, name in enumerate(classes):
        if (own := matches.get(name)) and own.hits.any():
            trust = own.instances / (own.instances + _TRUST)
            thresholds[index] += trust * (best_threshold([own]) - common)
    return thresholds.round(3)


def best_threshold(matches: Sequence[Matches]) -> float:
    """The middle of the thresholds whose F1 is about the best, since a lone peak is luck."""
    scores = np.concatenate([m.scores for m in matches])
    hits = np.concatenate([m.hits[0] for m in matches])
    found, right = (len(s) - np.searchsorted(np.sort(s), _CANDIDATES) for s in (scores, scores[hits]))
    f1 = 2 * right / (found + sum(m.instances for m in matches))
    return float(np.median(_CANDIDATES[f1 >= 0.98 * f1.max()]))
