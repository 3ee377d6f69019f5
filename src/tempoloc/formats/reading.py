"""What a label file may leave unsaid, and the user can say."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tempoloc.core.errors import TempolocError


@dataclass(frozen=True)
class Reading:
    """How to read label files.

    Args:
        columns: Which column is which, as in video=id,label=verb+noun.
        fps: Frames a second, for a file that counts frames and does not state the rate.
        video: The video's name, for a file that names none. By default the file's own name.
        tiers: The ELAN tiers to read, separated by commas, or 'all'.
        classes_from: Whether an ELAN class is the annotation's value, its tier's name, or both.
        coders: The BORIS observations or Label Studio annotators to read, separated by commas.
        classes: A file of 'id name' lines. By default detclasslist.txt beside the labels.
        lengths: NAME=SECONDS for videos that share one clock in an old BORIS export, separated by commas.
        point_width: The seconds that a point event is taken to last, centred on it. By default 1.
        ignore: Labels that mark stretches to leave out, or 'none'. By default Ambiguous, ignore and "out of view".
        background: Labels that mean that nothing happens, or 'none'. By default background.
    """

    columns: str | None = None
    fps: float | None = None
    video: str | None = None
    tiers: str | None = None
    classes_from: Literal["value", "tier", "both"] = "value"
    coders: str | None = None
    classes: Path | None = None
    lengths: str | None = None
    point_width: float | None = None
    ignore: str | None = None
    background: str | None = None

    def __post_init__(self) -> None:
        for flag, value in (("--fps", self.fps), ("--point-width", self.point_width)):
            if value is not None and not 0 < value < math.inf:
                raise TempolocError(f"{flag} is a number above 0, so it cannot be {value:g}.")


def listed(written: str | Sequence[str] | None) -> list[str]:
    """The names in an option, which Python callers may also give as a list."""
    return [
        name.strip() for name in (written.split(",") if isinstance(written, str) else written or ()) if name.strip()
    ]


def paired(written: str | Mapping[str, object] | None, flag: str) -> dict[str, str]:
    """The KEY=VALUE pairs in an option, which Python callers may also give as a dictionary."""
    if not isinstance(written, str):
        return {key: str(value) for key, value in (written or {}).items()}
    pairs = [part.partition("=") for part in re.split(r"[,;](?=[^,;=]*=)", written)]
    if not all(key.strip() and value.strip() for key, _, value in pairs):
        raise TempolocError(f"{flag} takes KEY=VALUE pairs, separated by commas, and not '{written}'.")
    return {key.strip(): value.strip() for key, _, value in pairs}
