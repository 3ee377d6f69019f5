"""Plain text. Names from users' files are never read as markup or terminal codes."""

import logging
import re
import sys
from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


class StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print("Warning: " * (record.levelno >= logging.WARNING) + printable(record.getMessage()), file=sys.stderr)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], texts: int = 1) -> None:
    """Print aligned columns: the first `texts` to the left, the others to the right."""
    lines = [[printable(str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell.ljust(w) if i < texts else cell.rjust(w) for i, (cell, w) in enumerate(zip(line, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"


def percent(*fractions: float) -> list[str]:
    return [f"{100 * fraction:.1f}" for fraction in fractions]
