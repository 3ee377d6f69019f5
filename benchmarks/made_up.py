"""Made-up inputs of any size, for the speed benchmarks. No default was tuned on them."""

import av
import cv2
import numpy as np

from tempoloc.video.clips import recording


def table(path, rows):
    path.write_text("\n".join(["video,start,end,label,score", *(",".join(map(str, row)) for row in rows)]))
    return path


def features(folder, lengths, channels, step_s=1.0, dtype=np.float32):
    """A file for each of `lengths`, and their labels: 20 classes, with an action of about 25 steps in every 100."""
    rng, rows = np.random.default_rng(0), []
    folder.mkdir()
    noise = rng.random((4096, channels), np.float32).astype(dtype)
    for video, length in enumerate(lengths):
        values = noise[rng.integers(len(noise), size=length)]
        for first in range(0, length - 50, 100):
            start, label = first + rng.integers(20), (video + rng.integers(2)) % 20
            end = start + min(70, round(rng.lognormal(3.1, 0.5)))
            values[start:end, label::20] += 1
            rows.append((f"v{video}", start * step_s, end * step_s, f"c{label}", ""))
        np.save(folder / f"v{video}.npy", values)
    return folder, table(folder.with_suffix(".csv"), rows)


def thumos_lengths(count):
    """Steps in videos like THUMOS14's at ActionFormer's rate: hundreds to thousands."""
    return np.random.default_rng(0).lognormal(7, 0.7, count).clip(200, 6000).astype(int).tolist()


def detections(folder, videos, each):
    """A file with `each` scored segments in every video of 1,000 s, and one with 15 labels in each."""
    rng = np.random.default_rng(0)

    def rows(count, scored):
        starts_s, lengths_s, scores = (rng.random((3, videos * count)) * [[980], [20], [1]]).round(3).tolist()
        for at, (start_s, length_s, score) in enumerate(zip(starts_s, lengths_s, scores, strict=True)):
            label = f"c{(at // count + at % 3) % 20}"
            yield f"v{at // count}", start_s, round(start_s + length_s + 0.1, 3), label, score if scored else ""

    return table(folder / f"found{videos}.csv", rows(each, True)), table(folder / f"true{videos}.csv", rows(15, False))


def video(path, duration_s, size=(320, 240), fps=30):
    """H.264 of a textured room in which a ball moves. Past 10 s, the same packets repeat."""
    rng, piece = np.random.default_rng(0), path.with_name(f".{path.name}")
    room = cv2.resize(rng.integers(255, size=(size[1] // 12, size[0] // 12, 3), dtype=np.uint8), size)
    with recording(piece, fps) as show:
        for time_s in np.arange(round(min(duration_s, 10) * fps)) / fps:
            centre = (np.array(size) * (0.5 + 0.3 * np.sin([time_s, 2 * time_s]))).astype(int).tolist()
            shaken = np.roll(room, round(size[0] / 100 * np.sin(time_s)), axis=1)
            show(cv2.circle(shaken, centre, size[1] // 8, (250, 190, 70), -1), time_s)
    with av.open(str(path), "w") as whole:
        for turn in range(max(1, round(duration_s / 10))):
            with av.open(str(piece)) as part:
                stream = whole.streams[0] if turn else whole.add_stream_from_template(part.streams[0])
                for packet in (packet for packet in part.demux() if packet.size):
                    shift = round(10 * turn / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    whole.mux(packet)
    return path
