"""The ways in which a table's rows hold times: start and end, start and duration, START and STOP, or a point."""

import re
from collections.abc import Iterator

from tempoloc.core.names import folded
from tempoloc.formats.columns import EMPTY, Table

#: Row number, start, end, label and score. A row with no times has None for both.
Entry = tuple[int, float | None, float | None, str, float | None]
_STARTS, _STOPS = ("start", "on", "begin", "onset"), ("stop", "off", "end", "offset")


def timed_rows(table: Table) -> Iterator[Entry]:
    roles = table.roles
    if "time" in roles and not roles.keys() & {"start", "end"}:
        if "status" in roles and any(cell.lower() in _STARTS + _STOPS for cell in table.text("status")):
            yield from _paired(table)
            return
        first, last = "time", "duration" if "duration" in roles else "time"
    else:
        first, last = "start", "duration" if "duration" in roles and "end" not in roles else "end"
    table.require(first, last)
    columns = (
        table.seconds(first),
        table.seconds(last),
        table.text("label"),
        table.numbers("score"),
        table.text("status"),
    )
    for row, (start_s, end_s, label, score, status) in enumerate(zip(*columns, strict=True)):
        if start_s is not None and end_s is not None:
            yield row, start_s, start_s + end_s if last == "duration" else end_s, label, score
        elif start_s is not None and status.lower() == "point":
            yield row, start_s, start_s, label, score
        elif start_s is None and end_s is None:
            yield row, None, None, label, score
        else:
            raise table.collector.error(
                table.places[row], f"one time is missing. Give both the start and the {last}, or neither."
            )


def _paired(table: Table) -> Iterator[Entry]:
    """A STOP ends the START of its video, subject, label and modifiers. Rows may be in any order."""
    error, places, labels, times_s = table.collector.error, table.places, table.text("label"), table.seconds("time")
    # In BORIS, one clock runs through all the files of an observation.
    whose = table.under("observationid") if "observationid" in table.named else list(map(folded, table.text("video")))
    if "mediafilepath" in table.named:
        whose = table.cells(None)
    modifiers = [table.cells(column) for name, column in table.named.items() if re.fullmatch(r"modifiers?\d*", name)]
    classes = [
        "" if label.lower() in EMPTY else table.collector.label(label, where)
        for label, where in zip(labels, places, strict=True)
    ]
    keys = list(zip(whose, table.text("subject"), classes, *modifiers, strict=True))
    statuses, scores = [cell.lower() for cell in table.text("status")], table.numbers("score")
    begun: dict[tuple[str, ...], list[int]] = {}
    entries: list[Entry] = []
    for row in sorted(range(len(keys)), key=lambda row: times_s[row] or 0):
        time_s, status, opened = times_s[row], statuses[row], begun.setdefault(keys[row], [])
        if time_s is None and status not in EMPTY:
            raise error(places[row], "the time is missing.")
        if status == "point" or time_s is None:
            entries.append((row, time_s, time_s, labels[row], scores[row]))
        elif status in _STARTS:
            opened.append(row)
        elif status not in _STOPS:
            raise error(places[row], f"the status is '{status}'. Write START, STOP or POINT.")
        elif not opened:
            raise error(
                places[row], f"this STOP of '{labels[row]}' has no START before it. Add one, or remove the row."
            )
        else:
            first = opened.pop(0)
            # Only a START at the very time of this STOP may come before it.
            if opened and times_s[opened[0]] != time_s:
                begun = {keys[row]: [first]}
                break
            entries.append((first, times_s[first], time_s, labels[first], scores[first]))
    if unpaired := [row for opened in begun.values() for row in opened]:
        row = min(unpaired)
        raise error(places[row], f"this START of '{labels[row]}' has no STOP. Add one, or remove the row.")
    return iter(sorted(entries, key=lambda entry: entry[0]))
