"""In the windy gridworld, one policy is optimal whatever the discount and the wind.

Its value is a fixpoint of rational functions, which along the top row are (β(1-ε) / (1-βε))^i.

On the 4×4 grid, for all β and ε in (0, 1).
"""

from typing import Any

import sympy as sp

import catoptics as co
from catoptics.examples.gridworld import Cell, Move, gridworld
from proofs._generic import beta

SCOPE = "4×4 cells"

wind = sp.Symbol("epsilon", positive=True)

MOVES: list[list[Move]] = [
    ["L", "L", "L", "L"],
    ["U", "L", "L", "U"],
    ["U", "L", "U", "U"],
    ["U", "U", "U", "U"],
]


def policy(cell: Cell) -> Move:
    column, row = cell
    return MOVES[row][column]


def top_row(column: int) -> Any:
    return (beta * (1 - wind) / (1 - beta * wind)) ** column


def verdict() -> co.Verdict:
    step = gridworld(discount=beta, wind=wind)
    found = co.evaluate(step, policy).value

    def value(cell: Cell) -> Any:
        return found(cell) if cell[1] else top_row(cell[0])

    return co.is_optimal(step, policy, value, given=[beta < 1, wind < 1])


def near_miss() -> co.Verdict:
    """Going left from the cell (3, 1) is optimal too."""

    def other(cell: Cell) -> Move:
        return "L" if cell == (3, 1) else policy(cell)

    return co.is_optimal(gridworld(discount=beta, wind=wind), other, given=[beta < 1, wind < 1])
