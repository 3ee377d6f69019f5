"""How final events agree with the labels, in the terms of those who score behaviour."""

from collections.abc import Mapping

import numpy as np

from tempoloc.core.intervals import overlap, union_length
from tempoloc.metrics.events import EVENT_IOU, Counts
from tempoloc.metrics.matching import Flat, Sides, match
from tempoloc.metrics.scores import Agreement

#: A list in which more than this share of the segments repeat a neighbour is a ranked list of candidates.
_REPEATS = 0.05


def are_final(sides: Sides) -> bool:
    found = sides.found.take(np.lexsort((sides.found.bounds[:, 0], sides.groups(sides.found))))
    lengths = found.bounds[:, 1] - found.bounds[:, 0]
    close = overlap(found.bounds[1:], found.bounds[:-1]) > 0.5 * np.minimum(lengths[1:], lengths[:-1])
    return bool((close & (np.diff(sides.groups(found)) == 0)).sum() <= _REPEATS * len(lengths))


def agreement(sides: Sides, durations_s: Mapping[str, float | None]) -> tuple[Agreement, dict[str, Agreement]]:
    """Over all classes, and for each. Kappa is Cohen's, between the instants that each side gives to a class.

    It is exact, as if frames were infinitely short. Over all classes, it is the mean of those that have labels.
    """
    matches, known_s = match(sides, [EVENT_IOU]), [durations_s.get(name) for name in sides.videos]
    kappas: dict[str, float] = {}
    scored_s = 0.0
    if all(known_s):
        lengths_s = np.array(known_s, np.float64)

        def laid_out(side: Flat) -> np.ndarray:
            """All videos in a row, on one clock."""
            return (
                side.bounds.clip(0, lengths_s[side.video, None]) + (np.cumsum(lengths_s) - lengths_s)[side.video, None]
            )

        found, true, ignored = map(laid_out, (sides.found, sides.true, sides.ignored))
        scored_s = lengths_s.sum() - (ignored_s := union_length(ignored))
        for number, name in enumerate(sides.labels if scored_s > 0 else ()):
            parts = found[matches[name].index], true[sides.true.label == number]
            ours, theirs, either = (
                (union_length(np.concatenate([ignored, *some])) - ignored_s) / scored_s
                for some in (parts[:1], parts[1:], parts)
            )
            by_chance = ours * (1 - theirs) + theirs * (1 - ours)
            kappas[name] = 1 - (2 * either - ours - theirs) / by_chance if by_chance > 1e-12 else 1.0

    def summed_up(counts: Counts, kappa: float | None) -> Agreement:
        false_alarms = float((counts.found - counts.right) * 3600 / scored_s) if scored_s > 0 else None
        f1 = 2 * counts.right / max(counts.found + counts.true, 1)
        return Agreement(
            counts.true, counts.found, counts.precision, counts.recall, f1, false_alarms, kappa and float(kappa)
        )

    labelled = [kappa for name, kappa in kappas.items() if matches[name].instances]
    overall = summed_up(Counts.of(list(matches.values())), float(np.mean(labelled)) if labelled else None)
    return overall, {name: summed_up(Counts.of([own]), kappas.get(name)) for name, own in matches.items()}
