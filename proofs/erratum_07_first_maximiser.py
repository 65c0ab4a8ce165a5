"""As printed, ties go to the first action, and one policy step changes "up" only at (1, 0).

On the 4×4 grid at β = 9/10.
"""

import catoptics as co
from catoptics.examples.gridworld import gridworld
from proofs._generic import at_each

SCOPE = "4×4 cells"


def verdict() -> co.Verdict:
    step = gridworld()
    greedy = co.improve_policy(step, lambda cell: int(cell == (0, 0)))
    return at_each({cell: greedy(cell) == "U" for cell in step.cod.forward if cell != (1, 0)})
