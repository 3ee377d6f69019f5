"""Training batches, drawn as a model's phase asks."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from tempoloc.core.example import Example
from tempoloc.core.spans import Spans
from tempoloc.localizers.base import Batch, Crops, Slots, Videos

_AROUND_AN_ACTION = 0.75
_PIECES = 32


def read(example: Example, start: int, stop: int) -> Tensor:
    """Steps [start, stop) as a float32 tensor. torch widens float16 far faster than NumPy."""
    return torch.tensor(example.read(start, stop), dtype=torch.float32)


def padded(clips: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Clips (T, D) of any lengths -> features (B, T, D) and their mask (B, T)."""
    features = pad_sequence(list(clips), batch_first=True)
    return features, torch.arange(features.shape[1]) < torch.tensor([len(c) for c in clips])[:, None]


def batches(sampling: Crops | Videos | Slots, examples: Sequence[Example], rng: np.random.Generator) -> Iterator[Batch]:
    """Endless batches from `examples`."""
    match sampling:
        case Crops():
            return _crops(sampling, examples, rng)
        case Videos():
            return _videos(sampling, examples, rng)
        case Slots():
            return _slots(sampling, examples, rng)


def _shuffled(count: int, rng: np.random.Generator) -> Iterator[int]:
    while True:
        yield from rng.permutation(count).tolist()


def _tags(examples: Sequence[Example]) -> Tensor:
    return torch.from_numpy(np.stack([example.tags for example in examples]))


def _stretched(example: Example, start: float, rate: float, count: int) -> Tensor:
    """`count` steps from `start` on, each `rate` of the example's steps long, interpolated."""
    at = np.clip(start + (np.arange(count) + 0.5) * rate - 0.5, 0, example.length - 1)
    first = int(at[0])
    rows = read(example, first, int(at[-1]) + 2)
    before = at.astype(np.int64) - first
    after = np.minimum(before + 1, len(rows) - 1)
    share = torch.from_numpy((at - first - before).astype(np.float32))[:, None]
    return rows.index_select(0, torch.from_numpy(before)).lerp_(rows.index_select(0, torch.from_numpy(after)), share)


def _crops(sampling: Crops, examples: Sequence[Example], rng: np.random.Generator) -> Iterator[Batch]:
    timed = [(example, example.spans) for example in examples if not example.untimed.any()]
    actions = Spans.join([spans for _, spans in timed])
    owners = np.repeat(np.arange(len(timed)), [len(spans) for _, spans in timed])
    # Rare classes are drawn more often, by the root of their rarity.
    counts = np.bincount(actions.classes)
    repeats = np.sqrt(counts.max(initial=0) / counts[actions.classes])
    turns = np.repeat(np.arange(len(actions)), np.minimum(repeats.round(), 8).astype(int))
    next_turn = _shuffled(len(turns), rng)
    ends = np.cumsum([example.length for example, _ in timed])
    while True:
        chosen, clips, targets = [], [], []
        for _ in range(sampling.size):
            rate = float(np.exp(rng.uniform(-sampling.stretch, sampling.stretch)))
            reach = sampling.length * rate
            if len(turns) and rng.random() < _AROUND_AN_ACTION:
                action = turns[next(next_turn)]
                example, spans = timed[owners[action]]
                start = rng.uniform(*sorted(actions.bounds[action] - (0, reach)))
            else:
                example, spans = timed[np.searchsorted(ends, rng.integers(ends[-1]), side="right")]
                start = rng.uniform(-reach / 2, example.length - reach / 2)
            # A clip shorter than the crop loses a little of its start, or no step would ever shift.
            start = np.clip(start, 0, max(example.length - reach, rng.uniform(0, 0.1 * example.length)))
            count = int(np.clip(round((example.length - start) / rate), 1, sampling.length))
            whole = spans.moved(-start, 1 / rate)
            cut = whole.clipped(count)
            chosen.append(example)
            clips.append(_stretched(example, start, rate, count))
            targets.append(cut[cut.lengths > 0.25 * np.minimum(whole.lengths, count)])
        yield Batch([example.name for example in chosen], *padded(clips), _tags(chosen), spans=targets)


def _videos(sampling: Videos, examples: Sequence[Example], rng: np.random.Generator) -> Iterator[Batch]:
    order = _shuffled(len(examples), rng)
    while True:
        chosen = [examples[next(order)] for _ in range(sampling.size)]
        clips = []
        for example in chosen:
            rate = float(np.exp(rng.uniform(-sampling.stretch, sampling.stretch)))
            count = max(1, round(example.length / rate))
            if count <= sampling.most:
                clips.append(_stretched(example, rng.random() - 0.5, rate, count))
            else:
                piece = sampling.most // _PIECES
                shares = (np.arange(_PIECES) + rng.random(_PIECES) * (1 - sampling.most / count)) / _PIECES
                clips.append(torch.cat([_stretched(example, at * example.length, rate, piece) for at in shares]))
        yield Batch([example.name for example in chosen], *padded(clips), _tags(chosen))


def _slots(sampling: Slots, examples: Sequence[Example], rng: np.random.Generator) -> Iterator[Batch]:
    order = _shuffled(len(examples), rng)
    while True:
        chosen = [examples[next(order)] for _ in range(sampling.size)]
        rows, slots, offset = [], [], 0
        for example in chosen:
            edges = np.minimum(np.arange(sampling.slots + 1) * example.length // sampling.slots, example.length - 1)
            drawn = rng.integers(edges[:-1], edges[1:], endpoint=True)
            distinct, index = np.unique(drawn, return_inverse=True)
            rows.append(torch.from_numpy(example.read(0, example.length)[distinct]).float())
            slots.append(index + offset)
            offset += len(distinct)
        features, mask = padded([torch.cat(rows)])
        yield Batch([e.name for e in chosen], features, mask, _tags(chosen), slots=torch.from_numpy(np.stack(slots)))
