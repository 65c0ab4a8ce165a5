"""Average reward per step, in floats, where it is the same from every state.

If a Bellman step moves each value by between `a` and `b`, then `n` steps move it by between `n a`
and `n b`. So the gain lies between `a` and `b`, for every choice and risk. These are Odoni's
bounds. They hold at any values, and close at the relative values `h` with `g + h = T h`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from catoptics.core.errors import ConvergenceError, ModelError
from catoptics.core.scalars import Numbers, floats
from catoptics.dp import algorithms
from catoptics.dp.criteria.discounted import Iterate
from catoptics.dp.criteria.interface import Criterion, Estimate
from catoptics.dp.criteria.laurent import Laurent
from catoptics.dp.long_run import LongRun
from catoptics.dp.solution import Result
from catoptics.numerics.layers import Layer, size
from catoptics.semantics.tables.tables import Tables

_LOST = 1e-3
"""The doubt past which a bias is not given."""


@dataclass(frozen=True)
class Relative(Estimate[Numbers, Layer]):
    """Its values are relative ones. It is the optimal gain that lies in `gain + [low, high]`."""

    gain: Numbers = field(kw_only=True)


@dataclass(frozen=True, eq=False)
class Average(Criterion[Numbers, Layer]):
    model: Tables

    def judge(self, policy: Layer, old: Numbers, new: Numbers) -> Iterate:
        old, new = floats(old), floats(new)
        if not (noise := self.model.noise(size(old), size(new))) < math.inf:
            raise ModelError("the values overflow the range of floats. Scale the rewards down")
        down, up = (moves := new - old).min(), moves.max()
        radius, gain = float((up - down) / 2 + 2 * noise), np.full(len(new), (up + down) / 2)
        return Relative(policy, new - gain, -radius, radius, radius, radius <= 4 * noise, gain=gain)

    def quickest(self, value: Numbers, policy: Layer | None, tol: float) -> Iterator[Iterate]:
        """Inexact policy iteration."""
        from catoptics.semantics.tables.relative import RelativeValues  # Here: it loads Numba.

        relative = RelativeValues(self.model, tol, is_cold=not value.any())
        return algorithms.generalised_policy_iteration(
            self, value, policy, lambda at: relative.nearer(at.policy, at.value)
        )

    def evaluate(self, policy: Layer, guess: Numbers) -> Numbers:
        from catoptics.semantics.tables.relative import RelativeValues

        return RelativeValues(self.model).of(policy, floats(guess))

    def bias(self, policy: Layer, values: Numbers) -> Numbers:
        series = Laurent(self.model.following(policy).linearised(values))
        if not series.doubt <= _LOST:
            raise ConvergenceError(
                "some moves are so rare that floats lose the bias, although the gain and its bound "
                "hold. For the bias, write the model in fractions and give no tol"
            )
        return series.bias

    def solution(self, estimate: Iterate, iterations: int) -> Result:
        assert isinstance(estimate, Relative)
        model, policy, states = self.model, estimate.policy, self.model.pairs.states
        if not model.choice.is_pure:  # The chances lag a step behind the values.
            policy = model.improve(estimate.value, None)[0]
        return LongRun(
            model.write(estimate.gain, states),
            estimate.error_bound,
            model.step,
            model.write_policy(policy),
            iterations,
            _relative=model.write(estimate.value, states),
            _find_bias=lambda: model.write(self.bias(policy, estimate.value), states),
        )
