"""Cut events out of their videos, as H.264 that any player opens. They are upright, exact to the frame, and silent."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Protocol

import av
import numpy as np

from tempoloc.core.errors import TempolocError, attempt
from tempoloc.core.files import atomic, safe_names
from tempoloc.core.prediction import Prediction
from tempoloc.core.progress import track
from tempoloc.video.decode import Sampler

_TICK = Fraction(1, 90_000)


class Show(Protocol):
    def __call__(self, pixels: np.ndarray, time_s: float, /) -> None: ...


@contextmanager
def recording(path: Path, fps: float) -> Iterator[Show]:
    """Yield a function that adds an RGB picture (height, width, 3), with even sides, to the video `path`."""
    with atomic(path) as draft, av.open(f"file:{draft}", "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream(
            "libx264", rate=Fraction(fps).limit_denominator(1001), options={"preset": "veryfast"}
        )
        stream.cctx.time_base = _TICK
        last = -1

        def show(pixels: np.ndarray, time_s: float) -> None:
            nonlocal last
            if last < 0:
                stream.cctx.height, stream.cctx.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            last = max(last + 1, round(time_s / _TICK))
            frame.pts, frame.time_base = last, _TICK
            container.mux(stream.encode(frame))

        yield show
        container.mux(stream.encode())


def cut_events(predictions: Mapping[str, Prediction], folder: Path, share: slice, show: bool) -> list[str]:
    """Write folder/LABEL/VIDEO_START-END.mp4 for the `share` of the videos. Returns a message for each that fails."""
    stems = safe_names(predictions)
    labels = safe_names(sorted({label for found in predictions.values() for label in found.segments.labels}))
    own, failures = list(predictions)[share], []
    for name in track(own, "Cutting clips", len(own), show):
        found = predictions[name]
        cuts = [
            (a, b, folder / labels[label] / f"{stems[name]}_{a:.2f}-{b:.2f}.mp4") for a, b, label, _ in found.segments
        ]
        if cuts and isinstance(failure := attempt(_cut, found.video, found.fps, cuts), TempolocError):
            failures.append(str(failure))
    return failures


def _cut(video: Path, fps: float, cuts: Iterable[tuple[float, float, Path]]) -> None:
    """One pass over the video serves all of its `cuts`, on the clock that prediction used."""
    waiting = sorted(cuts, reverse=True)
    running: list[tuple[float, float, ExitStack, Show]] = []
    with ExitStack() as everything:
        since_s = 0.0
        for frame, until_s in Sampler(video, 1, threads=0).frames():
            while waiting and waiting[-1][0] < until_s - 1e-3:
                start_s, end_s, path = waiting.pop()
                own = everything.enter_context(ExitStack())
                running.append((start_s, end_s, own, own.enter_context(recording(path, fps))))
            if running:
                width, height = (size + size % 2 for size in frame.size)
                pixels = frame.pixels(width, height, "rgb24")
            for start_s, end_s, own, show in running:
                show(pixels, since_s - start_s)
                if end_s <= until_s + 1e-3:
                    own.close()
            running, since_s = [cut for cut in running if cut[1] > until_s + 1e-3], until_s
            if not waiting and not running:
                break
