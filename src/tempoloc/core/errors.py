"""The one exception that stands for a user's mistake, and help with wording it."""

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


class TempolocError(Exception):
    """A problem with the input or the settings. The message names the cause and the cure."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence naming the entry of `known` nearest to `name`, or nothing if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f" The nearest is '{by_folded[nearest[0]]}'." if nearest else ""


def some(names: Iterable[str], most: int = 5) -> str:
    """The first few of `names`, with a count of the rest."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def attempt(function: Callable[..., T], *arguments: object) -> T | TempolocError:
    """The result, or the mistake: one bad file must not hide the others, or undo their work."""
    try:
        return function(*arguments)
    except TempolocError as error:
        return error


def sift(results: Mapping[str, T | TempolocError]) -> tuple[dict[str, T], list[str]]:
    """The results that `attempt` got, and the messages of those that it did not."""
    good = {name: result for name, result in results.items() if not isinstance(result, TempolocError)}
    return good, [str(result) for name, result in results.items() if name not in good]


def first_few(problems: Iterable[str], count: int) -> list[str]:
    """The first ten of `count` problems, and a line for the rest."""
    return list(islice(problems, 10)) + [f"And {count - 10} more like these."] * (count > 10)


def raise_failures(failures: list[str], rest: str = "") -> None:
    """Raise one error for all `failures`, if any. `rest` says what became of the other files."""
    if failures:
        raise TempolocError("\n".join([*first_few(failures, len(failures)), rest]).strip())
