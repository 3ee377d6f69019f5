"""The one training loop: for each epoch, for each phase, for each batch."""

import copy
import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from tempoloc.core.errors import TempolocError, some
from tempoloc.core.example import Example
from tempoloc.core.progress import Advance
from tempoloc.engine.batches import batches, read
from tempoloc.engine.inference import infer
from tempoloc.localizers.base import Batch, Model, Phase

_CALIBRATION_VALUES = 1 << 23


def sample_rows(examples: Sequence[Example], rng: np.random.Generator) -> torch.Tensor:
    """Rows from all over `examples`, few enough to hold in memory."""
    piece = 16
    pieces = [(e, start) for e in examples for start in range(0, e.length, piece)]
    most = max(64, _CALIBRATION_VALUES // (piece * examples[0].read(0, 1).shape[1]))
    chosen = (pieces[index] for index in rng.permutation(len(pieces))[:most])
    return torch.cat([read(example, start, start + piece) for example, start in chosen])


class Trainer:
    """Takes a model through its schedule, in as many stretches as the caller likes.

    `result` is the model to predict with: the running average of the weights, if it asks for one.
    """

    def __init__(self, model: Model[Any], examples: Sequence[Example], rng: np.random.Generator) -> None:
        model.calibrate(sample_rows(examples, rng), examples)
        self.model, self.rng = model, rng
        self.result = copy.deepcopy(model) if model.averaged else model
        self._averages = dict(zip(model.parameters(), self.result.parameters(), strict=True))
        self.phases = model.phases()
        self.step = 0
        #: The mean of each loss in each epoch.
        self.history: dict[str, list[float]] = defaultdict(list)

    def run(self, examples: Sequence[Example], until: int, advance: Advance) -> None:
        """Learn from `examples` up to step `until` of the schedule."""
        steps = self.model.config.steps
        turns = [(phase, range(*(math.ceil(share * steps) for share in phase.during))) for phase in self.phases]
        while self.step < until:
            stop = min(until, *(edge for _, turn in turns for edge in (turn.start, turn.stop) if edge > self.step))
            taught = self.result.eval().relabel(examples, partial(infer, self.result), self.step / steps)
            active = [
                (phase, turn, batches(phase.sampling, taught, self.rng)) for phase, turn in turns if self.step in turn
            ]
            self.model.train()
            while self.step < stop:
                epoch = range(self.step, min(stop, self.step + max(1, len(examples) // self.model.config.batch)))
                for phase, turn, feed in active:
                    losses = [self._learn(phase, next(feed), step - turn.start, len(turn)) for step in epoch]
                    for name in losses[0]:
                        self.history[name].append(float(np.mean([loss[name] for loss in losses])))
                self.step = epoch.stop
                advance(len(epoch))
        self.result.eval()

    def _learn(self, phase: Phase, batch: Batch, step: int, steps: int) -> dict[str, float]:
        progress = step / steps
        losses = phase.losses(batch, progress)
        total = torch.stack(list(losses.values())).sum()
        if not total.isfinite():
            raise TempolocError(
                f"The loss is not finite on a batch of {some(dict.fromkeys(batch.names), 32)}. "
                "Check their features, or lower the learning rate with --set lr=RATE."
            )
        groups = [group for optimiser in phase.optimisers for group in optimiser.param_groups]
        parameters = [parameter for group in groups for parameter in group["params"]]
        total.backward(inputs=parameters)
        if phase.clip:
            torch.nn.utils.clip_grad_norm_(parameters, phase.clip, foreach=True)
        for group in groups:
            group["lr"] = self.model.config.lr * phase.schedule(progress)
        for optimiser in phase.optimisers:
            optimiser.step()
            optimiser.zero_grad()
        if self.result is not self.model:
            # The average remembers about the last tenth of the steps taken so far.
            share = 1 / (1 + 0.1 * step)
            with torch.no_grad():
                torch._foreach_lerp_([self._averages[p] for p in parameters], parameters, share)
        return {name: loss.item() for name, loss in losses.items()}
