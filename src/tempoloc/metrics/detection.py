"""Mean average precision over segments, by ActivityNet's protocol or THUMOS14's."""

from collections.abc import Sequence

import numpy as np

from tempoloc.metrics.matching import Sides, match
from tempoloc.metrics.scores import DEFAULT_IOUS, DetectionScores


def precisions(hits: np.ndarray, counted: np.ndarray | None, interpolated: bool) -> np.ndarray:
    """The precision at each of ranked detections; `hits` (..., detections) marks the true ones."""
    seen = np.arange(1, hits.shape[-1] + 1) if counted is None else np.maximum(np.cumsum(counted, axis=-1), 1)
    precision = np.cumsum(hits, axis=-1) / seen
    return np.maximum.accumulate(precision[..., ::-1], axis=-1)[..., ::-1] if interpolated else precision


def detection_scores(
    sides: Sides, ious: Sequence[float] = DEFAULT_IOUS, protocol: str = "activitynet"
) -> DetectionScores:
    """Detections on a video that the truth lacks are false. THUMOS14's AP is not interpolated."""
    matches = {name: m for name, m in match(sides, ious, by_truth=protocol == "thumos14").items() if m.instances}
    ap = {
        name: (precisions(m.hits, m.counted, protocol != "thumos14") * m.hits).sum(axis=-1) / m.instances
        for name, m in matches.items()
    }
    return DetectionScores(
        protocol=protocol, ious=tuple(ious), ap=ap, instances={n: m.instances for n, m in matches.items()}
    )
