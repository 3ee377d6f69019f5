"""Pair detections with true segments, as ActivityNet's evaluator does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tempoloc.core.intervals import iou
from tempoloc.core.segments import Segments

_PAIRS_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Matches:
    """One class's detections by descending score. `hits` is (thresholds, detections)."""

    scores: np.ndarray
    hits: np.ndarray
    instances: int


def match(
    detections: Mapping[str, Segments], truth: Mapping[str, Segments], ious: Sequence[float]
) -> dict[str, Matches]:
    """Match every class that either side has.

    In order of score, a detection takes the free true segment of its video and class with the
    highest IoU, if that reaches the threshold. Ties go to whichever comes first in its file.
    Detections without scores all score 1.
    """
    videos = {name: index for index, name in enumerate({**truth, **detections})}
    labels: dict[str, int] = {}
    video, label, bounds, scores = _columns(detections, videos, labels)
    true_video, true_label, true_bounds, _ = _columns(truth, videos, labels)
    order = np.lexsort((-scores, label))
    video, label, bounds, scores = video[order], label[order], bounds[order], scores[order]

    found, true, overlaps = _candidates(
        label * len(videos) + video, bounds, true_label * len(videos) + true_video, true_bounds, min(ious)
    )
    hits = np.zeros((len(ious), len(scores)), bool)
    for row, threshold in zip(hits, ious, strict=True):
        enough = overlaps >= threshold
        taken: set[int] = set()
        last = -1
        for detection, instance in zip(found[enough].tolist(), true[enough].tolist(), strict=True):
            if detection != last and instance not in taken:
                taken.add(instance)
                row[detection], last = True, detection

    edges = np.searchsorted(label, np.arange(len(labels) + 1))
    counts = np.bincount(true_label, minlength=len(labels))
    return {
        name: Matches(scores[edges[i] : edges[i + 1]], hits[:, edges[i] : edges[i + 1]], int(counts[i]))
        for name, i in sorted(labels.items())
    }


def _columns(
    by_video: Mapping[str, Segments], videos: Mapping[str, int], labels: dict[str, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Video numbers, label numbers, bounds and scores. New labels are added to `labels`."""
    parts = [Segments.of(), *by_video.values()]
    return (
        np.repeat([0, *map(videos.__getitem__, by_video)], [len(part) for part in parts]),
        np.array([labels.setdefault(name, len(labels)) for p in parts for name in p.labels], np.int64),
        np.concatenate([part.bounds_s for part in parts]),
        np.concatenate([np.ones(len(p)) if p.scores is None else p.scores for p in parts]),
    )


def _candidates(
    groups: np.ndarray, bounds: np.ndarray, true_groups: np.ndarray, true_bounds: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(detection, instance, IoU) of the pairs in one group with at least `least` IoU.

    They come by detection, best IoU first. Such an instance starts before the detection ends, and
    no earlier than the detection's length / `least` before that, so no other pair is formed.
    """
    keys = true_groups + 1j * true_bounds[:, 0]  # complex numbers sort by group, then by start
    order = np.argsort(keys)
    earliest = bounds[:, 1] - 1.001 * (bounds[:, 1] - bounds[:, 0]) / least
    low = np.searchsorted(keys[order], groups + 1j * earliest)
    counts = np.searchsorted(keys[order], groups + 1j * bounds[:, 1]) - low
    cuts = np.flatnonzero(np.diff(np.cumsum(counts) // _PAIRS_AT_ONCE)) + 1
    parts = []
    for chunk in np.split(np.arange(len(bounds)), cuts):
        found = np.repeat(chunk, counts[chunk])
        true = order[low[found] + np.arange(len(found)) - np.searchsorted(found, found)]
        overlaps = iou(bounds[found], true_bounds[true])
        enough = overlaps >= least
        parts.append((found[enough], true[enough], overlaps[enough]))
    found, true, overlaps = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((true, -overlaps, found))
    return found[order], true[order], overlaps[order]
