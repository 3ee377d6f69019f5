"""Streamed decoding, sampled by presentation time."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import NamedTuple, cast

import av
from av.container import Flags, InputContainer

from tempoloc.core.errors import TempolocError
from tempoloc.core.timegrid import TimeGrid
from tempoloc.video.ahead import can_skip, with_successors
from tempoloc.video.picture import Frame, View
from tempoloc.video.truncation import is_cut_short

log = logging.getLogger("tempoloc")

#: Containers that hold their own frames. Playlists and the like would open other files or URLs.
_CONTAINERS = "asf,avi,flv,h264,hevc,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mxf,ogg"
#: Timestamps are often rounded to this, so a frame may seem to begin this much late.
_ROUNDING_S = 1e-3
#: A longer jump between two frames' timestamps is damage, not a pause.
MAX_GAP_S = 3600.0
#: A video with a greater share of damaged frames is refused. Long recordings often have a few.
_TOLERATED = 0.005


class VideoInfo(NamedTuple):
    """What a video's header says. `duration_s` is 0 if it does not say."""

    duration_s: float
    frame_s: float


@contextmanager
def opened(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream, VideoInfo]]:
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
    try:
        if not path.stat().st_size:
            raise TempolocError(f"{path} is empty. Copy it again, or remove it.")
        with av.open(f"file:{path}", container_options=options) as container:
            streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
            if not streams:
                raise TempolocError(
                    f"{path} holds no video{', only sound' * bool(container.streams.audio)}. Remove it from the inputs."
                )
            stream = streams[0]
            if stream.cctx is None:
                raise TempolocError(f"{path} has a codec that FFmpeg cannot decode. Export it as H.264.")
            if is_cut_short(path, container.format.name, stream):
                raise TempolocError(f"{path} is cut short: the end of the file is missing. Copy it again.")
            if stream.duration and stream.time_base:
                duration_s = float(stream.duration * stream.time_base)
            else:
                duration_s = (container.duration or 0) / av.time_base
            # A bare stream's average rate is FFmpeg's default, and only its codec knows the true one.
            bare = container.format.flags & av.format.Flags.no_timestamps.value
            frame_s = float(1 / ((not bare and stream.average_rate) or stream.guessed_rate or 25))
            yield container, stream, VideoInfo(duration_s, frame_s)
    except (av.FFmpegError, OSError) as error:
        raise TempolocError(
            f"{path} is damaged or is not a video ({error.strerror}). Copy it again, or remove it."
        ) from error


def probe(path: Path) -> VideoInfo:
    with opened(path) as (_, _, info):
        return info


class Sampler:
    """Iterates over the frame on screen at the centre of each step. Time 0 is the first frame.

    With `parts`, each step is cut into that many, and gives a frame for each. `grid` is set once the
    iteration has ended. The frames may then number a few more than it needs, and never fewer.
    """

    grid: TimeGrid

    def __init__(
        self, path: Path, step_s: float, threads: int = 1, crop: tuple[int, ...] | None = None, parts: int = 1
    ) -> None:
        self.path, self.step_s, self.threads, self.crop, self.parts = path, step_s, threads, crop, parts

    def __iter__(self) -> Iterator[Frame]:
        count, shown, until_s = 0, None, 0.0
        for shown, until_s in self.frames(every=False):
            while count < self._samples_before(until_s):
                count += 1
                yield shown
        if shown is None:
            raise TempolocError(f"{self.path} has no frame that can be decoded. Copy it again, or remove it.")
        self.grid = TimeGrid.covering(until_s, self.step_s)
        for _ in range(count, self.grid.length * self.parts):
            yield shown

    def _samples_before(self, time_s: float) -> int:
        return math.ceil((time_s - _ROUNDING_S) * self.parts / self.step_s - 0.5)

    def frames(self, every: bool = True) -> Iterator[tuple[Frame, float]]:
        """Each frame, with the time until which it is shown. Unless `every`, one that no step needs may be left out."""
        with opened(self.path) as (container, stream, info):
            # Made-up timestamps follow the order of decoding, which in AVI is not that of showing.
            container.flags &= ~cast(int, Flags.gen_pts.value)
            stream.cctx.thread_type, stream.cctx.thread_count = "AUTO", self.threads
            view, shown, origin_s, time_s, other_end_s = None, None, 0.0, -info.frame_s, 0.0
            count, damaged_s = 0, []
            packets, skipping = container.demux(), not every and can_skip(stream)
            for packet, successor in with_successors(packets, stream) if skipping else zip(packets, repeat(None)):
                if packet.stream_index != stream.index:
                    if packet.pts is not None:
                        other_end_s = max(other_end_s, float(packet.pts * packet.time_base))
                    continue
                tick_s, needed = float(packet.time_base), True
                if successor is not None and packet.pts is not None and shown is not None:
                    from_s, to_s = packet.pts * tick_s - origin_s, successor * tick_s - origin_s
                    same_clock = time_s < from_s and to_s < time_s + MAX_GAP_S
                    needed = not same_clock or self._samples_before(from_s) < self._samples_before(to_s)
                if skipping:
                    stream.cctx.skip_frame = "DEFAULT" if needed else "NONREF"
                try:
                    decoded = stream.decode(packet)
                except av.InvalidDataError:
                    # A recording may begin between two key frames, with pictures that nothing can decode.
                    damaged_s += [time_s] * (count > 0)
                    continue
                for frame in decoded:
                    due_s, stamp = time_s + info.frame_s, frame.best_effort_timestamp
                    stamp_s = origin_s + due_s if stamp is None else stamp * tick_s
                    if shown is None or not -1 < stamp_s - origin_s - time_s < MAX_GAP_S:
                        origin_s = stamp_s - due_s  # the first frame, or a clock that jumped
                    time_s = max(time_s, stamp_s - origin_s)
                    if shown is not None:
                        yield shown, time_s
                    view = view or self._view(frame, float(stream.sample_aspect_ratio or 1))
                    shown, lasts_s, count = Frame(frame, view), frame.duration * tick_s, count + 1
                    damaged_s += [time_s] * frame.is_corrupt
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
            if damaged_s:
                damage = f"{self.path} is damaged: {len(damaged_s)} frames, the first at {damaged_s[0]:.1f} s."
                if len(damaged_s) > _TOLERATED * count:
                    raise TempolocError(f"{damage} Copy it again, or remove it.")
                log.warning(f"{damage} They are few, and are used as they are.")
            yield shown, end_s

    def _view(self, first: av.VideoFrame, pixel_aspect: float) -> View:
        view = View.of(first, pixel_aspect, self.crop)
        if self.crop and (self.crop[0] + self.crop[2] > view.size[0] or self.crop[1] + self.crop[3] > view.size[1]):
            raise TempolocError(
                f"{self.path} is {view.size[0]} by {view.size[1]} pixels, so the crop "
                f"{','.join(map(str, self.crop))} (left, top, width, height) does not fit in it."
            )
        return view
