"""Non-maximum suppression."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tempoloc.core.spans import Spans


class Gate(NamedTuple):
    """Only spans with an IoU above `least` + `slope` * (the kept span's length) are suppressed."""

    least: float = 0.0
    slope: float = 0.0


OPEN = Gate()


def soft_nms(
    spans: Spans, sigma: float, floor: float, most: int, vote: float | None = None, gate: Gate = OPEN
) -> Spans:
    """Per class, keep the best span and multiply the other scores by exp(-IoU² / sigma).

    Ends at `most` spans a class, or when scores fall to `floor`. With `vote`, a kept span's
    bounds become the score-weighted mean of all that have at least that IoU with it.
    """
    return _suppress(spans, lambda ious: np.exp(ious * ious / -sigma), gate, floor, most, vote)


def hard_nms(spans: Spans, threshold: float) -> Spans:
    """Per class, keep the best span and drop those with more than `threshold` IoU with it."""
    return _suppress(spans, None, Gate(threshold), -np.inf, len(spans), None)


def _suppress(
    spans: Spans,
    decay: Callable[[np.ndarray], np.ndarray] | None,
    gate: Gate,
    floor: float,
    most: int,
    vote: float | None,
) -> Spans:
    """Spans are sorted by start, so that each round touches only the slice that can overlap its winner."""
    spans = spans[np.lexsort((spans.bounds[:, 0], spans.classes))]
    kept: list[tuple[float, float, int, float]] = []
    for own in np.split(np.arange(len(spans)), np.flatnonzero(np.diff(spans.classes)) + 1) if len(spans) else ():
        starts, ends = spans.bounds[own].T.astype(np.float64, order="C")
        lengths, left, label = ends - starts, spans.scores[own].astype(np.float64), int(spans.classes[own[0]])
        votes, longest = np.maximum(left**2, 1e-60), float(lengths.max())
        for _ in range(min(most, len(own))):
            best = left.argmax()
            start, end, score = starts.item(best), ends.item(best), left.item(best)
            if score <= floor:
                break
            length = max(end - start, 1e-30)
            least = gate.least + gate.slope * length
            # An IoU above `least` bounds how far apart two starts can be.
            earliest = start - min(longest, length * (1 / least - 1) if least else longest)
            near = slice(*starts.searchsorted((earliest - 1e-9, end - least * length + 1e-9)).tolist())
            shared = np.minimum(ends[near], end) - np.maximum(starts[near], start)
            ious = shared / (lengths[near] + length - shared)
            if vote is not None and (total := (weights := (ious >= vote) * votes[near]).sum()):
                start, end = weights @ starts[near] / total, weights @ ends[near] / total
            kept.append((start, end, label, score))
            (hit,) = (ious > least).nonzero()
            if decay is None:
                left[near][hit] = -np.inf
            else:
                left[near][hit] *= decay(ious[hit])
            left[best] = -np.inf
    table = np.array(kept).reshape(-1, 4)
    return Spans(table[:, :2], table[:, 2].astype(np.int64), table[:, 3])
