"""Non-maximum suppression, for all classes at once."""

from collections.abc import Callable

import numpy as np

from tempoloc.core.intervals import iou
from tempoloc.core.spans import Spans


def soft_nms(spans: Spans, sigma: float, floor: float, most: int, vote: float | None = None) -> Spans:
    """Per class, keep the best span and multiply the other scores by exp(-IoU² / sigma).

    Ends at `most` spans a class, or when scores fall to `floor`. With `vote`, a kept span's
    bounds become the score-weighted mean of all that have at least that IoU with it.
    """
    return _suppress(spans, lambda ious: np.exp(-(ious**2) / sigma), floor, most, vote)


def hard_nms(spans: Spans, threshold: float) -> Spans:
    """Per class, keep the best span and drop those with more than `threshold` IoU with it."""
    return _suppress(spans, lambda ious: np.where(ious > threshold, np.nan, 1), -np.inf, len(spans))


def _suppress(
    spans: Spans, decay: Callable[[np.ndarray], np.ndarray], floor: float, most: int, vote: float | None = None
) -> Spans:
    """Each round keeps one span of every class. A score of NaN marks a span that is out."""
    spans = spans[np.argsort(spans.classes, kind="stable")]
    classes, first, group = np.unique(spans.classes, return_index=True, return_inverse=True)
    left = spans.scores.astype(np.float64)
    kept = []
    for _ in range(min(most, len(spans))):
        top = np.fmax.reduceat(left, first)
        alive = top > floor
        if not alive.any():
            break
        is_top = np.where(left == top[group], np.arange(len(left)), len(left) - 1)
        winners = np.minimum.reduceat(is_top, first)
        bounds = spans.bounds[winners]
        ious = iou(spans.bounds, bounds[group])
        if vote is not None:
            weights = (ious >= vote) * spans.scores.astype(np.float64) ** 2
            weights[winners] = np.maximum(weights[winners], 1e-30)
            votes = np.add.reduceat(weights[:, None] * spans.bounds, first)
            bounds = votes / np.maximum(np.add.reduceat(weights, first), 1e-300)[:, None]
        kept.append(Spans(bounds, classes, top)[alive])
        left *= decay(ious)
        left[winners[alive]] = np.nan
    return Spans.join(kept)
