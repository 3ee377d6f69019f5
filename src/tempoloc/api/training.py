"""`train`: from inputs and labels to a model folder."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tempoloc.api.checking import check
from tempoloc.backbones import DEFAULT_BACKBONE, backbone_named
from tempoloc.core.dataset import Dataset
from tempoloc.core.errors import TempolocError, raise_failures, sift, some
from tempoloc.core.files import PathLike, require_writable
from tempoloc.engine.extraction import features_of
from tempoloc.engine.inputs import MODEL_FILE, Paths
from tempoloc.engine.trained import WEIGHTS_FILE, TrainedModel
from tempoloc.engine.training import fit, parse_settings
from tempoloc.localizers import ModelInfo, model_named

log = logging.getLogger("tempoloc")


def train(
    inputs: Paths,
    labels: PathLike | Dataset,
    out: PathLike | None = None,
    *,
    model: str | None = None,
    backbone: str | None = None,
    step: float | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    subset: str | None = None,
    skip_missing: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> TrainedModel:
    """Train on the `inputs` that `labels` names, and save the model in the folder `out`.

    Args:
        inputs: Videos or feature files, or folders of them.
        labels: A label file, or what `read_labels` returned.
        out: The model folder. With None, the model is only returned.
        model: A name from `models`. By default the labels choose.
        backbone: How videos become features.
        step: Seconds per row of `.npy` features. For videos, the labels choose it by default.
        settings: Overrides of the model's settings, as `--set` gives them.
        seed: Decides the held-out videos, the first weights and the batches.
        subset: The subset of the label file to learn from. By default its training subset.
        skip_missing: Leave out labelled videos that have no input, rather than stop.
        overwrite: Replace a model in `out`.
        progress: Show progress on standard error.
    """
    settings = dict(settings or {})
    if "step" in settings:
        step = _seconds(settings.pop("step"))
    if seed < 0:
        raise TempolocError(f"--seed is a whole number from 0 up, so it cannot be {seed}.")
    if out is not None:
        _require_free(Path(out), overwrite)
    extractor = backbone_named(backbone or DEFAULT_BACKBONE)

    checked = check(inputs, labels, step=step, subset=subset, skip_missing=skip_missing)
    for warning in checked.warnings:
        log.warning(warning)
    if not checked.ok:
        raise TempolocError("\n".join(checked.errors))
    if backbone and not any(entry.is_video for entry in checked.inputs.values()):
        raise TempolocError("--backbone is for videos, and these inputs are features already. Leave it out.")
    dataset = Dataset({name: checked.labels.records[name] for name in checked.inputs}, checked.labels.source)
    info = _model_for(dataset, model)
    given = parse_settings(info, settings)
    log.info(f"{len(dataset.records)} videos, {len(dataset.classes)} classes, a step of {checked.step_s:g} s.")

    features, failures = sift(features_of(checked.inputs, extractor, checked.step_s, progress))
    raise_failures(failures)
    trained = fit(info, features, dataset, given, seed, progress)
    if out is not None:
        _require_free(Path(out), overwrite)  # another run may have taken the folder meanwhile
        trained.save(Path(out))
    return trained


def _seconds(written: Any) -> float:
    try:
        return float(written)
    except ValueError as error:
        raise TempolocError(f"--set step={written}: give a number of seconds.") from error


def _require_free(folder: Path, overwrite: bool) -> None:
    require_writable(folder, folder=True)
    if not overwrite and any((folder / name).exists() for name in (MODEL_FILE, WEIGHTS_FILE)):
        raise TempolocError(f"{folder} already holds a model. Choose another --out, or replace it with --overwrite.")


def _model_for(dataset: Dataset, name: str | None) -> ModelInfo:
    tagged = [video for video, record in dataset.records.items() if record.untimed]
    info = model_named(name or "detector")
    if tagged and info.labels == "times":
        raise TempolocError(
            f"The model '{info.name}' needs times, but {dataset.source} has labels without them for {some(tagged)}. "
            "Add their times."
        )
    return info
