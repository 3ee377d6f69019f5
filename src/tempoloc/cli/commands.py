"""Each command parses its arguments, calls the function of the same name, and prints."""

import json as json_module
import re
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

import tempoloc
from tempoloc.cli import printing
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
        out: A new folder for the videos, labels, model and events. By default tempoloc-demo.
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
) -> None:
    """Summarise the labels, and find whatever would spoil training.

    Args:
        inputs: Videos or feature files, or folders of them.
        labels: A table of video,start,end,label, or ActivityNet JSON.
        step: Seconds per row of .npy features, or between the sampled frames of videos.
        subset: The subset of the label file. By default its training subset.
        skip_missing: Only warn about labelled videos that have no input.
    """
    result = tempoloc.check(inputs, labels, step=step, subset=subset, skip_missing=skip_missing)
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
    backbone: str | None = None,
    step: float | None = None,
    preset: str | None = None,
    settings: Annotated[list[str] | None, Parameter(name="--set")] = None,
    seed: int = 0,
    subset: str | None = None,
    skip_missing: bool = False,
    overwrite: bool = False,
) -> None:
    """Train a model on the inputs that a label file names.

    Args:
        inputs: Videos or feature files, or folders of them.
        labels: A table of video,start,end,label, or ActivityNet JSON.
        out: The folder for the model.
        model: One of `tempoloc models`. By default the labels choose.
        backbone: How videos become features: dino-motion (the default) or motion.
        step: Seconds per row of .npy features. For videos, the labels choose it by default.
        preset: Published settings for --model: thumos14 or activitynet1.2.
        settings: KEY=VALUE, any number of times. `tempoloc models NAME` lists the keys.
        seed: Decides the held-out videos, the first weights and the batches.
        subset: The subset of the label file. By default its training subset.
        skip_missing: Leave out labelled videos that have no input, rather than stop.
        overwrite: Replace a model in the folder.
    """
    pairs = [setting.partition("=") for setting in settings or ()]
    if malformed := [key for key, equals, _ in pairs if not equals]:
        raise TempolocError(f"--set takes KEY=VALUE, not '{malformed[0]}'.")
    trained = tempoloc.train(
        inputs,
        labels,
        out,
        model=model,
        backbone=backbone,
        step=step,
        preset=preset,
        settings={key.strip().lower().replace("-", "_"): value.strip() for key, _, value in pairs},
        seed=seed,
        subset=subset,
        skip_missing=skip_missing,
        overwrite=overwrite,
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
    to: str | None = None,
    summary: Path | None = None,
) -> None:
    """Find the events in videos.

    Args:
        model: A folder that `train` wrote.
        inputs: Videos or feature files, or folders of them.
        out: The file for the events: .csv, .tsv or .json.
        only: Use only the videos that this label file names.
        subset: With --only, one subset of that file.
        all: Write the whole ranked list, which mAP needs, rather than final events.
        curves: Add each video's attention and class curves to a JSON output.
        to: The format, if the extension is not to decide: csv, tsv or activitynet.
        summary: Also write each video's count and total duration per class to this CSV file.
    """
    predictions = tempoloc.predict(
        model, inputs, out, only=only, subset=subset, all=all, curves=curves, to=to, summary=summary
    )
    printing.predictions(predictions, out, ranked=all)


@app.command(sort_key=4)
def evaluate(
    predictions: Path,
    /,
    *,
    labels: Path,
    subset: str | None = None,
    iou: str = "0.3,0.4,0.5,0.6,0.7",
    json: bool = False,
    protocol: str = "activitynet",
) -> None:
    """Score predictions against labels.

    Args:
        predictions: A file from `predict --all`.
        labels: A table of video,start,end,label, or ActivityNet JSON.
        subset: The subset of the label file. By default the one that was predicted.
        iou: The tIoU thresholds, separated by commas.
        json: Print one JSON object, with fractions.
        protocol: How to score: activitynet.
    """
    try:
        thresholds = [float(part) for part in re.split(r"[,;\s]+", iou.strip())]
    except ValueError as error:
        raise TempolocError(f"--iou takes numbers such as 0.3,0.5,0.7, not '{iou}'.") from error
    scores = tempoloc.evaluate(predictions, labels, subset=subset, iou=thresholds, protocol=protocol)
    if json:
        print(json_module.dumps(scores.to_json()))
    else:
        printing.scores(scores)


@app.command(sort_key=5)
def extract(videos: list[Path], /, *, out: Path, backbone: str | None = None, step: float | None = None) -> None:
    """Turn videos into feature files, which `train` and `predict` take in their place.

    Args:
        videos: Videos, or folders of them.
        out: The folder for the feature files.
        backbone: How videos become features: dino-motion (the default) or motion.
        step: Seconds per row. By default 0.1.
    """
    print(f"Wrote {len(tempoloc.extract(videos, out, backbone=backbone, step=step))} feature files to {out}.")


@app.command(sort_key=6)
def models(name: str | None = None, /) -> None:
    """List the models and backbones, or one model's settings.

    Args:
        name: A model whose settings to list.
    """
    if name is None:
        printing.catalogue(tempoloc.models())
    else:
        from tempoloc.localizers import model_named

        printing.settings(model_named(name))
