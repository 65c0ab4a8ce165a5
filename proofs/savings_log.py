"""With log utility, it is optimal to consume the share 1 - β of wealth.

Wealth is the balance and all future income. There is no limit on borrowing but wealth itself.

For all positive interest, income and wealth, and all β in (0, 1).
"""

import sympy as sp

import catoptics as co
from catoptics.examples.savings import savings
from proofs._generic import OFF, beta, x

SCOPE = "all parameters"

gamma, income = sp.symbols("gamma i", positive=True)
c = sp.Symbol("c", real=True)

growth = 1 + gamma
wealth = x + income * growth / gamma

POLICY = (1 - beta) * wealth
VALUE = sp.log((1 - beta) * wealth) / (1 - beta) + beta * sp.log(beta * growth) / (1 - beta) ** 2


def holds(value: sp.Expr) -> co.Verdict:
    step, given = savings(gamma, income, beta), [beta < 1, wealth > 0, c > 0, c < wealth]
    return co.is_optimal(step, POLICY, value, given=given, state=x, action=c)


def verdict() -> co.Verdict:
    return holds(VALUE)


def near_miss() -> co.Verdict:
    """The value is larger by a thousandth."""
    return holds(VALUE * OFF)
