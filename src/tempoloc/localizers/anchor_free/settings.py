"""The detector's settings, and how they follow from the data."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import Field

from tempoloc.core.example import Example
from tempoloc.core.features import Stream
from tempoloc.localizers.base import Config

MAX_CROP = 1024


class DetectorConfig(Config):
    lr: float = Field(5e-3, gt=0, description="Peak learning rate")
    width: int = Field(96, ge=4, le=4096, multiple_of=4, description="Channels in the network")
    members: int = Field(1, ge=1, le=64, description="Networks that are trained apart and averaged")
    levels: int = Field(5, ge=1, le=12, description="Pyramid levels, each at half the rate of the one before")
    crop: int = Field(128, ge=4, le=65536, description="Steps in a training crop")
    lowpass: bool = Field(True, description="Filter before each halving of the pyramid")
    stretch: float = Field(0.2, ge=0, le=2, description="Crops change speed by up to exp(±stretch)")
    dropout: float = Field(0.2, ge=0, lt=1, description="Share of the input channels that a crop loses")
    jitter: float = Field(0.25, ge=0, description="Spread of a crop's random gain and offset per channel")
    drop_path: float = Field(0.1, ge=0, lt=1, description="Share of the residual branches that a crop skips")
    weight_decay: float = Field(0.1, ge=0, description="Decoupled weight decay")

    @property
    def top_stride(self) -> int:
        return 2 ** (self.levels - 1)


def sized(
    action_rows: np.ndarray, examples: Sequence[Example], streams: Sequence[Stream], given: Mapping[str, Any]
) -> dict[str, Any]:
    """Settings for actions that last `action_rows` feature rows. Those `given` steer the others."""
    short, typical, long, longest = np.percentile(action_rows, (10, 50, 95, 99))
    # Pool while short actions keep 8 steps; or 4, if long ones would not fit in a crop otherwise.
    pool = given.get("pool") or int(max(1, short // 8, min(short // 4, math.ceil(2.5 * long / MAX_CROP))))
    video_steps = np.array([example.length for example in examples]) / pool

    # A crop holds a long action with context, and several typical ones so that their order shows.
    crop = min(max(64, 2.5 * long / pool, 8 * typical / pool), MAX_CROP)
    if np.percentile(video_steps, 90) < 1.5 * crop:
        crop = np.percentile(video_steps, 90)
    crop = given.get("crop") or 16 * math.ceil(crop / 16)
    top_stride = max(min(longest / pool, crop) / 4, crop / 20, 4)

    total, channels = video_steps.sum(), sum(stream.size for stream in streams)
    scarce, rich = total < 10_000, total > 150_000 and channels >= 512
    batch = given.get("batch") or int(np.clip(round((1536 if rich else 720) / crop), 2, 12))
    # Scarce data cannot spare its held-out videos, so a longer part of the schedule includes them.
    refit = 0.5 if scarce else 0.3
    steps = round(np.clip(round(0.55 * total**0.75, -1), 250, 30_000) * 0.7 / (1 - refit))
    return {
        "pool": pool,
        "crop": crop,
        "levels": 1 + math.ceil(math.log2(top_stride)),
        "width": 128 if rich else 64 if scarce else 96,
        "batch": batch,
        "steps": steps,
        "refit": refit,
        # Little data is soon learned by heart, so further time goes into averaging networks.
        "members": int(np.clip(3800 // (steps * max(1, batch * crop / 800) * (1 + channels / 6000)), 1, 4)),
        # On small batches a second thread costs far more CPU time than it saves.
        "threads": int(batch * crop < 1200),
    }
