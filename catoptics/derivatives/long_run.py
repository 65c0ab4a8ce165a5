"""The stationary law, linearised: `μ = μP` gives `dμ = μ dP + dμ P`, and `dμ` sums to 0.

That system is singular. The chain that stops on coming to its likeliest state is not, and its
solution differs from `dμ` only by a multiple of `μ`.
"""

from functools import cached_property

import numpy as np

from catoptics.core.errors import ConvergenceError, ModelError
from catoptics.core.scalars import Numbers, Real, floats
from catoptics.derivatives.families import ModelFamily, Partials, Reading
from catoptics.dp.solution import Result
from catoptics.numerics.layers import Layer, size
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import Backup
from catoptics.semantics.tables.tables import Tables
from catoptics.simulation.chains import classes
from catoptics.simulation.distributions import stationary
from catoptics.simulation.legs import legs

_LOST = 1e-4
"""The relative error past which a solve is refused."""


class Balance:
    """The balance of the flows into and out of each state, under the solution's policy."""

    def __init__(self, family: ModelFamily, best: Result) -> None:
        self.family, self.model = family, family.model
        step, states = self.model.step, self.model.states
        self._moves = self._moves_of(self.model)
        try:
            shares = stationary(step, best.policy).values
        except ModelError:
            closed = [each.states[0] for each in classes(step, best.policy) if each.is_closed]
            if len(closed) < 2:
                raise
            raise ModelError(
                "the stationary law has a derivative only with one closed class, and "
                f"{closed[0]!r} and {closed[1]!r} never lead to each other"
            ) from None
        self.shares = shares if family.is_exact else floats(shares)
        policy = self.model.read_policy(best.policy)
        policy = policy if family.is_exact else policy.in_floats()
        self.flows = Backup.of([policy], not family.is_exact).adjoint(self.shares)
        """The share of its time that the process spends at each pair."""
        is_origin = (np.arange(len(states)) == self.shares.argmax()).astype(int)
        is_origin = is_origin.astype(self.shares.dtype)
        stop = Layer(Sparse.diagonal(1 - is_origin), leak=is_origin)
        self._away = Backup.of([policy, *self._moves.layers, stop], not family.is_exact)

    def _moves_of(self, model: Tables) -> Backup:
        """The chances alone, as the forward pass draws from them."""
        parts = legs(model.step)
        if any(leg.ends is not None for leg in parts):
            raise ModelError(
                "this process may end, so it has no long run to differentiate. Let it start "
                "afresh where it would end"
            )
        return Backup.of((Layer(leg.matrix) for leg in parts), not self.family.is_exact)

    @cached_property
    def partials(self) -> Partials:
        """Those of the flow into each state, under a policy that stays as it is."""
        inflow = self._moves.adjoint(self.flows)

        def change(other: Tables, _: Real) -> Numbers:
            return np.asarray(self._moves_of(other).adjoint(self.flows) - inflow)

        def fault(state: int) -> str:
            return f"the chance of coming to {self.model.pairs.state(state)} has a kink or a jump"

        noise = self._moves.transposed.rounding * floats(inflow)
        return self.family.partials(Reading(change, noise, fault))

    def forward(self, inflow: Numbers, logs: Numbers) -> Numbers:
        """`dμ`, from the partial derivative of the inflow and from `d log p`."""
        found = self._solved(self._away.transposed, inflow + self._moves.adjoint(self.flows * logs))
        return np.asarray(found - self.shares * found.sum())

    def backward(self, weights: Numbers) -> tuple[Numbers, Numbers]:
        """From weights on `dμ`, those on the two arguments of `forward` that give the same sum."""
        bias = self._solved(self._away, weights - self.shares @ weights)
        return bias, self.flows * self._moves(bias)

    @cached_property
    def doubt(self) -> float:
        """The relative error of those solves: a rounding for each step to the likeliest state."""
        return self._away.rounding * size(self._away.resolvent(self._away.zeros() + 1))

    def _solved(self, loop: Backup, reward: Numbers) -> Numbers:
        found = loop.resolvent(reward)
        if loop.is_float and loop.rounding * size(found) > _LOST * size(reward):
            raise ConvergenceError(
                "the process leaves some states too rarely for floats to differentiate its long "
                "run. Give at, and the model's numbers, as fractions"
            )
        return found
