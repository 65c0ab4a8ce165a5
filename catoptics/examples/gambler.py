"""The gambler of Sutton and Barto's example 4.3, who stakes on coin flips to reach a goal.

The goal pays 1 and nothing is discounted, so a value is the chance of getting there. A
stake of 0 is allowed. It ties with the best stake in the Bellman equation, and never wins.

>>> best = co.solve(gambler(goal=8))
>>> best.value(2), best.policy(4)
(Fraction(4, 25), 4)
"""

from fractions import Fraction

import catoptics as co


def gambler(
    p: co.Real = Fraction(2, 5), goal: int = 100, discount: co.Scalar = 1
) -> co.Model[int, int]:
    capitals = co.Finite[int]("Capital", range(goal + 1))
    stakes = co.Finite[int]("Stake", range(goal // 2 + 1))

    def transition(capital: int, stake: int) -> dict[int | co.Outcome[int], co.Real]:
        if capital in (0, goal):
            return {co.Outcome(capital, reward=int(capital == goal), ends=True): 1}
        return {capital + stake: p, capital - stake: 1 - p} if stake else {capital: 1}

    def legal(capital: int, stake: int) -> bool:
        return stake <= min(capital, goal - capital)

    return co.mdp(capitals, stakes, transition, discount=discount, legal=legal, name="gambler")
