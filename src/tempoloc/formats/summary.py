"""The summary table: each class's count and total duration in each video."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tempoloc.core.files import atomic
from tempoloc.core.prediction import Prediction
from tempoloc.formats.table import as_text, escaped


def write_summary(predictions: Mapping[str, Prediction], classes: Sequence[str], path: Path) -> None:
    """A class that was not found gets a row of zeros, so that means over videos come out right."""
    rows: list[tuple[object, ...]] = [("video", "label", "count", "total_s", "video_s")]
    for video, prediction in predictions.items():
        totals = prediction.totals()
        for label in classes:
            count, total_s = totals.get(label, (0, 0.0))
            rows.append(
                (escaped(video), escaped(label), count, round(total_s, 4), round(prediction.duration_s or 0, 4))
            )
    with atomic(path) as draft:
        draft.write_text(as_text(rows), encoding="utf-8", newline="")
