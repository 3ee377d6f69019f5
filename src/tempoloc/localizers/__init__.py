"""The models. Adding one takes a module and a line in `MODELS`. This table needs no torch."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from tempoloc.core.errors import TempolocError

if TYPE_CHECKING:
    from tempoloc.localizers.base import Model


class ModelInfo(NamedTuple):
    """`where` is 'module.Class' in this package. `labels` says what it learns from.

    A model with a `backbone` takes no other.
    """

    name: str
    where: str
    labels: str
    summary: str
    backbone: str | None = None

    def load(self) -> type[Model[Any]]:
        module, _, name = self.where.rpartition(".")
        return getattr(import_module(f"{__name__}.{module}"), name)


MODELS = {
    info.name: info
    for info in (
        ModelInfo(
            "detector", "anchor_free.detector.Detector", "times", "Anchor-free detector on an anti-aliased pyramid."
        ),
        ModelInfo(
            "weak", "anchor_free.weak.Weak", "tags and times", "A tagger finds the actions and teaches the detector."
        ),
        ModelInfo("bs-wtal", "bs_wtal.model.BsWtal", "tags", "BS-WTAL: attention that suppresses background."),
        ModelInfo("dgam", "bs_wtal.model.Dgam", "tags", "DGAM: BS-WTAL's baseline."),
        ModelInfo("ssad", "low_pass.ssad.Ssad", "times", "SSAD: one-stage anchors, with low-pass pooling."),
        ModelInfo("bmn", "low_pass.bmn.Bmn", "times", "BMN: a map of all proposals, with low-pass sampling."),
        ModelInfo("gtad", "low_pass.gtad.Gtad", "times", "G-TAD: graph convolutions, with low-pass alignment."),
        ModelInfo("tlpm", "low_pass.tlpm.Tlpm", "times", "Scores per frame, from low-pass kernels and super-events."),
        ModelInfo(
            "tsm", "low_pass.tsm.Tsm", "clips", "TSM: classifies clips of raw video, with low-pass consensus.", "frames"
        ),
    )
}


def model_named(name: str) -> ModelInfo:
    if name.lower() not in MODELS:
        raise TempolocError(f"There is no model '{name}'. Choose from: {', '.join(MODELS)}.")
    return MODELS[name.lower()]
