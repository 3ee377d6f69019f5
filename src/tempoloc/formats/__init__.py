"""Label, prediction and feature files. A label format is one module and one line in `FORMATS`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from tempoloc.core.dataset import Dataset
from tempoloc.core.errors import TempolocError
from tempoloc.core.files import PathLike, atomic
from tempoloc.core.prediction import Prediction
from tempoloc.formats import activitynet, table
from tempoloc.formats.collector import Collector

MAX_BYTES = 1 << 30


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    read: Callable[[bytes, Collector], None]
    write: Callable[[Mapping[str, Prediction]], str]


FORMATS = {
    "csv": Format((".csv", ".txt"), table.read, table.write),
    "tsv": Format((".tsv",), table.read, lambda predictions: table.write(predictions, "\t")),
    "activitynet": Format((".json",), activitynet.read, activitynet.write),
}


def format_of(path: Path, name: str | None = None) -> Format:
    """The format called `name`, or else the one that the extension of `path` stands for."""
    if name is not None:
        if name.lower() not in FORMATS:
            raise TempolocError(f"There is no format '{name}'. Choose from: {', '.join(FORMATS)}.")
        return FORMATS[name.lower()]
    for known in FORMATS.values():
        if path.suffix.lower() in known.suffixes:
            return known
    suffixes = ", ".join(suffix for known in FORMATS.values() for suffix in known.suffixes)
    raise TempolocError(f"{path} is not in a format that tempoloc knows. Use one of: {suffixes}.")


def read_labels(path: PathLike, names_only: bool = False) -> Dataset:
    """Read a file of labels or predictions; with `names_only`, just its videos and subsets."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TempolocError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB. Split it.")
        data = path.read_bytes()
    except OSError as error:
        raise TempolocError(f"Cannot read {path}: {error.strerror}.") from error
    collector = Collector(str(path), names_only)
    format_of(path).read(data, collector)
    return collector.dataset()


def write_predictions(predictions: Mapping[str, Prediction], path: PathLike, to: str | None = None) -> None:
    """Write `predictions` in the format `to`, or in the one that the extension stands for."""
    text = format_of(Path(path), to).write(predictions)
    with atomic(Path(path)) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
