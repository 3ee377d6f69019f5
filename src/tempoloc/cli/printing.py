"""Results as plain text. Names from users' files are never read as markup or terminal codes."""

from __future__ import annotations

import logging
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tempoloc.api.catalogue import Catalogue
    from tempoloc.api.demonstration import Demo
    from tempoloc.core.prediction import Prediction
    from tempoloc.engine.checks import Check
    from tempoloc.engine.trained import Card
    from tempoloc.localizers import ModelInfo
    from tempoloc.metrics.activitynet import DetectionScores

_MOST_VIDEOS = 100


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


class StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print("Warning: " * (record.levelno >= logging.WARNING) + printable(record.getMessage()), file=sys.stderr)


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]], texts: int = 1) -> None:
    """Print aligned columns: the first `texts` to the left, the others to the right."""
    lines = [[printable(str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell.ljust(w) if i < texts else cell.rjust(w) for i, (cell, w) in enumerate(zip(line, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


def _percent(*fractions: float) -> list[str]:
    return [f"{100 * fraction:.1f}" for fraction in fractions]


def check(result: Check) -> None:
    empty = sum(not result.labels.records[name].tags for name in result.inputs)
    step = f", at a step of {result.step_s:g} s" if result.step_s else ""
    print(
        f"{len(result.inputs)} videos ({empty} with no action), {sum(result.durations_s.values()):.0f} s in all{step}."
    )
    _table(
        ("class", "videos", "segments", "shortest s", "median s", "longest s"),
        (
            (label, c.videos, c.segments, *([f"{s:.2f}" for s in c.durations_s] if c.durations_s else "---"))
            for label, c in result.classes.items()
        ),
    )
    for warning in result.warnings:
        logging.getLogger("tempoloc").warning(warning)
    if result.ok:
        print("Ready to train.")


def training(card: Card, folder: Path) -> None:
    if (validation := card.validation) is None:
        print("No action was held out, so the model is not validated and its thresholds are defaults.")
    else:
        count = len(validation.videos)
        if validation.on == "times":
            print(f"Validation on {count} held-out videos, in %: AP over tIoU 0.3 to 0.7, precision and recall at 0.5.")
        else:
            print(f"Validation on the tags of {count} held-out videos, in %. Too few have times, so the thresholds")
            print("come from tags, and these figures say whether a class is found in a video, not when.")
        rows = [(label, s, f"{card.thresholds[label]:.2f}") for label, s in validation.classes.items()]
        _table(
            ("class", "examples", "AP", "precision", "recall", "threshold"),
            (
                (label, s.instances, *_percent(s.average_precision, s.precision, s.recall), threshold)
                for label, s, threshold in [*rows, ("mAP, all classes", validation.overall, "")]
            ),
        )
        if unseen := [label for label in card.classes if label not in validation.classes]:
            print(printable(f"Too few examples to validate: {', '.join(unseen)}."))
    print(f"Saved the model in {folder}.")


def predictions(found: Mapping[str, Prediction], out: Path, ranked: bool) -> None:
    if not ranked:
        shown = list(found.items())[:_MOST_VIDEOS]
        _table(
            ("video", "label", "count", "total s"),
            (
                (video, label, count, f"{total_s:.2f}")
                for video, prediction in shown
                for label, (count, total_s) in (prediction.totals() or {"-": (0, 0.0)}).items()
            ),
            texts=2,
        )
        if len(found) > len(shown):
            print(f"And {len(found) - len(shown)} more videos. --summary FILE writes this table for all.")
    total = sum(len(prediction.segments) for prediction in found.values())
    print(f"Wrote {total} {'candidates' if ranked else 'events'} in {len(found)} videos to {out}.")


def scores(result: DetectionScores) -> None:
    print("Average precision in %, by ActivityNet's protocol.")
    rows = [(label, *_percent(*ap, ap.mean())) for label, ap in result.ap.items()]
    _table(
        ("tIoU", *(f"{threshold:g}" for threshold in result.ious), "average"),
        [*rows, ("mAP", *_percent(*result.map.values(), result.average_map))],
    )


def catalogue(result: Catalogue) -> None:
    _table(("model", "learns from", ""), ((m.name, m.labels, m.summary) for m in result.models.values()), texts=3)
    print()
    _table(("backbone", ""), ((b.name, b.summary) for b in result.backbones.values()), texts=2)


def settings(info: ModelInfo) -> None:
    print("`train` fits some of these to the data, and prints them. --set KEY=VALUE overrides any.")
    fields = info.load().Settings.model_fields
    _table(("key", "default", ""), ((key, f.default, f.description) for key, f in fields.items()), texts=3)


def demo(result: Demo) -> None:
    folder = result.folder
    training(result.model.card, folder / "model")
    print()
    predictions(result.events, folder / "events.csv", ranked=False)
    print()
    scores(result.scores)
    print("\nThese videos are synthetic and easy: real footage scores lower. The demo did what these do:")
    print(f"  cd {folder}")
    print("  tempoloc train train --labels train.csv --out model --backbone motion --set members=1")
    print("  tempoloc predict model test --out events.csv")
