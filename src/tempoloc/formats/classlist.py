"""Files of 'id name' lines, by which THUMOS14 and Charades name their classes."""

from pathlib import Path

from tempoloc.core.errors import TempolocError
from tempoloc.core.files import read_bytes
from tempoloc.formats.collector import Collector, decode

THUMOS_LIST = "detclasslist.txt"


def read_list(path: Path) -> dict[str, str]:
    names: dict[str, str] = {}
    for number, line in enumerate(decode(read_bytes(path)).splitlines(), 1):
        if len(parts := line.split(maxsplit=1)) == 1:
            raise TempolocError(f"{path}, line {number}: write a class's id, a space, and its name.")
        names |= {parts[0]: parts[1].strip()} if parts else {}
    return names


def class_names(collector: Collector, usual: str) -> dict[str, str]:
    """The names by id from `--classes`, or else from the file `usual` beside the one being read; if there is any."""
    beside = collector.path.with_name(usual)
    path = collector.reading.classes or (beside if beside.is_file() else None)
    return read_list(Path(path)) if path else {}
