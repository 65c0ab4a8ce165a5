"""The recycling robot of Sutton and Barto's example 3.3, which collects cans on a battery.

Searching keeps a high charge with chance `alpha`, and a low one with chance `p`. A robot that runs
flat is carried back and recharged, and is paid `rescue` in place of its cans.

>>> best = co.solve(robot())
>>> best.value("high"), best.policy("low")
(Fraction(1000, 59), 'recharge')
"""

from fractions import Fraction
from typing import Literal, TypeAlias

import catoptics as co

Charge: TypeAlias = Literal["high", "low"]
Task: TypeAlias = Literal["search", "wait", "recharge"]

Charges = co.Finite[Charge]("Charge", ["high", "low"])
Tasks = co.Finite[Task]("Task", ["search", "wait", "recharge"])


def robot(
    alpha: co.Real = Fraction(4, 5),
    p: co.Real = Fraction(3, 5),
    r_search: co.Scalar = 2,
    r_wait: co.Scalar = 1,
    discount: co.Scalar = Fraction(9, 10),
    rescue: co.Scalar = -3,
) -> co.Model[Charge, Task]:
    def transition(charge: Charge, task: Task) -> dict[co.Outcome[Charge], co.Real]:
        if task == "recharge":
            return {co.Outcome("high"): 1}
        if task == "wait":
            return {co.Outcome(charge, r_wait): 1}
        if charge == "high":
            return {co.Outcome("high", r_search): alpha, co.Outcome("low", r_search): 1 - alpha}
        return {co.Outcome("low", r_search): p, co.Outcome("high", rescue): 1 - p}

    def legal(charge: Charge, task: Task) -> bool:
        return charge == "low" or task != "recharge"

    return co.mdp(Charges, Tasks, transition, discount=discount, legal=legal, name="robot")
