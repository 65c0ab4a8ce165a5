"""As printed, Optic(Gauss) holds the values of stochastic control.

Its costates are affine, and one step of a quadratic cost is not. For any positive weight.
"""

import sympy as sp

import catoptics as co
from catoptics import Gauss, K, R
from catoptics.verify.domains import equal
from proofs._generic import x

SCOPE = "one state"

weight = sp.Symbol("q", positive=True)


def verdict() -> co.Verdict:
    step = co.stage(Gauss.arrow(R, R, lambda y: y, var=1), cost=lambda y: weight * y**2)
    return co.prove(equal(sp.diff(K(step)(lambda y: 0)(x), x, 2), 0))
