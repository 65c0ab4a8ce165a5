"""With CRRA utility, it is optimal to consume the share 1 - (βR^(1-s))^(1/s) of wealth.

Wealth is the balance and all future income. There is no limit on borrowing but wealth itself.

For all positive interest, income and wealth, all positive s ≠ 1, and all β in (0, 1) with
βR^(1-s) < 1.
"""

import sympy as sp

import catoptics as co
from catoptics.examples.savings import crra, savings
from proofs._generic import OFF, beta, x

SCOPE = "all parameters"

gamma, income, s = sp.symbols("gamma i s", positive=True)
c = sp.Symbol("c", real=True)

growth = 1 + gamma
wealth = x + income * growth / gamma
share = 1 - (beta * growth ** (1 - s)) ** (1 / s)

POLICY = share * wealth
VALUE = share**-s * wealth ** (1 - s) / (1 - s)


def holds(value: sp.Expr) -> co.Verdict:
    step = savings(gamma, income, beta, crra(s))
    given = [beta < 1, sp.Ne(s, 1), beta * growth ** (1 - s) < 1, wealth > 0, c > 0, c < wealth]
    return co.is_optimal(step, POLICY, value, given=given, state=x, action=c)


def verdict() -> co.Verdict:
    return holds(VALUE)


def near_miss() -> co.Verdict:
    """The value is larger by a thousandth."""
    return holds(VALUE * OFF)
