"""Signs in a container's own structure that its file is cut short. FFmpeg plays such a file without a word."""

from pathlib import Path

import av

_SEGMENT = b"\x18\x53\x80\x67"


def is_cut_short(path: Path, container: str, stream: av.VideoStream) -> bool:
    """`container` is FFmpeg's name for it. One that states no size, such as raw H.264, shows no sign here."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(1024)
        if container == "avi":
            end = 0
            # Past a gigabyte, an AVI file is a chain of RIFF chunks. A recorder that could not seek states no size.
            while head.startswith(b"RIFF") and 0 < (stated := int.from_bytes(head[4:8], "little")) < 0xFFFFFFFF:
                end += 8 + stated
                file.seek(end)
                head = file.read(8)
            return end > size
    if container == "mpegts":
        return all(size % packet for packet in (188, 192, 204))
    if container.startswith("matroska") and (at := head.find(_SEGMENT) + 4) >= 4:
        width = 9 - head[at].bit_length()
        unknown = (1 << 7 * width) - 1
        stated = int.from_bytes(head[at : at + width], "big") & unknown
        return stated != unknown and at + width + stated > size
    entries = stream.index_entries
    return (
        container.startswith("mov") and len(entries) > 0 and (last := entries[len(entries) - 1]).pos + last.size > size
    )
