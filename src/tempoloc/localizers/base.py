"""What the engine needs from a model."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from tempoloc.core.events import best_of_each, final_events
from tempoloc.core.example import Example
from tempoloc.core.features import PICTURE_SIDE, Stream
from tempoloc.core.nms import soft_nms
from tempoloc.core.spans import Spans


class Config(BaseModel):
    """The settings that every model has. `--set` overrides any of them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    steps: int = Field(1000, ge=1, description="Training steps")
    batch: int = Field(16, ge=1, description="Crops or videos per step")
    lr: float = Field(1e-3, gt=0, description="Peak learning rate")
    pool: int = Field(1, ge=1, description="Feature rows averaged into one model step")
    threads: int = Field(0, ge=0, le=1024, description="CPU threads; 0 for as many as torch likes")
    shards: int = Field(1, ge=1, le=4096, description="Parts of a batch whose gradients are averaged; one per process")
    bfloat16: bool = Field(False, description="Multiply in bfloat16 while training; slow without hardware for it")
    validation: float = Field(0.2, ge=0, le=0.5, description="Share of the videos held out")
    refit: float = Field(
        0.3, ge=0, le=0.9, description="Last share of the steps, which also learns from the held-out videos"
    )


class Crops(NamedTuple):
    """`size` crops of `length` steps with their spans, each stretched by up to exp(±`stretch`)."""

    size: int
    length: int
    stretch: float


class Resized(NamedTuple):
    """`size` whole videos with their spans, each interpolated to `length` steps. Prediction reads one so too."""

    size: int
    length: int


class Clips(NamedTuple):
    """`size` labelled spans, as one row from each of `frames` equal parts. Prediction reads `views` such sets."""

    size: int
    frames: int
    views: int = 1


class Videos(NamedTuple):
    """`size` videos with tags and no times, stretched as crops are.

    One of over `most` steps is thinned to that many, by leaving out stretches all along it.
    """

    size: int
    most: int
    stretch: float


class Slots(NamedTuple):
    """`size` videos with tags and no times, each sampled to exactly `slots` steps."""

    size: int
    slots: int


Sampling = Crops | Resized | Clips | Videos | Slots


class Batch(NamedTuple):
    """`features` (B, T, D), `mask` (B, T) of real steps, and `tags` (B, classes).

    Crops and resized videos have `spans`. Slots have `slots` (B, slots): indices into the distinct rows,
    which `features` holds as (1, rows, D).
    """

    names: list[str]
    features: Tensor
    mask: Tensor
    tags: Tensor
    spans: list[Spans] | None = None
    slots: Tensor | None = None

    def to(self, device: torch.device) -> Batch:
        parts: list[Any] = [part.to(device) if isinstance(part, Tensor) else part for part in self]
        return Batch(*parts)


def warm_cosine(progress: float) -> float:
    """A learning-rate factor: a short linear warm-up, then half a cosine."""
    return min(1, 0.02 + progress / 0.05) * (0.01 + 0.495 * (1 + math.cos(math.pi * progress)))


@dataclass(frozen=True)
class Phase:
    """One part of each epoch. `losses` takes a batch and the share of the phase that is done."""

    losses: Callable[[Batch, float], dict[str, Tensor]]
    optimisers: list[torch.optim.Optimizer]
    sampling: Sampling
    schedule: Callable[[float], float] = warm_cosine
    clip: float | None = 1.0
    #: The shares of the training at which the phase begins and ends.
    during: tuple[float, float] = (0.0, 1.0)
    #: Whether it reads no weights that another phase changes, so that it may run beside the others.
    independent: bool = False


@dataclass(frozen=True, eq=False)
class Decoded:
    """Ranked spans, `class_scores` (T, classes) and `attention` (T,), all in model steps."""

    spans: Spans
    class_scores: np.ndarray
    attention: np.ndarray


class Window(NamedTuple):
    """Long videos are read `core` steps at a time, with `halo` steps of context on each side.

    Every window starts at a multiple of `stride`.
    """

    core: int
    halo: int
    stride: int = 1


class Reader(Protocol):
    """The part of a `Model` that reads a video."""

    @property
    def window(self) -> Window | Resized | Clips | None: ...

    @property
    def device(self) -> torch.device: ...

    def __call__(self, features: Tensor, mask: Tensor, /) -> dict[str, Tensor]: ...

    def decode(self, outputs: Mapping[str, np.ndarray], length: int) -> Decoded: ...


Scan = Callable[[Reader, Example], Decoded]
C = TypeVar("C", bound=Config)


class Model(nn.Module, ABC, Generic[C]):
    """A network with its losses and its decoding."""

    Settings: ClassVar[type[Config]]
    #: Published settings by name. The key `step` gives the seconds per row of third-party features.
    presets: ClassVar[dict[str, dict[str, Any]]] = {}

    def __init__(self, config: C, streams: Sequence[Stream], classes: int) -> None:
        super().__init__()
        self.config, self.streams, self.classes = config, tuple(streams), classes

    @classmethod
    @abstractmethod
    def defaults(
        cls, examples: Sequence[Example], streams: Sequence[Stream], given: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Settings that suit `examples`, not yet pooled, and the settings `given` by the user."""

    @classmethod
    def picture_side(cls, given: Mapping[str, Any]) -> int:
        """The shorter side, in pixels, at which the backbone `frames` is to keep pictures for this model."""
        return PICTURE_SIDE

    @abstractmethod
    def calibrate(self, rows: Tensor, examples: Sequence[Example]) -> None:
        """Learn the scale of the input from sample `rows` (N, D), before training."""

    @abstractmethod
    def forward(self, features: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """Raw features (B, T, D) and a mask (B, T) of real steps -> named outputs (B, ...)."""

    @abstractmethod
    def phases(self) -> list[Phase]:
        """The phases of an epoch, with new optimisers."""

    @abstractmethod
    def decode(self, outputs: Mapping[str, np.ndarray], length: int) -> Decoded:
        """Turn one video's or window's outputs into ranked spans and curves."""

    @property
    @abstractmethod
    def window(self) -> Window | Resized | Clips | None:
        """How prediction reads a video; None for whole and as it is."""

    @property
    def longest_input(self) -> int | None:
        """The most steps of a video that the network can take at once, if there is a limit."""
        return None

    @property
    def constants(self) -> dict[str, Tensor]:
        """What decoding needs beside the outputs, each with a batch axis. An exported graph gives these too."""
        return {}

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def averaged(self) -> bool:
        """Whether to predict with a running average of the weights."""
        return True

    def relabel(self, examples: Sequence[Example], scan: Scan, progress: float) -> Sequence[Example]:
        """The examples to learn from next, which may have spans that the model found itself.

        Called with the user's examples whenever a phase begins or the examples change.
        """
        return examples

    def tune(self, examples: Sequence[Example], judge: Callable[[], tuple[float, int]]) -> None:
        """Make any choice that needs held-out videos, after learning from `examples`.

        `judge` gives the model's mAP on those videos as it then stands, and the number of actions behind that.
        """

    def finish(self, decoded: Decoded) -> Decoded:
        """Revise a video's result, once its windows are joined."""
        return decoded

    def events(self, ranked: Spans, thresholds: np.ndarray, exclusive: bool) -> Spans:
        """The final events among a video's ranked spans. A classifier gives each clip its best class."""
        return best_of_each(ranked) if isinstance(self.window, Clips) else final_events(ranked, thresholds, exclusive)

    def proposals(self, decoded: Decoded) -> Spans:
        """Ranked spans of any class, all numbered 0, from a video's joined windows."""
        spans = self.finish(decoded).spans
        return soft_nms(Spans(spans.bounds, np.zeros_like(spans.classes), spans.scores), 0.5, 0, len(spans))
