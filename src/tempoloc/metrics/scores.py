"""What each protocol's result holds. All scores are fractions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

DEFAULT_IOUS = (0.3, 0.4, 0.5, 0.6, 0.7)


@dataclass(frozen=True, eq=False, kw_only=True)
class Scores:
    """`unmatched` lists the videos and classes that only one side has."""

    protocol: str
    unmatched: dict[str, list[str]] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """The object that `evaluate --json` prints."""
        return {"protocol": self.protocol, **self._figures(), "unmatched": self.unmatched}

    def _figures(self) -> dict[str, Any]:
        raise NotImplementedError


@dataclass(frozen=True)
class Agreement:
    """How well final events agree with the labels. The last two need the videos' durations."""

    true: int
    found: int
    precision: float
    recall: float
    f1: float
    false_alarms_per_hour: float | None
    kappa: float | None


@dataclass(frozen=True, eq=False, kw_only=True)
class DetectionScores(Scores):
    """Average precision at each of `ious`, for each class with a true segment.

    `events` and `events_by_class` are there if the predictions are final events rather than a ranked list.
    """

    ious: tuple[float, ...]
    ap: dict[str, np.ndarray]
    instances: dict[str, int]
    events: Agreement | None = None
    events_by_class: dict[str, Agreement] = field(default_factory=dict)

    @property
    def map(self) -> dict[float, float]:
        """The mean over classes, by tIoU threshold."""
        return dict(zip(self.ious, np.mean(list(self.ap.values()), axis=0).tolist(), strict=True))

    @property
    def average_map(self) -> float:
        return float(np.mean(list(self.ap.values())))

    def _figures(self) -> dict[str, Any]:
        keys = [f"{threshold:g}" for threshold in self.ious]
        by_class = {label: vars(agreement) for label, agreement in self.events_by_class.items()}
        return {
            "mAP": dict(zip(keys, self.map.values(), strict=True)),
            "average_mAP": self.average_map,
            "AP": {label: dict(zip(keys, ap.tolist(), strict=True)) for label, ap in self.ap.items()},
            "events": self.events and vars(self.events) | {"classes": by_class},
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class ProposalScores(Scores):
    """`recall` (100,) is the average recall at 1 to 100 proposals a video, on average."""

    recall: np.ndarray
    auc: float

    def _figures(self) -> dict[str, Any]:
        return {f"AR@{count}": float(self.recall[count - 1]) for count in (1, 5, 10, 50, 100)} | {"AUC": self.auc}


@dataclass(frozen=True, eq=False, kw_only=True)
class FrameScores(Scores):
    """Average precision over sampled frames, for each class that some such frame has."""

    ap: dict[str, float]

    @property
    def average_map(self) -> float:
        return float(np.mean(list(self.ap.values())))

    def _figures(self) -> dict[str, Any]:
        return {"mAP": {"frame": self.average_map}, "average_mAP": self.average_map, "AP": self.ap}


@dataclass(frozen=True, eq=False, kw_only=True)
class ClipScores(Scores):
    clips: int
    top1: float
    top5: float
    top1_by_class: dict[str, float]

    def _figures(self) -> dict[str, Any]:
        return {"top1": self.top1, "top5": self.top5, "clips": self.clips, "top1_by_class": self.top1_by_class}
