"""The flags that say how data files are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import Parameter

if TYPE_CHECKING:
    from islands.core.records import Record
    from islands.families.model import Model
    from islands.sampling.log import Log


@Parameter(name="*")
@dataclass(frozen=True)
class Reading:
    time: str = "auto"
    """The time column, or none to take the rows as they are. By default it is found by its name and what it holds."""
    sample_time: float | None = None
    """The step of a file without times. A file with times is resampled to it, in their unit."""
    columns: str = ""
    """For files without a header: the name of every column, such as t,u,y."""

    def log(self, path: Path, names: Sequence[str]) -> "Log":
        from islands.io.tables import read_log

        return read_log(path, names, self.time, split_names(self.columns))

    def record_for(self, model: "Model[Any]", path: Path, names: Sequence[str]) -> "Record":
        from islands.sampling.log import records_of

        return records_of([self.log(path, names)], model.inputs, self.sample_time, model.sample_time)[0]

    def first_log(self, path: Path, inputs: str, outputs: str) -> tuple["Log", list[str], list[str]]:
        """With the names in the two lists. Only the file can tell whether a comma lies within a name."""
        from islands.io.columns import MissingColumnError

        names = [split_names(inputs), split_names(outputs)]
        try:
            return self.log(path, names[0] + names[1]), names[0], names[1]
        except MissingColumnError as error:
            if (whole := [_split_among(each, error.columns) for each in (inputs, outputs)]) == names:
                raise
        return self.log(path, whole[0] + whole[1]), whole[0], whole[1]


def split_names(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]


def _split_among(text: str, columns: Sequence[str]) -> list[str]:
    """The longest run of pieces that is a column's name stays whole."""
    from islands.io.columns import matches

    pieces, names = text.split(","), []
    while pieces:
        joins = (",".join(pieces[:count]).strip().strip('"') for count in range(len(pieces), 1, -1))
        names.append(next((each for each in joins if matches(columns, each, ())), pieces[0].strip()))
        del pieces[: names[-1].count(",") + 1]
    return list(filter(None, names))
