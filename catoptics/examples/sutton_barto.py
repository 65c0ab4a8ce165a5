"""The 5×5 gridworld of Sutton and Barto's example 3.5, in which two cells teleport and pay.

A cell is `(column, row)`, from 0. Any move from A pays 10 and any from B pays 5. A move into a
wall costs 1 and goes nowhere.

>>> co.solve(sutton_barto()).value(A)
Fraction(1000000, 40951)
"""

from fractions import Fraction

import catoptics as co
from catoptics.examples.gridworld import MOVES, Cell, Move

A: Cell = (1, 0)
B: Cell = (3, 0)
TELEPORTS: dict[Cell, Cell] = {A: (1, 4), B: (3, 2)}

Cells = co.Finite[Cell]("Cell", ((column, row) for row in range(5) for column in range(5)))
Moves = co.Finite[Move]("Move", MOVES)

random_policy = co.Mark.kernel(Cells, Moves, lambda _: dict.fromkeys(MOVES, Fraction(1, 4)))


def sutton_barto(
    discount: co.Scalar = Fraction(9, 10), reward_a: co.Scalar = 10, reward_b: co.Scalar = 5
) -> co.Model[Cell, Move]:
    def result(cell: Cell, move: Move) -> Cell:
        right, down = MOVES[move]
        moved = cell[0] + right, cell[1] + down
        return TELEPORTS.get(cell, moved if moved in Cells else cell)

    def reward(cell: Cell, move: Move) -> co.Scalar:
        return {A: reward_a, B: reward_b}.get(cell, -1 if result(cell, move) == cell else 0)

    return co.mdp(
        Cells, Moves, lambda x, a: {result(x, a): 1}, reward, discount, name="sutton_barto"
    )
