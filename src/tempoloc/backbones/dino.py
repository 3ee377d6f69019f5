"""Appearance: DINOv2 small on a few small frames a second, interpolated to every step."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from transformers import Dinov2Model

from tempoloc.backbones import Backbone
from tempoloc.backbones.batching import Batcher, Outbox, for_inference
from tempoloc.backbones.encoder import Encoder, Spool, chunks
from tempoloc.core.features import Stream
from tempoloc.layers.devices import device_named
from tempoloc.layers.pretrained import IMAGENET, from_hub
from tempoloc.video.picture import Frame

HUB_ID = "facebook/dinov2-small"
_EVERY_S = 0.4
_PATCH, _PATCHES = 14, 88
#: Frames are described this many at a time, against the median of up to twice as many.
_BLOCK = 96


class Dino(Encoder):
    batched = True

    def __init__(self, network: Dinov2Model, device: torch.device) -> None:
        self.network, self.batcher = for_inference(network, device), Batcher(self.tokens, 16, device)
        self.streams = (Stream("appearance", (2 * network.config.hidden_size,)),)

    def start(self, step_s: float) -> "_Pass":
        return _Pass(self, max(1, round(_EVERY_S / step_s)))

    def tokens(self, pictures: Tensor) -> Tensor:
        """RGB `pictures` (N, height, width, 3) as uint8 -> (N, 1 + patches, channels)."""
        mean, spread = torch.tensor(IMAGENET, device=pictures.device)
        return self.network(pixel_values=((pictures / 255 - mean) / spread).permute(0, 3, 1, 2)).last_hidden_state


def described(tokens: Tensor) -> np.ndarray:
    """Each frame's class token, then a mean of its patches that favours the unusual ones.

    A patch counts by how far it is from its median over these frames. That picks out whoever moves
    about a room; under a moving camera all patches count much alike.
    """
    usual, rows = tokens[:, 1:].median(0).values, []
    for some in tokens.split(8):  # small enough to stay in the cache
        weights = (some[:, 1:] - usual).norm(dim=-1, keepdim=True) ** 4 + 1
        rows.append(torch.cat([some[:, 0], (weights * some[:, 1:]).sum(1) / weights.sum(1)], dim=1))
    return torch.cat(rows).numpy()


class _Pass:
    def __init__(self, dino: Dino, every: int) -> None:
        self.every, self.steps = every, 0
        self.spool, self.outbox = Spool(dino.streams[0].shape), Outbox(dino.batcher, self._take)
        self.encoded, self.count = torch.empty(0), 0

    def add(self, frame: Frame) -> None:
        if self.steps % self.every == 0:
            # The whole picture is kept, in its own proportions: actions happen at the edges too.
            rows = int(np.clip(round((_PATCHES / frame.aspect) ** 0.5), 4, _PATCHES // 4))
            self.outbox.put(frame.pixels(_PATCHES // rows * _PATCH, rows * _PATCH, "rgb24"))
        self.steps += 1

    def _take(self, tokens: np.ndarray) -> None:
        if not self.count:
            self.encoded = torch.empty(2 * _BLOCK, *tokens.shape)
        if self.count == 2 * _BLOCK:
            self.spool.add(described(self.encoded)[:_BLOCK])
            self.encoded[:_BLOCK], self.count = self.encoded[_BLOCK:], _BLOCK
        self.encoded[self.count] = torch.from_numpy(tokens)
        self.count += 1

    def rows(self, length: int) -> Iterator[np.ndarray]:
        self.outbox.drain()
        self.spool.add(described(self.encoded[: self.count]))
        for steps in chunks(length):
            before, rest = np.divmod(steps, self.every)
            after, share = (
                np.minimum(before + 1, self.spool.length - 1),
                (rest / self.every).astype(np.float32)[:, None],
            )
            known = self.spool.read(before[0], after[-1])
            yield known[before - before[0]] * (1 - share) + known[after - before[0]] * share


def load(backbone: Backbone, device: str) -> Dino:
    cure = ", or use --backbone motion, which needs no download"
    return Dino(from_hub(Dinov2Model, HUB_ID, cure=cure, use_safetensors=True), device_named(device))
