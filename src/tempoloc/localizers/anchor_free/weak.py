"""The default model for tags: taggers find the actions, and the detector learns from them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from tempoloc.core.curves import contrasting_runs
from tempoloc.core.events import distinct
from tempoloc.core.example import Example
from tempoloc.core.features import Stream
from tempoloc.core.nms import soft_nms
from tempoloc.core.spans import Spans
from tempoloc.layers.losses import frame_loss
from tempoloc.layers.optim import muon_with_adamw
from tempoloc.localizers.anchor_free.detector import Detector
from tempoloc.localizers.anchor_free.overview import Overview, summary
from tempoloc.localizers.anchor_free.settings import DetectorConfig, sized
from tempoloc.localizers.anchor_free.tagger import Branch, Tagger, class_curves, tag_losses, video_scores
from tempoloc.localizers.base import Batch, Crops, Decoded, Phase, Reader, Scan, Videos

#: A typical video is pooled to about this many steps, if known actions allow. Longer ones are thinned.
_VIDEO_STEPS = 1024
#: A second span of a tagged class becomes a pseudo-label if it scores this share of the best.
_ALSO_TRUE = 0.75
#: Videos with real times are repeated until the copies number about this share of all videos.
_REAL_SHARE = 0.3
#: An overview is tried from this many videos on. If it helps, it decides this share of a class's best score.
_MANY_VIDEOS, _OVERVIEW_SHARE = 200, 0.7
#: The overview learns from all of a video, or from 32 pieces of this many steps.
_PIECE = 128


class WeakConfig(DetectorConfig):
    validation: float = Field(0.15, ge=0, le=0.5, description="Share of the videos held out")
    refit: float = Field(
        0.2, ge=0, le=0.3, description="Last share of the steps, which also learns from held-out videos"
    )
    tagging: float = Field(0.5, gt=0, le=0.6, description="First share of the steps, which trains the taggers")
    taggers: int = Field(1, ge=1, le=64, description="Taggers that are averaged")
    tagger_width: int = Field(64, ge=4, le=4096, description="Channels in a tagger")
    videos: int = Field(8, ge=1, description="Videos per step of the taggers")
    top: int = Field(7, ge=1, description="Steps that a tagger must find for each tag")
    video_weight: float = Field(
        0.4, ge=0, lt=1, description="Share of a score that the taggers' video-level verdict decides"
    )
    overview: bool = Field(False, description="Also judge each video as a whole, if that helps on the held-out ones")


class Weak(Detector):
    """Learns from tags, and from times for any videos that have them."""

    Settings = WeakConfig
    config: WeakConfig

    def __init__(self, config: WeakConfig, streams: Sequence[Stream], classes: int) -> None:
        super().__init__(config, streams, classes)
        self.taggers = nn.ModuleList(Tagger(streams, classes, config.tagger_width) for _ in range(config.taggers))
        self.overview = Overview(sum(stream.size for stream in streams), classes) if config.overview else None
        self._has_times = False

    @classmethod
    def defaults(
        cls, examples: Sequence[Example], streams: Sequence[Stream], given: Mapping[str, Any]
    ) -> dict[str, Any]:
        rows = float(np.median([example.length for example in examples]))
        action_rows = Spans.join([example.spans for example in examples]).lengths
        coarsest = int(np.percentile(action_rows, 10) // 4) if len(action_rows) else int(rows)
        pool = given.get("pool") or max(1, min(round(rows / _VIDEO_STEPS), coarsest))
        if len(action_rows) < 10:
            # These only size the crops and the pyramid, whose top level takes any longer action.
            action_rows = np.array([4 * pool, 4 * pool, max(8 * pool, rows / 8)])
        settings = sized(action_rows, examples, streams, {"pool": pool, **given})
        del settings["refit"]

        videos = int(np.clip(round(600 * pool / rows), 5, 16))
        tagging = int(np.clip(45 * sum(example.tags.sum() for example in examples) ** 0.5, 300, 10_000))
        work = tagging * videos * rows / pool * (1 + sum(stream.size for stream in streams) / 1500)
        steps = max(settings["steps"] + tagging, round(tagging / 0.6) + 1)
        return settings | {
            "members": 1,
            "steps": steps,
            "tagging": round(tagging / steps, 2),
            "taggers": int(np.clip(7e6 // work, 1, 3)),
            "videos": videos,
            "overview": len(examples) >= _MANY_VIDEOS,
        }

    def calibrate(self, rows: Tensor, examples: Sequence[Example]) -> None:
        super().calibrate(rows, examples)
        self._has_times = any(map(_is_timed, examples))

    def forward(self, features: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """The taggers' outputs, the detector's, and any `overview` (B, classes)."""
        outputs = _TaggersAlone(self)(features, mask) | super().forward(features, mask)
        return outputs | ({"overview": self.overview(self._summary(features, mask))} if self.overview else {})

    def _summary(self, features: Tensor, mask: Tensor) -> Tensor:
        return summary(self.members[0].stem.standardise(features), mask)

    def _fit_overview(self, overview: Overview, examples: Sequence[Example]) -> None:
        def summarised(example: Example) -> Tensor:
            starts = range(0, example.length, max(_PIECE, example.length // 32))
            rows = torch.tensor(np.concatenate([example.read(at, at + _PIECE) for at in starts])[None])
            rows = rows.to(self.device, torch.float32)
            return self._summary(rows, torch.ones_like(rows[..., 0]))

        overview.fit(map(summarised, examples), np.stack([example.tags for example in examples]))

    def tune(self, examples: Sequence[Example], judge: Callable[[], tuple[float, int]]) -> None:
        """Keep the overview if it gains more than chance would."""
        if self.overview:
            self._fit_overview(self.overview, examples)
            self.overview.share.zero_()
            without, instances = judge()
            self.overview.share.fill_(_OVERVIEW_SHARE)
            self.overview.share.mul_(judge()[0] > without + 0.2 / instances**0.5)

    @property
    def constants(self) -> dict[str, Tensor]:
        return {"overview_share": self.overview.share[None]} if self.overview else {}

    def _views(self, batch: Batch) -> Tensor:
        return torch.cat([tagger(batch.features, batch.mask) for tagger in self.taggers], dim=2)

    def tag_losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        return tag_losses(self._views(batch), batch.mask, batch.tags, self.config.top)

    def time_losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        """Tags cannot tell an action from what always follows it. A few real times can."""
        assert batch.spans is not None
        states = self._views(batch)[:, :, ::2].unbind(2)
        return {"times": 5 * torch.stack([frame_loss(logits, batch.mask, batch.spans) for logits in states]).sum()}

    def phases(self) -> list[Phase]:
        config, tagging = self.config, (0.0, self.config.tagging)
        outputs = [module.out for module in self.taggers.modules() if isinstance(module, Branch)]
        optimisers = muon_with_adamw(self.taggers, outputs, config.lr, config.weight_decay)
        phases = [
            Phase(self.tag_losses, optimisers, Videos(config.videos, 4 * _VIDEO_STEPS, config.stretch), during=tagging)
        ]
        if self._has_times:
            crops = Crops(max(2, config.batch // 2), config.crop, config.stretch)
            phases.append(Phase(self.time_losses, optimisers, crops, during=tagging))
        return phases + [replace(phase, during=(config.tagging, 1.0)) for phase in super().phases()]

    def relabel(self, examples: Sequence[Example], scan: Scan, progress: float) -> Sequence[Example]:
        """Give each tag its best spans: the taggers' at first, and the detector's own later."""
        if progress < self.config.tagging:
            return examples
        if self.overview and self.overview.share.item():
            self._fit_overview(self.overview, examples)
        by_detector = progress > self.config.tagging + 0.1
        reader: Reader = self if by_detector else _TaggersAlone(self)
        labelled = [_pseudo_labelled(e, self.finish(scan(reader, e)).spans) if e.untimed.any() else e for e in examples]
        if by_detector and all(example.untimed.any() for example in labelled):
            return self.relabel(examples, scan, self.config.tagging)  # the detector finds too little as yet
        self.note_lengths(labelled)
        real = list(filter(_is_timed, examples))
        return labelled + real * int(_REAL_SHARE * len(examples) / max(len(real), 1))

    def decode(self, outputs: Mapping[str, np.ndarray], length: int) -> Decoded:
        found, weight = super().decode(outputs, length), self.config.video_weight
        verdicts = video_scores(outputs["views"], self.config.top)[found.spans.classes]
        spans = found.spans.rescored(found.spans.scores ** (1 - weight) * verdicts**weight)
        if self.overview:
            # All of a class's spans move together, so that their order within the video stays.
            gains = outputs["overview"][spans.classes] / spans.best_by_class(self.classes)[spans.classes]
            spans = spans.rescored(spans.scores * gains ** self.overview.share.item())
        return replace(found, spans=spans)


class _TaggersAlone:
    """Reads a video with a model's taggers, before its detector has learned anything."""

    def __init__(self, model: Weak) -> None:
        self.taggers, self.window, self.device = model.taggers, model.window, model.device

    def __call__(self, features: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """-> the logits `views` (B, T, taggers, 2, classes)."""
        return {"views": torch.stack([tagger(features, mask) for tagger in self.taggers], dim=2)}

    def decode(self, outputs: Mapping[str, np.ndarray], length: int) -> Decoded:
        curves = class_curves(outputs["views"])
        spans = soft_nms(contrasting_runs(curves), sigma=0.3, floor=0, most=length // 16 + 3, vote=0.5)
        return Decoded(spans, curves, curves.max(axis=1))


def _is_timed(example: Example) -> bool:
    return len(example.spans) > 0 and not example.untimed.any()


def _pseudo_labelled(example: Example, ranked: Spans) -> Example:
    """`example` with spans for its untimed tags. One that gets none stays out of the crops."""
    spans = distinct(ranked[example.untimed[ranked.classes]], exclusive=False)
    chosen = spans[spans.scores >= _ALSO_TRUE * spans.best_by_class(len(example.tags))[spans.classes]]
    return replace(example, spans=Spans.join([example.spans, chosen]))
