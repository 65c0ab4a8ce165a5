"""In Brock and Mirman's growth model, it is optimal to keep the share αβ of output.

Output is A k^α. What is not kept as capital is consumed, with log utility.

For all positive A and k, and all α and β in (0, 1).
"""

import sympy as sp

import catoptics as co
from catoptics import Euc, R
from proofs._generic import beta

alpha, A, k, kept = sp.symbols("alpha A k k'", positive=True)

output, share = A * k**alpha, alpha * beta
level = sp.log(1 - share) + (share * sp.log(share) + sp.log(A)) / (1 - share)

POLICY = share * output
VALUE = alpha * sp.log(k) / (1 - share) + level / (1 - beta)


def verdict() -> co.Verdict:
    invest = Euc.arrow(R @ R, R, lambda pair: pair[1])
    step = co.stage(invest, lambda pair: sp.log(A * pair[0] ** alpha - pair[1]), beta)
    given = [alpha < 1, beta < 1, kept < output]
    return co.is_optimal(step, POLICY, VALUE, given=given, state=k, action=kept)
