"""As printed, spending between 0 and x + i is always possible in Example 8.

Normal income takes any value, so a legal step can lead to a state with no legal action.
"""

import sympy as sp

import catoptics as co
from catoptics import K
from catoptics.core.arrows import SomeArrow
from catoptics.examples.savings import linear_savings
from proofs._generic import a, x

SCOPE = "any income"

income, later = sp.symbols("i i'", real=True)


def verdict() -> co.Verdict:
    step: SomeArrow = linear_savings(income=income, discount=1)
    balance = K(step)(lambda y: y)((x, a)) - K(step)(lambda y: 0)((x, a))
    return co.prove(balance + later >= 0, given=[x >= 0, a >= 0, a <= x + income])
