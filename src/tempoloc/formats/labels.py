"""Read and write labels and predictions. A format is one module, and a line in `READERS` or `WRITERS`."""

import gc
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tempoloc.core.dataset import Dataset, Record
from tempoloc.core.errors import TempolocError, some
from tempoloc.core.files import PathLike, atomic, read_bytes, require_writable, safe_names, visible_files
from tempoloc.core.names import INPUT_SUFFIXES
from tempoloc.formats import activitynet, boris, elan, label_studio, plain_text, table, viewers
from tempoloc.formats.collector import Collector, Measure, log
from tempoloc.formats.features import is_feature_table
from tempoloc.formats.reading import Reading
from tempoloc.formats.structured import parse_json

_NOT_LABELS = ("readme", "license", "licence", "detclasslist", "charades_v1_classes", "~$")


def _read_json(data: bytes, collector: Collector) -> None:
    top = parse_json(data, collector)
    (label_studio if label_studio.recognises(top) else activitynet).read(top, collector)


READERS: dict[str, Callable[[bytes, Collector], None]] = {
    ".csv": table.read,
    ".tsv": table.read,
    ".xlsx": table.read_workbook,
    ".txt": plain_text.read,
    ".json": _read_json,
    ".boris": boris.read,
    ".eaf": elan.read,
}


class Writer(NamedTuple):
    """Has `files`, which gives the content of each file for a dataset, or else `one_video`.

    A file that is `corrected` in place by hand is not replaced unasked. Only some formats hold `tags`.
    The `files` of a `numbered` one may also be given a list of `classes`.
    """

    suffix: str
    files: Callable[..., dict[Path, bytes]] | None = None
    one_video: Callable[[str, Record, tuple[str, ...]], bytes] | None = None
    tags: bool = False
    corrected: bool = False
    numbered: bool = False


WRITERS = {
    "csv": Writer(".csv", table.write, tags=True),
    "tsv": Writer(".tsv", partial(table.write, separator="\t"), tags=True),
    "xlsx": Writer(".xlsx", table.write_workbook, tags=True, corrected=True),
    "activitynet": Writer(".json", activitynet.write, tags=True),
    "thumos14": Writer(".txt", plain_text.write_detections, numbered=True),
    "boris": Writer(".boris", boris.write, corrected=True),
    "elan": Writer(".eaf", one_video=elan.write, corrected=True),
    "label-studio": Writer(".json", label_studio.write),
    "webvtt": Writer(".vtt", one_video=viewers.write_webvtt),
    "fiftyone": Writer(".json", viewers.write_fiftyone),
}


def read_labels(
    path: PathLike,
    *,
    names_only: bool = False,
    predictions: bool = False,
    measure: Measure | None = None,
    **reading: Any,
) -> Dataset:
    """Read labels or predictions as they stand, from a file or a folder. `reading` has the fields of `Reading`.

    With `names_only`, just the videos and their subsets are read. `predictions` must all have a score, or none.
    """
    source = Path(path)
    collector = Collector(source, Reading(**reading), names_only, measure)
    collecting = gc.isenabled()
    gc.disable()  # a large file makes a million objects and no cycle, and looking for those would take half the time
    try:
        for file in _label_files(source, collector) if source.is_dir() else [source]:
            data, collector.path = read_bytes(file), file
            if file.suffix.lower() not in READERS:
                raise TempolocError(
                    f"{file} is not in a format that tempoloc reads. Save it as one of: {', '.join(READERS)}."
                )
            READERS[file.suffix.lower()](data, collector)
        return collector.dataset(predictions)
    finally:
        if collecting:
            gc.enable()


def _label_files(folder: Path, collector: Collector) -> Iterator[Path]:
    """A folder's label files. If it has none, its videos are tagged with the names of their folders."""
    files = list(visible_files(folder))
    labels = [
        file
        for file in files
        if file.suffix.lower() in READERS
        and not file.name.lower().startswith(_NOT_LABELS)
        and not is_feature_table(file)
    ]
    yield from labels
    for file in () if labels else files:
        if file.suffix.lower() in (*INPUT_SUFFIXES, ".csv"):
            *folders, _ = file.relative_to(folder).parts
            if not folders:
                raise TempolocError(
                    f"{folder} holds no label file, and {file.name} is not in a folder named for its class."
                )
            video = collector.video(file.relative_to(folder).with_suffix("").as_posix(), f"folder '{folders[0]}'")
            if len(folders) > 1 and folders[0].lower() in ("train", "training", "val", "validation", "test", "testing"):
                video.subset = folders.pop(0)
            collector.tag(video, folders[0], f"folder '{folders[0]}'")


def writer_for(path: PathLike, to: str | None, overwrite: bool) -> Writer:
    """The format called `to`, or else the one that the extension stands for, once `path` is known to be free."""
    path = Path(path)
    if to is not None and to.lower() not in WRITERS:
        raise TempolocError(f"There is no format '{to}'. Choose from: {', '.join(WRITERS)}.")
    writer = WRITERS[to.lower()] if to else next((w for w in WRITERS.values() if w.suffix == path.suffix.lower()), None)
    if writer is None:
        suffixes = ", ".join(dict.fromkeys(writer.suffix for writer in WRITERS.values()))
        raise TempolocError(
            f"{path} has no extension that tempoloc writes. Use one of {suffixes}, or name a format with --to."
        )
    require_writable(path, folder=writer.one_video is not None and path.is_dir())
    if (
        writer.corrected
        and not overwrite
        and (path.is_file() or (path.is_dir() and any(path.glob(f"*{writer.suffix}"))))
    ):
        raise TempolocError(
            f"{path} exists, and may hold corrections. Choose another name, or replace it with --overwrite."
        )
    return writer


def write_labels(
    dataset: Dataset, path: PathLike, to: str | None = None, overwrite: bool = False, classes: PathLike | None = None
) -> list[Path]:
    """Write labels or predictions, and return the files. A format with a file per video fills the folder `path`.

    A format that numbers its classes takes their ids from the list `classes`.
    """
    path, writer = Path(path), writer_for(path, to, overwrite)
    if not writer.tags and (tagged := [name for name, record in dataset.records.items() if record.untimed]):
        raise TempolocError(
            f"That format cannot hold the labels without times of {some(tagged)}. Write a table instead."
        )
    if writer.one_video is None:
        assert writer.files is not None
        files = writer.files(dataset, path, **{"classes": Path(classes)} if classes and writer.numbered else {})
    else:
        alone = len(dataset.records) == 1 and path.suffix.lower() == writer.suffix and not path.is_dir()
        require_writable(path, folder=not alone)
        names, stems = dataset.classes, safe_names(dataset.records)
        files = {
            path if alone else path / (stems[name] + writer.suffix): writer.one_video(name, record, names)
            for name, record in dataset.records.items()
        }
    if writer in (WRITERS["boris"], WRITERS["elan"], WRITERS["label-studio"]) and not all(
        os.path.isfile(record.media or "") for record in dataset.records.values()
    ):
        log.warning(
            "Some videos' files are not known, so the tool will ask for them. `convert --videos` fills them in."
        )
    for file, content in files.items():
        with atomic(file) as draft:
            draft.write_bytes(content)
    return list(files)
