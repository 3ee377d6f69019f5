"""Tables of labels in CSV, TSV and XLSX. The plain one is `video,start,end,label[,score]`."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tempoloc.core.dataset import Dataset
from tempoloc.core.errors import TempolocError
from tempoloc.formats import boris_export, charades, sheets
from tempoloc.formats.collector import Collector, Entries, decode, log
from tempoloc.formats.columns import EMPTY, Table, chosen_roles, roles
from tempoloc.formats.numbers import Numbers
from tempoloc.formats.rows import Entry, timed_rows

_TIME_WORDS = re.compile(r"start|stop|begin|onset|(?<![a-z])end(?![a-z])|time")
_TELLING = {"video", "start", "end", "time", "label"}


def read(data: bytes, collector: Collector) -> None:
    if not read_text(decode(data), collector):
        raise _no_headings(collector)


def read_text(text: str, collector: Collector) -> bool:
    """Whether `text` has headings, and so was read."""
    if sheet := sheets.from_text(text, partial(_merit, chosen_roles(collector)), collector.path):
        _read_table(Table(sheet, collector), None)
    return sheet is not None


def read_workbook(data: bytes, collector: Collector) -> None:
    found = sheets.from_workbook(data, partial(_merit, chosen_roles(collector)), collector.path)
    tables = [Table(sheet, collector) for sheet in found]
    if not tables:
        raise _no_headings(collector)
    # Beside the labels, a workbook may have sheets of notes or totals.
    best = max(len(table.roles.keys() & _TELLING) for table in tables)
    kept = [table for table in tables if len(table.roles.keys() & _TELLING) == best]
    if others := [f"'{table.sheet.title}'" for table in tables if table not in kept]:
        collector.skip(f"the sheets {', '.join(others)} lack some of the others' columns, and are not read.")
    for table in kept:
        _read_table(table, table.sheet.title if len(kept) > 1 else None)


def _no_headings(collector: Collector) -> TempolocError:
    return TempolocError(
        f"{collector.path} has no heading row that tempoloc knows. Begin it with the line video,start,end,label, "
        "or say which column is which with --columns."
    )


def _merit(chosen: dict[str, str], row: list[str]) -> int:
    found = roles(row, chosen).keys()
    enough = "video" in found or len(found & _TELLING) > 1 or charades.recognises(row)
    return len(found) + len(found & _TELLING) + 3 * len(found & chosen.keys()) if enough or found & chosen.keys() else 0


def _read_table(table: Table, title: str | None) -> None:
    collector = table.collector
    if charades.recognises(table.sheet.headings):
        return charades.read(table)
    if boris_export.recognises(table):
        return boris_export.read(table)
    videos = _videos(table, title)
    if collector.names_only:
        return None
    table.require("label")
    tags: list[Entry] = []
    for entry in _entries(table):
        row, start_s, end_s, label, score = entry
        if start_s is not None and end_s is not None:
            collector.event(videos[row], start_s, end_s, label, score, table.places[row])
        elif label.lower() not in EMPTY:
            tags.append(entry)
    whole, plural = (
        set(table.text("label")),
        re.search(r"[^s]s$", table.sheet.headings[table.roles["label"][0].position].lower()),
    )
    for row, _, _, cell, score in tags:
        for label in _tags(cell, whole, bool(plural)):
            collector.tag(videos[row], label, table.places[row], score)
    return None


def _videos(table: Table, title: str | None) -> list[Entries]:
    collector = table.collector
    if "video" not in table.roles:
        if not table.roles.keys() & {"start", "time"}:
            table.require("video")
        own = collector.video(title, f"sheet '{title}'") if title else collector.own_video()
        if collector.path == collector.source and not collector.reading.video:
            log.warning(f"{collector.path} has no video column, so its rows are taken to be of '{own.name}'.")
        return [own] * len(table.places)
    videos = list(map(collector.video, table.text("video"), table.places))
    if "subset" in table.roles:
        for video, subset in zip(videos, table.text("subset"), strict=True):
            video.subset = subset or video.subset
    if "length" in table.roles:
        for video, duration_s in zip(videos, table.seconds("length"), strict=True):
            video.duration_s = duration_s or video.duration_s
    return videos


def _entries(table: Table) -> Iterator[Entry]:
    """Times under a heading that we cannot place must not turn into mere tags."""
    headings, sample = table.sheet.headings, [row for _, row in table.sheet.rows[:50]]
    timed = bool(table.roles.keys() & {"start", "end", "time"}) or any(_TIME_WORDS.search(h.lower()) for h in headings)
    placed = {column.position for columns in table.roles.values() for column in columns}
    pairs = (at for at in range(len(headings) - 1) if not {at, at + 1} & placed)
    if timed or any(_look_like_times([row[at : at + 2] for row in sample]) for at in pairs):
        return timed_rows(table)
    return (
        (row, None, None, *cells)
        for row, cells in enumerate(zip(table.text("label"), table.numbers("score"), strict=True))
    )


def _look_like_times(pairs: list[list[str]]) -> bool:
    """Whether two neighbouring columns hold only starts and later ends."""
    filled = [pair for pair in pairs if all(pair)]
    numbers = Numbers(cell for pair in filled for cell in pair)
    try:
        return bool(filled) and all(numbers.seconds(start) <= numbers.seconds(end) for start, end in filled)
    except ValueError:
        return False


def _tags(cell: str, whole: set[str], plural: bool) -> list[str]:
    """The tags in a cell. A comma may also be part of a long class name, so it takes more to split there."""
    bracketed = cell[0] + cell[-1] in ("[]", "{}")
    parts = [part.strip() for part in re.split("[,;|]", cell[1:-1] if bracketed else cell) if part.strip()]
    if bracketed:
        return [part.strip("'\"") for part in parts]
    if plural or whole.intersection(parts) or not any(" " in part for part in parts):
        return parts
    return [part for part in re.split("[;|]", cell) if part.strip()]


def _rows(dataset: Dataset) -> list[tuple[object, ...]]:
    """A video without labels gets a row with only its name."""
    subsets = bool(dataset.subsets)
    rows: list[tuple[object, ...]] = [("video", "start", "end", "label", "score") + ("subset",) * subsets]
    for video, record in dataset.records.items():
        own = [*record.segments, *((None, None, tag, record.tag_scores.get(tag)) for tag in sorted(record.untimed))]
        rows += [
            (video, *(t and round(t, 6) for t in (start, end)), label, score and float(f"{score:.6g}"))
            + (record.subset,) * subsets
            for start, end, label, score in own or [(None,) * 4]
        ]
    return rows


def write(dataset: Dataset, path: Path, separator: str = ",") -> dict[Path, bytes]:
    return {path: sheets.as_text(_rows(dataset), separator)}


def write_workbook(dataset: Dataset, path: Path) -> dict[Path, bytes]:
    return {path: sheets.as_workbook(_rows(dataset))}
