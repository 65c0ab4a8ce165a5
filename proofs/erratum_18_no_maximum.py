"""As printed, the q-function of Example 8 can be maximised over the action.

It is affine in the action, so a maximum needs a slope of 0. For any affine policy with a value.
"""

import sympy as sp

import catoptics as co
from catoptics import K
from catoptics.core.arrows import SomeArrow
from catoptics.examples.gauss_savings import gauss_savings
from catoptics.verify.domains import equal
from proofs._generic import a, beta, x
from proofs.savings_gauss import LEVEL, SLOPE, gamma, mu, rate, sigma

SCOPE = "affine policies"


def verdict() -> co.Verdict:
    step: SomeArrow = gauss_savings(gamma, mu, sigma, beta)
    q = K(step)(lambda y: SLOPE * y + LEVEL)((x, a))
    return co.prove(equal(sp.diff(q, a), 0), given=[beta < 1, abs(rate) < 1])
