"""A user's objectives, constraints and bounds, checked."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from islands.core.arrays import Floats
from islands.core.errors import InputError

Function = Callable[[Floats], ArrayLike]


class Problem:
    """Its arguments are those of `Nsga2`."""

    def __init__(
        self,
        objectives: Function,
        lower: ArrayLike,
        upper: ArrayLike,
        constraints: Function | None,
        integers: Sequence[int],
        elementwise: bool,
    ) -> None:
        self._objectives, self._constraints, self.elementwise = objectives, constraints, elementwise
        self.lower, self.upper = np.array(lower, np.float64), np.array(upper, np.float64)
        if not callable(objectives) or not (constraints is None or callable(constraints)):
            raise InputError("objectives and constraints must each be one function, which returns all their values")
        if self.lower.ndim != 1 or not self.lower.size or self.lower.shape != self.upper.shape:
            raise InputError("lower and upper must each list one bound for each gene")
        if not (np.isfinite([self.lower, self.upper]).all() and (self.lower <= self.upper).all()):
            raise InputError("every bound must be finite, and no lower one above its upper one")
        places, count = np.atleast_1d(np.array(integers, object)).tolist(), len(self.lower)
        if any(isinstance(each, bool) or each not in range(count) for each in places):
            raise InputError(f"integers must list the places of genes, from 0 to {count - 1}, but is {places}")
        self.integers = np.unique(np.array(places, np.int64))
        for place in self.integers:
            self.lower[place], self.upper[place] = np.ceil(self.lower[place]), np.floor(self.upper[place])
            if self.lower[place] > self.upper[place]:
                raise InputError(f"gene {place} is an integer, but there is none within its bounds; widen them")

    @property
    def is_constrained(self) -> bool:
        return self._constraints is not None

    def evaluate(self, genes: Floats) -> tuple[Floats, Floats]:
        """Each member's objectives, and the sum of its constraints' excesses.

        A member with any value that is NaN, or an infinite objective, has infinite ones.
        """
        objectives = self._values(self._objectives, genes, "objectives")
        if objectives.ndim != 2 or len(objectives) != len(genes) or objectives.shape[1] < 2:
            cure = "two or more numbers" if self.elementwise else "a row for each member, with two or more columns"
            hint = "" if self.elementwise else ", or give elementwise=True for a function of one member"
            raise InputError(
                f"the objectives of {len(genes)} members have shape {objectives.shape}; return {cure}{hint}"
            )
        violations = self._violations(genes)
        if (is_void := ~np.isfinite(objectives).all(axis=1) | np.isnan(violations)).any():
            objectives[is_void] = violations[is_void] = np.inf
        return objectives, violations

    def _violations(self, genes: Floats) -> Floats:
        if self._constraints is None:
            return np.zeros(len(genes))
        values = self._values(self._constraints, genes, "constraints")
        if values.ndim not in (1, 2) or len(values) != len(genes):
            raise InputError(
                f"the constraints of {len(genes)} members have shape {values.shape}; return a row for each member"
            )
        return np.asarray(np.maximum(values.reshape(len(genes), -1), 0.0).sum(axis=1))

    def _values(self, function: Function, genes: Floats, name: str) -> Floats:
        found = [function(member) for member in genes.copy()] if self.elementwise else function(genes.copy())
        try:
            if (values := np.array(found)).dtype == bool:
                raise TypeError("they are true or false")
            return np.array(values, np.float64, order="C")
        except (TypeError, ValueError) as error:
            raise InputError(f"the {name} must be numbers, as many for each member ({error})") from None
