"""Small data sets with a planted signal: during an action, its class's channels are raised."""

from fractions import Fraction

import av
import numpy as np

import tempoloc

STEP = 0.5
CLASSES = ("dig", "groom", "rear")
#: Settings under which each model learns the planted signal within seconds.
QUICK = {
    "detector": {"steps": 160, "width": 24, "members": 1, "batch": 6, "crop": 48},
    "weak": {"steps": 240, "width": 24, "taggers": 1, "batch": 6, "videos": 8, "crop": 48},
    "bs-wtal": {"steps": 150, "slots": 24, "batch": 8, "lr": 0.005, "threshold_rgb": 0.4},
}
# With its own narrower attention, DGAM often settles on one or two of the classes in so few videos.
QUICK["dgam"] = QUICK["bs-wtal"] | {"hidden": 512, "leak": 0.01}


def features(length, actions, rng):
    """`actions` are (first step, last step + 1, class name)."""
    values = rng.normal(0, 0.3, (length, 12)).astype(np.float32)
    for start, end, label in actions:
        first = 3 * CLASSES.index(label)
        values[start:end, first : first + 3] += 2
    return values


def two_actions(rng):
    starts = (int(rng.integers(2, 14)), int(rng.integers(30, 46)))
    return [(start, start + int(rng.integers(7, 13)), str(rng.choice(CLASSES))) for start in starts]


def write_set(folder, name, videos, rng):
    """Save `videos` (id -> (length, actions)) as features, `name`.csv and `name`-tags.csv."""
    (folder / name).mkdir(parents=True)
    timed, tags = ["video,start,end,label"], ["video,label"]
    for video, (length, actions) in videos.items():
        np.save(folder / name / f"{video}.npy", features(length, actions, rng))
        timed += [f"{video},{a * STEP},{b * STEP},{label}" for a, b, label in actions] or [video]
        tags += [f"{video},{label}" for *_, label in actions] or [video]
    (folder / f"{name}.csv").write_text("\n".join(timed) + "\n")
    (folder / f"{name}-tags.csv").write_text("\n".join(tags) + "\n")


def write_standard(folder):
    """30 training and 10 test videos, some with no action."""
    rng = np.random.default_rng(0)
    for name, count in (("train", 30), ("test", 10)):
        videos = {f"{name}{i}": (60 + i % 5, two_actions(rng) if i % 6 else []) for i in range(count)}
        write_set(folder, name, videos, rng)
    return folder


def train(folder, model="detector", labels=None, out=None, seed=0, **settings):
    labels = labels or folder / ("train.csv" if model == "detector" else "train-tags.csv")
    settings = QUICK[model] | settings
    return tempoloc.train(folder / "train", labels, out, model=model, step=STEP, settings=settings, seed=seed)


def score(model, folder, iou=0.5):
    ranked = tempoloc.predict(model, folder / "test", all=True)
    return tempoloc.evaluate(ranked, folder / "test.csv", iou=[iou]).average_map


def write_frames(path, frames, times_s, codec="libx264", layout="yuv420p", rotation=0, options=None):
    """Encode grey `frames` to be shown at `times_s`."""
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream(codec, rate=20)
        stream.height, stream.width = frames[0].shape
        stream.pix_fmt = layout
        if np.ptp(np.diff(times_s, prepend=times_s[0] - 0.05)) > 1e-6:
            stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for pixels, time_s in zip(frames, times_s, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, format="gray")
            frame.pts, frame.time_base = round(1000 * time_s), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
