"""`train`: from inputs and labels to a model folder."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tempoloc.api.checking import check, training_labels
from tempoloc.backbones import backbone_named
from tempoloc.core.dataset import Dataset
from tempoloc.core.errors import TempolocError, raise_failures, sift, some
from tempoloc.core.files import PathLike, require_writable
from tempoloc.engine.extraction import features_of
from tempoloc.engine.inputs import MODEL_FILE, Paths
from tempoloc.engine.trained import WEIGHTS_FILE, TrainedModel
from tempoloc.engine.training import fit, parse_settings
from tempoloc.localizers import MODELS, ModelInfo, model_named

log = logging.getLogger("tempoloc")


def train(
    inputs: Paths,
    labels: PathLike | Dataset,
    out: PathLike | None = None,
    *,
    model: str | None = None,
    backbone: str | None = None,
    step: float | None = None,
    preset: str | None = None,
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
        preset: The name of the model's published settings for a data set.
        settings: Overrides of the model's settings, as `--set` gives them.
        seed: Decides the held-out videos, the first weights and the batches.
        subset: The subset of the label file to learn from. By default its training subset.
        skip_missing: Leave out labelled videos that have no input, rather than stop.
        overwrite: Replace a model in `out`.
        progress: Show progress on standard error.
    """
    if seed < 0:
        raise TempolocError(f"--seed is a whole number from 0 up, so it cannot be {seed}.")
    if out is not None:
        _require_free(Path(out), overwrite)
    extractor = backbone_named(backbone)

    labels = training_labels(labels, subset)
    info = _model_for(labels, model, preset)
    settings = _preset(info, preset) | ({} if step is None else {"step": step}) | dict(settings or {})
    step = _seconds(settings.pop("step")) if "step" in settings else None
    given = parse_settings(info, settings)

    checked = check(inputs, labels, step=step, skip_missing=skip_missing)
    for warning in checked.warnings:
        log.warning(warning)
    if not checked.ok:
        raise TempolocError("\n".join(checked.errors))
    if backbone and not any(entry.is_video for entry in checked.inputs.values()):
        raise TempolocError("--backbone is for videos, and these inputs are features already. Leave it out.")
    dataset = Dataset({name: labels.records[name] for name in checked.inputs}, labels.source)
    _require_usable(dataset, info)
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


def _model_for(dataset: Dataset, name: str | None, preset: str | None) -> ModelInfo:
    if name is not None:
        return model_named(name)
    if preset is not None:
        with_preset = [info.name for info in MODELS.values() if preset.lower() in info.load().presets]
        cure = f"Add --model with one of: {', '.join(with_preset)}." if with_preset else "No model has it."
        raise TempolocError(f"The preset '{preset}' holds a published model's settings. {cure}")
    return MODELS["weak" if any(record.untimed for record in dataset.records.values()) else "detector"]


def _preset(info: ModelInfo, name: str | None) -> dict[str, Any]:
    presets = info.load().presets
    if name is not None and name.lower() not in presets:
        raise TempolocError(f"The model '{info.name}' has no preset '{name}'. It has: {', '.join(presets) or 'none'}.")
    return {} if name is None else dict(presets[name.lower()])


def _require_usable(dataset: Dataset, info: ModelInfo) -> None:
    tagged = [video for video, record in dataset.records.items() if record.untimed]
    if tagged and info.labels == "times":
        raise TempolocError(
            f"The model '{info.name}' needs times, but {dataset.source} has labels without them for {some(tagged)}. "
            "Add their times, or use --model weak."
        )
    if info.labels == "tags" and any(len(record.segments) for record in dataset.records.values()):
        log.warning(f"The model '{info.name}' learns from tags alone. Times serve only to validate it.")
    everywhere = [label for label in dataset.classes if all(label in r.untimed for r in dataset.records.values())]
    if everywhere:
        log.warning(
            f"Every video is tagged {some(everywhere)}, so tags cannot show when that happens. "
            "Add videos without it, or times for a few."
        )
