"""As printed, the paper and its slides describe one savings problem.

Their next balances differ, even where no limit binds. For any positive interest and income.
"""

import sympy as sp

import catoptics as co
from catoptics.examples.savings import linear_savings, savings
from catoptics.verify import is_equal

SCOPE = "all parameters"

gamma, income = sp.symbols("gamma i", positive=True)


def verdict() -> co.Verdict:
    return is_equal(linear_savings(gamma, income), savings(gamma, income, utility=lambda c: c))
