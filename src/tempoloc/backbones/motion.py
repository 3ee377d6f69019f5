"""Motion: where the picture moves and differs from its usual look, and how much. No download."""

from collections.abc import Iterator

import cv2
import numpy as np

from tempoloc.backbones import Backbone
from tempoloc.backbones.encoder import Encoder, Spool, chunks
from tempoloc.core.features import Stream
from tempoloc.video.picture import Frame

_FLOW_SIZE = (96, 72)
_WIDTH, _HEIGHT = 32, 24
_CELLS = _WIDTH * _HEIGHT
#: The cells of a sorted map that sum it up, from nearly the greatest to the median.
_RANKS = _CELLS - np.array([2, 8, 24, 64, 192, 384])
_BACKGROUND_FRAMES = 512
_TINY = float(np.finfo(np.float16).tiny)


class Motion(Encoder):
    """Two streams: a map, and a summary of it that holds wherever things happen in the picture.

    The map has the grey picture minus the video's median picture, then the optical flow in x and
    y, minus the camera's own. The summary has order statistics of speed, of change since the last
    step and of difference from the median picture, and the camera's motion.
    """

    streams = (Stream("motion", (3, _HEIGHT, _WIDTH)), Stream("activity", (3 * len(_RANKS) + 10,)))

    def start(self, step_s: float) -> "_Pass":
        return _Pass()


def _cells(picture: np.ndarray) -> np.ndarray:
    """(height, width) or (height, width, planes) -> the mean in each cell of the map, as (planes, cells)."""
    return cv2.resize(picture, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_AREA).reshape(_CELLS, -1).T


class _Pass:
    def __init__(self) -> None:
        self.flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self.flow.setFinestScale(1)
        self.spool = Spool((3, _CELLS))
        self.previous: np.ndarray | None = None

    def add(self, frame: Frame) -> None:
        grey = frame.pixels(*_FLOW_SIZE, "gray")
        flow = self.flow.calc(grey if self.previous is None else self.previous, grey, None)  # type: ignore[call-overload]
        self.previous = grey
        small = np.concatenate([_cells(grey.astype(np.float32)), _cells(flow)])
        # NumPy is 30 times slower at converting numbers that are too small for float16.
        self.spool.add(small * (np.abs(small) >= _TINY))

    def rows(self, length: int) -> Iterator[np.ndarray]:
        spread = range(0, length, -(-length // _BACKGROUND_FRAMES))
        background = np.median(np.array([self.spool.read(step, step)[0, 0] for step in spread], np.float32), axis=0)
        for steps in chunks(length):
            rows = self.spool.read(steps[0], steps[-1]).astype(np.float32)
            grey, flow, before = rows[:, 0], rows[:, 1:], max(steps[0] - 1, 0)
            change = np.diff(grey, axis=0, prepend=self.spool.read(before, before)[:, 0])
            camera = np.sort(flow)[..., _CELLS // 2]
            # Linear below a quarter of a pixel and logarithmic above: lips count as well as falls.
            flow = np.arcsinh(4 * (flow - camera[..., None]))
            grey -= background
            sizes = ((np.hypot(flow[:, 0], flow[:, 1]), 0.03), (np.abs(change), 1), (np.abs(grey), 3))
            columns = [
                grey,
                flow,
                *(np.log(np.sort(size)[:, _RANKS] + noise) for size, noise in sizes),
                np.sort(flow)[..., [7, 63, -64, -8]],
                np.arcsinh(4 * camera),
            ]
            yield np.concatenate([part.reshape(len(rows), -1) for part in columns], axis=1)


def load(backbone: Backbone, device: str) -> Motion:
    cv2.setNumThreads(1)  # pictures this small gain nothing from threads; videos run side by side
    return Motion()
