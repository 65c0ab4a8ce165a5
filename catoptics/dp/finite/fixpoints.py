"""Solving `v = K(loop)(v)` in floats: by sweeps, by a Krylov method or by factorising.

The cheapest method is tried first, and the convergence that it shows decides whether to go on.
"""

from typing import Any

import numpy as np

from catoptics.categories.matrices.dense import Dense
from catoptics.core.errors import ConvergenceError
from catoptics.core.scalars import Numbers, Positions
from catoptics.dp.finite import direct
from catoptics.dp.finite.direct import Solver
from catoptics.dp.tabular import size
from catoptics.optics.backup import Backup

_TINY = 100
"""States up to which a dense factorisation is quickest."""

_ACCURACY = 1e-10
"""What one round of refinement asks of an iterative method."""


class Fixpoints:
    """The solver for one model. Its policies' loops are alike, so it remembers what has worked."""

    def __init__(self) -> None:
        self._are_sweeps_slow = self._is_krylov_slow = False
        self._numbering: Positions | None = None

    def solve(self, loop: Backup, values: Numbers) -> Numbers:
        """Refine until each state's residual is rounding at that state's own scale."""
        solver, last = None, np.inf
        for turn in range(60):
            residual = loop(values) - values
            is_off = abs(residual) > 2 * loop.rounding * loop.gross(values) + 1e-300
            if turn == 1:  # What is lost in the error of the largest values starts afresh.
                is_lost = is_off & (abs(values) < 1e-8 * size(values))
                values = np.where(is_lost, 0.0, values)
                if is_lost.any():
                    continue
            if not is_off.any():
                break
            residual = residual if turn == 0 else np.where(is_off, residual, 0.0)
            if turn > 8 and size(residual) >= last:
                break
            last, correction = size(residual), None
            if solver is None:
                correction, solver = self._attempt(loop, residual, _ACCURACY, may_shift=turn == 0)
            if solver is not None:
                correction = solver(residual)
            values = values + correction
            if not np.isfinite(values).all():
                raise ConvergenceError("the values overflow the range of floats")
        return values

    def approach(self, loop: Backup, values: Numbers, reduction: float) -> Numbers:
        """Shrink the residual by about `reduction`."""
        residual = loop(values) - values
        correction, solver = self._attempt(loop, residual, reduction, may_shift=True)
        return values + (correction if solver is None else solver(residual))

    def _attempt(
        self, loop: Backup, residual: Numbers, reduction: float, may_shift: bool
    ) -> tuple[Any, Solver | None]:
        """The `x` with `x = residual + W x` from an iterative method, or else a direct solver."""
        if len(residual) <= _TINY:
            return None, direct.dense_solver(loop.written)
        is_flat, guess = len(loop.layers) == 1, None
        if not self._are_sweeps_slow:
            guess, is_done = sweeps(loop, residual, reduction, may_shift)
            if is_done:
                return guess, None
            self._are_sweeps_slow = True
            self._numbering = direct.narrow_numbering(loop.written) if is_flat else None
        if self._numbering is not None and (
            solver := direct.banded_solver(loop.written, self._numbering)
        ):
            return None, solver
        if not self._is_krylov_slow:
            guess, is_done = krylov(loop, residual, reduction, 200 if is_flat else 5_000)
            if is_done:
                return guess, None
            self._is_krylov_slow = True
        whole = loop.written
        is_dense = isinstance(whole.matrix, Dense)
        return None, direct.dense_solver(whole) if is_dense else direct.sparse_solver(whole)


def sweeps(
    loop: Backup, residual: Numbers, reduction: float, may_shift: bool
) -> tuple[Numbers, bool]:
    """Sum `r + W r + W² r + ...`, giving up if that looks like taking long.

    Under one discount a constant term sums in closed form, so only their spread matters.
    """
    step, discount = loop.paying(residual), loop.discounts[1]
    shifts = may_shift and loop.is_uniform and discount < 1
    spread = np.ptp if shifts else size
    total, last = residual, spread(residual)
    goal = max(last * reduction, 4 * loop.rounding * size(residual))
    for done in range(4, 200, 4):
        before = step(step(step(total)))
        total = step(before)
        term = total - before
        now = spread(term)
        if now <= goal:
            middle = (term.max() + term.min()) / 2 if shifts else 0
            return total + middle * (discount / (1 - discount) if shifts else 0), True
        if done > 4 and now * (now / last) ** 15 > goal:
            break
        last = now
    return total, False


def krylov(loop: Backup, residual: Numbers, reduction: float, most: int) -> tuple[Numbers, bool]:
    from scipy.sparse.linalg import LinearOperator, bicgstab

    linear, scale = loop.paying(None), size(residual)
    system = LinearOperator(loop.shape, matvec=lambda x: x - linear(x), dtype=float)
    right = residual / (scale or 1)
    with np.errstate(all="ignore"):
        found, _ = bicgstab(system, right, rtol=reduction, maxiter=most)
        is_done = np.linalg.norm(system @ found - right) <= max(
            2 * reduction, 1e-5
        ) * np.linalg.norm(right)
    return found * scale, bool(is_done)
