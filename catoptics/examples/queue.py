"""A queue whose server may hurry. Waiting has a cost, and hurrying uses energy, which is rationed.

In each step a job arrives, or one is finished, or nothing happens. A full queue turns jobs away.

>>> co.solve_average(queue()).policy(1)
'fast'
>>> kept = co.solve_constrained(queue(), [energy(Fraction(1, 5))], start=0, average=True)
>>> round(float(kept.total), 3), kept.spent
(2.169, (Fraction(1, 5),))
"""

from fractions import Fraction
from typing import Literal, TypeAlias

import catoptics as co

Speed: TypeAlias = Literal["slow", "fast"]

Speeds = co.Finite[Speed]("Speed", ["slow", "fast"])


def queue(
    room: int = 10,
    arrival: co.Real = Fraction(3, 10),
    slow: co.Real = Fraction(3, 10),
    fast: co.Real = Fraction(6, 10),
) -> co.Model[int, Speed]:
    def transition(jobs: int, speed: Speed) -> dict[int, co.Real]:
        up = arrival if jobs < room else 0
        down = (fast if speed == "fast" else slow) if jobs > 0 else 0
        moves = {jobs + 1: up, jobs - 1: down, jobs: 1 - up - down}
        return {result: chance for result, chance in moves.items() if chance != 0}

    lengths = co.Finite[int]("Jobs", range(room + 1))
    return co.mdp(lengths, Speeds, transition, cost=lambda jobs, _: jobs, name="queue")


def energy(share: co.Real) -> co.Budget[int, Speed]:
    """The server may hurry in this share of the steps."""
    return co.Budget(lambda pair: pair[1] == "fast", at_most=share, name="energy")
