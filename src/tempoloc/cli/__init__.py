"""The command line: parsing in `commands`, printing in `printing`."""

import io
import logging
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import CycloptsError

from tempoloc.cli.commands import app
from tempoloc.cli.printing import StandardError, printable
from tempoloc.core.errors import TempolocError


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status: 2 for a user's mistake."""
    log, handler = logging.getLogger("tempoloc"), StandardError()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        app(arguments, exit_on_error=False, print_error=False, result_action="return_value")
    except (TempolocError, CycloptsError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
    return 0


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a class name must not end a finished run
    sys.exit(run())
