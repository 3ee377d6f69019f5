"""Per-step descriptions of one video."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from tempoloc.core.timegrid import TimeGrid


class Stream(NamedTuple):
    """A named group of columns: a vector (channels,) or a map (channels, height, width)."""

    name: str
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Rows(Protocol):
    """A (T, D) matrix that is read by slices of rows: an array, or a file on disk."""

    def __getitem__(self, rows: slice, /) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Features:
    """One row per step of `grid`, holding the flattened `streams` side by side.

    `extractor` is the fingerprint of the backbone that made them; None for third-party files.
    """

    values: Rows
    streams: tuple[Stream, ...]
    grid: TimeGrid
    extractor: str | None = None

    @property
    def channels(self) -> int:
        return sum(stream.size for stream in self.streams)
