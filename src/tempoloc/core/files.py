"""Writing files so that a reader sees the old content or the new, never half of it."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tempoloc.core.errors import TempolocError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path` to write to. It replaces `path` if the block succeeds."""
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        raise TempolocError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if draft.exists():
            draft.unlink()


def require_writable(path: Path, folder: bool) -> None:
    """Refuse an output path before the work whose result it is to hold."""
    if path.exists() and path.is_dir() != folder:
        raise TempolocError(f"{path} is {'not ' if folder else ''}a folder. Choose another --out.")
    existing = next(parent for parent in (path.absolute() / "_").parents[not folder :] if parent.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise TempolocError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from error
