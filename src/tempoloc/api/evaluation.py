"""`evaluate`: score predictions against labels."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tempoloc.core.dataset import Dataset
from tempoloc.core.errors import TempolocError, some
from tempoloc.core.files import PathLike
from tempoloc.core.names import folded, match_names
from tempoloc.core.prediction import Prediction
from tempoloc.core.segments import Segments
from tempoloc.formats import read_labels
from tempoloc.metrics.activitynet import DEFAULT_IOUS, DetectionScores, detection_scores

log = logging.getLogger("tempoloc")
PROTOCOLS = {"activitynet": detection_scores}


def evaluate(
    predictions: PathLike | Mapping[str, Prediction],
    labels: PathLike | Dataset,
    *,
    subset: str | None = None,
    iou: Sequence[float] = DEFAULT_IOUS,
    protocol: str = "activitynet",
) -> DetectionScores:
    """Average precision for each class at each tIoU threshold in `iou`.

    Args:
        predictions: A file, or what `predict` returned. Use its `all`: mAP rewards a long list.
        labels: A label file, or what `read_labels` returned.
        subset: The subset of `labels` to score against. By default the one that was predicted.
        iou: The thresholds.
        protocol: How to score.
    """
    if protocol.lower() not in PROTOCOLS:
        raise TempolocError(f"There is no protocol '{protocol}'. Choose from: {', '.join(PROTOCOLS)}.")
    if not len(iou) or not all(0 < threshold <= 1 for threshold in iou):
        raise TempolocError("--iou takes thresholds above 0 and up to 1, such as 0.3,0.5,0.7.")
    dataset = labels if isinstance(labels, Dataset) else read_labels(labels)
    found = _detections(predictions, dataset)
    dataset = _scored_subset(dataset, subset, found)

    untimed = [name for name, record in dataset.records.items() if record.untimed]
    truth = {name: record.segments for name, record in dataset.records.items() if not record.untimed}
    if not any(map(len, truth.values())):
        raise TempolocError(f"{dataset.source} has no timed labels to score against.")
    if not found.keys() & dataset.records.keys():
        raise TempolocError(
            f"The predictions ({some(found, 3)}) and {dataset.source} ({some(dataset.records, 3)}) share no video."
        )
    classes = {label for segments in truth.values() for label in segments.labels}
    for names, message in (
        (untimed, "videos have labels without times and are not scored"),
        (
            [name for name in truth if name not in found],
            "labelled videos have no predictions, so their actions count as missed",
        ),
        (
            [name for name in found if name not in dataset.records],
            "predicted videos are not in the labels, so their segments count as false",
        ),
        (
            sorted({label for s in found.values() for label in s.labels} - classes),
            "predicted classes have no labels and are not scored",
        ),
    ):
        if names:
            log.warning(f"{len(names)} {message}: {some(names)}.")
    for name in untimed:
        found.pop(name, None)
    return PROTOCOLS[protocol.lower()](found, truth, tuple(dict.fromkeys(iou)))


def _detections(predictions: PathLike | Mapping[str, Prediction], dataset: Dataset) -> dict[str, Segments]:
    """The predicted segments, with videos and classes spelled as `dataset` spells them."""
    if isinstance(predictions, Mapping):
        found = {name: prediction.segments for name, prediction in predictions.items()}
    else:
        records = read_labels(predictions).records
        if untimed := [name for name, record in records.items() if record.untimed]:
            raise TempolocError(f"{predictions} has labels without times for {some(untimed)}. Predictions need times.")
        found = {name: record.segments for name, record in records.items()}
    videos = list(dataset.records)
    renamed = {name: videos[index] for name, index in match_names(found, videos).items()}
    spellings = {folded(label): label for label in dataset.classes}
    respelled = {label: spellings.get(folded(label), label) for label in {x for s in found.values() for x in s.labels}}
    return {
        renamed.get(name, name): replace(segments, labels=np.array([respelled[x] for x in segments.labels], object))
        for name, segments in found.items()
    }


def _scored_subset(dataset: Dataset, name: str | None, found: Mapping[str, Segments]) -> Dataset:
    if name is None and len(dataset.subsets) > 1:
        predicted = {record.subset for video, record in dataset.records.items() if video in found}
        if len(predicted) != 1 or (name := predicted.pop()) is None:
            raise TempolocError(
                f"{dataset.source} has the subsets {', '.join(dataset.subsets)}. Choose one with --subset."
            )
        log.warning(f"Scoring against the subset '{name}', which holds the predicted videos.")
    return dataset if name is None else dataset.subset(name)
