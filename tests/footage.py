"""Made-up videos, in any of the ways that cameras save them."""

from fractions import Fraction

import av
import cv2
import numpy as np

import tempoloc
from tempoloc.formats.features import read_features

TIMES_S = np.arange(40) / 20
#: Frame i has the brightness 6 i, so a picture tells which frame it is.
NUMBERED = [np.full((48, 64), 6 * i, np.uint8) for i in range(40)]
TEXTURE = cv2.resize(np.random.default_rng(0).integers(255, size=(18, 48), dtype=np.uint8), (192, 72))


def write_frames(path, frames, times_s, codec="libx264", layout="yuv420p", rotation=0, options=None, pixel_aspect=1):
    """Encode grey `frames` to be shown at `times_s`."""
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream(
            codec, rate=20, options={"x265-params": "log-level=none"} if codec == "libx265" else {}
        )
        stream.cctx.height, stream.cctx.width = frames[0].shape
        stream.cctx.pix_fmt, stream.cctx.sample_aspect_ratio = layout, Fraction(pixel_aspect)
        if np.ptp(np.diff(times_s, prepend=times_s[0] - 0.05)) > 1e-6:
            stream.cctx.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for pixels, time_s in zip(frames, times_s, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="gray")
            frame.pts, frame.time_base = round(1000 * time_s), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def panning(path, codec="libx264", **options):
    return write_frames(path, [TEXTURE[:, 2 * i : 2 * i + 96] for i in range(40)], TIMES_S, codec, **options)


def extracted(path, backbone="motion", step=0.05, **options):
    (file,) = tempoloc.extract(path, path.parent / "out", backbone=backbone, step=step, **options).values()
    return read_features(file).values[:].astype(np.float32)
