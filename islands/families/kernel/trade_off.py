"""The two objectives of a kernel model's weights: its error on the measured samples, and on the simulated ones."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from islands.core.arrays import Floats
from islands.families.kernel.settings import Loss
from islands.fitting.evidence.basis import Basis
from islands.fitting.evidence.samples import Samples
from islands.fitting.evidence.tuning import Tuning, triangular

_BATCH = 1000  # members whose residuals are held at once
_PAPER_MIX = 1e-5
_LEAST_EFFECT = 1e-4  # a direction whose data weigh less than this share of the ridge stays at zero


def _losses(table: Floats, count: int, loss: Loss, members: Floats) -> Floats:
    """Of each member, over `count` samples. The table's last column is the target."""
    sizes = np.abs(members @ table[:, :-1].T - table[:, -1])
    if loss == "squared":
        return np.asarray(np.sqrt(np.sum(sizes**2, axis=1) / max(count, 1)))
    return np.asarray(sizes.max(axis=1, initial=0.0) if loss == "worst" else sizes.sum(axis=1) / max(count, 1))


@dataclass(frozen=True, eq=False)
class TradeOff:
    """Over genes, which are coordinates of the weights. An objective is the root of squared loss plus penalty."""

    samples: Samples
    basis: Basis
    columns: Floats
    """Shape (samples, genes): what each gene adds to each prediction."""
    to_weights: Floats | None
    """Shape (centres, genes), or None where the genes are the weights."""
    offset: float
    """Is added to every weight, and so to every prediction."""
    penalties: Floats
    """Of each gene's square."""
    mix: float
    """Each objective's share of the other's squared loss."""
    loss: Loss

    @classmethod
    def tuned(cls, samples: Samples, tuning: Tuning, loss: Loss) -> Self:
        """The genes are uncoupled over the pooled samples, and a unit step costs about the output's variance."""
        features, simulated = tuning.features, samples.from_prior.sum()
        energies = np.sum(features.columns**2, axis=0)
        kept = energies * max(tuning.worth / max(simulated, 1), 1) > _LEAST_EFFECT * tuning.ridge
        penalty = tuning.ridge / (len(samples.targets) - simulated + tuning.worth)
        units = (samples.targets.std() or 1.0) / np.sqrt(energies[kept] / len(samples.targets) + penalty)
        columns, to_weights = features.columns[:, kept] * units, features.to_weights[:, kept] * units
        return cls(samples, features.basis, columns, to_weights, samples.targets.mean(), penalty * units**2, 0.0, loss)

    @classmethod
    def as_in_paper(cls, samples: Samples, basis: Basis, loss: Loss) -> Self:
        return cls(
            samples, basis, basis.shares(samples.points), None, 0.0, np.zeros(len(basis.centres)), _PAPER_MIX, loss
        )

    def objectives(self, members: Floats) -> Floats:
        """Shape (members, 2), from (members, genes)."""
        losses = self.losses(members) ** 2
        penalty = np.sum(members**2 * self.penalties, axis=1, keepdims=True)
        return np.asarray(np.sqrt((1 - self.mix) * losses + self.mix * losses[:, ::-1] + penalty))

    def losses(self, members: Floats) -> Floats:
        """Shape (members, 2): on the measured and on the simulated samples, in the output's units."""
        batches = (members[first : first + _BATCH] for first in range(0, len(members), _BATCH))
        return np.vstack([np.column_stack([_losses(*t, self.loss, batch) for t in self._tables]) for batch in batches])

    def solve(self, share: float, ridge: float = 0.0) -> Floats:
        """The genes of least squared error and penalty, where the simulated samples have this share of the error."""
        return np.asarray(self._solver(share, ridge) @ (self.samples.targets - self.offset))

    def left_out_error(self, share: float, ridge: float = 0.0) -> float:
        """That solution's RMSE on the measured samples, each predicted with weights fitted without it."""
        solver, targets = self._solver(share, ridge), self.samples.targets - self.offset
        leverages = np.minimum(np.sum(self.columns * solver.T, axis=1), 1 - 1e-12)
        errors = (targets - self.columns @ (solver @ targets)) / (1 - leverages)
        return math.sqrt(np.mean(errors[~self.samples.from_prior] ** 2))

    def weights(self, genes: Floats) -> Floats:
        return (genes if self.to_weights is None else self.to_weights @ genes) + self.offset

    def _solver(self, share: float, ridge: float) -> Floats:
        """Shape (genes, samples). `ridge` adds a penalty on the scale of the summed squared errors."""
        simulated = self.samples.from_prior
        weights = np.where(simulated, share / max(simulated.sum(), 1), (1 - share) / (~simulated).sum())
        weighted = self.columns.T * weights
        return np.asarray(
            np.linalg.solve(weighted @ self.columns + np.diag(self.penalties + ridge / len(weights)), weighted)
        )

    @cached_property
    def _tables(self) -> list[tuple[Floats, int]]:
        """For squared errors, a triangular factor stands for any number of samples."""
        table = np.column_stack([self.columns, self.samples.targets - self.offset])
        parts = table[~self.samples.from_prior], table[self.samples.from_prior]
        return [(triangular(part) if self.loss == "squared" else part, len(part)) for part in parts]
