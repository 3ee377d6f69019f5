"""How long each frame is shown, learned before it is decoded, so that one which no step needs can be skipped."""

from collections import deque
from collections.abc import Iterable, Iterator

import av

#: H.264 stores a frame at most this many places from where it is shown.
_REORDERED = 16
#: FFmpeg's `field_order` for a video that is not interlaced.
_PROGRESSIVE = 1


def can_skip(stream: av.VideoStream) -> bool:
    """Only H.264 of whole frames surely marks those that no other is built on. They are its B-frames."""
    codec = stream.cctx
    return codec.name == "h264" and codec.field_order == _PROGRESSIVE and bool(codec.has_b_frames)


def with_successors(packets: Iterable[av.Packet], stream: av.VideoStream) -> Iterator[tuple[av.Packet, int | None]]:
    """Each packet, with the timestamp of the frame that is shown after its own, if that is known."""
    waiting: deque[av.Packet] = deque()
    stamps: deque[int] = deque(maxlen=2 * _REORDERED + 1)

    def oldest() -> tuple[av.Packet, int | None]:
        stamp = (packet := waiting.popleft()).pts
        return packet, None if stamp is None else min((other for other in stamps if other > stamp), default=None)

    for packet in packets:
        if packet.stream_index != stream.index:
            yield packet, None
            continue
        waiting.append(packet)
        if packet.pts is not None and not packet.is_discard:
            stamps.append(packet.pts)
        if len(waiting) > _REORDERED:
            yield oldest()
    while waiting:
        yield oldest()
