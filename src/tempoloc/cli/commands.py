"""Each command parses its arguments, calls the function of the same name, and prints."""

import json as json_module
import re
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

import tempoloc
from tempoloc.cli import printing, scoring
from tempoloc.cli.launch import share_among
from tempoloc.cli.options import (
    PLAIN_EXTRACTION,
    PLAIN_READING,
    Device,
    ExtractionFlags,
    Overwrite,
    Processes,
    ReadingFlags,
    To,
)
from tempoloc.cli.text import counted
from tempoloc.core.errors import TempolocError

app = App(
    name="tempoloc",
    help="Learn from labelled videos to say what happens in new ones, and from when to when.",
    version=tempoloc.__version__,
    default_parameter=Parameter(negative=()),
    help_format="plaintext",
    suppress_keyboard_interrupt=False,
)


@app.command(sort_key=0)
def demo(*, out: Path | None = None) -> None:
    """Run the whole job on synthetic videos, with no download.

    Args:
        out: A new folder for the videos, labels, model, events and report. By default tempoloc-demo.
    """
    printing.demo(tempoloc.demo(out))


@app.command(sort_key=1)
def check(
    inputs: list[Path],
    /,
    *,
    labels: Path,
    step: float | None = None,
    subset: str | None = None,
    skip_missing: bool = False,
    reading: ReadingFlags = PLAIN_READING,
) -> None:
    """Summarise the labels, and find whatever would spoil training.

    Args:
        inputs: Videos or feature files, or folders of them.
        labels: A label file in any format, a folder of them, or a folder of videos sorted by class.
        step: Seconds per row of third-party features, or between the sampled frames of videos.
        subset: The subset of the label file. By default its training subset.
        skip_missing: Only warn about labelled videos that have no input.
    """
    result = tempoloc.check(inputs, labels, step=step, subset=subset, skip_missing=skip_missing, **vars(reading))
    printing.check(result)
    if not result.ok:
        raise TempolocError("\n".join(result.errors))


@app.command(sort_key=2)
def train(
    inputs: list[Path],
    /,
    *,
    labels: Path,
    out: Path,
    model: str | None = None,
    step: float | None = None,
    preset: str | None = None,
    settings: Annotated[list[str] | None, Parameter(name="--set")] = None,
    seed: int = 0,
    subset: str | None = None,
    skip_missing: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    device: Device = "auto",
    processes: Processes = 1,
    extraction: ExtractionFlags = PLAIN_EXTRACTION,
    reading: ReadingFlags = PLAIN_READING,
) -> None:
    """Train a model on the inputs that a label file names.

    Args:
        inputs: Videos or feature files, or folders of them.
        labels: A label file in any format, a folder of them, or a folder of videos sorted by class.
        out: The folder for the model, its checkpoints and its report.
        model: One of `tempoloc models`. By default the labels choose.
        step: Seconds per row of third-party features. For videos, the labels choose it by default.
        preset: Published settings for --model, such as thumos14. `tempoloc models NAME` lists them.
        settings: KEY=VALUE, any number of times. `tempoloc models NAME` lists the keys.
        seed: Decides the held-out videos, the first weights and the batches.
        subset: The subset of the label file. By default its training subset.
        skip_missing: Leave out labelled videos that have no input, rather than stop.
        resume: Go on from the folder's checkpoint, if it has one.
        overwrite: Replace a model or a checkpoint in the folder.
    """
    pairs = [setting.partition("=") for setting in settings or ()]
    if malformed := [key for key, equals, _ in pairs if not equals]:
        raise TempolocError(f"--set takes KEY=VALUE, not '{malformed[0]}'.")
    share_among(processes)
    trained = tempoloc.train(
        inputs,
        labels,
        out,
        model=model,
        step=step,
        preset=preset,
        settings={key.strip().lower().replace("-", "_"): value.strip() for key, _, value in pairs},
        seed=seed,
        subset=subset,
        skip_missing=skip_missing,
        resume=resume,
        overwrite=overwrite,
        device=device,
        **vars(extraction),
        **vars(reading),
    )
    printing.training(trained.card, out)


@app.command(sort_key=3)
def predict(
    model: Path,
    inputs: list[Path],
    /,
    *,
    out: Path,
    only: Path | None = None,
    subset: str | None = None,
    all: bool = False,
    curves: bool = False,
    to: To = None,
    summary: Path | None = None,
    clips: Path | None = None,
    spans: Path | None = None,
    proposals: bool = False,
    scores: Path | None = None,
    durations: Path | None = None,
    weights: Path | None = None,
    overwrite: Overwrite = False,
    device: Device = "auto",
    processes: Processes = 1,
    reading: ReadingFlags = PLAIN_READING,
) -> None:
    """Find the events in videos.

    Args:
        model: A folder that `train` wrote.
        inputs: Videos or feature files, or folders of them.
        out: The file for the events: .csv, .tsv, .xlsx, .json, .txt, .boris, .eaf or .vtt.
        only: Use only the videos that this label file names.
        subset: With --only, one subset of that file.
        all: Write the whole ranked list, which mAP needs, rather than final events.
        curves: Add each video's attention and class curves to a JSON output, for `report`.
        summary: Also write each video's time budget per class to this CSV file.
        clips: Also cut each event to a video of its own, in this folder.
        spans: For tsm, a label file whose spans to classify. Their labels are not used.
        proposals: Write a ranked list without classes, for the protocol `proposals`.
        scores: A file of video-level class scores, to use in place of the model's own classes.
        durations: For a model of resized features, a file with each video's duration.
        weights: The folder of the backbone's weights, if it has moved.
    """
    share_among(processes)
    predictions = tempoloc.predict(
        model,
        inputs,
        out,
        only=only,
        subset=subset,
        all=all,
        curves=curves,
        to=to,
        summary=summary,
        clips=clips,
        spans=spans,
        proposals=proposals,
        scores=scores,
        durations=durations,
        weights=weights,
        device=device,
        overwrite=overwrite,
        **vars(reading),
    )
    printing.predictions(predictions, out, ranked=all or proposals)


@app.command(sort_key=4)
def evaluate(
    predictions: Path,
    /,
    *,
    labels: Path,
    subset: str | None = None,
    iou: str | None = None,
    json: bool = False,
    protocol: str = "activitynet",
    videos: Path | None = None,
    reading: ReadingFlags = PLAIN_READING,
) -> None:
    """Score predictions against labels.

    Args:
        predictions: A file from `predict`: with --all for mAP, and without for precision and recall.
        labels: A label file in any format, or a folder of them.
        subset: The subset of the label file. By default the one that was predicted.
        iou: The tIoU thresholds, separated by commas. By default 0.3 to 0.7, and for proposals 0.5 to 0.95.
        json: Print one JSON object, with fractions.
        protocol: How to score: activitynet, thumos14, proposals, charades or clips.
        videos: The videos, if neither file has their durations.
    """
    try:
        thresholds = None if iou is None else [float(part) for part in re.split(r"[,;\s]+", iou.strip())]
    except ValueError as error:
        raise TempolocError(f"--iou takes numbers such as 0.3,0.5,0.7, not '{iou}'.") from error
    scores = tempoloc.evaluate(
        predictions, labels, subset=subset, iou=thresholds, protocol=protocol, videos=videos, **vars(reading)
    )
    if json:
        print(json_module.dumps(scores.to_json()))
    else:
        scoring.scores(scores)


@app.command(sort_key=5)
def report(
    predictions: Path,
    /,
    *,
    out: Path,
    videos: Path | None = None,
    labels: Path | None = None,
    subset: str | None = None,
    reading: ReadingFlags = PLAIN_READING,
) -> None:
    """Write a web page on which to watch and judge predictions. It works offline.

    Args:
        predictions: A file from `predict`. With --curves there, the page draws them.
        out: The page, ending in .html.
        videos: The folder of the videos, which the page links by relative path.
        labels: Labels to draw and to score against. Without them, a time budget is written too.
        subset: The subset of the label file. By default the one that was predicted.
    """
    printing.written(tempoloc.report(predictions, out, videos=videos, labels=labels, subset=subset, **vars(reading)))


@app.command(sort_key=6)
def convert(
    source: Path,
    out: Path,
    /,
    *,
    to: To = None,
    subset: str | None = None,
    videos: Path | None = None,
    overwrite: Overwrite = False,
    reading: ReadingFlags = PLAIN_READING,
) -> None:
    """Convert labels or predictions from one format to another.

    Args:
        source: A file in any format, or a folder of them.
        out: The file to write. For several videos in ELAN or WebVTT, a folder.
        subset: Only this subset of the source.
        videos: The videos, whose paths, durations and frame rates some formats hold.
    """
    printing.converted(
        tempoloc.convert(source, out, to=to, subset=subset, videos=videos, overwrite=overwrite, **vars(reading)), out
    )


@app.command(sort_key=7)
def find(
    videos: list[Path],
    /,
    *,
    text: Annotated[list[str], Parameter(consume_multiple=True, json_list=False)],
    out: Path,
    step: float | None = None,
    crop: str | None = None,
    to: To = None,
    overwrite: Overwrite = False,
    device: Device = "auto",
) -> None:
    """Search videos by words, with no training. It is rough. Downloads X-CLIP (790 MB) once.

    Args:
        videos: Videos, or folders of them.
        text: One phrase or more, each perhaps as LABEL=PHRASE.
        out: The file for the ranked events.
        step: Seconds between frames. By default 0.25.
        crop: Use only this region of the picture: LEFT,TOP,WIDTH,HEIGHT in pixels.
    """
    printing.findings(
        tempoloc.find(videos, text, out, step=step, crop=crop, to=to, device=device, overwrite=overwrite), out
    )


@app.command(sort_key=8)
def extract(
    videos: list[Path],
    /,
    *,
    out: Path,
    step: float | None = None,
    device: Device = "auto",
    processes: Processes = 1,
    extraction: ExtractionFlags = PLAIN_EXTRACTION,
) -> None:
    """Turn videos into feature files, which `train` and `predict` take in their place.

    Args:
        videos: Videos, or folders of them.
        out: The folder for the feature files.
        step: Seconds per row. By default the backbone's own, or 0.1.
    """
    share_among(processes)
    paths = tempoloc.extract(videos, out, step=step, device=device, **vars(extraction))
    print(f"Wrote {counted(len(paths), 'feature file')} to {out}.")


@app.command(sort_key=9)
def export(model: Path, /, *, out: Path) -> None:
    """Export a model's network to ONNX, with its classes, step and thresholds.

    Args:
        model: A folder that `train` wrote.
        out: The file, ending in .onnx.
    """
    printing.written([tempoloc.export(model, out)])


@app.command(sort_key=10)
def models(name: str | None = None, /) -> None:
    """List the models and backbones, or one model's settings and presets.

    Args:
        name: A model whose settings to list.
    """
    if name is None:
        printing.catalogue(tempoloc.models())
    else:
        from tempoloc.localizers import model_named

        printing.settings(model_named(name))
