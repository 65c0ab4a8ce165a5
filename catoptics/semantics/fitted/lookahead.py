"""One step ahead of an approximate value, at any state: its greedy policy and Bellman residual."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from catoptics.categories.euc import Euc, EucCat
from catoptics.categories.euc.arrays import largest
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
        return Euc.generator(pairs.left, pairs.right, content, "π")

    def residual(self, value: Callable[[Numbers], Numbers], states: Numbers) -> float:
        """The largest `|value - backup|` at these columns. It is infinite if one has no backup."""
        stride, gaps = 1 + 8 * BATCH // self.model.actions.size, []
        for some in np.split(states, range(stride, states.shape[1], stride), axis=1):
            try:
                old, new = value(some), self._best(some)[0]
            except ModelError:
                return np.inf
            gaps.append(largest(old[old != new] - new[old != new]))  # Equal infinities agree.
        return max(gaps)

    def _actions(self, states: Numbers) -> Numbers:
        return self.model.actions.points(self._best(states)[1] % self.model.actions.size)

    def _best(self, states: Numbers) -> tuple[Numbers, Positions]:
        sample = self.model.at(states)
        futures = self.future(sample.results)
        backup = (
            sample.backup if np.isfinite(futures).all() else Backup.of([sample.backup]).extended
        )
        values, chances = best(sample, backup(futures), self.model.step.sign)
        return values, sample.positions[chances != 0]
