"""BORIS's tabular and aggregated exports, old and new."""

import re
from collections import defaultdict

from tempoloc.formats.boris import chosen_observations, warn_of_repeats
from tempoloc.formats.boris_clock import Player, known_length
from tempoloc.formats.columns import EMPTY, Table
from tempoloc.formats.rows import timed_rows

_PLAYER = re.compile(r"player\s#(\d+):?", re.IGNORECASE)


def recognises(table: Table) -> bool:
    named = table.named.keys()
    return "behavior" in named and bool(
        named & {"totallength", "mediaduration"} or {"observationid", "source"} <= named
    )


def read(table: Table) -> None:
    collector = table.collector
    above = [(row[0].lower(), row[1]) for row in table.sheet.above if len(row) > 1]
    names = (
        table.under("observationid")
        if "observationid" in table.named
        else [dict(above).get("observation id", "")] * len(table.places)
    )
    rows = defaultdict(list)
    for row, name in enumerate(names):
        rows[name].append(row)
    entries = [] if collector.names_only else list(timed_rows(table))
    times_s = {row: start_s or 0 for row, start_s, *_ in entries}
    sources, media, offsets = table.under("source"), table.text("video"), table.under("timeoffset")
    lengths, kinds = table.under("mediaduration", "totallength", "totalduration"), table.under("observationtype")

    players = {}
    for name in chosen_observations(collector, list(rows)):
        first, where = rows[name][0], table.places[rows[name][0]]
        views = [part.strip("| ") for part in _PLAYER.split(sources[first])[::2] if part.strip("| ")]
        listed = [value for key, value in above if key == "player #1"]
        in_time = dict.fromkeys(media[row] for row in sorted(rows[name], key=lambda row: times_s.get(row, 0)))
        files = [file.strip() for file in (views[0].split(";") if views else listed or in_time)]
        files = [file for file in files if file.lower() not in EMPTY | {"live"}]
        if not files or kinds[first].lower().startswith(("live", "from dir")):
            collector.skip(f"the observation '{name}' has no video, and is left out.")
            continue
        if len(views) > 1 or any(_PLAYER.fullmatch(key) and key != "player #1" for key, _ in above):
            collector.skip(
                f"only the first player of '{name}' is used: an export lacks the others' offsets. The project has them."
            )
        stated = _numbers(_PLAYER.sub("|", lengths[first]).strip("| ").partition("|")[0])
        (offset_s,) = _numbers(offsets[first] or dict(above).get("time offset (s)", ""))[:1] or [0.0]
        if len(stated) == 1 and not views:
            _require_all_files(table, files, stated[0], where)
        players[name] = Player(
            collector, files, stated if len(stated) == len(files) else [None] * len(files), offset_s, where
        )
    warn_of_repeats(collector, {name: [player] for name, player in players.items()})
    for row, start_s, end_s, label, score in entries:
        if names[row] in players and start_s is not None and end_s is not None:
            players[names[row]].add(start_s, end_s, label, score, table.places[row])


def _numbers(cell: str) -> list[float]:
    return [float(number.replace(",", ".")) for number in re.findall(r"-?\d+(?:[.,]\d+)?", cell)]


def _require_all_files(table: Table, files: list[str], total_s: float, where: str) -> None:
    """An old export does not list a file that has no event, though its length moves all later times."""
    lengths_s = [known_length(table.collector, table.collector.video(file, where).name) for file in files]
    if (
        None not in lengths_s
        and total_s - (known_s := sum(length_s or 0 for length_s in lengths_s)) > 2 + 0.02 * total_s
    ):
        raise table.collector.error(
            where,
            f"the observation lasts {total_s:g} s, but its videos here only {known_s:g} s, so it had other files on "
            "its clock. Give the BORIS project itself, or an export from BORIS 8 or later.",
        )
