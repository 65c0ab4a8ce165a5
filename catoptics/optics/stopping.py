"""A loop that is stopped when it leaves some of its states: K's fixpoint, on a sub-object."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from catoptics.core import limits
from catoptics.core.errors import ConvergenceError
from catoptics.core.scalars import Mask, Numbers, floats, is_float
from catoptics.numerics import graphs
from catoptics.numerics.layers import Layer, size
from catoptics.numerics.solvers.balance import TOLERANCE
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import Backup

if TYPE_CHECKING:
    from catoptics.numerics.solvers.bands import Band

_QUICK = 2e9
"""Multiplications that an elimination may take for each reward, before iterating is tried."""


class Stopped:
    """The loop that follows `moves` between the states that are inside, and otherwise stops.

    `leaks` are what the rows of `moves` lack of 1. Columns past the last state are outside.
    """

    def __init__(
        self,
        moves: Sparse,
        is_inside: Mask,
        label: Callable[[int], object],
        leaks: Numbers | int = 0,
    ) -> None:
        self.is_inside = is_inside
        moves = moves.keeping(is_inside[moves.rows])
        stays = np.append(is_inside, np.zeros(moves.shape[1] - len(is_inside), bool))[moves.columns]
        self.exits = moves.keeping(~stays)
        """The moves by which it leaves."""
        self.inner = moves.keeping(stays)
        self.inner = self.inner.recolumned(len(is_inside), self.inner.columns)
        lost = np.where(is_inside, leaks + self.exits.row_sums(self.exits.weights), 1)
        self.loop = replace(Backup.of([Layer(self.inner, leak=lost)], is_float(lost)), label=label)

    def may_reach(self, goals: Mask) -> Mask:
        """The states from which it may come to a marked one, before it stops."""
        return np.asarray(graphs.distances(self.inner, np.arange(len(goals)), goals) < np.inf)

    def total(self, reward: Numbers, among: int = 1) -> Numbers:
        """The reward, summed until it stops. `among` says how many rewards will be asked about."""
        loop = self.loop
        if not (is_paid := reward != 0).any():
            return reward
        if not loop.is_float or loop.grows or (loop.is_endless & is_paid).any():
            return loop.paying(reward).fixpoint(loop.zeros())
        may_eliminate = self._band.entries <= limits.ENTRIES.most
        if not may_eliminate or self._band.work > _QUICK * among:
            try:
                return np.where(self.may_reach(is_paid), self._iterated(reward), 0)
            except ConvergenceError:
                if not may_eliminate:
                    raise
        return self._band.totals(reward)

    def _iterated(self, reward: Numbers) -> Numbers:
        """The fixpoint, less the error that a long wait makes of its rounding.

        That error is the fixpoint of the shaped loop, whose rewards are free of that rounding.
        """
        loop, waits = self._fading.paying(reward), self._waits
        if waits is not None:
            values = loop.fixpoint(waits if np.array_equal(reward, self.is_inside) else 0 * waits)
            for _ in range(3):
                error = loop.shaped(values, values).fixpoint(loop.zeros())
                values = values + error
                if size(error) <= TOLERANCE * size(values):
                    return values
        raise ConvergenceError(
            f"the process stays too long among {len(reward):,} states for an iterative solver, and "
            "they are too densely linked to eliminate. Use distribution_after, or simulate"
        )

    @cached_property
    def _waits(self) -> Numbers | None:
        """The steps until it stops, if shown to be few enough that refining an answer converges."""
        loop = self._fading.paying(floats(self.is_inside & ~self.loop.is_endless))
        waits = loop.fixpoint(loop.zeros())
        doubt = abs(loop(waits) - waits) + loop.rounding * loop.gross(waits)
        return waits if doubt.max() <= 1e-2 else None

    @cached_property
    def _fading(self) -> Backup:
        from catoptics.numerics.solvers.repeated import Repeated  # Here, since it loads Numba.

        return replace(loop := self.loop.stopped, solver=Repeated(loop))

    @cached_property
    def _band(self) -> "Band":
        from catoptics.numerics.solvers.bands import Band

        return Band.leaking(self._fading.moves, self._fading.leaks)
