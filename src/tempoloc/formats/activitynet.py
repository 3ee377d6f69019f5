"""ActivityNet's JSON: labels under `database`, predictions under `results`."""

import json
import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from tempoloc.core.errors import TempolocError
from tempoloc.core.prediction import Curves, Prediction
from tempoloc.formats.collector import Collector, decode

_SHAPE = '{"label": NAME, "segment": [START, END]}'


def read(data: bytes, collector: Collector) -> None:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        merged = dict(pairs)
        if len(merged) < len(pairs):
            keys = sorted(key for key, _ in pairs)
            twice = next(a for a, b in pairwise(keys) if a == b)
            raise TempolocError(f"{collector.source} has the key '{twice}' twice in one object. Merge the two.")
        return merged

    try:
        top = json.loads(decode(data), object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise collector.error(f"line {error.lineno}", f"this is not valid JSON: {error.msg}.") from error
    except (RecursionError, ValueError) as error:
        raise TempolocError(f"{collector.source} is nested too deeply, or holds too long a number.") from error
    videos = top.get("database", top.get("results")) if isinstance(top, dict) else None
    if not isinstance(videos, dict):
        raise TempolocError(f"{collector.source} is not ActivityNet JSON: it has no 'database' or 'results' object.")
    for name, about in videos.items():
        _read_video(name, about if isinstance(about, dict) else {"annotations": about}, collector)


def _read_video(name: str, about: dict[str, Any], collector: Collector) -> None:
    where = f"video '{name}'"
    video = collector.video(name, where)
    video.subset = str(about.get("subset") or "").strip() or None
    if collector.names_only:
        return
    if not isinstance(about.get("annotations"), list):
        raise collector.error(where, f"it needs 'annotations': a list, empty or of {_SHAPE}.")
    try:
        video.duration_s = float(about.get("duration") or 0) or None
        if not 0 <= (video.duration_s or 0) < math.inf:
            raise ValueError(video.duration_s)
    except (TypeError, ValueError, OverflowError) as error:
        raise collector.error(where, "its 'duration' is not a number of seconds.") from error
    for number, entry in enumerate(about["annotations"], 1):
        place = f"{where}, entry {number}"
        try:
            label = "" if entry["label"] is None else str(entry["label"])
            if entry.keys() <= {"label", "label_id"}:
                collector.tag(video, label, place)
                continue
            start, end = map(float, entry["segment"] if isinstance(entry["segment"], list) else ())
            score = None if entry.get("score") is None else float(entry["score"])
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise collector.error(place, f"write it as {_SHAPE}, in seconds.") from error
        collector.event(video, start, end, label, score, place)


def write(predictions: Mapping[str, Prediction]) -> str:
    results = {
        video: [
            {"label": label, "score": None if score is None else float(f"{score:.6g}"), "segment": [start, end]}
            for start, end, label, score in prediction.segments
        ]
        for video, prediction in predictions.items()
    }
    top: dict[str, object] = {"version": "VERSION 1.3", "results": results, "external_data": {}}
    if curves := {video: _curves(p.curves) for video, p in predictions.items() if p.curves}:
        top["curves"] = curves
    return json.dumps(top) + "\n"


def _curves(curves: Curves) -> dict[str, object]:
    scores = curves.class_scores.T.astype(float).round(3).tolist()
    return {
        "step_s": curves.grid.step_s,
        "attention": curves.attention.astype(float).round(3).tolist(),
        "classes": dict(zip(curves.classes, scores, strict=True)),
    }
