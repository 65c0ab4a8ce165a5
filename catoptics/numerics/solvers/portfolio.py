"""Solving `x = r + W x` where sweeps are slow. No one method suits every graph, so they compete.

Each Krylov method gets a budget of steps, and the budgets grow until one succeeds, which then goes
first. A factorisation takes over once it is expected to cost less than the next round.
"""

import math

from catoptics.core import limits
from catoptics.core.errors import ConvergenceError
from catoptics.core.scalars import Numbers
from catoptics.numerics.compiled import CALL
from catoptics.numerics.dense import Dense
from catoptics.numerics.layers import Layers, size
from catoptics.numerics.solvers import direct, krylov

_TINY = 100
"""States up to which a dense factorisation is quickest."""

_MOST_STEPS = 30_000


class Portfolio:
    """The solver for one model. Its policies' loops are alike, so it remembers what has worked."""

    def __init__(self, has_order: bool = True) -> None:
        """Without `has_order`, the method that needs no order of the states goes first."""
        self.effort = 0.0
        """Roughly what the last solve cost beyond its set-up, in matrix entries."""
        self.is_exact = False
        """Whether it was as cheap as an exact one."""
        self._methods: list[krylov.Method] = [krylov.Ordered(1), krylov.Ordered(0.97), krylov.plain]
        self._methods.sort(key=lambda method: (method is krylov.plain) == has_order)
        self._steps, self._factorises = 40, False
        self._factorised: tuple[Layers, direct.Solver] | None = None

    def __call__(self, loop: Layers, values: Numbers, right: Numbers, reduction: float) -> Numbers:
        """Leave about `reduction` of `right` as the residual. `values` hint at an order."""
        if not (is_direct(loop) or self._factorises):
            found = self._iterated(loop, values, right, reduction)
            if found is not None:
                return found
            self._factorises = True
        if self._factorised is None or self._factorised[0] is not loop:
            self._factorised = loop, direct.solver(loop.written)
        self.effort, self.is_exact = 20 * loop.cost, True
        return self._factorised[1](right)

    def _iterated(
        self, loop: Layers, values: Numbers, right: Numbers, reduction: float
    ) -> Numbers | None:
        """`None` if factorising is the better way."""
        is_thin = loop.paths <= 8 * (loop.cost + CALL) and not isinstance(
            loop.written.matrix, Dense
        )
        factorising = None
        while self._steps < _MOST_STEPS:
            most = int(self._steps * max(1, -math.log10(reduction) / 3))
            for method in self._methods if is_thin else [krylov.plain]:
                found, steps = method(loop, values, right, reduction, most)
                if found is not None and (steps < 3 or _helps(loop, right, found, reduction)):
                    self._methods.sort(key=lambda other: other is not method)
                    self.effort, self.is_exact = 4 * min(steps, 8) * loop.cost, steps < 2
                    return found
            if factorising is None:
                is_huge = min(loop.paths, len(values) ** 2) > limits.ENTRIES.most
                factorising = math.inf if is_huge else direct.work(loop.written)
            self._steps *= 3
            if factorising < 10 * self._steps * (loop.cost + CALL):
                return None
        raise ConvergenceError(
            f"a policy's chain on {len(values):,} states mixes too slowly for an iterative solver, "
            "and is too densely linked to factorise. Lower the discount, or use value_iteration"
        )


def is_direct(loop: Layers) -> bool:
    """Whether it is so small, or leaves so little to chance, that factorising is quickest."""
    matrices = [layer.matrix for layer in loop.layers]
    return loop.shape[0] <= _TINY or all(m.count <= m.shape[0] and m.width <= 1 for m in matrices)


def _helps(loop: Layers, right: Numbers, found: Numbers, reduction: float) -> bool:
    """A preconditioned residual can be small while the true one is not."""
    left = loop.paying(right)(found) - found
    return size(left) <= max(100 * reduction, 1e-3) * size(right)
