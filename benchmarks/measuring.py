"""What the speed benchmarks share: timing forms side by side, and the cost of a whole process."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

TEMPOLOC = [sys.executable, "-m", "tempoloc"]


def race(forms, turns):
    """Each form's least CPU seconds, and its result."""
    best_s, results = [float("inf")] * len(forms), [None] * len(forms)
    for _ in range(turns):
        for index, form in enumerate(forms):
            began_s = time.process_time()
            results[index] = form()
            best_s[index] = min(best_s[index], time.process_time() - began_s)
    return best_s, results


class Cost(NamedTuple):
    """Memory is at its peak. `private_mb` leaves out mapped files and libraries."""

    cpu_s: float
    wall_s: float
    peak_mb: float
    private_mb: float
    printed: str

    def __str__(self):
        return f"{self.cpu_s:.1f} CPU s, {self.wall_s:.1f} s, {self.peak_mb:.0f} MB"


def cost(*command, cache=None):
    """Run `command` to its end, with an empty feature cache unless one is given. It needs Linux's /proc."""
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile("w+") as log:
        began_s, peaks = time.perf_counter(), {"VmHWM:": 0, "RssAnon:": 0}
        environment = os.environ | {"TEMPOLOC_CACHE": str(cache or empty)}
        process = subprocess.Popen(list(map(str, command)), env=environment, stdout=log, stderr=log)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            with suppress(OSError):
                for key, *values in map(str.split, Path(f"/proc/{process.pid}/status").read_text().splitlines()):
                    if key in peaks:
                        peaks[key] = max(peaks[key], int(values[0]) / 1024)
            time.sleep(0.01)
        wall_s, (_, process.returncode, usage) = time.perf_counter() - began_s, ended
        log.seek(0)
        if process.returncode:
            sys.exit(log.read())
        return Cost(usage.ru_utime + usage.ru_stime, wall_s, *peaks.values(), log.read())


def chosen(work):
    """Run the jobs of `work` that the command line names, or all, in one scratch folder."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or work:
            (folder := Path(scratch, name)).mkdir()
            work[name](folder)
