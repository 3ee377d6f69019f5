"""The time budget: how often and how long each class happens in each video."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tempoloc.core.dataset import Dataset
from tempoloc.core.files import atomic
from tempoloc.core.intervals import union_length
from tempoloc.formats.sheets import as_text


def write_summary(events: Dataset, classes: Sequence[str], path: Path) -> None:
    """A class that was not found gets a row of zeros, so that means over videos come out right."""
    rows: list[tuple[object, ...]] = [("video", "label", "count", "total_s", "video_s", "mean_s", "first_s")]
    for video, record in events.records.items():
        bounds_s, labels = record.segments.bounds_s, record.segments.labels.astype(str)
        for label in classes:
            own = bounds_s[labels == label]
            timing = (np.diff(own).mean(), own.min()) if len(own) else (None, None)
            seconds = (union_length(own), record.duration_s, *timing)
            rows.append((video, label, len(own), *(None if s is None else round(float(s), 4) for s in seconds)))
    with atomic(path) as draft:
        draft.write_bytes(as_text(rows))
