"""Check the readers against real label files.

    python benchmarks/label_files.py FOLDER

FOLDER holds the files, and in `EXPECTED.tsv` what each must read as.
"""

import csv
import logging
import sys
from pathlib import Path

import numpy as np

import tempoloc

#: What a file cannot say itself.
OPTIONS = {
    "test_export_aggregated_events_test_full_1.tsv": {"lengths": "video_test_25fps_180s=179.96"},
    "EPIC_100_validation.csv": {"columns": "label=verb_class"},
    "Video1.txt": {"fps": 25},
    "video41-phase.txt": {"fps": 25},
}
#: The table counts an event once. We give it to each camera that saw it: (intervals, points, seconds) more.
SECOND_VIEWS = {"test.boris": (1, 6, 160)}


def main(folder):
    logging.disable()
    wrong = 0
    with (folder / "EXPECTED.tsv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file, delimiter="\t"))[1:]
    for name, *wanted, _ in rows:
        path = folder / name
        dataset = tempoloc.read_labels(path, **OPTIONS.get(path.name, {}))
        seconds = np.concatenate([[], *(record.segments.durations_s for record in dataset.records.values())])
        intervals, points, total_s = np.subtract(
            [(seconds > 0).sum(), (seconds == 0).sum(), seconds.sum()], SECOND_VIEWS.get(path.name, 0)
        )
        found = [len(dataset.records), intervals, points, len(dataset.classes), total_s]
        if not all(value == "NA" or abs(float(value) - ours) < 1e-3 for value, ours in zip(wanted, found, strict=True)):
            wrong += 1
            print(f"{name}: {found}, not {wanted}")
    print(f"{len(rows) - wrong} of {len(rows)} label files read as expected")
    sys.exit(wrong > 0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
