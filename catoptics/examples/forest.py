"""Forest management: each year, cut the stand for its wood or let it grow and risk a fire.

A state is the stand's age class, from 0. Cutting pays nothing in the youngest class, 1 in between
and `cut_reward` in the oldest. Keeping the oldest stand pays `wait_reward`, for its wildlife.

>>> best = co.solve(forest())
>>> best.value(0), best.policy(2)
(Fraction(6561, 250), 'wait')
"""

from fractions import Fraction
from typing import Literal, TypeAlias

import catoptics as co

Plan: TypeAlias = Literal["wait", "cut"]

Plans = co.Finite[Plan]("Plan", ["wait", "cut"])


def forest(
    ages: int = 3,
    fire: co.Real = Fraction(1, 10),
    wait_reward: co.Scalar = 4,
    cut_reward: co.Scalar = 2,
    discount: co.Scalar = Fraction(9, 10),
) -> co.Model[int, Plan]:
    oldest = ages - 1

    def transition(age: int, plan: Plan) -> dict[int, co.Real]:
        if plan == "cut" or oldest == 0:
            return {0: 1}
        return {0: fire, min(age + 1, oldest): 1 - fire}

    def reward(age: int, plan: Plan) -> co.Scalar:
        if age == oldest:
            return wait_reward if plan == "wait" else cut_reward
        return 1 if plan == "cut" and age > 0 else 0

    classes = co.Finite[int]("Age", range(ages))
    return co.mdp(classes, Plans, transition, reward, discount, name="forest")
