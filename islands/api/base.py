"""What the two estimators share."""

import json
import math
import warnings
from collections.abc import Callable
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from islands.analysis.equilibria import resting_point
from islands.api.columns import columns_of, is_several, joined
from islands.bands.levels import LEVEL, floor_at
from islands.bands.runs import Band, FreeRun
from islands.core.arrays import Floats
from islands.core.atomic import write_text
from islands.core.errors import DivergenceError, InputError
from islands.core.records import Record
from islands.export.latex import as_latex
from islands.families.model import Model
from islands.families.model_file import model_to_json
from islands.families.settings import FitSettings
from islands.io.names import FRONT_FILE
from islands.io.run_folder import read_parquet
from islands.jobs.front_table import front_members, model_of_members
from islands.jobs.job import Job
from islands.jobs.prior import prior_records
from islands.jobs.resumable import identify
from islands.jobs.stored_models import load_with_band
from islands.report.folders import write_report
from islands.report.summary import equation_parts
from islands.sampling.log import Log, records_of

_NOT_SETTINGS = ("inputs", "outputs", "time", "sample_time", "settings")


class Estimator(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """X holds the inputs and y the outputs, a row for each sample.

    Each is an array, a series, a table, or a list of them for several records. With the parameters `inputs` and
    `outputs`, X may be one table that holds both.
    """

    _method: ClassVar[str]
    inputs: list[str] | None
    outputs: list[str] | None
    time: str
    sample_time: float | None
    settings: dict[str, Any] | None

    def fit(self, X: Any, y: Any = None, prior: Any = None, out: str | PathLike[str] | None = None) -> Self:
        """Find the model of the outputs y under the inputs X, and return the estimator.

        `prior` is a rough simulator: a function, an (X, y) pair, or tables that hold both.
        With `out`, the fit is checkpointed and saved in that folder, as by `islands fit`.
        """
        given = {name: value for name, value in self.get_params().items() if name not in _NOT_SETTINGS}
        values: dict[str, Any] = {"method": self._method, **(self.settings or {})}
        values |= {name: value for name, value in given.items() if value is not None}
        settings = FitSettings(**values).require_method(self._method)
        if y is None and not (self.outputs and self.inputs is not None):
            raise InputError("give y, or name the columns of X with the parameters `inputs` and `outputs`")
        first, target = columns_of(X, "X")[0], None if y is None else columns_of(y, "y")[0]
        inputs = _listed(self.inputs) if self.inputs is not None else first.signal_names("u", self.time)
        outputs = _listed(self.outputs) if self.outputs or not target else target.signal_names("y", self.time)
        records = records_of(self._logs(X, y, inputs, outputs), inputs, self.sample_time)
        if prior is not None and not callable(prior):
            simulated = prior if isinstance(prior, tuple) else (prior, None)
            logs = self._logs(simulated[0], simulated[1], inputs, outputs)
            prior = records_of(logs, inputs, self.sample_time, records[0].sample_time)
        job = Job(records, inputs, outputs, settings, prior_records(prior, records, inputs, outputs, settings.seed))
        fit = job.fit() if out is None else identify(job, out)
        for warning in fit.warnings:
            warnings.warn(warning, stacklevel=2)
        if out is not None:
            write_report(out)
        self._adopt(fit.model, front_members(fit), target.flat if target else len(outputs) == 1)
        return self

    def simulate(self, X: Any, y: Any = None, init: int | None = None, ensemble: bool = False) -> Any:
        """The free run. Of y, only the first `init` rows are read, and the state is estimated from them.

        By default they are the model's `start_rows`. Without measured outputs, it starts at rest under the first
        inputs. Returns an array with a row for each sample, or a list of them for several records. With `ensemble`,
        it is the median of all the good models that the fit found.
        """
        logs, run = self._free_runs(X, y, init)
        return self._results(X, logs, lambda record: run(record).median() if ensemble else run(record).outputs)

    def simulate_band(self, X: Any, y: Any = None, level: float = LEVEL, init: int | None = None) -> Band:
        """The `low` and `high` edges of a band about `simulate` that holds the share `level` of measurements."""
        logs, run = self._free_runs(X, y, init)
        band = cache(lambda record: run(record).band(level))
        records = self._records(logs)
        low = self._arrays(X, logs, records, lambda record: {name: each.low for name, each in band(record).items()})
        high = self._arrays(X, logs, records, lambda record: {name: each.high for name, each in band(record).items()})
        return Band(low, high)

    def predict(self, X: Any, y: Any = None, steps: int | None = None) -> Any:
        """Each row from outputs measured up to `steps` rows before it, by default 1. X alone gives the free run."""
        if y is None and steps is None:
            return self.simulate(X)
        model = self._fitted()
        logs = self._logs(X, y, model.inputs, model.outputs)
        return self._results(X, logs, partial(model.predict, steps=1 if steps is None else steps))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R² of the free run from the measured start rows, which don't count, averaged over the outputs.

        It is minus infinity if the free run diverges. `sample_weight` must be None, which is what pipelines pass.
        """
        if sample_weight is not None:
            raise InputError("a free run's rows can't be weighted; leave out sample_weight")
        model = self._fitted()
        records = self._records(self._logs(X, y, model.inputs, model.outputs))
        try:
            misses = np.hstack(model.misses(records))
        except DivergenceError:
            return -math.inf
        scored = np.hstack([each.stack(model.outputs) for each in records]) + 0 * misses
        errors, spreads = np.sqrt(np.nanmean(misses**2, axis=1)), np.nanvar(scored, axis=1)
        return float(np.mean(1 - np.divide(errors**2, spreads, out=np.sign(errors), where=spreads > 0)))

    def pick(self, *members: int) -> Model[Any]:
        """The model of other members of `front_`: one number for each output."""
        self._fitted()
        return model_of_members(self.front_, members, "the estimator")

    def save(self, path: str | PathLike[str]) -> None:
        """A model file that every command reads, with the parameters and the front besides."""
        document = json.loads(model_to_json(self._fitted()))
        front = [{name: None if value == math.inf else value for name, value in row.items()} for row in self.front_]
        parameters = {name: value for name, value in self.get_params().items() if name != "address"}
        document["estimator"] = {"parameters": parameters, "front": front, "band": self.band_, "flat": self._flat}
        write_text(
            Path(path), json.dumps(document, indent=1, default=lambda value: value.tolist()) + "\n", follow_link=True
        )

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """From `save`, from any model file, or from the folder of a fit."""
        model, place = load_with_band(path), Path(path)
        if model.method != cls._method:
            raise InputError(f"{path} holds a {model.method} model; load it with that method's estimator")
        kept = {} if place.is_dir() else json.loads(place.read_bytes()).get("estimator", {})
        front = [
            {name: math.inf if value is None else value for name, value in row.items()} for row in kept.get("front", [])
        ]
        if (place / FRONT_FILE).exists():
            front = read_parquet(place / FRONT_FILE).to_pylist()
        estimator = cls(**kept.get("parameters", {}))
        estimator._adopt(model, front, kept.get("flat", len(model.outputs) == 1))
        estimator.band_ = estimator.band_ or kept.get("band")  # all that a model file before version 3 has of it
        return estimator

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.multi_output = True
        return tags

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """A fitted estimator shows its equation in a notebook."""
        if not hasattr(self, "model_"):
            return dict(super()._repr_mimebundle_(**options))
        return {"text/plain": f"{self!r}\n{self.equation_}", "text/latex": as_latex(self.model_)}

    @property
    def _repr_html_(self) -> Any:
        if hasattr(self, "model_"):  # a notebook would prefer the diagram to the equation
            raise AttributeError("_repr_html_")
        return super()._repr_html_

    def _adopt(self, model: Model[Any], front: list[dict[str, Any]], flat: bool) -> None:
        self.model_, self.front_, self._flat = model, front, flat
        self.band_ = {name: floor_at(floor, LEVEL) for name, floor in model.ensemble.floors.items()} or None
        self.equation_ = "\n".join(map(" ".join, equation_parts(model)))
        self.n_features_in_, self.feature_names_in_ = len(model.inputs), np.array(model.inputs, object)

    def _fitted(self) -> Model[Any]:
        check_is_fitted(self)
        return self.model_

    def _logs(self, X: Any, y: Any, inputs: Any, outputs: Any, start_only: bool = False) -> list[Log]:
        given = columns_of(X, "X")
        if y is None:
            return [each.log([*inputs, *outputs], self.time) for each in given]
        measured = columns_of(y, "y")
        if len(given) != len(measured):
            raise InputError(
                f"X has {len(given)} record(s), but y has {len(measured)}; a list of arrays is several records"
            )
        for a, b in zip(given, measured, strict=True):
            if (
                a.index is not None
                and b.index is not None
                and not a.index[: len(b.index)].equals(b.index[: len(a.index)])
            ):
                raise InputError(f"{a.source} and {b.source} have different indexes; align them, or pass arrays")
        time = "none" if self.time != "auto" else self.time  # a named time column is X's
        pairs = zip(given, measured, strict=True)
        return [joined(a.log(inputs, self.time), b.log(outputs, time), start_only) for a, b in pairs]

    def _free_runs(self, X: Any, y: Any, init: int | None) -> tuple[list[Log], Callable[[Record], FreeRun]]:
        model = self._fitted()
        if y is None and not all(set(model.outputs) <= set(each.columns) for each in columns_of(X, "X")):
            if init:
                raise InputError("init counts rows of measured outputs; give y, or leave it out")
            return [each.log(model.inputs, self.time) for each in columns_of(X, "X")], self._from_rest
        return self._logs(X, y, model.inputs, model.outputs, start_only=True), partial(FreeRun.of, model, init=init)

    def _from_rest(self, record: Record) -> FreeRun:
        model = self.model_
        model.require_inputs(record)
        rest = resting_point(model, record.stack(model.inputs)[:, 0])
        return FreeRun(model, record.signals | model.simulate_from(rest, record), 0)

    def _records(self, logs: list[Log]) -> list[Record]:
        return records_of(logs, self.model_.inputs, self.sample_time, self.model_.sample_time)

    def _results(self, X: Any, logs: list[Log], run: Callable[[Record], dict[str, Floats]]) -> Any:
        return self._arrays(X, logs, self._records(logs), run)

    def _arrays(
        self, X: Any, logs: list[Log], records: list[Record], run: Callable[[Record], dict[str, Floats]]
    ) -> Any:
        """With a row for each of X's, in its order and at its times."""
        arrays = []
        for log, record in zip(logs, records, strict=True):
            signals = list(run(record).values())
            if log.places is not None:
                signals = [np.interp(log.places, np.arange(record.rows), signal) for signal in signals]
            arrays.append(signals[0] if self._flat else np.column_stack(signals))
        return arrays if is_several(X) else arrays[0]


def _listed(names: Any) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
