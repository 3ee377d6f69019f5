"""Check `evaluate` against scores from ActivityNet's own evaluator.

    python benchmarks/official_scores.py FOLDER

FOLDER holds `annotations.json`, files of detections, and their scores in `expected.json`.
"""

import json
import sys
from pathlib import Path

import tempoloc


def main(folder):
    errors = []
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        if expected["protocol"] == "ActivityNet":
            official = {float(iou): value for iou, value in expected["mAP"].items()}
            ours = tempoloc.evaluate(folder / name, folder / "annotations.json", subset="test", iou=list(official)).map
            errors.append(max(abs(ours[iou] - value) for iou, value in official.items()))
            print(f"{name}: mAP differs from the official one by {errors[-1]:.0e} at most")
    sys.exit(max(errors) > 1e-9)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
