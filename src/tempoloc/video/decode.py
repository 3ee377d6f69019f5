"""Streamed decoding, sampled by presentation time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, cast

import av
import numpy as np
from av.container import Flags, InputContainer
from av.video.reformatter import VideoReformatter

from tempoloc.core.errors import TempolocError
from tempoloc.core.timegrid import TimeGrid

#: Containers that hold their own frames. Playlists and the like would open other files or URLs.
_CONTAINERS = "asf,avi,flv,h264,hevc,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mxf,ogg"
#: Timestamps are often rounded to this, so a frame may seem to begin this much late.
_ROUNDING_S = 1e-3
#: A longer jump between two frames' timestamps is damage, not a pause.
MAX_GAP_S = 3600.0


class VideoInfo(NamedTuple):
    """What a video's header says. `duration_s` is 0 if it does not say."""

    duration_s: float
    frame_s: float


class Frame:
    """A decoded frame, converted only when asked, and turned upright."""

    def __init__(self, frame: av.VideoFrame, pixel_aspect: float, scalers: dict[str, VideoReformatter]) -> None:
        self._frame, self._scalers = frame, scalers
        self._turns = round(frame.rotation / 90) % 4
        stored = frame.width * pixel_aspect / frame.height
        #: Width over height, as shown.
        self.aspect = 1 / stored if self._turns % 2 else stored

    def pixels(self, width: int, height: int, layout: str) -> np.ndarray:
        """The picture scaled to (height, width), as uint8 in the `layout` 'gray' or 'rgb24'."""
        size = (height, width) if self._turns % 2 else (width, height)
        scaler = self._scalers.setdefault(layout, VideoReformatter())
        scaled = scaler.reformat(self._frame, *size, layout, interpolation="AREA", threads=1)
        return np.ascontiguousarray(np.rot90(scaled.to_ndarray(), self._turns))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream, VideoInfo]]:
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
    try:
        if not path.stat().st_size:
            raise TempolocError(f"{path} is empty. Copy it again, or remove it.")
        with av.open(f"file:{path}", container_options=options, metadata_errors="replace") as container:
            streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
            if not streams:
                raise TempolocError(f"{path} holds no video. Remove it from the inputs.")
            stream = streams[0]
            if stream.codec_context is None:
                raise TempolocError(f"{path} has a codec that FFmpeg cannot decode. Export it as H.264.")
            if stream.duration and stream.time_base:
                duration_s = float(stream.duration * stream.time_base)
            else:
                duration_s = (container.duration or 0) / av.time_base
            frame_s = float(1 / (stream.average_rate or stream.guessed_rate or 25))
            yield container, stream, VideoInfo(duration_s, frame_s)
    except (av.FFmpegError, OSError) as error:
        raise TempolocError(
            f"{path} is damaged or is not a video ({error.strerror}). Copy it again, or remove it."
        ) from error


def probe(path: Path) -> VideoInfo:
    with _opened(path) as (_, _, info):
        return info


class Sampler:
    """Iterates over the frame on screen at the centre of each step. Time 0 is the first frame.

    `grid` is set once the iteration has ended.
    """

    grid: TimeGrid

    def __init__(self, path: Path, step_s: float, threads: int = 1) -> None:
        self.path, self.step_s, self.threads = path, step_s, threads

    def __iter__(self) -> Iterator[Frame]:
        count, shown, until_s = 0, None, 0.0
        for shown, until_s in self._frames():
            while (count + 0.5) * self.step_s + _ROUNDING_S < until_s:
                count += 1
                yield shown
        if shown is None:
            raise TempolocError(f"{self.path} has no frame that can be decoded. Copy it again, or remove it.")
        self.grid = TimeGrid.covering(until_s, self.step_s)
        for _ in range(count, self.grid.length):
            yield shown

    def _frames(self) -> Iterator[tuple[Frame, float]]:
        """Each frame, with the time until which it is shown."""
        with _opened(self.path) as (container, stream, info):
            # Made-up timestamps follow the order of decoding, which in AVI is not that of showing.
            container.flags &= ~cast(int, Flags.gen_pts.value)
            stream.thread_type, stream.thread_count = "AUTO", self.threads
            aspect = float(stream.sample_aspect_ratio or 1)
            scalers: dict[str, VideoReformatter] = {}
            shown, origin_s, time_s = None, 0.0, -info.frame_s
            other_end_s = 0.0
            for packet in container.demux():
                if packet.stream.index != stream.index:
                    if packet.pts is not None:
                        other_end_s = max(other_end_s, float(packet.pts * packet.time_base))
                    continue
                for frame in stream.decode(packet):
                    due_s = time_s + info.frame_s
                    stamp = frame.best_effort_timestamp
                    stamp_s = origin_s + due_s if stamp is None else float(stamp * packet.time_base)
                    if shown is None or not -1 < stamp_s - origin_s - time_s < MAX_GAP_S:
                        origin_s = stamp_s - due_s  # the first frame, or a clock that jumped
                    time_s = max(time_s, stamp_s - origin_s)
                    if shown is not None:
                        yield shown, time_s
                    shown = Frame(frame, aspect, scalers)
                    lasts_s = float(frame.duration * packet.time_base)
            if shown is None:
                return
            # A screen recording may end on a frame that stays for a long time.
            end_s = time_s + (lasts_s if 2 * info.frame_s < lasts_s < MAX_GAP_S else info.frame_s)
            # Without a duration of its own, the picture may end before the sound does.
            reached_s = max(end_s + max(origin_s, 0), 0 if stream.duration else other_end_s)
            if reached_s < info.duration_s - max(0.5, 3 * info.frame_s):
                raise TempolocError(
                    f"{self.path} is cut short: it ends at {end_s:.1f} s of {info.duration_s:.1f} s. Copy it again."
                )
            yield shown, end_s
