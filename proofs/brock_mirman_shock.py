"""Under a log-normal shock, it is still optimal to keep the share αβ of output.

From the capital k that is kept, the next output is A exp(μ + σ ε) k^α, where ε is standard normal.
The rest of the output y is consumed, with log utility.

For all positive A and y, all real μ and σ, and all α and β in (0, 1).
"""

import scipy.stats
import sympy as sp

import catoptics as co
from catoptics import R, Stoch
from proofs._generic import OFF, beta

SCOPE = "all parameters"

alpha, A, y, k = sp.symbols("alpha A y k", positive=True)
mu, sigma = sp.symbols("mu sigma", real=True)

share = alpha * beta
level = sp.log(1 - share) + (share * sp.log(share) + beta * (sp.log(A) + mu)) / (1 - share)

POLICY = share * y
VALUE = sp.log(y) / (1 - share) + level / (1 - beta)


def produce(pair: tuple[co.Real, co.Real], shock: float) -> sp.Expr:
    return A * sp.exp(mu + sigma * shock) * pair[1] ** alpha


def holds(policy: sp.Expr) -> co.Verdict:
    invest = Stoch.arrow(R @ R, R, produce, noise=scipy.stats.norm())
    step = co.stage(invest, lambda pair: sp.log(pair[0] - pair[1]), beta)
    return co.is_optimal(step, policy, VALUE, given=[alpha < 1, beta < 1, k < y], state=y, action=k)


def verdict() -> co.Verdict:
    return holds(POLICY)


def near_miss() -> co.Verdict:
    """A thousandth less is kept, for the same value."""
    return holds(POLICY / OFF)
