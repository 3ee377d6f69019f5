"""Score `find` on urfall, beside chance: the same guesses with their videos and scores shuffled.

python benchmarks/find_accuracy.py DATA [train|test]
"""

import logging
import sys
from pathlib import Path

import numpy as np

import tempoloc
from tempoloc.core.prediction import Prediction
from tempoloc.core.segments import Segments

PHRASES = ["fall=a person falls", "lie-down=a person lies down", "lying=a person is lying on the floor"]
IOUS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)


def by_chance(found, rng):
    """Each video gets another's guesses, stretched to its own length."""
    guesses = {}
    for (name, own), other in zip(found.items(), rng.permutation(list(found.values())), strict=True):
        bounds_s = other.segments.bounds_s * own.duration_s / other.duration_s
        guesses[name] = Prediction(Segments(bounds_s, other.segments.labels, rng.permutation(other.segments.scores)))
    return guesses


def main(data, part="test"):
    logging.disable()
    labels, rng = tempoloc.read_labels(Path(data, "urfall", f"{part}.csv")), np.random.default_rng(0)
    found = tempoloc.find([Path(data, "urfall/videos", f"{n}.mp4") for n in labels.records], PHRASES, progress=False)
    for name, runs in (("find", [found]), ("chance", [by_chance(found, rng) for _ in range(20)])):
        scores = [tempoloc.evaluate(run, labels, iou=IOUS) for run in runs]
        maps = 100 * np.mean([list(score.map.values()) for score in scores], axis=0)
        print(f"{name}: average mAP {maps[2:].mean():.1f} over tIoU 0.3 to 0.7; {maps[0]:.1f} at 0.1")


if __name__ == "__main__":
    main(*sys.argv[1:])
