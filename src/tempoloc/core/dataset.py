"""What a label file says."""

from __future__ import annotations

from dataclasses import dataclass, field

from tempoloc.core.errors import TempolocError
from tempoloc.core.segments import Segments


@dataclass(frozen=True, eq=False)
class Record:
    """The labels of one video.

    `untimed` names the classes that happen at unknown times. A record with neither segments nor
    such tags says that nothing happens. `where` is the place in the file that first names it.
    """

    segments: Segments = field(default_factory=Segments.of)
    untimed: frozenset[str] = frozenset()
    duration_s: float | None = None
    subset: str | None = None
    where: str = ""

    @property
    def tags(self) -> frozenset[str]:
        """Every class that happens in the video."""
        return self.untimed | frozenset(self.segments.labels)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Records by video name, as read from `source`."""

    records: dict[str, Record]
    source: str = "the labels"

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({tag for record in self.records.values() for tag in record.tags}))

    @property
    def subsets(self) -> list[str]:
        return sorted({record.subset for record in self.records.values() if record.subset})

    def subset(self, name: str) -> Dataset:
        """The videos of one subset, whatever its letter case."""
        records = {
            video: record
            for video, record in self.records.items()
            if (record.subset or "").casefold() == name.casefold()
        }
        if not records:
            cure = f"It has: {', '.join(self.subsets)}." if self.subsets else "Leave out --subset."
            raise TempolocError(f"{self.source} has no subset '{name}'. {cure}")
        return Dataset(records, self.source)
