"""`solve` finds the positive root of the scalar Riccati equation, and its gain, to nine places.

The solver works in floats, so this is about examples: a stable plant, an unstable one, and one that
overshoots. Its floats are compared, as the exact numbers that they are, with the closed form.
"""

import sympy as sp

import catoptics as co
from proofs._generic import beta
from proofs.riccati import GAIN, P, a, b, q, r, step

SCOPE = "3 examples"

EXAMPLES = [
    dict(zip((a, b, q, r, beta), (sp.Rational(n, 10) for n in tenths), strict=True))
    for tenths in [(5, 10, 10, 10, 9), (20, -5, 30, 1, 9), (-15, 20, 1, 40, 5)]
]


def is_near(found: float, formula: sp.Expr) -> sp.Rel:
    return abs(sp.Rational(found) - formula) < sp.Rational(1, 10**9)


def holds(root: sp.Expr) -> co.Verdict:
    claims = []
    for example in EXAMPLES:
        best = co.solve(step.subs(example))
        claims.append(is_near(float(best.value(1)), root.subs(example)))
        claims.append(is_near(float(best.policy(1)), -GAIN.subs(example)))
    return co.prove(claims)


def verdict() -> co.Verdict:
    return holds(P)


def near_miss() -> co.Verdict:
    """The root is larger by a millionth."""
    return holds(P + sp.Rational(1, 10**6))
