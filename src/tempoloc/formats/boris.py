"""BORIS projects."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from tempoloc.core.dataset import Dataset, Record
from tempoloc.core.errors import TempolocError, some, suggest
from tempoloc.formats.boris_clock import Player
from tempoloc.formats.collector import Collector, log
from tempoloc.formats.lanes import in_lanes
from tempoloc.formats.reading import listed, paired
from tempoloc.formats.structured import as_json, parse_json, shaped_like

_SCORE = re.compile(r"score (\d[\d.]*(?:e-\d+)?)")
_FIELDS = ("subject", "behavior", "modifier")


def chosen_observations(collector: Collector, names: list[str]) -> list[str]:
    wanted = listed(collector.reading.coders)
    if (unknown := [name for name in wanted if name not in names]) and collector.path == collector.source:
        raise TempolocError(f"{collector.path} has no observation '{unknown[0]}'.{suggest(unknown[0], names)}")
    return [name for name in names if name in wanted or not wanted]


def warn_of_repeats(collector: Collector, players: Mapping[str, Sequence[Player]]) -> None:
    coded = defaultdict(list)
    for name, own in players.items():
        for stem in {video.name.rpartition("/")[2] for player in own for video in player.videos}:
            coded[stem].append(name)
    if repeated := [f"{stem} ({', '.join(names)})" for stem, names in sorted(coded.items()) if len(names) > 1]:
        log.warning(
            f"{collector.path}: some videos are in several observations, whose events are added together: "
            f"{some(repeated, 3)}. If those code the same things twice, choose among them with --coders."
        )


def read(data: bytes, collector: Collector) -> None:
    project = parse_json(data, collector)
    with shaped_like("BORIS project", collector):
        states = {entry["code"]: "state" in entry["type"].lower() for entry in project["behaviors_conf"].values()}
        observations = {
            name: project["observations"][name]
            for name in chosen_observations(collector, list(project["observations"]))
        }
        players = {
            name: _players(name, about, collector) for name, about in observations.items() if about["type"] == "MEDIA"
        }
        if live := [f"'{name}'" for name in observations if name not in players]:
            collector.skip(f"{len(live)} observations have no video, and are left out: {some(live, 3)}.")
        warn_of_repeats(collector, players)
        for name, own in players.items():
            if not collector.names_only:
                _read_events(name, observations[name]["events"], states, own, collector)


def _players(name: str, about: dict[str, Any], collector: Collector) -> list[Player]:
    """Players are views of one scene, so each gets every event."""
    info, players = about.get("media_info", {}), []
    for number, files in about["file"].items():
        if files:
            offset_s = float(about.get("time offset") or 0) + float(info.get("offset", {}).get(number) or 0)
            lengths_s = [float(info.get("length", {}).get(file) or 0) or None for file in files]
            players.append(Player(collector, files, lengths_s, offset_s, f"observation '{name}'"))
            for file, video in zip(files, players[-1].videos, strict=True):
                video.fps = float(info.get("fps", {}).get(file) or 0) or None
    return players


def _read_events(
    name: str, events: list[Any], states: dict[str, bool], players: list[Player], collector: Collector
) -> None:
    """A project has no START or STOP: the events of one subject, behaviour and modifier alternate."""
    written = paired(collector.reading.columns, "--columns").get("label", "behavior")
    fields = [field.strip().lower().removesuffix("s").replace("our", "or") for field in written.split("+")]
    if not set(fields) <= set(_FIELDS):
        raise TempolocError(f"In a BORIS project, --columns label= takes {', '.join(_FIELDS)}, joined by +.")
    begun: dict[tuple[str, ...], tuple[float, float | None, str]] = {}
    for number, (time_s, subject, code, modifier, comment, *_) in sorted(
        enumerate(events, 1), key=lambda pair: float(pair[1][0])
    ):
        where, time_s = f"observation '{name}', event {number}", float(time_s)
        if code not in states:
            raise collector.error(
                where, f"'{code}' is not in the ethogram, so it is unknown whether it lasts. Add it there."
            )
        key = (subject, code, " ".join(part.strip() for part in modifier.split("|") if part.strip() != "None"))
        score = float(found[1]) if (found := _SCORE.fullmatch(comment)) else None
        if states[code] and key not in begun:
            begun[key] = time_s, score, where
            continue
        start_s, score, where = begun.pop(key) if states[code] else (time_s, score, where)
        for player in players:
            player.add(start_s, time_s, " ".join(key[_FIELDS.index(field)] for field in fields), score, where)
    for (_, code, _), (time_s, _, where) in begun.items():
        raise collector.error(
            where, f"'{code}' starts at {time_s:g} s and never stops. In BORIS, use Fix unpaired events."
        )


def write(dataset: Dataset, path: Path) -> dict[Path, bytes]:
    """An observation per video. Events of one class that overlap go to subjects of their own."""
    lasting = {e.label for record in dataset.records.values() for e in record.segments if e.end_s > e.start_s}
    now = datetime.now().replace(microsecond=0).isoformat()
    observations = {name: _observation(name, record, lasting, now) for name, record in dataset.records.items()}
    subjects = sorted({event[1] for about in observations.values() for event in about["events"]} - {""})
    unset: dict[str, Any] = {"key": "", "description": ""}
    ethogram: list[dict[str, Any]] = [
        unset
        | {"type": "State event" if label in lasting else "Point event", "code": label, "modifiers": {}}
        | {"color": "", "category": "", "excluded": "", "coding map": ""}
        for label in dataset.classes
    ]
    project = {
        "project_format_version": "7.0",
        "project_name": path.stem,
        "project_date": now,
        "project_description": "Written by tempoloc.",
        "time_format": "hh:mm:ss",
        "behaviors_conf": dict(enumerate(ethogram)),
        "subjects_conf": dict(enumerate(unset | {"name": name} for name in subjects)),
        "observations": observations,
        "behavioral_categories": [],
        "behaviors_coding_map": [],
        "independent_variables": {},
        "coding_map": {},
        "converters": {},
    }
    return {path: as_json(project)}


def _observation(name: str, record: Record, lasting: set[str], now: str) -> dict[str, Any]:
    events: list[list[Any]] = []
    media = record.media or name
    for lane, (start_s, end_s, label, score) in in_lanes(record.segments, gap_s=5e-4):
        subject = f"overlap {lane + 1}" if lane else ""
        events.append([start_s, subject, label, "", "" if score is None else f"score {score:.6g}"])
        events += [[end_s, subject, label, "", ""]] * (label in lasting)
    about = {
        "type": "MEDIA",
        "date": now,
        "description": "",
        "file": {str(player): [media] * (player == 1) for player in range(1, 9)},
        "time offset": 0.0,
        "observation time interval": [0, 0],
        "independent_variables": {},
        "visualize_spectrogram": False,
        "visualize_waveform": False,
        "close_behaviors_between_videos": False,
        "events": sorted(events, key=lambda event: event[0]),
    }
    # Without this, BORIS measures the video itself when it opens the project.
    if record.duration_s and record.fps:
        known = {"length": record.duration_s, "fps": record.fps, "hasVideo": True, "hasAudio": False}
        about["media_info"] = {key: {media: value} for key, value in known.items()} | {"offset": {"1": 0.0}}
    return about
