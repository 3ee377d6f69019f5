"""Cells from delimited text and from Excel workbooks, and cells back into them. No meaning is given to any."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from tempoloc.core.errors import TempolocError

#: The headings must be in one of this many first rows. A BORIS export may have many rows above them.
HEADINGS_WITHIN = 200
MAX_UNPACKED_BYTES = 1 << 29
MAX_SHEET_ROWS = 1 << 20
#: What a spreadsheet would run as a formula, and what would be mistaken for its escaped form.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
Row = tuple[int, list[str]]
#: How well a row would do as the headings; 0 for not at all.
Judge = Callable[[list[str]], int]


class Sheet(NamedTuple):
    """`rows` lie below the `headings`, with their line numbers. `place` is what such a number follows in a message."""

    above: list[list[str]]
    line: int
    headings: list[str]
    rows: list[Row]
    place: str = "line"
    title: str | None = None


def from_text(text: str, judge: Judge, path: Path) -> Sheet | None:
    """The table under whichever separator gives the best headings; None if none gives any."""
    head = text[: 1 << 20]
    try:
        merits = {
            mark: max((judge(row) for _, row in islice(_rows(head, mark), HEADINGS_WITHIN)), default=0)
            for mark in ",;\t|"
        }
        return _sheet(list(_rows(text, max(merits, key=merits.__getitem__))), judge) if any(merits.values()) else None
    except csv.Error as error:
        raise TempolocError(f"{path} is not a readable table: {error}. Check its quotes.") from error


def _rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    odd = text.count('"') % 2
    for row in reader:
        if odd and any("\n" in cell and cell.count(separator) > 1 for cell in row):
            raise csv.Error(f"a quote before line {reader.line_num} is never closed")
        yield reader.line_num, list(map(str.strip, row))


def _sheet(rows: list[Row], judge: Judge) -> Sheet | None:
    merits = [judge(row) for _, row in rows[:HEADINGS_WITHIN]]
    if not any(merits):
        return None
    at = merits.index(max(merits))
    line, headings = rows[at]
    # The headings come again where tables were pasted together.
    empty = ("", "```", "".join(headings).lower())
    body = [row for row in rows[at + 1 :] if "".join(row[1]).lower() not in empty]
    return Sheet([row for _, row in rows[:at]], line, headings, body)


def from_workbook(data: bytes, judge: Judge, path: Path) -> list[Sheet]:
    """Every visible sheet that has headings."""
    import openpyxl

    sheets = []
    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_UNPACKED_BYTES:
            raise TempolocError(f"{path} unpacks to over the limit of {MAX_UNPACKED_BYTES >> 20} MiB. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):
            for page in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
                page.reset_dimensions()
                lines = enumerate(islice(page.iter_rows(), MAX_SHEET_ROWS), 1) if page.sheet_state == "visible" else ()
                if sheet := _sheet([(line, list(map(_shown, row))) for line, row in lines if row], judge):
                    sheets.append(sheet._replace(place=f"sheet '{page.title}', row", title=page.title))
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError, SyntaxError, OSError) as error:
        raise TempolocError(
            f"{path} is not a readable Excel workbook ({str(error)[:100]}). Save it again as .xlsx."
        ) from error
    return sheets


def _shown(cell: Any) -> str:
    """A cell as a CSV export would have it."""
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 6), 60)
        clock = f"{int(minutes // 60)}:{int(minutes % 60):02}"
        # Excel takes a typed 1:02 for an hour and two minutes, and still shows 1:02.
        return f"{clock}:{seconds:09.6f}" if seconds or "s" in cell.number_format.lower() else clock
    if isinstance(value, float):
        # Padding keeps 1.234 from being read as a number with a thousands separator.
        return str(int(value)) if value.is_integer() else repr(value) + "0" * bool(re.search(r"\.\d{3}$", repr(value)))
    return (
        ""
        if value is None
        else escaped(str(value).strip())
        if isinstance(value, str) and value[:1] == "'"
        else str(value).strip()
    )


def escaped(cell: str) -> str:
    """`cell` as a spreadsheet will show it rather than run it."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescaped(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def as_text(rows: Iterable[Sequence[object]], separator: str = ",") -> bytes:
    """Strings stay text in a spreadsheet. Anything past ASCII brings the mark by which Excel knows UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerows([escaped(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig", "backslashreplace")


def as_workbook(rows: Sequence[Sequence[object]]) -> bytes:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if len(rows) > MAX_SHEET_ROWS:
        raise TempolocError(f"A sheet holds {MAX_SHEET_ROWS} rows, and these are {len(rows)}. Write CSV instead.")
    book, data = openpyxl.Workbook(write_only=True), io.BytesIO()
    page = book.create_sheet("events")

    def text(value: str) -> object:
        cell = WriteOnlyCell(page, ILLEGAL_CHARACTERS_RE.sub("?", value))
        cell.data_type = "s"  # never a formula
        return cell

    for row in rows:
        page.append([text(cell) if isinstance(cell, str) else cell for cell in row])
    book.save(data)
    return data.getvalue()
