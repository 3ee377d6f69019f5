"""The default model for timed labels."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from tempoloc.core.example import Example
from tempoloc.core.features import Stream
from tempoloc.core.spans import Spans
from tempoloc.layers.optim import muon_with_adamw
from tempoloc.layers.stem import Stem
from tempoloc.localizers.anchor_free.decoding import decode, with_long_runs
from tempoloc.localizers.anchor_free.losses import detection_losses
from tempoloc.localizers.anchor_free.network import Network
from tempoloc.localizers.anchor_free.settings import DetectorConfig, sized
from tempoloc.localizers.base import Batch, Crops, Decoded, Model, Phase, Window


class Detector(Model[DetectorConfig]):
    """Every point of a pyramid proposes one segment per class."""

    Settings: ClassVar[type[DetectorConfig]] = DetectorConfig
    #: (classes,) True where some labelled action does not fit in a crop with its context.
    outsized: Tensor

    def __init__(self, config: DetectorConfig, streams: Sequence[Stream], classes: int) -> None:
        super().__init__(config, streams, classes)
        self.members = [Network(config, streams, classes) for _ in range(config.members)]
        self.networks = nn.ModuleList(self.members)
        self.register_buffer("outsized", torch.zeros(classes, dtype=torch.bool))

    @classmethod
    def defaults(
        cls, examples: Sequence[Example], streams: Sequence[Stream], given: Mapping[str, Any]
    ) -> dict[str, Any]:
        return sized(Spans.join([example.spans for example in examples]).lengths, examples, streams, given)

    def calibrate(self, rows: Tensor, examples: Sequence[Example]) -> None:
        first, *others = (module.standardise for module in self.modules() if isinstance(module, Stem))
        first.calibrate(rows)
        for other in others:
            other.load_state_dict(first.state_dict())
        self.note_lengths(examples)

    def note_lengths(self, examples: Sequence[Example]) -> None:
        spans = Spans.join([example.spans for example in examples if example.length > self.config.crop])
        self.outsized.zero_()[spans.classes[spans.lengths > 0.75 * self.config.crop]] = True

    def forward(self, features: Tensor, mask: Tensor) -> dict[str, Tensor]:
        outputs = [member(features, mask) for member in self.members]
        return {name: torch.stack([output[name] for output in outputs]).mean(0) for name in outputs[0]}

    def losses(self, member: Network, batch: Batch, progress: float) -> dict[str, Tensor]:
        assert batch.spans is not None
        return detection_losses(member(batch.features, batch.mask), batch.mask, batch.spans, self.config.levels)

    def phases(self) -> list[Phase]:
        config = self.config
        return [
            Phase(
                partial(self.losses, member),
                muon_with_adamw(member, member.output_layers, config.lr, config.weight_decay),
                Crops(config.batch, config.crop, config.stretch),
                independent=True,
            )
            for member in self.members
        ]

    def decode(self, outputs: Mapping[str, np.ndarray], length: int) -> Decoded:
        return decode(outputs, length, self.config.levels)

    @property
    def window(self) -> Window:
        # Whole top-level strides, so that every window's pyramid lines up with the video's.
        stride = self.config.top_stride
        halo = stride * (self.config.crop // stride + 8)
        return Window(core=max(2048, 4 * halo), halo=halo, stride=stride)

    def finish(self, decoded: Decoded) -> Decoded:
        return with_long_runs(decoded, np.flatnonzero(self.outsized.cpu().numpy()), self.config.crop * 3 // 4)
