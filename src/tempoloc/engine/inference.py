"""Run a model over a video of any length, in bounded memory."""

from typing import Any

import numpy as np
import torch

from tempoloc.core.example import Example
from tempoloc.core.spans import Spans
from tempoloc.engine.batches import padded, read
from tempoloc.localizers.base import Decoded, Model


@torch.inference_mode()
def infer(model: Model[Any], example: Example) -> Decoded:
    """Ranked spans and curves. A span belongs to the window whose core holds its centre."""
    core, halo = model.window or (example.length, 0)
    spans, class_scores, attention = [], [], []
    for first in range(0, example.length, core):
        start, stop = max(0, first - halo), min(example.length, first + core + halo)
        outputs = model(*padded([read(example, start, stop)]))
        decoded = model.decode({name: value[0].numpy() for name, value in outputs.items()}, stop - start)
        found = decoded.spans.moved(start)
        centres = found.bounds.mean(axis=1)
        spans.append(found[(first <= centres) & (centres < first + core)])
        inside = slice(first - start, first - start + core)
        class_scores.append(decoded.class_scores[inside].astype(np.float16))
        attention.append(decoded.attention[inside].astype(np.float16))
    return model.finish(Decoded(Spans.join(spans), np.concatenate(class_scores), np.concatenate(attention)))
