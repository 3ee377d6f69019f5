"""What the detector learns from labelled spans."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tempoloc.core.spans import Spans
from tempoloc.layers.losses import dense_loss, frame_loss, joined
from tempoloc.localizers.anchor_free.network import points


def assign(spans: Spans, centres: np.ndarray, strides: np.ndarray) -> np.ndarray:
    """(spans, points): True where a point is to predict a span.

    Those are the points near its middle, on the two levels where it is 3 to 12 strides long.
    Every span gets at least the nearest point of one level, however short or long it is.
    """
    lengths = spans.lengths[:, None]
    fits = ((lengths >= 3 * strides) | (strides == 1)) & ((lengths < 12 * strides) | (strides == strides[-1]))
    radius = np.clip(lengths / 2, 0.5 * strides, 1.5 * strides)
    return fits & (np.abs(centres - spans.bounds.mean(axis=1)[:, None]) <= radius)


def detection_losses(
    outputs: dict[str, Tensor], mask: Tensor, labelled: Sequence[Spans], levels: int
) -> dict[str, Tensor]:
    """Named, weighted losses for the network's `outputs` on clips with the `labelled` spans."""
    clips, length = mask.shape
    logits = outputs["logits"].float()
    spans, owner = joined(labelled)
    centres, strides = points(length, levels)
    real = mask[:, np.minimum(centres - strides / 2, length - 1).astype(int)] & mask.new_tensor(
        centres - strides / 2 < length
    )
    span, point = np.nonzero(assign(spans, centres, strides))
    chosen = owner[span], point, spans.classes[span]
    positives = max(len(span), clips)

    true = logits.new_tensor((spans.bounds[span] - centres[point, None]) * (-1, 1) / strides[point, None])
    reaches = F.softplus(outputs["reaches"][chosen].float()) - 0.5
    # Intersection over the hull: the IoU, which goes on below 0 for segments that do not meet.
    ious = torch.minimum(reaches, true).sum(1) / torch.maximum(reaches, true).sum(1)
    # Quality focal loss: a point's class score is to be the IoU of its own segment.
    quality = torch.zeros_like(logits)
    quality[chosen] = ious.detach().clamp(min=0)
    focal = (
        F.binary_cross_entropy_with_logits(logits, quality, reduction="none") * (logits.sigmoid() - quality).square()
    )

    steps = np.arange(length)
    edges = np.zeros((clips, 2, length), np.float32)
    spread = np.maximum(0.6, 0.05 * spans.lengths)[:, None, None]
    np.add.at(edges, owner, np.exp(-0.5 * ((steps + 0.5 - spans.bounds[..., None]) / spread) ** 2))
    return {
        "class": (focal * real[..., None]).sum() / positives,
        "bounds": 2 * (1 - ious).sum() / positives,
        "frames": frame_loss(outputs["frames"], mask, labelled),
        "edges": 0.25 * dense_loss(outputs["edges"], edges, mask),
    }
