"""Mis-wirings of choices and risks."""

import catoptics as co
from catoptics import risk

Wear = co.Finite[int]("Wear", range(3))
Action = co.Finite[str]("Action", ["run", "mend"])


def transition(wear: int, action: str) -> dict[int, float]:
    return {0: 1.0}


step = co.mdp(Wear, Action, transition, 1, 0.9)
soft = co.solve(step, choice=co.Logit(1))

action: str = soft.policy(0)  # rejected
soft.log_chance("run", 0)  # rejected
soft.worst_kernel >> soft.worst_kernel  # rejected
co.solve(step).log_chance(0, "run")  # rejected
first: str = co.solve_horizon([step], choice=co.Logit(1))[0].policy(0)  # rejected
co.solve(step, choice=risk.CVaR(0.5))  # rejected
co.mdp(Wear, Action, transition, 1, 0.9, risk=co.Logit(1))  # rejected
co.is_optimal(step, lambda _: "run", choice=co.Logit(1))  # rejected
risk.Intervals(0.2)  # rejected
