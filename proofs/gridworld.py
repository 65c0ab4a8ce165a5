"""In the gridworld, V(i, j) = β^(i+j) is the optimal value, and left then up earns it.

On the 4×4 grid, for all β in (0, 1).
"""

from typing import Any

import catoptics as co
from catoptics.examples.gridworld import Cell, Move, gridworld
from proofs._generic import beta

SCOPE = "4×4 cells"


def policy(cell: Cell) -> Move:
    return "L" if cell[0] else "U"


def value(cell: Cell) -> Any:
    return beta ** sum(cell)


def verdict() -> co.Verdict:
    return co.is_optimal(gridworld(discount=beta), policy, value, given=beta < 1)


def near_miss() -> co.Verdict:
    """Always going left is optimal, and earns what it earns."""
    step = gridworld(discount=beta)
    earned = co.evaluate(step, lambda _: "L").value
    return co.is_optimal(step, lambda _: "L", earned, given=beta < 1)
