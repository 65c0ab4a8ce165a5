"""Merton's rule is optimal: keep the share premium / (γσ²) in the stock, and spend a fixed share.

Its rivals are all plans that keep wealth positive.

For any interest and premium, and all positive σ, ρ and γ ≠ 1 at which the rule's spending is
positive.
"""

import sympy as sp

import catoptics as co
from catoptics.examples.merton import Investor
from proofs._generic import OFF

SCOPE = "all parameters"

interest, premium, share = sp.symbols("r p theta", real=True)
sigma, gamma, rho, wealth, spending = sp.symbols("sigma gamma rho w c", positive=True)
INVESTOR = Investor(interest, premium, sigma, gamma, rho)


def holds(policy: tuple[sp.Expr, sp.Expr]) -> co.Verdict:
    given, value = [sp.Ne(gamma, 1), INVESTOR.propensity > 0], INVESTOR.value(wealth)
    return co.is_optimal(
        INVESTOR.model, policy, value, given=given, state=wealth, action=(share, spending)
    )


def verdict() -> co.Verdict:
    return holds(INVESTOR.policy(wealth))


def near_miss() -> co.Verdict:
    """The share in the stock is larger by a thousandth."""
    return holds((INVESTOR.share * OFF, INVESTOR.propensity * wealth))
