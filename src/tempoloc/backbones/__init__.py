"""Video to features. A backbone is a list of encoders that share one pass over the frames."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from tempoloc.backbones.encoder import Encoder
from tempoloc.core.errors import TempolocError, suggest
from tempoloc.core.files import PathLike


@dataclass(frozen=True)
class Backbone:
    """`encoders` name modules of this package. Raise `version` whenever the features change.

    `options` hold whatever else decides the features, such as a crop. `weights` is the folder of any local
    weights. It may move; their checksum is among the options. `step_s` is the step that it is made for.
    """

    name: str
    version: int
    encoders: tuple[str, ...]
    summary: str
    step_s: float | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    weights: str | None = None

    @property
    def fingerprint(self) -> str:
        options = urlencode(sorted(self.options.items()), safe="/,")
        return f"{self.name}/{self.version}" + "?" * bool(options) + options

    @property
    def crop(self) -> tuple[int, ...] | None:
        return tuple(map(int, self.options["crop"].split(","))) if "crop" in self.options else None

    def having(self, **options: str) -> Backbone:
        return replace(self, options={**self.options, **options})

    def load(self, device: str = "cpu") -> list[Encoder]:
        return [import_module(f"{__name__}.{module}").load(self, device) for module in self.encoders]


DEFAULT_BACKBONE = "dino-motion"
_HUB = Backbone("hub", 1, ("hub",), "")
_I3D = "Needs --weights."
BACKBONES = {
    backbone.name: backbone
    for backbone in (
        Backbone("dino-motion", 1, ("dino", "motion"), "DINOv2 beside motion, for any footage. Downloads 88 MB once."),
        Backbone("motion", 1, ("motion",), "Optical flow and change, for a fixed camera. No download."),
        Backbone("dinov2", 1, ("hub",), "DINOv2 small on every step.", 0.4, {"model": "facebook/dinov2-small"}),
        Backbone("xclip", 1, ("xclip",), "X-CLIP base, trained on Kinetics-400. Downloads 790 MB once.", 0.125),
        Backbone("i3d", 1, ("i3d",), f"The papers' I3D on RGB and TV-L1 flow. Slow. {_I3D}", 0.64, {"flow": "tvl1"}),
        Backbone("i3d-dis", 1, ("i3d",), f"I3D on RGB and the far faster DIS flow. {_I3D}", 0.64, {"flow": "dis"}),
        Backbone("frames", 1, ("frames",), "The pictures themselves, for the model tsm."),
    )
}


def backbone_named(
    name: PathLike | None, crop: str | Sequence[int] | None = None, weights: PathLike | None = None
) -> Backbone:
    """One of `BACKBONES`, or an encoder of transformers by its folder or its hub id."""
    name = str(name or DEFAULT_BACKBONE)
    if name.lower() in BACKBONES:
        backbone = BACKBONES[name.lower()]
    elif Path(name).is_dir():
        backbone, weights = _HUB, name
    elif re.fullmatch(r"\w[\w.-]*/[\w.-]+", name):
        backbone = _HUB.having(model=name)
    else:
        raise TempolocError(
            f"There is no backbone or folder '{name}'.{suggest(name, BACKBONES)} Choose from {', '.join(BACKBONES)}, "
            "or give the hub id or the folder of a transformers model."
        )
    if (weights is not None) != (backbone is _HUB or "flow" in backbone.options):
        raise TempolocError(
            "--weights is for the backbones i3d and i3d-dis. Leave it out."
            if weights
            else f"The backbone {name} needs --weights: a folder that holds rgb_imagenet.pt and flow_imagenet.pt."
        )
    if weights is not None:
        backbone = replace(backbone.having(sha256=_checksum(weights)), weights=str(Path(weights).absolute()))
    return backbone if crop is None else backbone.having(crop=_region(crop))


def backbone_of(fingerprint: str, weights: PathLike | None) -> Backbone:
    """The backbone that makes the features with this fingerprint."""
    known, _, options = fingerprint.partition("?")
    backbone = next((b for b in (*BACKBONES.values(), _HUB) if f"{b.name}/{b.version}" == known), None)
    if backbone is None:
        raise TempolocError(f"This tempoloc cannot extract '{fingerprint}' features. Upgrade it.")
    backbone = replace(backbone, options=dict(parse_qsl(options)), weights=str(weights) if weights else None)
    if "sha256" in backbone.options and not (
        weights and Path(weights).is_dir() and _checksum(weights) == backbone.options["sha256"]
    ):
        raise TempolocError(
            f"The weights of this model's backbone are not in {weights}, or have changed. "
            "Give their folder with --weights."
        )
    return backbone


def _checksum(folder: PathLike) -> str:
    patterns = ("*.safetensors", "*config.json", "rgb_imagenet.pt", "flow_imagenet.pt")
    files = sorted(file for pattern in patterns for file in Path(folder).glob(pattern))
    if not files:
        raise TempolocError(f"{folder} is not a folder of weights: it has none of {', '.join(patterns)}.")
    total = hashlib.sha256()
    for file in files:
        with file.open("rb") as opened:
            total.update(hashlib.file_digest(opened, "sha256").digest())
    return total.hexdigest()[:16]


def _region(crop: str | Sequence[int]) -> str:
    written = crop if isinstance(crop, str) else ",".join(map(str, crop))
    parts = re.split(r"[,;\s]+", written.strip("()[] "))
    if len(parts) != 4 or not all(part.isdecimal() for part in parts) or min(map(int, parts[2:])) < 8:
        raise TempolocError(f"--crop is LEFT,TOP,WIDTH,HEIGHT in pixels, at least 8 by 8, and not '{written}'.")
    return ",".join(str(int(part)) for part in parts)
