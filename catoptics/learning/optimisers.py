"""The optimiser of tables and of linear models: gradient descent, with eligibility traces."""

from dataclasses import astuple
from functools import cache, partial
from typing import Any

import numpy as np

from catoptics.categories.sets import Set
from catoptics.core.objects import R
from catoptics.learning.samples import Lenses
from catoptics.learning.schedules import STEP_SIZE, Power, Schedule
from catoptics.learning.table import DIRECTIONS, TABLES, Gradient, QTable
from catoptics.optics.construction import Optic, optic

_EARLY = 512


def descent(
    step_size: Schedule, decay: float = 0
) -> Optic[Lenses, QTable, QTable, QTable, Gradient]:
    """Gradient descent, in place. It changes the state left, not the state reached (erratum 1).

    A schedule counts the updates of each weight. With a `decay`, which is the discount times λ, the
    weights move along an eligibility trace.
    """
    early = cache(partial(STEP_SIZE.at, step_size))  # In a large table, most counts are small.
    first = float(STEP_SIZE.first(step_size))
    constant = None if callable(step_size) else first
    if type(step_size) is Power:
        exponent, scale, offset = map(float, astuple(step_size))

    def share_at(count: Any) -> Any:
        if type(step_size) is Power:  # It only falls, so its first value has checked the rest.
            return scale * (count + offset) ** -exponent
        if type(count) is int:
            return STEP_SIZE.at(step_size, count)
        counts, back = np.unique(count, return_inverse=True)
        return np.array([*map(share_at, counts.tolist())], float)[back]

    def descend(wires: tuple[QTable, Gradient]) -> QTable:
        table, (direction, slope) = wires
        block, index, features = direction
        old, count = block.q[index], block.updates[index] + 1
        if constant:
            share = constant
        else:
            share = early(count) if type(count) is int and count <= _EARLY else share_at(count)
        share = share / table.squared_length
        if decay:
            table.follow(direction, share, slope, decay)
        else:
            block.q[index] = old - share * slope * features
        block.updates[index], table.overwritten = count, (block, index, old)
        return table

    backward = Set.arrow(TABLES @ (DIRECTIONS @ R), TABLES, descend, "descend")
    return optic(Set.copy(TABLES), backward, "descent")
