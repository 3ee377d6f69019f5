"""Label Studio's timeline labels. A range counts frames from 1, ends included, at the labelling config's rate."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote
from xml.etree.ElementTree import Element, SubElement

from tempoloc.core.dataset import Dataset, Record
from tempoloc.core.errors import TempolocError
from tempoloc.core.names import video_name
from tempoloc.formats.collector import Collector
from tempoloc.formats.reading import listed
from tempoloc.formats.structured import as_json, as_xml, parse_xml, shaped_like

#: Label Studio's rate when the config states none. Ours take theirs from this key of each task, which exports keep.
_DEFAULT_FPS, _RATE_KEY = 24.0, "timeline_fps"


def recognises(top: Any) -> bool:
    first = top[0] if isinstance(top, list) and top else top
    return isinstance(first, dict) and (
        isinstance(first.get("data"), dict) or "task" in first or "annotation_id" in first
    )


def read(top: Any, collector: Collector) -> None:
    with shaped_like("Label Studio export", collector):
        tasks = [_in_full(task) for task in (top if isinstance(top, list) else [top])]
        # A model's predictions are no labels, so they are read only from a file that has nothing else.
        key = "annotations" if any(task.get("annotations") for task in tasks) else "predictions"
        undone, kinds = 0, set()
        for number, task in enumerate(tasks, 1):
            where = f"task {task.get('id', number)}"
            if (done := _chosen(task.get(key) or [], where, collector)) is None:
                undone += 1
                continue
            video = collector.video(_media(task["data"]), where)
            for result in done["result"] if not collector.names_only else ():
                kinds.add("timelinelabels" if "timelinelabels" in result.get("value", ()) else str(result.get("type")))
                if "timelinelabels" in result.get("value", ()):
                    video.fps = video.fps or _rate(task, collector)
                    for label in result["value"]["timelinelabels"]:
                        for frames in result["value"]["ranges"]:
                            start, end = float(frames["start"]), float(frames["end"])
                            bounds_s = (start - 1) / video.fps, (end - (start == end)) / video.fps
                            collector.event(
                                video, *bounds_s, label, result.get("score") if key == "predictions" else None, where
                            )
        if kinds and "timelinelabels" not in kinds:
            raise TempolocError(
                f"{collector.path} has only {', '.join(sorted(kinds))} results. Label the videos with <TimelineLabels>."
            )
        if undone:
            collector.skip(f"{undone} tasks have no finished annotation, and are left out.")


def _in_full(task: dict[str, Any]) -> dict[str, Any]:
    """A task as the full export has it, from a webhook's or a storage's form or from JSON-MIN."""
    if "task" in task:
        config = task["project"].get("label_config") if isinstance(task.get("project"), dict) else None
        return task["task"] | {"annotations": [task.get("annotation", task)], "config": config}
    if "data" in task:
        return task
    values = [value for field in task.values() if isinstance(field, list) for value in field if "ranges" in value]
    results = [{"type": "timelinelabels", "value": value} for value in values]
    return {
        "id": task.get("id"),
        "data": task,
        "annotations": [{"result": results, "completed_by": task.get("annotator")}],
    }


def _chosen(annotations: list[dict[str, Any]], where: str, collector: Collector) -> dict[str, Any] | None:
    """One annotator's latest annotation: the one marked as ground truth, the one asked for, or the only one."""
    by_coder, wanted = {}, listed(collector.reading.coders)
    for annotation in sorted(annotations, key=lambda annotation: annotation.get("updated_at") or ""):
        coder = annotation.get("completed_by")
        names = [str(coder.get(key)) for key in ("id", "email")] if isinstance(coder, dict) else [str(coder)]
        if not annotation.get("was_cancelled") and (not wanted or set(names) & set(wanted)):
            by_coder[names[0]] = annotation
    truth = [annotation for annotation in by_coder.values() if annotation.get("ground_truth")]
    if len(by_coder) > 1 and not truth and not collector.names_only:
        raise collector.error(
            where, f"the annotators {', '.join(by_coder)} each labelled it. Choose one with --coders."
        )
    return next(iter(truth or by_coder.values()), None)


def _media(data: dict[str, Any]) -> str:
    urls = [unquote(url.partition("?d=")[2] or url.partition("?")[0]) for url in data.values() if isinstance(url, str)]
    url = next((url for url in urls if len(video_name(url)) < len(url)), None) or unquote(
        data["video"].rpartition("?d=")[2]
    )
    return re.sub(r"^.*upload/\d+/([0-9a-f]{8}-)?", "", url)


def _rate(task: dict[str, Any], collector: Collector) -> float:
    stated = task["data"].get(_RATE_KEY)
    if task.get("config"):
        video = next(parse_xml(task["config"], collector).iter("Video"), Element("Video"))
        stated = {key.lower(): value for key, value in video.attrib.items()}.get("framerate", _DEFAULT_FPS)
        stated = task["data"][stated[1:]] if str(stated).startswith("$") else stated
    return float(stated or 0) or collector.rate(
        "its times count frames at the frameRate of the labelling config's <Video>, which is 24 unless set there"
    )


def write(dataset: Dataset, path: Path) -> dict[Path, bytes]:
    """Tasks with predictions, and beside them the labelling config that they fit."""
    view = Element("View")
    control = SubElement(view, "TimelineLabels", name="events", toName="video")
    for label in dataset.classes:
        SubElement(control, "Label", value=label)
    SubElement(view, "Video", name="video", value="$video", frameRate=f"${_RATE_KEY}")
    tasks = [_task(name, record) for name, record in dataset.records.items()]
    return {path: as_json(tasks), path.with_suffix(".config.xml"): as_xml(view, declared=False)}


def _task(name: str, record: Record) -> dict[str, Any]:
    # The player turns frames into times at this rate, so the times are right whatever the video's own is.
    fps, results = record.fps or 25.0, []
    for number, (start_s, end_s, label, score) in enumerate(record.segments):
        first = max(0, round(start_s * fps)) + 1
        value = {
            "ranges": [{"start": first, "end": max(first + (end_s > start_s), round(end_s * fps))}],
            "timelinelabels": [label],
        }
        result = {
            "id": f"e{number}",
            "type": "timelinelabels",
            "from_name": "events",
            "to_name": "video",
            "value": value,
        }
        results.append(result if score is None else result | {"score": float(f"{score:.6g}")})
    url = "/data/local-files/?d=" + quote((record.media or name).replace("\\", "/").lstrip("/"), errors="replace")
    return {"data": {"video": url, _RATE_KEY: fps}, "predictions": [{"model_version": "tempoloc", "result": results}]}
