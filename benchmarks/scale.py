"""How time and memory grow with the job, through the command.

    python benchmarks/scale.py [video evaluate report files memory hours]

`memory` writes 10 GB to the temporary folder, and `report` needs Chromium.
"""

import shutil
import time

import made_up
import numpy as np
from measuring import TEMPOLOC, chosen, cost


def tenfold(what, small, large):
    growth = f"{large.cpu_s / small.cpu_s:.1f}x the time, {large.private_mb - small.private_mb:+.0f} MB"
    print(f"{what}: {small}. Ten times as much: {growth}", flush=True)


def video(folder):
    videos = [made_up.video(folder / f"{minutes}.mp4", 60 * minutes) for minutes in (6, 60)]
    for backbone in ("motion", "dino-motion"):
        extract = [*TEMPOLOC, "extract", "--out", folder / "out", "--backbone", backbone]
        tenfold(f"Six minutes with {backbone}", *(cost(*extract, path, cache=folder) for path in videos))
        print(f"The hour again, from the cache: {cost(*extract, videos[1], cache=folder)}")


def evaluate(folder):
    ious = ",".join(f"{iou:.2f}" for iou in np.linspace(0.5, 0.95, 10))
    pairs = (made_up.detections(folder, videos, 200) for videos in (1000, 10_000))
    costs = (cost(*TEMPOLOC, "evaluate", found, "--labels", true, "--iou", ious, "--json") for found, true in pairs)
    tenfold("200,000 detections at ten thresholds", *costs)


def report(folder):
    from playwright.sync_api import sync_playwright

    found, true = made_up.detections(folder, 1000, 100)
    written = cost(*TEMPOLOC, "report", found, "--labels", true, "--out", folder / "r.html")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        began_s = time.perf_counter()
        page.goto((folder / "r.html").as_uri())
        page.locator("#events button").first.click()
        print(f"A report of 100,000 events: {written}. It answers a click after {time.perf_counter() - began_s:.1f} s")


def train(inputs, labels, steps):
    settings = ["--set", f"steps={steps}", "--set", "members=1", "--step", "0.1"]
    return cost(*TEMPOLOC, "train", inputs, "--labels", labels, "--out", inputs.with_name("model"), *settings)


def files(folder):
    inputs, labels = made_up.features(folder / "in", [100] * 20_000, 400, 0.1, np.float16)
    arguments = ["--labels", labels, "--out", folder / "model", "--step", "0.1", "--set=steps=1", "--set=validation=0"]
    print(f"20,000 files, to the end of a training of one step: {cost(*TEMPOLOC, 'train', inputs, *arguments)}")


def memory(folder):
    trained = train(*made_up.features(folder / "in", [3052] * 400, 2048, 0.1), steps=300)
    print(f"300 steps on 10 GB of features: {trained}, of which {trained.private_mb:.0f} MB are private")


def hours(folder):
    train(*made_up.features(folder / "in", [600] * 40, 256, 0.1), steps=300)
    recordings = (made_up.features(folder / f"{count}h", [36_000 * count], 256, 0.1)[0] for count in (1, 10, 100))
    one, ten, hundred = (
        cost(*TEMPOLOC, "predict", folder / "model", r, "--out", folder / "out.csv") for r in recordings
    )
    tenfold("Predicting an hour of features", one, ten)
    tenfold("Predicting ten hours", ten, hundred)


if __name__ == "__main__":
    chosen({job.__name__: job for job in (video, evaluate, report, files, memory, hours)})
