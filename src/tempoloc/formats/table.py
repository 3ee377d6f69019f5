"""The plain table: `video,start,end,label[,score]`."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from tempoloc.core.errors import TempolocError
from tempoloc.core.prediction import Prediction
from tempoloc.formats.collector import Collector, decode
from tempoloc.formats.numbers import Numbers, seconds_per

#: The names that each column goes by, most telling first, without spaces or punctuation.
_NAMES = {
    "video": "video videoid videoname videofile filename file recording clip",
    "start": "start starttime tstart onset begin from",
    "end": "end endtime tend stop stoptime offset to",
    "label": "label class action behavior behaviour tag event category",
    "score": "score confidence",
    "subset": "subset split",
}
_UNIT = re.compile(r"(.+?)[\W_]+(?:in )?(s|secs?|seconds|ms|msec|milliseconds|mins?|minutes|frames?)\W*")
_TIME_WORDS = re.compile(r"start|stop|begin|onset|(?<![a-z])end(?![a-z])|time")
_HEADER_WITHIN = 50
_EMPTY = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
#: What a spreadsheet would run as a formula, and what would be mistaken for its escaped form.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


class _Column(NamedTuple):
    position: int
    unit: str


def read(data: bytes, collector: Collector) -> None:
    text = decode(data)
    try:
        header, rows = _find_header(text, collector)
        heading = "".join(header[1]).lower()  # it comes again where tables were pasted together
        body = [(f"line {line}", row) for line, row in rows if "".join(row).lower() not in ("", "```", heading)]
    except csv.Error as error:
        raise TempolocError(f"{collector.source} is not a readable table: {error}. Check its quotes.") from error
    columns = _columns(header[1])
    if not collector.names_only:
        _require_columns(columns, header, [row for _, row in body[:_HEADER_WITHIN]], collector)
    absent = _Column(len(header[1]), "s")
    video, start, end, label, score, subset = (columns.get(role, absent) for role in _NAMES)
    numbers = Numbers(cell for c in (start, end, score) for _, row in body for cell in row[c.position : c.position + 1])
    start_unit_s, end_unit_s = seconds_per(start.unit), seconds_per(end.unit)

    for where, row in body:
        if any(row[absent.position :]):
            raise collector.error(where, "there are more cells than headings. Quote any cell that holds the separator.")
        row += [""] * (absent.position + 1 - len(row))
        entries = collector.video(_unescaped(row[video.position]), where)
        entries.subset = row[subset.position] or entries.subset
        if collector.names_only:
            continue
        name = _unescaped(row[label.position])
        began, ended, confidence = (
            "" if row[c.position].lower() in _EMPTY else row[c.position] for c in (start, end, score)
        )
        if began and ended:
            try:
                times = numbers.seconds(began, start_unit_s), numbers.seconds(ended, end_unit_s)
                value = numbers.number(confidence) if confidence else None
            except ValueError as error:
                raise collector.error(where, f"{error}.") from error
            collector.event(entries, *times, name, value, where)
        elif began or ended:
            raise collector.error(where, "one time is missing. Give both the start and the end, or neither.")
        elif name.lower() not in _EMPTY:
            collector.tag(entries, name, where)


def write(predictions: Mapping[str, Prediction], separator: str = ",") -> str:
    """A video without segments gets a row with only its name."""
    rows: list[tuple[object, ...]] = [("video", "start", "end", "label", "score")]
    for video, prediction in predictions.items():
        name = escaped(video)
        rows += [
            (name, start, end, escaped(label), "" if score is None else f"{score:.6g}")
            for start, end, label, score in prediction.segments
        ] or [(name, "", "", "", "")]
    return as_text(rows, separator)


def as_text(rows: list[tuple[object, ...]], separator: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def escaped(cell: str) -> str:
    """`cell` as a spreadsheet will show it rather than run it."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    for row in reader:
        if any("\n" in cell and cell.count(separator) > 1 for cell in row) and text.count('"') % 2:
            raise csv.Error(f"a quote before line {reader.line_num} is never closed")
        yield reader.line_num, [cell.strip() for cell in row]


def _find_header(text: str, collector: Collector) -> tuple[tuple[int, list[str]], Iterator[tuple[int, list[str]]]]:
    """The early row that names the most columns under any separator, and the rows after it."""
    found = [
        (len(columns), -index, separator)
        for separator in "|\t;,"
        for index, (_, row) in enumerate(islice(_rows(text, separator), _HEADER_WITHIN))
        if "video" in (columns := _columns(row))
    ]
    if not found:
        raise TempolocError(
            f"{collector.source} has no heading row with a 'video' column. "
            "Begin it with the line: video,start,end,label"
        )
    _, index, separator = max(found, key=lambda candidate: (*candidate[:2], candidate[2] == ","))
    rows = islice(_rows(text, separator), -index, None)
    return next(rows), rows


def _columns(headings: list[str]) -> dict[str, _Column]:
    named: dict[str, _Column] = {}
    for position, heading in enumerate(headings):
        with_unit = _UNIT.fullmatch(heading.lower()) if len(heading) < 100 else None
        name, unit = with_unit.groups() if with_unit else (heading.lower(), "s")
        name = re.sub(r"[\W_]", "", name)
        if name not in named or named[name].unit.startswith("frame"):
            named[name] = _Column(position, unit)
    columns = {}
    for role, names in _NAMES.items():
        if known := [named[name] for name in names.split() if name in named]:
            columns[role] = min(known, key=lambda column: column.unit.startswith("frame"))
    return columns


def _require_columns(
    columns: dict[str, _Column], header: tuple[int, list[str]], rows: list[list[str]], collector: Collector
) -> None:
    """Times under a heading that we cannot place must not turn into mere tags."""
    where, headings = f"line {header[0]}", header[1]
    timed = "start" in columns or "end" in columns or any(_TIME_WORDS.search(h.lower()) for h in headings)
    timed |= any(_look_like_times([row[i : i + 2] for row in rows]) for i in range(len(headings) - 1))
    for role in ("label", "start", "end") if timed else ("label",):
        if role not in columns:
            raise collector.error(
                where, f"there is no '{role}' column among: {', '.join(headings)}. Use video,start,end,label."
            )
        heading = headings[columns[role].position]
        if columns[role].unit.startswith("frame"):
            raise collector.error(where, f"'{heading}' counts frames. Divide by the frame rate to give seconds.")
        if headings.count(heading) > 1:
            raise collector.error(where, f"two columns are called '{heading}'. Rename or remove one.")


def _look_like_times(pairs: list[list[str]]) -> bool:
    """Whether two neighbouring columns hold only starts and later ends."""
    filled = [pair for pair in pairs if len(pair) == 2 and all(pair)]
    numbers = Numbers(cell for pair in filled for cell in pair)
    try:
        return bool(filled) and all(numbers.seconds(start) <= numbers.seconds(end) for start, end in filled)
    except ValueError:
        return False
