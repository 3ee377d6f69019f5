"""A decoded frame as a player shows it: upright, with square pixels, and cut to a region."""

from dataclasses import dataclass, field

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter


@dataclass
class View:
    """How a video's frames are shown. `crop` is left, top, width and height within `size`, the first frame's."""

    turns: int
    size: tuple[int, int]
    crop: tuple[int, ...] | None
    scalers: dict[tuple[object, ...], VideoReformatter] = field(default_factory=dict)

    @staticmethod
    def of(first: av.VideoFrame, pixel_aspect: float, crop: tuple[int, ...] | None) -> "View":
        turns, size = round(first.rotation / 90) % 4, (round(first.width * pixel_aspect), first.height)
        return View(turns, (size[1], size[0]) if turns % 2 else size, crop)


class Frame:
    """Converted only when asked. `size` is its (width, height) as shown."""

    def __init__(self, frame: av.VideoFrame, view: View) -> None:
        self._frame, self._view = frame, view
        self.size = (view.crop[2], view.crop[3]) if view.crop else view.size

    @property
    def aspect(self) -> float:
        return self.size[0] / self.size[1]

    def pixels(self, width: int, height: int, layout: str) -> np.ndarray:
        """The picture scaled to (height, width), as uint8 in the `layout` 'gray' or 'rgb24'."""
        if self._view.crop is None:
            return np.ascontiguousarray(self._scaled(width, height, layout))
        left, top, across, down = self._view.crop
        region = self._scaled(*self._view.size, layout)[top : top + down, left : left + across]
        return cv2.resize(region, (width, height), interpolation=cv2.INTER_AREA if width < across else cv2.INTER_LINEAR)

    def _scaled(self, width: int, height: int, layout: str) -> np.ndarray:
        turns = self._view.turns
        size = (height, width) if turns % 2 else (width, height)
        scaler = self._view.scalers.setdefault((*size, layout), VideoReformatter())
        return np.rot90(
            scaler.reformat(self._frame, *size, layout, interpolation="AREA", threads=1).to_ndarray(), turns
        )
