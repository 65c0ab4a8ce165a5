"""As printed, the corner pays 1 for ever, and one step of going up changes V only at (0, 1).

On the 4×4 grid, for any β in (0, 1).
"""

from itertools import product

import catoptics as co
from catoptics import Finite, K, Set
from catoptics.verify.domains import equal
from proofs._generic import at_each, beta

SCOPE = "4×4 cells"

Cells = Finite[tuple[int, int]]("Cell", product(range(4), range(4)))


def corner(cell: tuple[int, int]) -> int:
    return int(cell == (0, 0))


def verdict() -> co.Verdict:
    up = Set.arrow(Cells, Cells, lambda cell: (cell[0], max(cell[1] - 1, 0)))
    improved = K(co.stage(up, corner, beta))(corner)
    unchanged = {cell: equal(improved(cell), corner(cell)) for cell in Cells if cell != (0, 1)}
    return at_each(unchanged, given=beta < 1)
