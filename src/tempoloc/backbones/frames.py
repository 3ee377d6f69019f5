"""No encoder at all: small RGB pictures, for a model that learns from pixels."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from tempoloc.backbones import Backbone
from tempoloc.backbones.encoder import Encoder, Spool
from tempoloc.core.errors import TempolocError
from tempoloc.core.features import Stream
from tempoloc.video.decode import Sampler
from tempoloc.video.picture import Frame


class Frames(Encoder):
    dtype = np.uint8

    def __init__(self, width: int, height: int) -> None:
        self.size, self.streams = (width, height), (Stream("frames", (height, width, 3)),)

    def start(self, step_s: float) -> "_Pass":
        return _Pass(self)


class _Pass:
    def __init__(self, frames: Frames) -> None:
        self.size, self.spool = frames.size, Spool((frames.streams[0].size,), np.uint8)

    def add(self, frame: Frame) -> None:
        self.spool.add(frame.pixels(*self.size, "rgb24"))

    def rows(self, length: int) -> Iterator[np.ndarray]:
        return self.spool.rows(length)


def fitted(backbone: Backbone, videos: Sequence[Path], side: int) -> Backbone:
    """`backbone` for pictures in the proportions of a typical one of `videos`, at most `side` on the shorter side.

    Any other backbone is returned as it is.
    """
    if backbone.name != "frames":
        return backbone
    sizes = []
    for path in videos[:: max(1, len(videos) // 8)]:
        with suppress(TempolocError):  # extraction reports it
            sizes.append(next(iter(Sampler(path, 1e-2, crop=backbone.crop))).size)
    width, height = sorted(sizes, key=lambda size: size[0] / size[1])[len(sizes) // 2] if sizes else (side, side)
    scale = min(1, side / min(width, height))
    return backbone.having(size=f"{max(1, round(width * scale))}x{max(1, round(height * scale))}")


def load(backbone: Backbone, device: str) -> Frames:
    return Frames(*map(int, backbone.options["size"].split("x")))
