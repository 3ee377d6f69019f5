"""Which column of a table is which, and its cells as times and numbers."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from tempoloc.core.errors import TempolocError, suggest
from tempoloc.formats.collector import Collector
from tempoloc.formats.numbers import Numbers, seconds_per
from tempoloc.formats.reading import paired
from tempoloc.formats.sheets import Sheet, unescaped

#: The names that each column goes by, most telling first, without spaces or punctuation.
NAMES = {
    "video": "video videoid videoname videofile videopath mediafilename mediafilepath mediafile filename file "
    "filepath recording clip media movie path",
    "start": "start starttime starttimestamp tstart onset onsettime begin begintime from timestart startsec",
    "end": "end endtime endtimestamp stoptimestamp tend stop stoptime offset offsettime to finish timeend endsec",
    "duration": "duration dur",
    "time": "time timestamp",
    "status": "status behaviortype behaviourtype eventtype state type",
    "label": "label class action behavior behaviour tag event activity annotation classname category "
    "labels tags classes actions behaviors behaviours activities",
    "score": "score confidence probability",
    "subset": "subset split",
    "subject": "subject",
    "fps": "fps fpsframe framerate",
    "length": "videoduration videolength",
}
_UNITS = r"s|secs?|seconds?|ms|msec|millis|milliseconds?|mins?|minutes?|frames?|h*:?m+:s+(?:\.\w+)?"
_UNIT_LAST = re.compile(rf"(.+?)[\W_]+(?:in )?({_UNITS})\W*|(start|end|stop)(ms|frames?)")
_UNIT_FIRST = re.compile(r"(frame)[\W_]*(start|end|stop|)")
EMPTY = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_NUMERIC = ("start", "end", "duration", "time", "score")


class Column(NamedTuple):
    position: int
    unit: str

    @property
    def counts_frames(self) -> bool:
        return self.unit.startswith("frame")


def _parsed(heading: str) -> tuple[str, str]:
    """(bare name, unit)."""
    heading = heading.lower()[:100]
    if first := _UNIT_FIRST.fullmatch(heading):
        return first[2] or "time", "frame"
    last = _UNIT_LAST.fullmatch(heading)
    name, unit = (last[1] or last[3], last[2] or last[4]) if last else (heading, "s")
    return re.sub(r"[\W_]", "", name), "s" if ":" in unit else unit


def by_name(headings: list[str]) -> dict[str, Column]:
    """Of two columns with one name, that in seconds is preferred to that in frames."""
    named: dict[str, Column] = {}
    for position, (name, unit) in enumerate(map(_parsed, headings[:1000])):
        if name not in named or named[name].counts_frames:
            named[name] = Column(position, unit)
    return named


def roles(headings: list[str], chosen: Mapping[str, str]) -> dict[str, list[Column]]:
    """The columns of each role that has any. `chosen` names headings, joined by + and perhaps ending in :unit."""
    named, exact = by_name(headings), {heading.lower(): at for at, heading in reversed(list(enumerate(headings)))}
    found: dict[str, list[Column]] = {}
    for role, written in chosen.items():
        unit = re.search(r":(s|ms|min|frames?)$", written.lower())
        wanted = written.lower()[: unit and unit.start()]
        parts = [wanted] if wanted in exact else [part.strip() for part in wanted.split("+")]
        if all(part in exact for part in parts):
            found[role] = [Column(exact[part], unit[1] if unit else _parsed(part)[1]) for part in parts]
    taken = {column.position for columns in found.values() for column in columns}
    for role, names in NAMES.items():
        known = [named[name] for name in names.split() if name in named and named[name].position not in taken]
        if known and role not in chosen:
            found[role] = [min(known, key=lambda column: column.counts_frames)]
    return found


def chosen_roles(collector: Collector) -> dict[str, str]:
    chosen = {role.lower(): heading for role, heading in paired(collector.reading.columns, "--columns").items()}
    if unknown := [role for role in chosen if role not in NAMES]:
        raise TempolocError(f"--columns has no role '{unknown[0]}'. Choose from: {', '.join(NAMES)}.")
    return chosen


class Table:
    """A sheet, read by the roles of its columns. Each method gives one value per row."""

    def __init__(self, sheet: Sheet, collector: Collector) -> None:
        self.sheet, self.collector, chosen = sheet, collector, chosen_roles(collector)
        self.roles, self.named = roles(sheet.headings, chosen), by_name(sheet.headings)
        self.places = [f"{sheet.place} {line}" for line, _ in sheet.rows]
        self._texts: dict[str, list[str]] = {}
        for role, heading in chosen.items():
            if role not in self.roles:
                raise self.error(f"no column is called '{heading}'.{suggest(heading, sheet.headings)}")
        width = len(sheet.headings)
        for where, (_, row) in zip(self.places, sheet.rows, strict=True):
            if len(row) != width:
                if any(row[width:]):
                    raise collector.error(
                        where, "there are more cells than headings. Quote any cell that holds the separator."
                    )
                row += [""] * (width - len(row))

    def error(self, message: str) -> TempolocError:
        return self.collector.error(f"{self.sheet.place} {self.sheet.line}", message)

    def require(self, *wanted: str) -> None:
        headings = self.sheet.headings
        for role in wanted:
            if role not in self.roles:
                raise self.error(
                    f"there is no '{role}' column among: {', '.join(headings)}. Name it with --columns {role}=HEADING."
                )
            if headings.count(heading := headings[self.roles[role][0].position]) > 1:
                raise self.error(f"two columns are called '{heading}'. Rename or remove one.")

    def cells(self, column: Column | None) -> list[str]:
        return [row[column.position] for _, row in self.sheet.rows] if column else [""] * len(self.places)

    def under(self, *names: str) -> list[str]:
        """The cells of the first column that has one of these bare `names`."""
        return self.cells(next((self.named[name] for name in names if name in self.named), None))

    def text(self, role: str) -> list[str]:
        if role not in self._texts:
            self._texts[role] = self._text(role)
        return self._texts[role]

    def _text(self, role: str) -> list[str]:
        first, *others = [self.cells(column) for column in self.roles.get(role, ())] or [self.cells(None)]
        if others:
            first = [
                " ".join(cell for cell in row if cell.lower() not in EMPTY) for row in zip(first, *others, strict=True)
            ]
        return [unescaped(cell) for cell in first] if "'" in "".join(first) else first

    @cached_property
    def _numbers(self) -> Numbers:
        return Numbers(cell for role in _NUMERIC for cell in self.text(role))

    @cached_property
    def _plain(self) -> bool:
        """Whether no cell could be read in two ways, so that `float` may try them all."""
        cells = "".join("".join(self.text(role)) for role in _NUMERIC)
        return "," not in cells and "_" not in cells

    def _values(self, role: str, parse: Callable[[str, int], float], plain: bool) -> list[float | None]:
        cells = self.text(role)
        if plain and self._plain:
            with suppress(ValueError):
                return [float(cell) if cell[-1:].isdigit() else _nothing(cell) for cell in cells]
        values: list[float | None] = []
        for row, cell in enumerate(cells):
            try:
                values.append(None if cell.lower() in EMPTY else parse(cell, row))
            except ValueError as error:
                raise self.collector.error(self.places[row], f"{error}.") from error
        return values

    def numbers(self, role: str) -> list[float | None]:
        return self._values(role, lambda cell, _: self._numbers.number(cell), plain=True)

    def seconds(self, role: str) -> list[float | None]:
        column, rates = self.roles.get(role, [Column(0, "s")])[0], self.text("fps")

        def parse(cell: str, row: int) -> float:
            timecode = re.fullmatch(r"(\d+:\d+:\d+):(\d+)", cell)
            if not timecode and not column.counts_frames:
                return self._numbers.seconds(cell, seconds_per(column.unit))
            stated = (
                not self.collector.reading.fps
                and rates[row].lower() not in EMPTY
                and float(rates[row].replace(",", "."))
            )
            fps = stated or self.collector.rate(
                f"'{cell if timecode else self.sheet.headings[column.position]}' counts frames"
            )
            return (
                self._numbers.seconds(timecode[1]) + int(timecode[2]) / fps
                if timecode
                else self._numbers.number(cell) / fps
            )

        return self._values(role, parse, plain=seconds_per(column.unit) == 1 and not column.counts_frames)


def _nothing(cell: str) -> float | None:
    if cell:
        raise ValueError(cell)
    return None
