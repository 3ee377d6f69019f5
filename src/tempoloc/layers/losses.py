"""Losses on scores per step."""

from collections.abc import Sequence

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from tempoloc.core.intervals import overlap
from tempoloc.core.spans import Spans


def joined(labelled: Sequence[Spans]) -> tuple[Spans, np.ndarray]:
    """All the spans, and the clip that each is from."""
    return Spans.join(labelled), np.repeat(np.arange(len(labelled)), [len(part) for part in labelled])


def coverage(labelled: Sequence[Spans], length: int, classes: int) -> np.ndarray:
    """(B, classes, T): the share of each step that each class covers."""
    spans, owner = joined(labelled)
    steps = np.arange(length)
    cover = np.zeros((len(labelled), classes, length), np.float32)
    np.add.at(cover, (owner, spans.classes), overlap(spans.bounds[:, None], np.stack([steps, steps + 1], axis=1)))
    return cover


def frame_loss(logits: Tensor, mask: Tensor, labelled: Sequence[Spans]) -> Tensor:
    """Teach `logits` (B, T, classes) the share of each step that each class covers."""
    return dense_loss(logits, coverage(labelled, *logits.shape[1:]), mask)


def dense_loss(logits: Tensor, wanted: np.ndarray, mask: Tensor) -> Tensor:
    """Cross-entropy of `logits` (B, T, K) against `wanted` (B, K, T), per positive step."""
    target = logits.float().new_tensor(wanted.clip(max=1)).mT
    loss = F.binary_cross_entropy_with_logits(logits.float(), target, reduction="none")
    return (loss * mask[..., None]).sum() / target.sum().clamp(min=len(logits))


def balanced_loss(logits: Tensor, positive: Tensor, real: Tensor) -> Tensor:
    """Half the mean cross-entropy of the `positive` entries, and half that of the other `real` ones."""
    loss = F.binary_cross_entropy_with_logits(logits.float(), positive.float(), reduction="none")
    yes, no = positive & real, ~positive & real
    return (loss * (yes / yes.sum().clamp(min=1) + no / no.sum().clamp(min=1))).sum() / 2
