"""What a kind of model gives, so that everything else works with it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from islands.core.search import Genome, Search, State
from islands.runner.each import Argument, Result

if TYPE_CHECKING:  # `--help` and mistakes in settings need no compiler
    from islands.core.training import Training
    from islands.families.fit import Fit
    from islands.families.model import Model
    from islands.families.settings import FitSettings
    from islands.runner.loop import RunResult
    from islands.runner.settings import RunSettings


@dataclass(frozen=True)
class FrontLayout:
    """How a family's fronts are shown.

    `headings` has a heading for each key of a member's figures. The report plots the figures `cost` and `error`, whose
    axes have the `labels`. A study plots a group's `trade_off` with the `study_labels`, and takes its hypervolume in
    the error's logarithm if `logarithmic`. Both pairs of labels have the cost first.
    """

    headings: dict[str, str]
    cost: str
    error: str
    labels: tuple[str, str]
    study_labels: tuple[str, str]
    logarithmic: bool = True


def group_name(outputs: Sequence[str]) -> str:
    return ", ".join(outputs)


class SearchRequest(NamedTuple):
    """The arguments of `Searches.run`."""

    outputs: Sequence[str]
    search: Search[Any, Any]
    part: object = None
    aside: "RunSettings | None" = None


class Searches(Protocol):
    """Runs a fit's searches wherever its settings say, with checkpoints if the fit has a folder."""

    def run(
        self,
        outputs: Sequence[str],
        search: Search[State, Genome],
        part: object = None,
        aside: "RunSettings | None" = None,
    ) -> "RunResult[Genome]":
        """Evolve a search for a group of outputs, and return the run with its archive.

        Several searches for one group need a `part` each, to name their checkpoints. A search that only prepares
        another gives its own settings as `aside`, and its progress isn't shown.
        """

    def run_all(self, requests: Iterable[SearchRequest]) -> "list[RunResult[Any]]":
        """As `run` for each, but side by side where there are cores for that. A request is taken as it starts."""

    def each(self, function: Callable[[Argument], Result], arguments: Sequence[Argument]) -> list[Result]:
        """A pure function's results, from wherever the searches run. It is pickled for each worker once."""


class Family(ABC):
    """A kind of model. Subclass it, and pass an instance to `register_family`.

    `settings` is its subclass of `FitSettings`, in which the default of `method` is the family's name.
    """

    settings: ClassVar[type["FitSettings"]]
    front: ClassVar[FrontLayout]

    @property
    def name(self) -> str:
        return str(self.settings.model_fields["method"].default)

    @property
    @abstractmethod
    def model_type(self) -> type["Model[Any]"]:
        """Its subclass of `Model`."""

    @abstractmethod
    def fit(self, training: "Training", settings: Any, searches: Searches) -> "Fit":
        """Search, and choose one model. The same arguments must give the same result."""

    def warm_ups(self, settings: Any) -> list[str]:
        """Functions, as 'module:name', that compile code which a fit needs late. Idle cores run them in a first fit."""
        return []

    def work(self, settings: Any, rows: int) -> float:
        """About how many nanoseconds one output's search takes on one core. It only decides whether Ray is started."""
        return 0.0
