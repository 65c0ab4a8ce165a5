"""The recycling robot should search when high and recharge when low exactly under two conditions.

For all α, p and β in (0, 1), and rewards r_s > r_w > 0.
"""

import sympy as sp

import catoptics as co
from catoptics.examples.robot import Charge, Task, robot
from proofs._generic import OFF, beta

SCOPE = "all parameters"

alpha, p, search, wait = sp.symbols("alpha p r_s r_w", positive=True)

POLICY: dict[Charge, Task] = {"high": "search", "low": "recharge"}
D = 1 + beta - alpha * beta


def holds(factor: sp.Expr) -> co.Verdict:
    given = [alpha < 1, p < 1, beta < 1, wait < search]
    found = co.optimal_when(robot(alpha, p, search, wait, beta), POLICY, given=given)
    waiting_is_worse = beta * search >= factor * wait * D
    risking_is_worse = (p * search - 3 * (1 - p)) * D <= p * beta * search
    return co.prove(sp.Equivalent(found, waiting_is_worse & risking_is_worse), given)


def verdict() -> co.Verdict:
    return holds(sp.S.One)


def near_miss() -> co.Verdict:
    """Waiting must be worse by a thousandth."""
    return holds(OFF)
