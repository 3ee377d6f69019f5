"""Appearance: DINOv2 small on a few small frames a second, interpolated to every step."""

import numpy as np
import torch
from torch import Tensor
from transformers import Dinov2Model
from transformers.utils import logging

from tempoloc.backbones.encoder import CHUNK, Spool
from tempoloc.core.errors import TempolocError
from tempoloc.core.features import Stream
from tempoloc.video.decode import Frame

HUB_ID = "facebook/dinov2-small"
_EVERY_S = 0.4
_PATCH, _PATCHES = 14, 88
_BATCH = 16
#: Frames are described this many batches at a time, against the median of up to twice as many.
_BLOCK = 6
_MEAN, _STD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


class Dino:
    passes_at_once = 1  # torch already spreads one batch over all cores

    def __init__(self, network: Dinov2Model) -> None:
        self.network = network.eval()
        self.streams: tuple[Stream, ...] = (Stream("appearance", (2 * network.config.hidden_size,)),)

    def start(self, step_s: float) -> "_Pass":
        return _Pass(self, max(1, round(_EVERY_S / step_s)))

    @torch.inference_mode()
    def tokens(self, pictures: np.ndarray) -> Tensor:
        """RGB `pictures` (N, height, width, 3) as uint8 -> (N, 1 + patches, channels)."""
        pixels = (torch.from_numpy(pictures) / 255 - _MEAN) / _STD
        return self.network(pixel_values=pixels.permute(0, 3, 1, 2)).last_hidden_state


def described(tokens: Tensor) -> np.ndarray:
    """Each frame's class token, then a mean of its patches that favours the unusual ones.

    A patch counts by how far it is from its median over these frames. That picks out whoever moves
    about a room; under a moving camera all patches count much alike.
    """
    patches = tokens[:, 1:]
    weights = (patches - patches.median(0).values).norm(dim=-1, keepdim=True) ** 4 + 1
    return torch.cat([tokens[:, 0], (weights * patches).sum(1) / weights.sum(1)], dim=1).numpy()


class _Pass:
    def __init__(self, dino: Dino, every: int) -> None:
        self.dino, self.every = dino, every
        self.spool = Spool(dino.streams[0].shape)
        self.waiting: list[np.ndarray] = []
        self.encoded: list[Tensor] = []
        self.steps = 0

    def add(self, frame: Frame) -> None:
        if not self.steps:
            # The whole picture is kept, in its own proportions: actions happen at the edges too.
            rows = int(np.clip(round((_PATCHES / frame.aspect) ** 0.5), 4, _PATCHES // 4))
            self.size = (_PATCHES // rows * _PATCH, rows * _PATCH)
        if self.steps % self.every == 0:
            if len(self.waiting) == _BATCH:
                self._flush()
            self.waiting.append(frame.pixels(*self.size, "rgb24"))
        self.steps += 1

    def _flush(self) -> None:
        if len(self.encoded) == 2 * _BLOCK:
            self.spool.add(described(torch.cat(self.encoded))[: _BLOCK * _BATCH])
            del self.encoded[:_BLOCK]
        self.encoded.append(self.dino.tokens(np.stack(self.waiting)))
        self.waiting.clear()

    def finish(self, out: np.ndarray) -> None:
        self._flush()
        self.spool.add(described(torch.cat(self.encoded)))
        known = self.spool.rows()
        for first in range(0, len(out), CHUNK):
            before, rest = np.divmod(np.arange(first, min(first + CHUNK, len(out))), self.every)
            share = (rest / self.every).astype(np.float32)[:, None]
            after = np.minimum(before + 1, len(known) - 1)
            out[first : first + CHUNK] = known[before] * (1 - share) + known[after] * share


def load() -> Dino:
    logging.disable_progress_bar()
    try:
        return Dino(Dinov2Model.from_pretrained(HUB_ID, use_safetensors=True))
    except OSError as error:
        raise TempolocError(
            f"Cannot download {HUB_ID} from huggingface.co. Go online for the first run, or use "
            "--backbone motion, which needs no download."
        ) from error
