"""Choices and risks, with the type of each result."""

from typing import assert_type

import catoptics as co
from catoptics import risk
from catoptics.categories.mark import MarkCat

Wear = co.Finite[int]("Wear", range(3))
Action = co.Finite[str]("Action", ["run", "mend"])


def transition(wear: int, action: str) -> dict[int, float]:
    return {0: 1.0} if action == "mend" else {min(wear + 1, 2): 1.0}


def is_worn(wear: int) -> bool:
    return wear == 2


step = co.mdp(Wear, Action, transition, 1, 0.9, risk=risk.CVaR(0.5))

soft = co.solve(step, choice=co.Logit(1))
assert_type(soft, co.MixedSolution[int, str])
assert_type(soft.policy, co.Arrow[MarkCat, int, str])
assert_type(soft.policy(0), co.Distribution[str])
assert_type(soft.log_chance(0, "run"), float)
assert_type(soft.worst_kernel, co.Arrow[MarkCat, tuple[int, str], int])
assert_type(co.evaluate(step, soft.policy), co.Evaluation[int])
assert_type(co.policy_iteration(step, choice=co.Logit(1), tol=1e-6), co.MixedSolution[int, str])
assert_type(co.solve_horizon([step], choice=co.Logit(1))[0], co.MixedSolution[int, str])

game = co.solve(step, choice=co.Minimax(is_worn))
assert_type(game, co.Solution[int, str])
assert_type(co.solve(step, choice=co.Minimax(lambda wear: wear > 1)).policy(0), str)
assert_type(co.value_iteration(step, choice=co.Minimax(is_worn)), co.Solution[int, str])
assert_type(co.solve_horizon([step], choice=co.Minimax(is_worn))[0].policy(0), str)
