"""Repeat the low-pass paper's comparisons: each host with and without its filter, over several seeds.

    python benchmarks/low_pass.py DATA [ROW ...] [--seeds 0,1,2]

DATA is as for `accuracy.py`. A ROW is a name from `ROWS`, or a pattern such as 'table1/*'. The schedules are
shorter than the defaults, and nothing is held out. All rows take about two CPU hours.
"""

import argparse
import fnmatch
import logging
import statistics
import time
from pathlib import Path
from typing import NamedTuple, get_args

import tempoloc
from tempoloc.localizers.low_pass.ssad import Pooling


class Row(NamedTuple):
    """`figure` is the key of `evaluate --json` that the paper's table reports."""

    model: str
    settings: dict
    protocol: str = "activitynet"
    figure: str = "average_mAP"


SWITCH = {"off": False, "on": True}
BMN = {"steps": 250, "batch": 4}
ROWS = {
    **{f"table1/{pooling}": Row("ssad", {"steps": 670, "pooling": pooling}) for pooling in get_args(Pooling)},
    **{
        f"table3/{count}/{word}": Row("bmn", BMN | {"samples": count, "lowpass": on}, "proposals", "AUC")
        for count in (2, 4, 8, 32)
        for word, on in SWITCH.items()
    },
    **{
        f"table4/{cutoff}": Row("bmn", BMN | {"samples": 2, "cutoff": cutoff}, "proposals", "AUC")
        for cutoff in (0.2, 0.4, 0.6, 0.8)
    },
    **{
        f"table7/{kernel}": Row("tlpm", {"steps": 500, "kernel": kernel}, "charades")
        for kernel in ("none", "tgm", "tlpm", "truncated")
    },
    **{f"table9/{word}": Row("tsm", {"steps": 200, "lowpass": on}, "clips", "top1") for word, on in SWITCH.items()},
    **{f"gtad/{word}": Row("gtad", {"steps": 300, "batch": 4, "lowpass": on}) for word, on in SWITCH.items()},
    **{f"detector/{word}": Row("detector", {"steps": 500, "members": 1, "lowpass": on}) for word, on in SWITCH.items()},
}


def run(row, data, seed):
    """The row's figure in %. `tsm` classifies grid's words, and the others find shrec21's gestures."""
    clips = row.protocol == "clips"
    folder = data / ("grid" if clips else "shrec21")
    inputs, test = folder / ("videos" if clips else "features"), folder / "test.csv"
    settings, step = row.settings | {"validation": 0}, None if clips else 0.08
    model = tempoloc.train(
        inputs, folder / "train.csv", model=row.model, step=step, settings=settings, seed=seed, progress=False
    )
    asked = {
        "proposals": row.protocol == "proposals",
        "curves": row.protocol == "charades",
        "spans": test if clips else None,
    }
    found = tempoloc.predict(model, inputs, only=test, all=True, progress=False, **asked)
    return 100 * tempoloc.evaluate(found, test, protocol=row.protocol).to_json()[row.figure]


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Rows: " + " ".join(ROWS))
    parser.add_argument("data", type=Path)
    parser.add_argument("rows", nargs="*", default=["*"])
    parser.add_argument("--seeds", default="0,1,2")
    arguments = parser.parse_args()
    logging.disable()
    for pattern in arguments.rows:
        for name in fnmatch.filter(ROWS, pattern) or parser.error(f"no row is called {pattern}"):
            began_s = time.process_time()
            values = [run(ROWS[name], arguments.data, int(seed)) for seed in arguments.seeds.split(",")]
            each, cost_s = ", ".join(f"{value:.1f}" for value in values), (time.process_time() - began_s) / len(values)
            print(f"{name}: {ROWS[name].figure} {statistics.mean(values):.1f} ({each}), {cost_s:.0f} CPU s", flush=True)


if __name__ == "__main__":
    main()
