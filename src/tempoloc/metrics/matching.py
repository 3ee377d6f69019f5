"""Pair detections with true segments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tempoloc.core.dataset import Record
from tempoloc.core.intervals import iou
from tempoloc.core.segments import Segments

_PAIRS_AT_ONCE = 1 << 20


class Flat(NamedTuple):
    """The segments of all videos in one set of arrays, with numbers for videos and labels."""

    video: np.ndarray
    label: np.ndarray
    bounds: np.ndarray
    scores: np.ndarray

    def take(self, index: np.ndarray) -> "Flat":
        return Flat(*(column[index] for column in self))


class Sides(NamedTuple):
    """Detections and true segments, the stretches to ignore, and the names behind their numbers.

    Detections without scores all score 1.
    """

    found: Flat
    true: Flat
    ignored: Flat
    videos: list[str]
    labels: list[str]

    @staticmethod
    def of(found: Mapping[str, Record], truth: Mapping[str, Record]) -> "Sides":
        videos = {name: number for number, name in enumerate(sorted({*truth, *found}))}
        labels = sorted({x for side in (found, truth) for record in side.values() for x in set(record.segments.labels)})
        numbers = {label: number for number, label in enumerate(labels)} | {"": 0}

        def flat(by_video: Mapping[str, Segments]) -> Flat:
            parts = [Segments.of(), *by_video.values()]
            return Flat(
                np.repeat([0, *map(videos.__getitem__, by_video)], [len(part) for part in parts]),
                np.fromiter(map(numbers.__getitem__, np.concatenate([part.labels for part in parts])), np.int64),
                np.concatenate([part.bounds_s for part in parts]),
                np.concatenate([np.ones(len(part)) if part.scores is None else part.scores for part in parts]),
            )

        ignored = {name: Segments(r.ignored_s, np.full(len(r.ignored_s), "", object)) for name, r in truth.items()}
        found_flat, true = (flat({name: record.segments for name, record in side.items()}) for side in (found, truth))
        return Sides(found_flat, true, flat(ignored), list(videos), labels)

    def groups(self, side: Flat) -> np.ndarray:
        """One number for each pair of class and video."""
        return side.label * len(self.videos) + side.video


@dataclass(frozen=True, eq=False)
class Matches:
    """One class's detections by descending score; `index` says which of `Sides.found` they are.

    `taken` (thresholds, detections) has the true segment that each matched, or -1. An `excused` detection
    touches a stretch to ignore, and counts only where it matched.
    """

    index: np.ndarray
    scores: np.ndarray
    taken: np.ndarray
    excused: np.ndarray
    instances: int

    @property
    def hits(self) -> np.ndarray:
        return self.taken >= 0

    @property
    def counted(self) -> np.ndarray:
        return self.hits | ~self.excused


def match(sides: Sides, ious: Sequence[float], by_truth: bool = False) -> dict[str, Matches]:
    """Match every class that either side has, within each video.

    As in ActivityNet's evaluator, each detection in order of score takes the free true segment with the
    highest IoU, if that reaches the threshold. Ties go to whichever comes first in its file. `by_truth` is
    THUMOS14's way: each true segment in the file's order takes the free detection with the highest IoU, if
    that exceeds the threshold, and ties in score go by the video's name.
    """
    found, true = sides.found, sides.true
    order = np.lexsort((found.video * by_truth, -found.scores, found.label))
    found = found.take(order)
    detection, instance, overlaps = pairs(sides.groups(found), found.bounds, sides.groups(true), true.bounds, min(ious))
    chooser, chosen = (instance, detection) if by_truth else (detection, instance)
    turn = np.lexsort((chosen, -overlaps, chooser))
    chooser, chosen, overlaps = chooser[turn], chosen[turn], overlaps[turn]
    taken = np.full((len(ious), len(order)), -1, np.int32)
    for row, threshold in zip(taken, ious, strict=True):
        enough = overlaps > threshold if by_truth else overlaps >= threshold
        owners: dict[int, int] = {}
        last = -1
        for one, other in zip(chooser[enough].tolist(), chosen[enough].tolist(), strict=True):
            if one != last and other not in owners:
                owners[other] = last = one
        row[list(owners if by_truth else owners.values())] = list(owners.values() if by_truth else owners)

    excused = touching(found, sides.ignored)
    edges = np.searchsorted(found.label, np.arange(len(sides.labels) + 1))
    counts = np.bincount(true.label, minlength=len(sides.labels))
    return {
        name: Matches(order[own], found.scores[own], taken[:, own], excused[own], int(count))
        for name, own, count in zip(sides.labels, map(slice, edges, edges[1:]), counts, strict=False)
    }


def touching(segments: Flat, regions: Flat) -> np.ndarray:
    """Which of `segments` overlap one of the `regions` of their video."""
    # Complex numbers sort by video, then by time. A region that overlaps has begun, and has not ended before.
    begun = np.searchsorted(
        np.sort(regions.video + 1j * regions.bounds[:, 0]), segments.video + 1j * segments.bounds[:, 1]
    )
    ended = np.searchsorted(
        np.sort(regions.video + 1j * regions.bounds[:, 1]), segments.video + 1j * segments.bounds[:, 0], "right"
    )
    return begun > ended


def pairs(
    groups: np.ndarray, bounds: np.ndarray, true_groups: np.ndarray, true_bounds: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(detection, instance, IoU) of the pairs in one group with at least `least` IoU.

    Such an instance starts before the detection ends, and no earlier than the detection's length / `least`
    before that, so no other pair is formed.
    """
    keys = true_groups + 1j * true_bounds[:, 0]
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
    return found, true, overlaps
