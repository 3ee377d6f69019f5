"""Options that several commands share. Each group's fields are flags, and its docstring is their help."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tempoloc.formats.reading import Reading


@dataclass(frozen=True)
class Extraction:
    """How videos become features.

    Args:
        backbone: One of `tempoloc models`, or a transformers model's hub id or folder. By default dino-motion.
        crop: Use only this region of the picture: LEFT,TOP,WIDTH,HEIGHT in pixels.
        weights: For i3d, the folder that holds rgb_imagenet.pt and flow_imagenet.pt.
    """

    backbone: str | None = None
    crop: str | None = None
    weights: Path | None = None


ReadingFlags = Annotated[Reading, Parameter(name="*", group="Reading label files")]
ExtractionFlags = Annotated[Extraction, Parameter(name="*", group="Features from videos")]
Device = Annotated[str, Parameter(help="auto (CUDA, then MPS, then the CPU), cpu, cuda, cuda:N or mps.")]
Processes = Annotated[int, Parameter(help="Share the work among this many processes on this machine, one per GPU.")]
Overwrite = Annotated[bool, Parameter(help="Replace a BORIS, ELAN or Excel file, which may hold corrections.")]
To = Annotated[
    str | None,
    Parameter(
        help="The format, if the extension is not to decide: csv, tsv, xlsx, activitynet, thumos14, boris, elan, "
        "label-studio, webvtt or fiftyone."
    ),
]
PLAIN_READING, PLAIN_EXTRACTION = Reading(), Extraction()
