"""Text files with no headings: Audacity's labels, a label per frame, and THUMOS14's annotations and detections."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from tempoloc.core.dataset import Dataset
from tempoloc.core.errors import TempolocError, some
from tempoloc.formats import table
from tempoloc.formats.classlist import THUMOS_LIST, class_names, read_list
from tempoloc.formats.collector import Collector, decode

_NUMBER = r"[-+]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_AUDACITY = re.compile(rf"{_NUMBER}\t+{_NUMBER}(\t.*)|{_NUMBER}\s+{_NUMBER}\s+[^\d\s].*|\d+[.,]\d+\t\d+[.,]\d+")
_ANNOTATION = re.compile(rf"\S+\s+{_NUMBER}\s+{_NUMBER}")
_DETECTION = re.compile(rf"\S.*\s{_NUMBER}\s+{_NUMBER}\s+\d+\s+{_NUMBER}")
_NUMBERED = re.compile(r"(\d+)[\s,;]+(\S.*)")
Lines = list[tuple[str, str]]


def read(data: bytes, collector: Collector) -> None:
    """Which kind a file is shows in its first lines."""
    text = decode(data)
    lines = [(f"line {number}", line) for number, line in enumerate(map(str.strip, text.splitlines()), 1) if line]
    if lines and lines[0][1].startswith('"'):  # a spreadsheet has quoted every cell
        lines = [(where, line.replace('"\t"', "\t").strip('"')) for where, line in lines]
    first = lines[0][1][:1000] if lines else ""
    if re.fullmatch(r"frames?[\s,;]+\w+", first, re.IGNORECASE):
        _per_frame(lines[1:], collector)
    elif _DETECTION.fullmatch(first):
        _detections(lines, collector)
    elif _AUDACITY.fullmatch(first):
        _audacity(lines, collector)
    elif _ANNOTATION.fullmatch(first):
        _annotations(lines, collector)
    elif not table.read_text(text, collector):
        if not lines or any(re.search(r"\d[\t,;|].*\d[\t,;|]", line[:1000]) for _, line in lines[:20]):
            table.read(data, collector)
        _per_frame(lines, collector)


@contextmanager
def _shaped(form: str, collector: Collector, at: list[str]) -> Iterator[None]:
    """`at` holds the place that is being read."""
    try:
        yield
    except ValueError as error:
        raise collector.error(at[0], f"write each line as the first: {form}.") from error


def _audacity(lines: Lines, collector: Collector) -> None:
    video = collector.own_video()
    with _shaped("start, end and label, separated by tabs", collector, at := [""]):
        for at[0], line in lines:
            if not line.startswith("\\") and not collector.names_only:  # such a line holds frequencies
                start, end, label = (*line.split(maxsplit=2), "")[:3]
                collector.event(video, float(start.replace(",", ".")), float(end.replace(",", ".")), label, None, at[0])


def _annotations(lines: Lines, collector: Collector) -> None:
    label = re.sub(r"_(test|val|validation|train)$", "", collector.path.stem, flags=re.IGNORECASE)
    with _shaped("VIDEO START END", collector, at := [""]):
        for at[0], line in lines:
            name, start, end = line.replace(",", ".").rsplit(maxsplit=2)
            collector.event(collector.video(name, at[0]), float(start), float(end), label, None, at[0])


def _detections(lines: Lines, collector: Collector) -> None:
    names = class_names(collector, THUMOS_LIST)
    if not names and not collector.names_only:
        raise TempolocError(
            f"{collector.path} numbers its classes. Put {THUMOS_LIST} beside it, or name that with --classes."
        )
    with _shaped("VIDEO START END CLASS-ID SCORE", collector, at := [""]):
        for at[0], line in lines:
            name, start, end, code, score = line.rsplit(maxsplit=4)
            video = collector.video(name, at[0])
            if not collector.names_only:
                if code not in names:
                    raise collector.error(at[0], f"the class list has no id {code}. Name the right one with --classes.")
                collector.event(video, float(start), float(end), names[code], float(score), at[0])


def _per_frame(lines: Lines, collector: Collector) -> None:
    """A line is a label, or a frame's number and its label. It lasts until the next, and the last as the one before."""
    video = collector.own_video()
    if collector.names_only or not lines:
        return
    fps, numbered = collector.rate("each line labels a frame"), [_NUMBERED.fullmatch(line) for _, line in lines]
    rows = [(int(found[1]), found[2]) for found in numbered if found]
    if len(rows) < len(lines) or len({frame for frame, _ in rows[:2]}) < len(rows[:2]):
        first = int(lines[0][0].split()[1])
        rows = [(int(where.split()[1]) - first, line) for where, line in lines]
    frames = [frame for frame, _ in rows]
    # An unnumbered line is one frame, and an empty one is a frame with no label.
    spaced = len(frames) > 1 and all(numbered)
    ends = [*frames[1:], 2 * frames[-1] - frames[-2]] if spaced else [frame + 1 for frame in frames]
    for _, run in groupby(range(len(rows)), key=lambda row: (rows[row][1], 0 if spaced else frames[row] - row)):
        own = list(run)
        collector.event(video, frames[own[0]] / fps, ends[own[-1]] / fps, rows[own[0]][1], None, lines[own[0]][0])
    video.duration_s, video.fps = ends[-1] / fps, fps


def write_detections(dataset: Dataset, path: Path, classes: Path | None = None) -> dict[Path, bytes]:
    """The ids are those of the list `classes`, or of the one beside `path`, which is written if there is none."""
    listing, files = path.with_name(THUMOS_LIST), {}
    if source := classes or (listing if listing.exists() else None):
        codes = {name: code for code, name in read_list(source).items()}
        if missing := [name for name in dataset.classes if name not in codes]:
            raise TempolocError(f"{source} has no id for {some(missing)}. Add them, or write to another folder.")
        if listing.exists() and read_list(listing) != read_list(source):
            raise TempolocError(f"{listing} numbers the classes otherwise than {source}. Write to another folder.")
    else:
        codes = {name: str(code) for code, name in enumerate(dataset.classes, 1)}
    if codes and not listing.exists():
        files[listing] = "".join(f"{code} {name}\n" for name, code in codes.items()).encode()
    lines = (
        f"{video} {round(start_s, 6)} {round(end_s, 6)} {codes[label]} {1 if score is None else score:.6g}\n"
        for video, record in dataset.records.items()
        for start_s, end_s, label, score in record.segments
    )
    return files | {path: "".join(lines).encode(errors="backslashreplace")}
