"""`predict`: find events in new videos."""

import logging
from pathlib import Path

from tempoloc.backbones import backbone_of
from tempoloc.core.errors import TempolocError, attempt, raise_failures, sift, some
from tempoloc.core.features import Features
from tempoloc.core.files import PathLike, require_writable
from tempoloc.core.prediction import Prediction
from tempoloc.core.progress import track
from tempoloc.engine.checks import describe, require_finite
from tempoloc.engine.extraction import features_of
from tempoloc.engine.inputs import Input, Paths, by_id, by_label_name, find_inputs
from tempoloc.engine.trained import Card, TrainedModel, load_model
from tempoloc.formats import FORMATS, format_of, read_labels, write_predictions
from tempoloc.formats.summary import write_summary

log = logging.getLogger("tempoloc")


def predict(
    model: PathLike | TrainedModel,
    inputs: Paths,
    out: PathLike | None = None,
    *,
    only: PathLike | None = None,
    subset: str | None = None,
    all: bool = False,
    curves: bool = False,
    to: str | None = None,
    summary: PathLike | None = None,
    progress: bool = True,
) -> dict[str, Prediction]:
    """The events in each input, by video id.

    If some inputs cannot be read, the others are finished and written before the error is raised.

    Args:
        model: A model folder, or what `train` returned.
        inputs: Videos or feature files, or folders of them.
        out: A file to write the events to.
        only: A label file. Only the videos that it names are used; nothing else is read from it.
        subset: With `only`, one subset of that file.
        all: Give the whole ranked list, which mAP needs, rather than final events.
        curves: Keep each video's attention and class curves. A JSON `out` holds them too.
        to: The format of `out`, if its extension is not to decide.
        summary: A CSV file for each video's count and total duration per class.
        progress: Show progress on standard error.
    """
    if all and summary is not None:
        raise TempolocError("--summary counts final events, and --all gives every candidate. Leave one out.")
    if out is not None and format_of(Path(out), to) is not FORMATS["activitynet"] and curves:
        raise TempolocError(f"A table cannot hold curves. Write {Path(out).with_suffix('.json')} instead.")
    files = [Path(path) for path in (out, summary, only) if path is not None]
    if len({path.resolve() for path in files}) < len(files):
        raise TempolocError("--out, --summary and --only must be different files, or one would be overwritten.")
    for path in (out, summary):
        if path is not None:
            require_writable(Path(path), folder=False)
    trained = model if isinstance(model, TrainedModel) else load_model(Path(model))
    card, chosen = trained.card, _chosen(find_inputs(inputs), only, subset)

    backbone = None
    if video := next((entry for entry in chosen.values() if entry.is_video), None):
        if card.extractor is None:
            raise TempolocError(
                f"This model learned from third-party features. Give it such features, not {video.path}."
            )
        backbone = backbone_of(card.extractor)
    features, failures = sift(features_of(chosen, backbone, card.step_s, progress))

    def run(name: str) -> Prediction:
        _require_fit(features[name], chosen[name], card)
        return trained.predict(features[name], ranked=all, curves=curves)

    predictions, refused = sift(
        {name: attempt(run, name) for name in track(features, "Predicting", len(features), progress)}
    )
    if predictions and out is not None:
        write_predictions(predictions, out, to)
    if predictions and summary is not None:
        write_summary(predictions, card.classes, Path(summary))
    raise_failures(failures + refused, f"The other {len(predictions)} are in {out}." if predictions and out else "")
    if not any(len(prediction.segments) for prediction in predictions.values()):
        log.warning("The model found nothing." + " --all shows the candidates below its thresholds." * (not all))
    return predictions


def _chosen(found: list[Input], only: PathLike | None, subset: str | None) -> dict[str, Input]:
    if only is None:
        if subset is not None:
            raise TempolocError("--subset chooses among the videos of a label file. Name that file with --only.")
        return by_id(found)
    named = read_labels(only, names_only=True)
    named = named if subset is None else named.subset(subset)
    chosen = by_label_name(found, named.records)
    if not chosen:
        raise TempolocError(f"No input is among the videos of {only}: {some(named.records)}.")
    if missing := [name for name in named.records if name not in chosen]:
        log.warning(f"{len(missing)} videos of {only} have no input: {some(missing)}.")
    return chosen


def _require_fit(features: Features, entry: Input, card: Card) -> None:
    """Features of another origin would give confident nonsense."""
    channels = sum(stream.size for stream in card.streams)
    if (features.channels, features.extractor, features.grid.step_s) != (channels, card.extractor, card.step_s):
        turned = features.grid.length == channels != features.channels
        raise TempolocError(
            f"{entry.path} has {describe(features.channels, features.extractor, features.grid.step_s)}, but the model "
            f"learned from {describe(channels, card.extractor, card.step_s)}. "
            + ("It seems transposed: save it as (time, channels)." if turned else "Extract it in the same way.")
        )
    if not entry.is_video:
        require_finite(features, entry)
