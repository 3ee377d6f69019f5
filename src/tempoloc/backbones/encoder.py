"""What a backbone's parts have in common."""

from __future__ import annotations

import tempfile
from typing import TYPE_CHECKING, Protocol

import numpy as np

from tempoloc.core.features import Stream

if TYPE_CHECKING:
    from tempoloc.video.decode import Frame

#: Rows that are worked on at a time, so that memory does not grow with a video's length.
CHUNK = 1024


class Pass(Protocol):
    """One encoder's pass over one video."""

    def add(self, frame: Frame) -> None:
        """Take the frame of the next step."""

    def finish(self, out: np.ndarray) -> None:
        """Fill `out` (steps, the size of its streams)."""


class Encoder(Protocol):
    """Makes some of a backbone's streams."""

    streams: tuple[Stream, ...]
    #: How many videos it can usefully work on side by side.
    passes_at_once: int

    def start(self, step_s: float) -> Pass: ...


class Spool:
    """Collects float16 rows of one shape in a temporary file."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - `rows` closes it

    def add(self, rows: np.ndarray) -> None:
        self._file.write(rows.astype(np.float16).tobytes())

    def rows(self) -> np.ndarray:
        """Everything added, mapped from disk. Nothing can be added after this."""
        with self._file:
            self._file.flush()
            return np.asarray(np.memmap(self._file, np.float16, "r")).reshape(-1, *self._shape)

    def __del__(self) -> None:
        self._file.close()
