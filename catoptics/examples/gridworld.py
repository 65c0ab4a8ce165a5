"""The paper's gridworld: walk to the top left corner, which pays 1 and ends the walk.

A cell is `(column, row)`, from 0. Walls stop a move. The wind, if there is one, then blows the
walker one column to the right.
"""

from fractions import Fraction
from typing import Literal, TypeAlias

import catoptics as co
from catoptics.core import limits

Cell: TypeAlias = tuple[int, int]
Move: TypeAlias = Literal["L", "R", "U", "D"]

MOVES: dict[Move, Cell] = {"L": (-1, 0), "R": (1, 0), "U": (0, -1), "D": (0, 1)}
CORNER: Cell = (0, 0)


def gridworld(
    side: int = 4, discount: co.Scalar = Fraction(9, 10), wind: co.Real = 0
) -> co.Model[Cell, Move]:
    limits.ELEMENTS.check(side * side * len(MOVES), "Listing this gridworld")
    cells = co.Finite[Cell](
        "Cell", ((column, row) for row in range(side) for column in range(side))
    )
    moves = co.Finite[Move]("Move", MOVES)

    def shifted(cell: Cell, by: Cell) -> Cell:
        column, row = (min(max(at + step, 0), side - 1) for at, step in zip(cell, by, strict=True))
        return column, row

    def transition(cell: Cell, move: Move) -> dict[Cell | co.Outcome[Cell], co.Real]:
        if cell == CORNER:
            return {co.Outcome(cell, reward=1, ends=True): 1}
        moved = shifted(cell, MOVES[move])
        blown = shifted(moved, MOVES["R"])
        return {moved: 1} if blown == moved else {moved: 1 - wind, blown: wind}

    return co.mdp(cells, moves, transition, discount=discount, name="gridworld")


def windy_gridworld(
    side: int = 4, discount: co.Scalar = Fraction(9, 10), wind: co.Real = Fraction(1, 10)
) -> co.Model[Cell, Move]:
    return gridworld(side, discount, wind)
