"""Charades' table: a row per video, with its actions packed into one cell."""

from tempoloc.formats.classlist import class_names
from tempoloc.formats.columns import EMPTY, Table


def recognises(headings: list[str]) -> bool:
    return {"id", "actions", "length"} <= {heading.lower() for heading in headings}


def read(table: Table) -> None:
    collector, names = table.collector, class_names(table.collector, "Charades_v1_classes.txt")
    for name, actions, length, where in zip(*map(table.under, ("id", "actions", "length")), table.places, strict=True):
        video = collector.video(name, where)
        try:
            video.duration_s = None if length.lower() in EMPTY else float(length.replace(",", "."))
            for action in filter(str.strip, actions.split(";")) if actions.lower() not in EMPTY else ():
                code, start, end = action.split()
                if float(end) < float(start):
                    collector.skip(f"{where}: '{action}' ends before it starts, and is left out.")
                else:
                    collector.event(video, float(start), float(end), names.get(code, code), None, where)
        except ValueError as error:
            raise collector.error(where, "write the length in seconds, and actions as c077 12.10 18.00;...") from error
