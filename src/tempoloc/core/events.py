"""From a ranked list, which hedges with near-duplicates, to final events."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from tempoloc.core.spans import Spans

_SAME_EVENT = 0.5


def distinct(spans: Spans, exclusive: bool) -> Spans:
    """Keep each span unless it and a better one share over half of the shorter.

    Only spans of one class compete, or all if the classes are `exclusive`.
    """
    spans = spans.best(len(spans))
    rivals: dict[int, list[tuple[float, float]]] = defaultdict(list)
    kept = []
    for index, ((start, end), label) in enumerate(zip(spans.bounds.tolist(), spans.classes.tolist(), strict=True)):
        taken = rivals[0 if exclusive else label]
        # No kept span holds another, so only the two neighbours in time can be too close.
        at = bisect_left(taken, (start, end))
        if all(
            min(end, b) - max(start, a) <= _SAME_EVENT * min(end - start, b - a)
            for a, b in taken[max(0, at - 1) : at + 1]
        ):
            taken.insert(at, (start, end))
            kept.append(index)
    return spans[np.array(kept, np.intp)]


def final_events(spans: Spans, thresholds: np.ndarray, exclusive: bool) -> Spans:
    """The distinct spans that reach their class's threshold, in order of time."""
    events = distinct(spans[spans.scores >= thresholds[spans.classes]], exclusive)
    return events[np.argsort(events.bounds[:, 0], kind="stable")]


def best_of_each(spans: Spans) -> Spans:
    """For each distinct pair of bounds, its best span, in order of time."""
    spans = spans.best(len(spans))
    return spans[np.unique(spans.bounds, axis=0, return_index=True)[1]]


def are_exclusive(labelled: Iterable[Spans]) -> bool:
    """Whether there are labelled spans, and none of them lies mostly within another."""
    labelled = list(labelled)
    return any(map(len, labelled)) and all(
        len(distinct(spans, exclusive=True)) == len(distinct(spans, exclusive=False)) for spans in labelled
    )
