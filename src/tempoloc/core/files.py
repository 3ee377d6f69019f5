"""Writing files so that a reader sees the old content or the new, never half of it."""

import os
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tempoloc.core.errors import TempolocError

PathLike = str | os.PathLike[str]
MAX_BYTES = 1 << 30
#: The file by which a model's folder is known.
MODEL_FILE = "model.json"


@contextmanager
def atomic(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a hidden path beside `path` to write to. It replaces `path` if the block succeeds.

    Unless `durable` is off, the content reaches the disk first, or a power cut could leave an empty file.
    """
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        if durable:
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise TempolocError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def remove_drafts(folder: Path) -> None:
    """Remove what `atomic` left in `folder` when a run was killed. No other run may be writing there."""
    for path in folder.glob("." + "[0-9a-f]" * 32 + ".*"):
        path.unlink(missing_ok=True)


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TempolocError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise TempolocError(f"Cannot read {path}: {error.strerror}.") from error


def visible_files(folder: Path) -> Iterator[Path]:
    """The files in and below `folder`, in order, past hidden ones and models' folders."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(f for f in folders if f[0] != "." and not Path(parent, f, MODEL_FILE).exists())
        yield from (Path(parent, name) for name in sorted(names) if name[0] != ".")


def safe_names(names: Iterable[str]) -> dict[str, str]:
    """A distinct file name for each of `names`, which cannot lead out of its folder on any system."""
    safe: dict[str, str] = {}
    taken: set[str] = set()
    for name in names:
        stem = re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.', "_", name).encode(errors="replace")[-150:].decode(errors="ignore")
        safe[name] = stem if stem.casefold() not in taken else f"{stem}-{len(safe) + 1}"
        taken.add(safe[name].casefold())
    return safe


def identity(path: Path) -> tuple[int, int, int] | None:
    """Numbers that change whenever the file does, even if its time of writing is set back."""
    try:
        state = path.stat()
    except OSError:
        return None
    return state.st_size, state.st_mtime_ns, state.st_ctime_ns


def require_writable(path: Path, folder: bool) -> None:
    """Refuse an output path before the work whose result it is to hold."""
    if path.exists() and path.is_dir() != folder:
        raise TempolocError(f"{path} is {'not ' if folder else ''}a folder. Choose another path.")
    existing = next(parent for parent in (path.absolute() / "_").parents[not folder :] if parent.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise TempolocError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error
