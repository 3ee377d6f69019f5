"""Video to features. A backbone is a list of encoders that share one pass over the frames."""

from importlib import import_module
from typing import NamedTuple

from tempoloc.backbones.encoder import Encoder
from tempoloc.core.errors import TempolocError


class Backbone(NamedTuple):
    """`encoders` name modules of this package. Raise `version` whenever the features change."""

    name: str
    version: int
    encoders: tuple[str, ...]
    summary: str

    @property
    def fingerprint(self) -> str:
        return f"{self.name}/{self.version}"

    def load(self) -> list[Encoder]:
        return [import_module(f"{__name__}.{module}").load() for module in self.encoders]


DEFAULT_BACKBONE = "dino-motion"
BACKBONES = {
    backbone.name: backbone
    for backbone in (
        Backbone("dino-motion", 1, ("dino", "motion"), "DINOv2 beside motion, for any footage. Downloads 88 MB once."),
        Backbone("motion", 1, ("motion",), "Optical flow and change, for a fixed camera. No download."),
    )
}


def backbone_named(name: str | None) -> Backbone:
    name = name or DEFAULT_BACKBONE
    if name.lower() not in BACKBONES:
        raise TempolocError(f"There is no backbone '{name}'. Choose from: {', '.join(BACKBONES)}.")
    return BACKBONES[name.lower()]


def backbone_of(fingerprint: str) -> Backbone:
    """The backbone that makes the features with this fingerprint."""
    for backbone in BACKBONES.values():
        if backbone.fingerprint == fingerprint:
            return backbone
    raise TempolocError(f"This tempoloc cannot extract '{fingerprint}' features. Upgrade it.")
