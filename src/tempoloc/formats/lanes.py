"""BORIS and ELAN cannot hold two events of one kind at once, so such events go into lanes of their own."""

from collections import defaultdict
from collections.abc import Iterator

from tempoloc.core.segments import Event, Segments


def in_lanes(segments: Segments, gap_s: float) -> Iterator[tuple[int, Event]]:
    """Events by start, rounded to milliseconds, each in the first lane of its class that has been free for `gap_s`."""
    lanes: dict[str, list[float]] = defaultdict(list)
    for event in sorted(segments, key=lambda event: event[:2]):
        event = event._replace(start_s=round(event.start_s, 3), end_s=round(event.end_s, 3))
        ends_s = lanes[event.label]
        lane = next((lane for lane, end_s in enumerate(ends_s) if end_s + gap_s <= event.start_s), len(ends_s))
        ends_s[lane : lane + 1] = [event.end_s]
        yield lane, event
