"""Train, predict and evaluate through the installed command; print mAP and CPU seconds.

    python benchmarks/accuracy.py DATA [ROW ...] [--seeds 0,1,2]

DATA holds one folder per data set, each with `videos/` or `features/`, and `train.csv`,
`train-tags.csv` and `test.csv`. A ROW is a name from `ROWS`, or a pattern such as 'timed/*'.
Every run starts from an empty feature cache.
"""

import argparse
import csv
import fnmatch
import json
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

TIMED_IOUS = "0.3,0.4,0.5,0.6,0.7"
WEAK_IOUS = "0.1,0.2," + TIMED_IOUS
INPUTS = {
    "urfall": "videos",
    "grid": "videos --backbone motion",
    "shrec21": "features --step 0.08",
    "ucf-crime": "features --step 1",
}


class Row(NamedTuple):
    """`labels` is a key of `LABELS`. `test_ending` keeps the test videos whose names end so.

    With `clips`, the labelled spans are classified, and the figure is the top-1 accuracy.
    """

    data: str
    labels: str
    options: str = ""
    ious: str = TIMED_IOUS
    test_ending: str = ""
    clips: bool = False


def read(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def tenth(folder):
    """The timed rows of every tenth training video."""
    rows = read(folder / "train.csv")
    videos = set(sorted({row["video"] for row in rows})[::10])
    return [row for row in rows if row["video"] in videos]


def mixed(folder):
    timed = tenth(folder)
    videos = {row["video"] for row in timed}
    return timed + [row for row in read(folder / "train-tags.csv") if row["video"] not in videos]


LABELS = {
    "times": lambda folder: read(folder / "train.csv"),
    "tags": lambda folder: read(folder / "train-tags.csv"),
    "tenth": tenth,
    "mixed": mixed,
    "cam0": lambda folder: [r for r in read(folder / "train.csv") if r["video"].endswith("cam0")],
}
#: Table III of the BS-WTAL paper: each row adds one loss.
ABLATIONS = {
    "fg": "--set l_bg=false --set l_guide=false --set l_re=false",
    "fg+bg": "--set l_guide=false --set l_re=false",
    "fg+bg+guide": "--set l_re=false",
    "all": "",
}
ROWS = {
    **{f"timed/{data}": Row(data, "times") for data in ("urfall", "grid", "shrec21")},
    **{f"host/{model}": Row("shrec21", "times", f"--model {model}") for model in ("ssad", "bmn", "gtad", "tlpm")},
    "host/tsm": Row("grid", "times", "--model tsm", clips=True),
    "backbone/motion": Row("urfall", "times", "--backbone motion"),
    "camera/dino-motion": Row("urfall", "cam0", test_ending="cam1"),
    "camera/motion": Row("urfall", "cam0", "--backbone motion", test_ending="cam1"),
    **{f"weak/{data}": Row(data, "tags", "", WEAK_IOUS) for data in ("shrec21", "ucf-crime", "grid")},
    **{f"mixed/{labels}": Row("shrec21", labels, "", WEAK_IOUS) for labels in ("tenth", "mixed")},
    "bs-wtal/shrec21": Row("shrec21", "tags", "--model bs-wtal --set streams=2", WEAK_IOUS),
    "bs-wtal/ucf-crime": Row("ucf-crime", "tags", "--model bs-wtal", WEAK_IOUS),
    **{
        f"ablation/{model}/{kept}": Row("shrec21", "tags", f"--model {model} --set streams=2 {off}", WEAK_IOUS)
        for model in ("dgam", "bs-wtal")
        for kept, off in ABLATIONS.items()
    },
}


def write(rows, path):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["video", "start", "end", "label"])
        writer.writeheader()
        writer.writerows(rows)
    return path


def cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def run(row, data, seed, extra, cache):
    """(average mAP in %, CPU seconds of `train`) for one seed."""
    folder = data / row.data
    inputs, *options = shlex.split(f"{'videos' if row.clips else INPUTS[row.data]} {row.options} {extra}")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)

        def tempoloc(*arguments):
            command = [Path(sys.executable).with_name("tempoloc"), *map(str, arguments)]
            environment = {**os.environ, "TEMPOLOC_CACHE": str(cache or scratch / "cache")}
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
            if done.returncode:
                sys.exit(done.stderr)
            return done.stdout

        labels = write(LABELS[row.labels](folder), scratch / "train.csv")
        tested = [r for r in read(folder / "test.csv") if r["video"].endswith(row.test_ending)]
        test, model, found = (write(tested, scratch / "test.csv"), scratch / "model", scratch / "all.csv")
        before_s = cpu_seconds()
        tempoloc("train", folder / inputs, "--labels", labels, "--out", model, "--seed", seed, *options)
        cost_s = cpu_seconds() - before_s
        tempoloc(
            "predict", model, folder / inputs, "--only", test, "--all", "--out", found, *["--spans", test] * row.clips
        )
        protocol = ["--protocol", "clips"] if row.clips else ["--iou", row.ious]
        scores = json.loads(tempoloc("evaluate", found, "--labels", test, *protocol, "--json"))
        return 100 * scores["top1" if row.clips else "average_mAP"], cost_s


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Rows: " + " ".join(ROWS))
    parser.add_argument("data", type=Path)
    parser.add_argument("rows", nargs="*", default=["timed/*"])
    parser.add_argument("--seeds", default="0,1,2")
    parser.add_argument("--options", default="", help="more arguments for `train`")
    parser.add_argument("--cache", type=Path, help="share this cache; costs then omit extraction")
    parser.add_argument("--least", type=float, default=0, help="fail if a row's mean mAP is lower")
    arguments = parser.parse_args()
    for pattern in arguments.rows:
        for name in fnmatch.filter(ROWS, pattern) or parser.error(f"no row is called {pattern}"):
            results = [
                run(ROWS[name], arguments.data, seed, arguments.options, arguments.cache)
                for seed in arguments.seeds.split(",")
            ]
            maps, costs_s = zip(*results, strict=True)
            each = ", ".join(f"{value:.1f}" for value in maps)
            mean = statistics.mean(maps)
            print(f"{name}: {mean:.1f} ({each}), {statistics.mean(costs_s):.0f} CPU s", flush=True)
            if mean < arguments.least:
                sys.exit(f"{name} is below {arguments.least}")


if __name__ == "__main__":
    main()
