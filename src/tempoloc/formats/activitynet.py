"""ActivityNet's JSON, which ActionFormer also uses: labels under `database`, predictions under `results`."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from tempoloc.core.dataset import PROPOSAL, Dataset, Record
from tempoloc.core.errors import TempolocError
from tempoloc.core.prediction import Curves
from tempoloc.core.timegrid import TimeGrid
from tempoloc.formats.collector import Collector
from tempoloc.formats.structured import as_json, shaped_like

_SHAPE = '{"label": NAME, "segment": [START, END]}'


def read(top: Any, collector: Collector) -> None:
    top = top if isinstance(top, dict) else {}
    videos = top.get("database", top.get("results"))
    if videos is None:
        # Users put the videos under a key of their own, or under none.
        holders = (holder for holder in (top, *top.values()) if isinstance(holder, dict) and holder)
        videos = next((h for h in holders if all(isinstance(v, dict) and "annotations" in v for v in h.values())), None)
    if not isinstance(videos, dict):
        raise TempolocError(
            f"{collector.path} is not ActivityNet's JSON or Label Studio's: it has no 'database' or 'results' object."
        )
    with shaped_like("ActivityNet file", collector):
        for name, about in videos.items():
            if "class" in top and about and isinstance(about[0], int | float):
                # A classifier's scores, in the order of its list of classes.
                about = [{"label": label, "score": score} for label, score in zip(top["class"], about, strict=True)]
            if not isinstance(about, dict):
                about = {"annotations": about, "duration": top.get("durations", {}).get(name)}
            _read_video(name, about, top.get("curves", {}).get(name), collector)


def _read_video(name: str, about: dict[str, Any], curves: dict[str, Any] | None, collector: Collector) -> None:
    where = f"video '{name}'"
    video = collector.video(name, where)
    video.subset = str(about.get("subset") or "").strip() or None
    if collector.names_only:
        return
    if not isinstance(about.get("annotations"), list):
        raise collector.error(where, f"it needs 'annotations': a list, empty or of {_SHAPE}.")
    try:
        video.duration_s = float(about.get("duration") or about.get("duration_second") or 0) or None
        video.fps = float(about.get("fps") or 0) or None
        if not 0 <= (video.duration_s or 0) < math.inf:
            raise ValueError(video.duration_s)
    except (TypeError, ValueError, OverflowError) as error:
        raise collector.error(where, "its 'duration' is not a number of seconds, or its 'fps' not a number.") from error
    for number, entry in enumerate(about["annotations"], 1):
        place = f"{where}, entry {number}"
        try:
            score = None if entry.get("score") is None else float(entry["score"])
            label = PROPOSAL if score is not None and "label" not in entry else entry["label"]
            label = "" if label is None else str(label)
            if "segment" not in entry and entry.keys() <= {"label", "label_id", "score"}:
                collector.tag(video, label, place, score)
                continue
            start, end = entry["segment"] if isinstance(entry["segment"], list) else []
            collector.event(video, float(start), float(end), label, score, place)
        except (KeyError, TypeError, ValueError, OverflowError, AttributeError) as error:
            raise collector.error(place, f"write it as {_SHAPE}, in seconds.") from error
    if curves:
        scores, step_s = np.array(list(curves["classes"].values()), np.float32).T, float(curves["step_s"])
        grid = TimeGrid(step_s, len(scores), video.duration_s or len(scores) * step_s)
        video.curves = Curves(grid, tuple(curves["classes"]), scores, np.array(curves["attention"], np.float32))


def write(dataset: Dataset, path: Path) -> dict[Path, bytes]:
    """Predictions go under `results`, with the durations and any curves beside them. Labels go under `database`."""
    records = dataset.records
    if dataset.subsets or any(
        record.untimed - record.tag_scores.keys() or (len(record.segments) and record.segments.scores is None)
        for record in records.values()
    ):
        facts = {name: {"subset": r.subset, "duration": r.duration_s, "fps": r.fps} for name, r in records.items()}
        database = {
            name: {key: value for key, value in facts[name].items() if value} | {"annotations": _entries(record)}
            for name, record in records.items()
        }
        return {path: as_json({"version": "VERSION 1.3", "taxonomy": [], "database": database})}
    top: dict[str, object] = {
        "version": "VERSION 1.3",
        "results": {name: _entries(record) for name, record in records.items()},
        "external_data": {},
        "durations": {name: record.duration_s for name, record in records.items() if record.duration_s},
    }
    if curves := {name: _curves(record.curves) for name, record in records.items() if record.curves}:
        top["curves"] = curves
    return {path: as_json(top)}


def _entries(record: Record) -> list[dict[str, object]]:
    def entry(label: str, score: float | None) -> dict[str, object]:
        return {"label": label} if score is None else {"label": label, "score": float(f"{score:.6g}")}

    timed = [entry(label, score) | {"segment": [start, end]} for start, end, label, score in record.segments]
    return timed + [entry(tag, record.tag_scores.get(tag)) for tag in sorted(record.untimed)]


def _curves(curves: Curves) -> dict[str, object]:
    """Five decimals, since per-frame mAP ranks by even the low scores."""
    scores = curves.class_scores.T.astype(float).round(5).tolist()
    return {
        "step_s": curves.grid.step_s,
        "attention": curves.attention.astype(float).round(3).tolist(),
        "classes": dict(zip(curves.classes, scores, strict=True)),
    }
