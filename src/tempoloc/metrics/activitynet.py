"""ActivityNet's mean average precision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tempoloc.core.segments import Segments
from tempoloc.metrics.matching import match

DEFAULT_IOUS = (0.3, 0.4, 0.5, 0.6, 0.7)


@dataclass(frozen=True, eq=False)
class DetectionScores:
    """Average precision, as fractions, at each of `ious` for each class with a true segment."""

    ious: tuple[float, ...]
    ap: dict[str, np.ndarray]

    @property
    def map(self) -> dict[float, float]:
        """The mean over classes, by tIoU threshold."""
        return dict(zip(self.ious, np.mean(list(self.ap.values()), axis=0).tolist(), strict=True))

    @property
    def average_map(self) -> float:
        return float(np.mean(list(self.ap.values())))

    def to_json(self) -> dict[str, object]:
        """The object that `evaluate --json` prints."""
        keys = [f"{threshold:g}" for threshold in self.ious]
        return {
            "protocol": "activitynet",
            "mAP": dict(zip(keys, self.map.values(), strict=True)),
            "average_mAP": self.average_map,
            "AP": {label: dict(zip(keys, ap.tolist(), strict=True)) for label, ap in self.ap.items()},
        }


def average_precision(hits: np.ndarray, instances: int) -> np.ndarray:
    """Interpolated AP of ranked detections; `hits` (..., detections) marks the true ones."""
    precision = np.cumsum(hits, axis=-1) / np.arange(1, hits.shape[-1] + 1)
    envelope = np.maximum.accumulate(precision[..., ::-1], axis=-1)[..., ::-1]
    return (envelope * hits).sum(axis=-1) / instances


def detection_scores(
    detections: Mapping[str, Segments], truth: Mapping[str, Segments], ious: Sequence[float] = DEFAULT_IOUS
) -> DetectionScores:
    """Score `detections` by video. Those on a video that `truth` lacks are false."""
    matches = match(detections, truth, ious)
    ap = {name: average_precision(m.hits, m.instances) for name, m in matches.items() if m.instances}
    return DetectionScores(tuple(ious), ap)
