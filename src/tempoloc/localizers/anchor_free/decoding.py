"""From the network's outputs to ranked spans."""

from collections.abc import Mapping

import numpy as np

from tempoloc.core.curves import sigmoid
from tempoloc.core.intervals import mean_over, overlap, runs
from tempoloc.core.nms import soft_nms
from tempoloc.core.spans import Spans
from tempoloc.localizers.anchor_free.network import points
from tempoloc.localizers.base import Decoded

_FLOOR = 0.005
_SNAP_OFFSETS = np.linspace(-2, 2, 17)


def decode(outputs: Mapping[str, np.ndarray], length: int, levels: int) -> Decoded:
    """Score each point's segment by its own score and the frame scores inside it, then thin out."""
    centres, strides = points(length, levels)
    scores = sigmoid(outputs["logits"]) * (centres - strides / 2 < length)[:, None]
    # Each class keeps its best points however weak: a tag may say that it is there after all.
    point, label = np.nonzero(scores >= np.minimum(0.02, 0.7 * scores.max(axis=0)))
    reaches = (np.logaddexp(0, outputs["reaches"][point, label]) - 0.5) * strides[point, None]
    spans = Spans(centres[point, None] + reaches * (-1, 1), label, scores[point, label]).clipped(length)
    spans = spans[spans.lengths > 0].best(8 * length + 1000)

    frames = sigmoid(outputs["frames"])
    spans = spans.rescored(spans.scores**0.6 * mean_over(frames.T, spans.classes, spans.bounds) ** 0.4)
    spans = soft_nms(spans, sigma=0.3, floor=_FLOOR, most=length // 2 + 1, vote=0.6)
    return Decoded(_snapped(spans, sigmoid(outputs["edges"])), frames, frames.max(axis=1))


def _snapped(spans: Spans, edges: np.ndarray) -> Spans:
    """Draw each start and end towards the nearby steps that `edges` (T, 2) takes for one."""
    near = spans.bounds[..., None] + np.maximum(0.1 * spans.lengths, 0.5)[:, None, None] * _SNAP_OFFSETS
    centres = np.arange(len(edges)) + 0.5
    heights = np.stack([np.interp(near[:, side], centres, edges[:, side]) for side in (0, 1)], axis=1)
    weights = (heights**2 + 1e-6) * np.exp(-0.5 * _SNAP_OFFSETS**2)
    snapped = Spans((weights * near).sum(-1) / weights.sum(-1), spans.classes, spans.scores).clipped(len(edges))
    return snapped[snapped.lengths > 0]


def with_long_runs(decoded: Decoded, classes: np.ndarray, least: int) -> Decoded:
    """Add the runs of frame scores that last `least` steps or more, in the given `classes`.

    A point cannot see both ends of an action that outlasts a crop, so it finds pieces. The run
    replaces them. A dip shorter than an eighth of `least` does not end a run.
    """
    curves = decoded.class_scores.T[classes].astype(np.float32)
    active = curves > 0.5
    for row, (start, end) in zip(*runs(~active), strict=True):
        active[row, start:end] = end - start < least / 8 and start > 0 and end < active.shape[1]
    rows, bounds = runs(active)
    long = Spans(bounds.astype(np.float64), classes[rows], mean_over(curves, rows, bounds))
    long = long[long.lengths >= least]
    spans, scores = decoded.spans, decoded.spans.scores.copy()
    for run, label in zip(long.bounds, long.classes, strict=True):
        scores[(spans.classes == label) & (overlap(spans.bounds, run) > spans.lengths / 2)] *= 0.1
    return Decoded(Spans.join([spans.rescored(scores), long]), decoded.class_scores, decoded.attention)
