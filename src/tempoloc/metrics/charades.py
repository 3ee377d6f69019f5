"""Per-frame mean average precision at 25 times in each video, as Charades_v1_localize has it."""

from collections.abc import Mapping

import numpy as np

from tempoloc.core.dataset import Record
from tempoloc.core.errors import TempolocError, some
from tempoloc.core.segments import Segments
from tempoloc.metrics.detection import precisions
from tempoloc.metrics.scores import FrameScores

_POINTS = 25


def frame_scores(found: Mapping[str, Record], truth: Mapping[str, Record]) -> FrameScores:
    """A frame's score is that of the prediction's curves, or else of the best segment that holds it."""
    if unknown := [name for name, record in truth.items() if not record.duration_s]:
        raise TempolocError(
            f"The charades protocol needs the duration of {some(unknown)}. Predict to a .json file, which has "
            "durations, or give the videos with --videos."
        )
    classes = {
        label: number for number, label in enumerate(sorted({x for r in truth.values() for x in r.segments.labels}))
    }
    true, scores = [], []
    for name, record in truth.items():
        times_s = np.arange(_POINTS) * (record.duration_s or 0) / _POINTS
        own, predicted = (
            _at(times_s, Segments(record.segments.bounds_s, record.segments.labels), classes) > 0,
            found.get(name, Record()),
        )
        score = _at(times_s, predicted.segments, classes)
        if curves := predicted.curves:
            steps = (times_s / curves.grid.step_s + 1e-6).astype(int).clip(max=curves.grid.length - 1)
            for column, label in enumerate(curves.classes):
                if label in classes:
                    score[:, classes[label]] = curves.class_scores[steps, column]
        counted = own.any(axis=1) | ~_inside(times_s, record.ignored_s).any(axis=0)
        true.append(own[counted])
        scores.append(score[counted])
    hits = np.take_along_axis(np.concatenate(true).T, np.argsort(-np.concatenate(scores).T, kind="stable"), axis=1)
    if not hits.any():
        raise TempolocError(f"No label holds one of its video's {_POINTS} scored frames. Use another protocol.")
    sums = (precisions(hits, None, interpolated=False) * hits).sum(axis=1)
    ap = {
        label: float(total / count)
        for label, total, count in zip(classes, sums, hits.sum(axis=1), strict=True)
        if count
    }
    return FrameScores(protocol="charades", ap=ap)


def _inside(times_s: np.ndarray, bounds_s: np.ndarray) -> np.ndarray:
    return (bounds_s[:, :1] <= times_s) & (times_s <= bounds_s[:, 1:])


def _at(times_s: np.ndarray, segments: Segments, classes: Mapping[str, int]) -> np.ndarray:
    """(times, classes): the best score of the segments that hold each time, ends included; -inf if none does."""
    best = np.full((len(times_s), len(classes) + 1), -np.inf)
    segment, time = _inside(times_s, segments.bounds_s).nonzero()
    columns = np.array([classes.get(label, -1) for label in segments.labels], np.int64)
    np.maximum.at(best, (time, columns[segment]), 1 if segments.scores is None else segments.scores[segment])
    return best[:, :-1]
