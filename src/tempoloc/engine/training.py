"""From labelled features to a trained model: size it, train it, validate it, finish it."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from pydantic import ValidationError

from tempoloc.core.dataset import Dataset
from tempoloc.core.errors import TempolocError, suggest
from tempoloc.core.events import are_exclusive
from tempoloc.core.example import Example
from tempoloc.core.features import Features
from tempoloc.core.progress import progress
from tempoloc.engine.loop import Trainer
from tempoloc.engine.split import split
from tempoloc.engine.threads import threads
from tempoloc.engine.trained import Card, TrainedModel
from tempoloc.engine.validation import validate
from tempoloc.localizers import ModelInfo

log = logging.getLogger("tempoloc")


def parse_settings(info: ModelInfo, written: Mapping[str, Any]) -> dict[str, Any]:
    """The user's settings in their proper types, or a message about the first that is wrong."""
    kind = info.load().Settings
    try:
        return kind(**written).model_dump(exclude_unset=True)
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            cure = f"{suggest(key, kind.model_fields)} List them with: tempoloc models {info.name}"
            raise TempolocError(f"The model '{info.name}' has no setting '{key}'.{cure}") from error
        raise TempolocError(f"--set {key}={written[key]}: {problem['msg']}.") from error


def fit(
    info: ModelInfo, features: Mapping[str, Features], labels: Dataset, given: Mapping[str, Any], seed: int, show: bool
) -> TrainedModel:
    """Train on all of `features`, whose records are in `labels`.

    The held-out videos choose the thresholds and give the scores. They join the training for the
    last `refit` of the steps, so that the final model has learned from every label.
    """
    kind, classes, first = info.load(), labels.classes, next(iter(features.values()))
    defaults = kind.defaults(_examples(features, labels, pool=1), first.streams, given)
    config = kind.Settings(**{**defaults, **given})
    examples = _examples(features, labels, config.pool)
    log.info(f"Model {info.name}: " + " ".join(f"{key}={getattr(config, key)}" for key in {**defaults, **given}))

    rng = np.random.default_rng(seed)
    training, held_out = split(examples, config.validation, rng)
    exclusive = are_exclusive(example.spans for example in examples)
    with (
        torch.random.fork_rng(devices=[]),
        threads(config.threads),
        progress("Training", config.steps, show) as advance,
    ):
        torch.manual_seed(seed)
        trainer = Trainer(kind(config, first.streams, len(classes)), training, rng)
        trainer.run(training, max(1, round(config.steps * (1 - config.refit))) if held_out else config.steps, advance)
        thresholds, validation = validate(trainer.result, held_out, classes, exclusive)
        trainer.run(examples, config.steps, advance)

    card = Card(
        model=info.name,
        classes=classes,
        thresholds=dict(zip(classes, thresholds.tolist(), strict=True)),
        exclusive=exclusive,
        step_s=first.grid.step_s,
        extractor=first.extractor,
        streams=first.streams,
        settings=config.model_dump(),
        seed=seed,
        validation=validation,
        losses={name: [float(f"{value:.4g}") for value in values] for name, values in trainer.history.items()},
    )
    return TrainedModel(card, trainer.result)


def _examples(features: Mapping[str, Features], labels: Dataset, pool: int) -> list[Example]:
    classes, examples = labels.classes, []
    for name, video in features.items():
        record, grid = labels.records[name], video.grid.coarser(pool)
        spans = grid.to_spans(record.segments, classes)
        tags = np.array([label in record.untimed for label in classes], np.float32)
        tags[spans.classes] = 1
        examples.append(Example(name, video.values, grid.length, tags, spans, pool))
    if not any(example.tags.any() for example in examples):
        raise TempolocError(
            f"No label in {labels.source} has a length and lies inside its video. Give each an end after its start."
        )
    return examples
