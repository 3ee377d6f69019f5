"""From scores per step to spans."""

import numpy as np

from tempoloc.core.intervals import integrate, mean_over, runs
from tempoloc.core.spans import Spans

_LEVELS = np.linspace(0.1, 0.8, 8)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-30, 30)))


def softmax(logits: np.ndarray) -> np.ndarray:
    return np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))


def contrasting_runs(curves: np.ndarray, brief: float = 4) -> Spans:
    """The runs of each of `curves` (T, classes) above eight shares of its peak.

    A run scores its mean minus that of its flanks, and half of that if it is only `brief` steps long.
    """
    curves = curves.T
    above = curves[:, None] > _LEVELS[:, None] * curves.max(axis=1)[:, None, None]
    rows, bounds = runs(above.reshape(-1, curves.shape[1]))
    classes, lengths = rows // len(_LEVELS), bounds[:, 1] - bounds[:, 0]
    flank = np.maximum(lengths / 4, 1)
    inner = mean_over(curves, classes, bounds)
    outer = (integrate(curves, classes, bounds + flank[:, None] * (-1, 1)) - inner * lengths) / (2 * flank)
    return Spans(bounds.astype(np.float64), classes, np.maximum(inner - outer, 1e-30) * lengths / (lengths + brief))
