"""`extract`: turn videos into feature files."""

from pathlib import Path

from tempoloc.api.checking import require_step
from tempoloc.backbones import backbone_named
from tempoloc.core.errors import TempolocError, raise_failures, sift
from tempoloc.core.files import PathLike, require_writable
from tempoloc.engine.extraction import DEFAULT_STEP_S, features_of
from tempoloc.engine.inputs import Paths, by_id, find_inputs
from tempoloc.formats.features import SUFFIX, write_features


def extract(
    videos: Paths, out: PathLike, *, backbone: str | None = None, step: float | None = None, progress: bool = True
) -> dict[str, Path]:
    """Write one feature file per video into the folder `out`, and return their paths by video id.

    `step` is the seconds per row, by default 0.1. If some videos cannot be read, the others are finished and
    written before the error is raised.
    """
    require_step(step)
    require_writable(Path(out), folder=True)
    chosen = by_id([entry for entry in find_inputs(videos) if entry.is_video])
    if not chosen:
        raise TempolocError("The inputs are features already. `extract` takes videos.")
    features, failures = sift(features_of(chosen, backbone_named(backbone), step or DEFAULT_STEP_S, progress))
    paths = {name: Path(out, name + SUFFIX) for name in features}
    for name, path in paths.items():
        write_features(features[name], path)
    raise_failures(failures, f"The other {len(paths)} are in {out}." if paths else "")
    return paths
