"""A trained model, and its folder: `model.json` beside `model.safetensors`."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
from pydantic import BaseModel

from tempoloc.core.errors import TempolocError
from tempoloc.core.events import final_events
from tempoloc.core.example import Example
from tempoloc.core.features import Features, Stream
from tempoloc.core.files import atomic
from tempoloc.core.prediction import Curves, Prediction
from tempoloc.engine.inference import infer
from tempoloc.engine.inputs import MODEL_FILE
from tempoloc.engine.threads import threads
from tempoloc.engine.validation import Validation
from tempoloc.localizers import model_named
from tempoloc.localizers.base import Model

FORMAT_VERSION = 1
WEIGHTS_FILE = "model.safetensors"


class Card(BaseModel):
    """The content of `model.json`: all that `predict` needs beside the weights."""

    model: str
    classes: tuple[str, ...]
    #: The least score of a final event, by class.
    thresholds: dict[str, float]
    #: Whether the labels never had two classes at once, so that final events should not either.
    exclusive: bool
    step_s: float
    extractor: str | None
    streams: tuple[Stream, ...]
    settings: dict[str, Any]
    seed: int
    validation: Validation | None
    #: The mean of each loss in each epoch.
    losses: dict[str, list[float]]


@dataclass(frozen=True)
class TrainedModel:
    """What `train` returns and `predict` takes."""

    card: Card
    network: Model[Any]

    def predict(self, features: Features, ranked: bool = False, curves: bool = False) -> Prediction:
        """The final events in order of time; with `ranked`, all candidates, best first."""
        card, pool = self.card, self.network.config.pool
        grid = features.grid.coarser(pool)
        with threads(self.network.config.threads):
            decoded = infer(self.network, Example.unlabelled(features.values, grid.length, pool))
        if ranked:
            spans = decoded.spans.best(len(decoded.spans))
        else:
            spans = final_events(decoded.spans, np.array([card.thresholds[c] for c in card.classes]), card.exclusive)
        return Prediction(
            grid.to_segments(spans, card.classes),
            grid.duration_s,
            Curves(grid, card.classes, decoded.class_scores, decoded.attention) if curves else None,
        )

    def save(self, folder: Path) -> None:
        weights = safetensors.torch.save(
            {name: value.contiguous() for name, value in self.network.state_dict().items()}
        )
        about = {"format_version": FORMAT_VERSION, "weights_sha256": hashlib.sha256(weights).hexdigest()}
        # Both are written in full before either replaces an older model's.
        with atomic(folder / MODEL_FILE) as card_draft, atomic(folder / WEIGHTS_FILE) as weights_draft:
            weights_draft.write_bytes(weights)
            text = json.dumps(about | self.card.model_dump(mode="json"), indent=1, ensure_ascii=False)
            card_draft.write_text(text + "\n", encoding="utf-8")


def load_model(folder: Path) -> TrainedModel:
    if not (folder / MODEL_FILE).is_file():
        raise TempolocError(f"{folder} is not a model: it has no {MODEL_FILE}. Name a folder that `train` wrote.")
    try:
        about = json.loads((folder / MODEL_FILE).read_bytes())
        if about["format_version"] > FORMAT_VERSION:
            raise TempolocError(
                f"{folder} is from a newer tempoloc (format {about['format_version']}). Upgrade to use it."
            )
        card = Card.model_validate(about)
        weights = (folder / WEIGHTS_FILE).read_bytes()
        if hashlib.sha256(weights).hexdigest() != about["weights_sha256"]:
            raise ValueError(f"{WEIGHTS_FILE} is not the file that was saved")
        if card.thresholds.keys() != set(card.classes):
            raise ValueError("its thresholds and its classes differ")
        kind = model_named(card.model).load()
        network = kind(kind.Settings(**card.settings), card.streams, len(card.classes))
        network.load_state_dict(safetensors.torch.load(weights))
    except (OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        reason = " ".join(str(error).split())[:200]
        raise TempolocError(f"The model {folder} is damaged ({reason}). Copy it again, or train it again.") from error
    return TrainedModel(card, network.eval())
