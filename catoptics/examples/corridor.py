"""The short corridor of Sutton and Barto's example 13.1, in which the best policy is random.

Each move costs 1, and the exit is right of the third cell. In the second cell the moves are
reversed. A walker who cannot tell the cells apart never gets out by always making one move.

>>> co.evaluate(blind(Fraction(1, 2))).value(0)
Fraction(-12, 1)
"""

from fractions import Fraction
from typing import Literal, TypeAlias

import catoptics as co

Move: TypeAlias = Literal["right", "left"]

Cells = co.Finite[int]("Cell", range(3))
Moves = co.Finite[Move]("Move", ["right", "left"])


def corridor() -> co.Model[int, Move]:
    def transition(cell: int, move: Move) -> dict[int | co.Outcome[int], Fraction]:
        reached = max(0, cell + (1 if (move == "right") != (cell == 1) else -1))
        return {reached if reached in Cells else co.Outcome(cell, ends=True): Fraction(1)}

    return co.mdp(Cells, Moves, transition, lambda cell, move: -1, discount=1, name="corridor")


def blind(p: co.Real) -> co.Stage[int, int]:
    """The corridor under the policy that moves right with chance `p` in every cell."""
    step, chances = corridor(), co.Mark.from_matrix(Cells, Moves, [[p, 1 - p]] * len(Cells))
    return co.policy(step, chances) >> step
