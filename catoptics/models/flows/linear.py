"""Linear-quadratic flows as matrices: an affine drift, constant noise and a quadratic payoff.

>>> decay = LinearFlow(Gaussian(-np.eye(1), np.zeros(1)), Form(np.eye(1), np.zeros(1), 0.0), 0.0)
>>> round(decay.over(100.0).payoff.matrix.item(), 12)
0.5
"""

import math
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from catoptics.categories.euc.arrays import (
    block_diagonal,
    equilibrated,
    identity,
    largest,
    solve_exactly,
    symmetrised,
    tidied,
    zeros,
)
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.core.scalars import EPSILON, Numbers, Real, floats, is_float, symbols
from catoptics.optics.linear_quadratic import LinearQuadratic

_TERMS = 20
"""Enough of an exponential series for floats, where its argument is at most 1."""


class LinearFlow(NamedTuple):
    motion: Gaussian
    """The drift, and the covariance that the noise adds in a unit of time."""
    payoff: Form
    discount_rate: Real

    @property
    def size(self) -> int:
        return len(self.motion.mean)

    @property
    def in_floats(self) -> "LinearFlow":
        return LinearFlow(self.motion.in_floats, self.payoff.in_floats, float(self.discount_rate))

    def change(self, value: Form) -> Form:
        """`drift · ∇v + ½ tr(covariance ∇²v) - discount_rate v` on the pairs, in floats."""
        (matrix, mean, covariance), rate = self.motion.arrays, float(self.discount_rate)
        state = np.eye(*matrix.shape)
        square = value.matrix @ (2 * matrix - rate * state)
        slope = value.vector @ (matrix - rate * state) + 2 * mean @ value.matrix @ state
        level = value.vector @ mean + (value.matrix * covariance).sum()
        return Form(symmetrised(state.T @ square), slope, level - rate * value.constant)

    def midpoint(self) -> LinearQuadratic:
        """The implicit midpoint rule: a step that has the same value, whatever its length.

        Let `s = 1 - discount_rate τ`. The step passes through a point ξ, where it pays, on its way
        from `x = ξ - τ drift` to `ξ + τ drift / s`, and it discounts by `s²`. For each quadratic v,
        `K(v) - v` at x is then exactly `τ (1 + s)` times the HJB residual at ξ.
        """
        (matrix, mean, covariance), size, rate = self.motion.arrays, self.size, self.discount_rate
        half = self._half_step()
        root = 1 - rate * half
        discount = root**2
        if is_float(matrix) and discount < 1:  # Fit the step to the discount as it was rounded.
            half = (1 - discount) / ((1 + root) * rate)
        same = identity(matrix.shape[1], matrix)
        left = same[:size, :size] - half * matrix[:, :size]
        right = np.column_stack([same[:size, :size], half * matrix[:, size:], half * mean])
        point = np.linalg.solve(left, right) if is_float(left) else solve_exactly(left, right)
        assert point is not None
        pair = Gaussian(np.vstack([point[:, :-1], same[size:]]), zeros(len(same), mean))
        pair.mean[:size], weight = point[:, -1], half * (1 + root)
        onward = same[:size] + half / root * matrix, half / root * mean
        kernel = pair.then(Gaussian(*onward, weight / discount * covariance))
        payoff = self.payoff.pulled(pair).map(lambda part: tidied(weight * part))
        return LinearQuadratic(kernel.map(tidied), payoff, discount)

    def _half_step(self) -> Real:
        """Any will do in exact numbers. Floats lose least near the regulator's own time scale."""
        if symbols(self.discount_rate) or self.motion.symbols or self.payoff.symbols:
            return Fraction(1) / (1 + self.discount_rate)
        (motion, payoff, rate), size = self.in_floats, self.size
        own, control = np.hsplit(motion.matrix, [size])
        cost, effort = payoff.matrix[:size, :size], payoff.matrix[size:, size:]
        reach = control @ np.linalg.solve(effort, control.T)
        # The eigenvalues of this Hamiltonian are the speeds of the regulated modes.
        _, volume = np.linalg.slogdet(np.block([[own, -reach], [-cost, -own.T]]))
        traces = abs(own * own.T).sum() + abs(reach * cost).sum()
        speed = math.exp(volume / (2 * size)) if volume > -math.inf else math.sqrt(traces / size)
        half = 2.0 ** -math.ceil(math.log2(max(speed, 2 * rate) or 1))
        while not _is_well_conditioned(np.eye(size) - half * own):
            half /= 2
        return half if self.motion.is_float else Fraction(half)

    def holding(self) -> "LinearFlow":
        """The closed flow on the pairs of a state and an action, in which the action stays put."""
        matrix, mean, covariance = self.motion.arrays
        actions = 0, matrix.shape[1] - self.size
        rows = np.pad(matrix, (actions, (0, 0)))
        return self._replace(
            motion=Gaussian(rows, np.pad(mean, actions), np.pad(covariance, actions))
        )

    def over(self, time: float) -> LinearQuadratic:
        """A closed flow in floats, run for a time. A short step is doubled by composition, since
        Van Loan's exponential holds `exp(-A t)`, which swamps the rest on a long or stiff one."""
        doublings = self._doublings(time)
        whole = self._series(time / 2**doublings)
        for _ in range(doublings):
            whole = whole.then(whole)
        return whole._replace(discount=math.exp(-self.discount_rate * time))

    def _doublings(self, time: float) -> int:
        speed = 2 * np.linalg.norm(self.motion.matrix) + self.discount_rate
        return math.ceil(math.log2(max(speed * time, 1)))

    def _series(self, time: float) -> LinearQuadratic:
        """The kernel and the payoff of a short step are each the integral of an exponential."""
        drift = self.motion.matrix
        moved, paid = self.motion.map(lambda x: time * x), self.payoff.map(lambda x: time * x)
        kernel, payoff = (
            [np.eye(self.size), np.zeros(self.size), 0 * drift],
            paid.map(np.zeros_like),
        )
        for order in range(2, _TERMS + 2):
            kernel = [total + term for total, term in zip(kernel, moved.arrays, strict=True)]
            matrix, mean, spread = (time / order * drift @ term for term in moved.arrays)
            moved, payoff = Gaussian(matrix, mean, spread + spread.T), payoff.plus(paid)
            paid = self.change(paid).map(partial(np.multiply, time / order))
        return LinearQuadratic(Gaussian(*kernel), payoff, math.exp(-self.discount_rate * time))

    def bridge(self, time: float) -> tuple[Gaussian, Form]:
        """A closed flow's last state, and its expected payoff given both ends.

        Each is a function of the first state and of independent standard normals.
        """
        whole, size = self.over(time), self.size
        balanced, units = equilibrated(whole.kernel.covariance)
        variances, axes = np.linalg.eigh(balanced)
        is_kept = variances > size * EPSILON * largest(variances)
        axes, spreads = axes[:, is_kept], np.sqrt(variances[is_kept])
        root, inverse = units[:, None] * axes * spreads, axes / spreads / units[:, None]
        scores = np.eye(2 * size, size + len(spreads))
        scores[size:, size:] = inverse
        paid = self._along_bridge(time).pulled(Gaussian(scores, np.zeros(2 * size)))
        level = whole.payoff.constant - paid.matrix[size:, size:].trace()
        end = Gaussian(np.hstack([whole.kernel.matrix, root]), whole.kernel.mean)
        return end, Form(paid.matrix, paid.vector, level)

    def _along_bridge(self, time: float) -> Form:
        """The payoff along the mean path from x, given that the noise adds up to `covariance @ z`.

        That path has `dx = (drift + covariance p) dt` and `dp = -Aᵀ p dt`, and ends with `p = z`.
        """
        (matrix, mean, noise), size = self.motion.arrays, self.size
        same, nothing = np.eye(size), np.zeros((size, size))
        pushed = Gaussian(
            np.block([[matrix, noise], [nothing, -matrix.T]]), np.pad(mean, (0, size))
        )
        state = Gaussian(np.eye(size, 2 * size), 0 * mean)
        doublings = self._doublings(time)
        short = time / 2**doublings
        step = self._series(short)
        both = LinearFlow(pushed, self.payoff.pulled(state), self.discount_rate)._series(short)

        def earlier(form: Form) -> Form:
            back = block_diagonal([same, step.kernel.matrix.T])
            return form.pulled(Gaussian(back, np.zeros(2 * size)))

        paid = earlier(both.payoff)
        for _ in range(doublings):
            move, shift, spread = step.kernel.arrays
            halfway = np.block([[move, spread @ move.T], [nothing, same]])
            later = paid.pulled(Gaussian(halfway, np.pad(shift, (0, size))))
            paid, step = earlier(paid).plus(later, step.discount), step.then(step)
        return paid


def _is_well_conditioned(matrix: Numbers) -> bool:
    """Whether no eigenvalue of its inverse is large, by a test that is the same in any units."""
    try:
        inverse = np.linalg.inv(floats(matrix))
    except np.linalg.LinAlgError:
        return False
    return bool(abs(inverse * inverse.T).sum(axis=1).max(initial=0) <= 16)
