"""The discrete algebraic Riccati equation, in floats, by doubling.

    P = min over F of [I; F]ᵀ (M + Kᵀ P K) [I; F],    K = √β [A B]

Each step of doubling turns the best of n periods into the best of 2n. So this is value iteration
from a terminal cost, read at the powers of two.

>>> golden = Riccati(np.array([[1.0, 1.0]]), np.eye(2))
>>> round(golden.doubled(golden.convex_start(), is_convex=True).item(), 12)
1.61803398875
"""

from typing import NamedTuple

import numpy as np

from catoptics.categories.euc.arrays import largest, symmetrised
from catoptics.core.errors import ConvergenceError
from catoptics.core.scalars import EPSILON, Numbers
from catoptics.semantics.quadratic.greedy import divided, inverse, is_definite, no_optimum
from catoptics.semantics.quadratic.series import DOUBLINGS, HUGE, frobenius, lyapunov_sum, squares
from catoptics.semantics.quadratic.subspaces import denoised

UNBOUNDED = "over enough periods, larger actions are ever better"


class RiccatiStep(NamedTuple):
    """One step of value iteration."""

    value: Numbers
    graph: Numbers
    """`[I; F]`, for the best policy `a = F x`."""
    compliance: Numbers
    """The inverse of the q-function's curvature in the action."""


class Riccati(NamedTuple):
    kernel: Numbers
    cost: Numbers

    def backup(self, value: Numbers) -> RiccatiStep:
        size, q = len(value), self.cost + self.kernel.T @ value @ self.kernel
        graph, compliance = np.eye(len(q), size), inverse(q[size:, size:])
        graph[size:] = -compliance @ q[size:, :size]
        return RiccatiStep(symmetrised(graph.T @ q @ graph), graph, compliance)

    def convex_start(self) -> Numbers:
        """A definite terminal cost in the model's own units, so that no action is free.

        A convex reduced model has one semidefinite solution, which any such start finds.
        """
        size = len(self.kernel)
        weights = self.cost.diagonal()[:size]
        while not weights.all():  # A coordinate with no cost takes that of those which it moves.
            later = np.where(weights > 0, weights, weights @ self.kernel[:, :size] ** 2)
            weights = later if (later != weights).any() else np.where(weights > 0, weights, 1)
        return np.diag(weights)

    def zero_start(self) -> Numbers:
        """Value iteration from zero, until the action has a curvature for doubling to divide by."""
        size, spread = len(self.kernel), np.abs(self.kernel)
        value = np.zeros((size, size))
        for _ in range(size + 1):
            q = self.cost + self.kernel.T @ value @ self.kernel
            q = denoised(q, np.abs(self.cost) + spread.T @ np.abs(value) @ spread)
            if is_definite(q[size:, size:]):
                break
            saved = symmetrised(q[:size, size:] @ divided(q[size:, size:], q[size:, :size]))
            value = denoised(q[:size, :size] - saved, np.abs(saved))
        return value

    def stable_start(self) -> Numbers:
        """The cost of a stabilising policy. Value iteration falls from it to the best of them."""
        graph = np.vstack([np.eye(len(self.kernel)), stabilising_gain(self.kernel)])
        if (powers := squares(self.kernel @ graph)) is None:
            raise ill_conditioned()
        return lyapunov_sum(powers, graph.T @ self.cost @ graph)

    def settles(self, steps: int = 200) -> bool:
        """Whether plain value iteration comes to rest, though its policy may not stabilise."""
        value = self.zero_start()
        for _ in range(steps):
            last, value = value, self.backup(value).value
            if not largest(value) < HUGE:
                return False
        return bool(largest(value - last) <= EPSILON**0.5 * largest(value))

    def doubled(self, start: Numbers, is_convex: bool) -> Numbers | None:
        """The limit of value iteration from `start`, or `None` unless its policy stabilises.

        This is the structure-preserving doubling algorithm, on what is to be added to `start`.
        """
        size, first = len(start), self.backup(start)
        control, same = self.kernel[:, size:], np.eye(size)
        if not is_convex and np.linalg.eigvalsh(first.compliance).min(initial=0) < 0:
            raise no_optimum(UNBOUNDED)
        motion, cost = self.kernel @ first.graph, first.value - start
        reach = control @ first.compliance @ control.T
        for _ in range(DOUBLINGS):
            coupling = same + reach @ cost
            if not is_convex and not frobenius(coupling) < HUGE:
                return None
            if not is_convex and np.linalg.eigvals(coupling).real.min(initial=1) <= 0:
                raise no_optimum(UNBOUNDED)
            try:
                ahead = motion @ (damping := np.linalg.inv(coupling))
            except np.linalg.LinAlgError:
                return None
            cost = cost + motion.T @ (cost @ damping) @ motion
            if not (left := frobenius(onward := ahead @ motion)) < HUGE:
                return None
            if left <= EPSILON**0.5 and _is_spent(onward, start + cost):
                return symmetrised(start + cost)
            motion, reach = onward, reach + ahead @ reach @ motion.T
        return None


def _is_spent(motion: Numbers, value: Numbers) -> bool:
    """Whether `motionᵀ value motion` is lost in the rounding of `value`, whatever the units."""
    units = np.sqrt(np.abs(value.diagonal()))
    return bool((units @ np.abs(motion) <= EPSILON**0.5 * units).all())


def stabilising_gain(kernel: Numbers) -> Numbers:
    """An `F` that makes `A + B F` stable: the regulator for the cost `|x|² + |B a|²`."""
    size = len(kernel)
    effort = (kernel[:, size:] ** 2).sum(axis=0)
    plain = Riccati(kernel, np.diag([*np.ones(size), *np.where(effort > 0, effort, 1)]))
    with np.errstate(all="ignore"):
        if (value := plain.doubled(np.eye(size), is_convex=True)) is None:
            raise ill_conditioned()
    return plain.backup(value).graph[size:]


def ill_conditioned() -> ConvergenceError:
    return ConvergenceError(
        "the Riccati equation is too ill-conditioned for floats to bound the error of its "
        "solution. solve_horizon takes any number of periods, and is exact in Fractions"
    )
