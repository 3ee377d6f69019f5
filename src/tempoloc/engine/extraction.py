"""Features for inputs: read from their files, or extracted from video once and then cached."""

import hashlib
import os
import tempfile
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from tempoloc.backbones import Backbone
from tempoloc.backbones.encoder import Encoder
from tempoloc.core.errors import TempolocError, attempt
from tempoloc.core.features import Features
from tempoloc.core.progress import Advance, progress
from tempoloc.engine.inputs import Input
from tempoloc.formats.features import SUFFIX, read_features, read_npy, read_two_streams, write_features
from tempoloc.video.decode import Sampler, probe

#: The step of `extract` when none is given.
DEFAULT_STEP_S = 0.1
_MAX_STEP_S = 0.26
_FRAMES_PER_STEP = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)


def step_for(frame_s: float, action_s: np.ndarray, video_s: np.ndarray) -> float:
    """A whole number of frames that gives the shorter actions four steps each.

    Without timed actions, a typical video gets 64 steps. Few values are possible, so that adding
    labels seldom outdates the cache.
    """
    wanted_s = np.percentile(action_s, 10) / 4 if len(action_s) else min(np.median(video_s) / 64, 0.135)
    fitting = [n for n in _FRAMES_PER_STEP if n * frame_s <= min(wanted_s, _MAX_STEP_S)]
    return round(max(fitting, default=1) * frame_s, 6)


def cache_folder() -> Path:
    return Path(os.environ.get("TEMPOLOC_CACHE") or user_cache_path("tempoloc"))


def read_input(entry: Input, step_s: float | None) -> Features:
    """The features in a feature file. `step_s` is needed for `.npy`."""
    if not entry.is_npy:
        return read_features(entry.path)
    if step_s is None:
        raise TempolocError(f"{entry.path} does not say how long a row lasts. Give the seconds per row with --step.")
    return read_two_streams(entry.path, entry.flow, step_s) if entry.flow else read_npy(entry.path, step_s)


def features_of(
    inputs: Mapping[str, Input], backbone: Backbone | None, step_s: float | None, show: bool
) -> dict[str, Features | TempolocError]:
    """Each input's features, or why it has none. Videos need both `backbone` and `step_s`."""
    results = {name: attempt(read_input, entry, step_s) for name, entry in inputs.items() if not entry.is_video}
    if videos := {name: entry.path for name, entry in inputs.items() if entry.is_video}:
        assert backbone is not None
        assert step_s is not None
        results |= _Extractor(backbone, step_s).run(videos, show)
    return {name: results[name] for name in inputs}


class _Extractor:
    def __init__(self, backbone: Backbone, step_s: float) -> None:
        self.backbone, self.step_s = backbone, step_s
        self.stopping = threading.Event()

    def run(self, videos: Mapping[str, Path], show: bool) -> dict[str, Features | TempolocError]:
        results: dict[str, Features | TempolocError] = {}
        missing: dict[str, tuple[Path, float]] = {}
        for name, path in videos.items():
            try:
                entry = self._cache_entry(path)
                with suppress(TempolocError):  # an absent or damaged entry is made anew
                    results[name] = read_features(entry)
                    continue
                missing[name] = entry, probe(path).duration_s
            except TempolocError as error:
                results[name] = error
        if not missing:
            return results

        encoders = self.backbone.load()
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        workers = min(len(missing), cores, *(encoder.passes_at_once for encoder in encoders))
        total_s = sum(duration_s for _, duration_s in missing.values())
        with progress("Extracting", total_s, show) as advance, ThreadPoolExecutor(workers) as pool:
            jobs = {
                name: pool.submit(attempt, self._extract, videos[name], entry, encoders, cores // workers, advance)
                for name, (entry, _) in missing.items()
            }
            try:
                return results | {name: job.result() for name, job in jobs.items()}
            finally:
                self.stopping.set()  # after Ctrl-C, do not wait for the rest of a long video
                pool.shutdown(cancel_futures=True)

    def _cache_entry(self, path: Path) -> Path:
        try:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256")
        except OSError as error:
            raise TempolocError(f"Cannot read {path}: {error.strerror}.") from error
        digest.update(f"{self.backbone.fingerprint} {self.step_s!r}".encode())
        return cache_folder() / "features" / f"{digest.hexdigest()[:32]}{SUFFIX}"

    def _extract(self, path: Path, entry: Path, encoders: list[Encoder], threads: int, advance: Advance) -> Features:
        sampler = Sampler(path, self.step_s, threads)
        passes = [encoder.start(self.step_s) for encoder in encoders]
        for frame in sampler:
            if self.stopping.is_set():
                raise TempolocError(f"Extraction of {path} was stopped.")
            for one in passes:
                one.add(frame)
            advance(self.step_s)
        streams = tuple(stream for encoder in encoders for stream in encoder.streams)
        edges = np.cumsum([sum(stream.size for stream in encoder.streams) for encoder in encoders])
        with tempfile.TemporaryFile() as scratch:
            values = np.asarray(np.memmap(scratch, np.float16, "w+", shape=(sampler.grid.length, edges[-1])))
            for one, columns in zip(passes, np.split(values, edges[:-1], axis=1), strict=True):
                one.finish(columns)
            write_features(Features(values, streams, sampler.grid, self.backbone.fingerprint), entry)
        return read_features(entry)
