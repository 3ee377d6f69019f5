"""What a backbone's parts have in common."""

from __future__ import annotations

import math
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

import numpy as np

from tempoloc.core.features import Stream

if TYPE_CHECKING:
    from tempoloc.video.picture import Frame

#: Rows that are worked on at a time, so that memory does not grow with a video's length.
CHUNK = 256


class Pass(Protocol):
    """One encoder's pass over one video."""

    def add(self, frame: Frame) -> None:
        """Take the next frame."""

    def rows(self, length: int) -> Iterator[np.ndarray]:
        """The features of the video's `length` steps, `CHUNK` at a time."""


class Encoder(ABC):
    """Makes some of a backbone's streams."""

    streams: tuple[Stream, ...]
    dtype: type = np.float16
    frames_per_step = 1
    #: Whether a network does the work, so that decoding more videos at once only helps to fill its batches.
    batched = False

    @abstractmethod
    def start(self, step_s: float) -> Pass: ...


def chunks(length: int) -> Iterator[np.ndarray]:
    """The numbers of the steps in each chunk."""
    return (np.arange(first, min(first + CHUNK, length)) for first in range(0, length, CHUNK))


class Spool:
    """Keeps rows of one shape in a temporary file. It is read rather than mapped, so it takes no memory."""

    def __init__(self, shape: tuple[int, ...], dtype: type = np.float16) -> None:
        self._shape, self._dtype = shape, np.dtype(dtype)
        self._row_bytes = math.prod(shape) * self._dtype.itemsize
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the spool
        self.length = 0

    def add(self, rows: np.ndarray) -> None:
        """Append one row or several. Nothing is added once reading has begun."""
        self.length += self._file.write(rows.astype(self._dtype, copy=False).tobytes()) // self._row_bytes

    def read(self, first: int, last: int) -> np.ndarray:
        """The rows from `first` to `last`, inclusive."""
        self._file.seek(first * self._row_bytes)
        return np.frombuffer(self._file.read((last + 1 - first) * self._row_bytes), self._dtype).reshape(
            -1, *self._shape
        )

    def rows(self, length: int) -> Iterator[np.ndarray]:
        return (self.read(steps[0], steps[-1]) for steps in chunks(length))

    def __del__(self) -> None:
        self._file.close()
