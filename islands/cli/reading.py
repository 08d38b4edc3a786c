"""The flags that say how data files are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import Parameter

if TYPE_CHECKING:
    from islands.core.records import Record


@Parameter(name="*")
@dataclass(frozen=True)
class Reading:
    time: str = "auto"
    """The time column, or none. By default it is found by its name."""
    columns: str = ""
    """For files without a header: the name of every column, such as t,u,y."""

    def read(self, path: Path, names: Sequence[str]) -> "Record":
        from islands.io.tables import read_record

        return read_record(path, names, self.time, split_names(self.columns))


def split_names(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]
