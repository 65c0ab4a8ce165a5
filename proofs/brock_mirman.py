"""In Brock and Mirman's growth model, it is optimal to keep the share αβ of output.

Output is A k^α. What is not kept as capital is consumed, with log utility.

For all positive A and k, and all α and β in (0, 1).
"""

import sympy as sp

import catoptics as co
from catoptics import Euc, R
from proofs._generic import OFF, beta

SCOPE = "all parameters"

alpha, A, k, kept = sp.symbols("alpha A k k'", positive=True)

output, share = A * k**alpha, alpha * beta
level = sp.log(1 - share) + (share * sp.log(share) + sp.log(A)) / (1 - share)

POLICY = share * output
VALUE = alpha * sp.log(k) / (1 - share) + level / (1 - beta)


def holds(policy: sp.Expr) -> co.Verdict:
    invest = Euc.arrow(R @ R, R, lambda pair: pair[1])
    step = co.stage(invest, lambda pair: sp.log(A * pair[0] ** alpha - pair[1]), beta)
    given = [alpha < 1, beta < 1, kept < output]
    return co.is_optimal(step, policy, VALUE, given=given, state=k, action=kept)


def verdict() -> co.Verdict:
    return holds(POLICY)


def near_miss() -> co.Verdict:
    """A thousandth less is kept, for the same value."""
    return holds(POLICY / OFF)
