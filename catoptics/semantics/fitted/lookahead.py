"""One step ahead of an approximate value, at any state: its greedy policy and Bellman residual."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from catoptics.categories.euc import EucCat
from catoptics.categories.euc.arrays import largest
from catoptics.categories.euc.category import functions_on
from catoptics.categories.euc.coordinates import dimension
from catoptics.categories.euc.formulas import Numeric
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ModelError
from catoptics.core.scalars import Numbers, Positions
from catoptics.models.sampling import BATCH, SampledPairs, Sampler
from catoptics.optics.backup import Backup
from catoptics.semantics.tables.choice import BEST

A = TypeVar("A")
X = TypeVar("X")


def best(sample: SampledPairs, q: Numbers, sign: int) -> tuple[Numbers, Numbers]:
    """Each state's best value, and a 1 at the pair that earns it."""
    values, chances = BEST.weigh(q if sign > 0 else -q, sample.states)
    return sign * values, chances


@dataclass(frozen=True, eq=False)
class Lookahead(Generic[X, A]):
    model: Sampler[X, A]
    future: Callable[[Numbers], Numbers]
    """The value after the step, at each column."""

    @property
    def policy(self) -> Arrow[EucCat, X, A]:
        pairs = self.model.pairs
        content = Numeric(dimension(pairs.right), self._actions)
        return functions_on(pairs).generator(pairs.left, pairs.right, content, "π")

    def residual(self, value: Callable[[Numbers], Numbers], states: Numbers) -> float:
        """The largest `|value - backup|` at these columns. It is infinite if one has no backup.

        Its quadrature is finer than the solver's, so that the error of that shows too.
        """
        fineness, gaps = int(self.model.transitions.has_quadrature), []
        for some in self._parts(states, fineness):
            try:
                old, new = value(some), self._best(some, fineness)[0]
            except ModelError:
                return np.inf
            gaps.append(largest(old[old != new] - new[old != new]))  # Equal infinities agree.
        return max(gaps)

    def _parts(self, states: Numbers, fineness: int) -> list[Numbers]:
        stride = 1 + 8 * BATCH // (self.model.actions.size * self.model.width(fineness))
        return np.split(states, range(stride, states.shape[1], stride), axis=1)

    def _actions(self, states: Numbers) -> Numbers:
        positions = np.concatenate([self._best(some, 0)[1] for some in self._parts(states, 0)])
        return self.model.actions.points(positions % self.model.actions.size)

    def _best(self, states: Numbers, fineness: int) -> tuple[Numbers, Positions]:
        sample = self.model.at(states, fineness)
        futures = self.future(sample.results)
        backup = (
            sample.backup if np.isfinite(futures).all() else Backup.of([sample.backup]).extended
        )
        values, chances = best(sample, backup(futures), self.model.step.sign)
        return values, sample.positions[chances != 0]
