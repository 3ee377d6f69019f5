"""Video names: the same video may be written with a folder, an extension or in another case."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile

from tempoloc.core.errors import TempolocError, some

VIDEO_SUFFIXES = frozenset(
    ".3gp .asf .avi .flv .h264 .m2ts .m4v .mjpeg .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .webm .wmv".split()
)
FEATURE_SUFFIXES = frozenset({".npy", ".safetensors"})
INPUT_SUFFIXES = VIDEO_SUFFIXES | FEATURE_SUFFIXES


def video_name(written: str) -> str:
    """`written` with forward slashes, and without a video's or feature file's extension."""
    name = written.strip().replace("\\", "/")
    stem, _, suffix = name.rpartition(".")
    return stem if stem and f".{suffix.lower()}" in INPUT_SUFFIXES else name


def folded(text: str) -> str:
    """What is left of `text` when letter case and the encoding of accents do not count."""
    return unicodedata.normalize("NFKC", text).casefold()


def match_names(wanted: Iterable[str], available: Sequence[str], shown: Sequence[str] = ()) -> dict[str, int]:
    """For each of `wanted` that has one, the index of its counterpart in `available`.

    Names correspond if their last parts do. Where several could, the most shared folders decide.
    Messages call the available ones by their names in `shown`, if it is given.
    """
    wanted, shown = list(wanted), shown or available
    matched = _matched(wanted, available, shown)
    # ActivityNet's files begin with v_, and the names in its labels do not.
    taken, others = set(matched.values()), {_other_form(name): name for name in wanted if name not in matched}
    return matched | {
        others[name]: index for name, index in _matched(others, available, shown).items() if index not in taken
    }


def _other_form(name: str) -> str:
    folder, slash, stem = name.rpartition("/")
    return folder + slash + (stem[2:] if stem.startswith("v_") else f"v_{stem}")


def _matched(wanted: Iterable[str], available: Sequence[str], shown: Sequence[str]) -> dict[str, int]:
    by_stem = defaultdict(list)
    for index, name in enumerate(available):
        parts = folded(name).split("/")[::-1]
        by_stem[parts[0]].append((index, parts))
    claims = defaultdict(list)
    for name in wanted:
        parts = folded(name).split("/")[::-1]
        depths = {index: _shared(parts, other) for index, other in by_stem.get(parts[0], ())}
        deepest = max(depths.values(), default=0)
        best = [index for index, depth in depths.items() if depth == deepest]
        if len(best) > 1:
            raise TempolocError(
                f"'{name}' could be any of {some(shown[index] for index in best)}. "
                "Write its folder before its name in the labels, or rename the files."
            )
        for index in best:
            claims[index].append((deepest, name))
    matched = {}
    for index, rivals in claims.items():
        rivals.sort(reverse=True)
        if len(rivals) > 1 and rivals[0][0] == rivals[1][0]:
            raise TempolocError(
                f"'{rivals[1][1]}' and '{rivals[0][1]}' could both be {shown[index]}. "
                "Write each video's name in one way."
            )
        matched[rivals[0][1]] = index
    return matched


def _shared(a: list[str], b: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False))))
