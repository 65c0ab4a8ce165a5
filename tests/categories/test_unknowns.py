import math
import random
from fractions import Fraction

import pytest
import sympy as sp

import catoptics as co
from catoptics import R, Set
from catoptics.categories.unknowns import slope_and_intercept

k = sp.Symbol("k")


def forgiving(function, otherwise=lambda r: r):
    def run(r):
        try:
            return function(r)
        except Exception:
            return otherwise(r)

    return run


@pytest.mark.parametrize(
    ("function", "line"),
    [
        (lambda r: 3 + r / 2, (Fraction(1, 2), 3)),
        (lambda r: 0.9 * (r - 2), (0.9, -1.8)),
        (lambda r: 7, (0, 7)),
        (lambda r: k * (r + 1), (k, k)),
        (lambda r: (r + 1) ** 2 - r**2, (2, 1)),
        (lambda r: r * r, None),
        (lambda r: r * r / r, None),
        (lambda r: sp.Piecewise((r + 1, sp.Gt(r, 10**20)), (r, True)), None),
        (forgiving(lambda r: r + 1 if r == 1e-300 * 12345 else r), None),
        (forgiving(lambda r: {math.e**9: 0}.get(r, r)), None),
        (lambda r: 0 if sp.Min(r, 10) == 10 else r, None),
        (lambda r: r / 2 if isinstance(r, float) else r, None),
        (lambda r: r + random.random(), None),
    ],
)
def test_slope_and_intercept(function, line):
    assert slope_and_intercept(function) == line


def test_a_backward_pass_that_catches_errors_does_not_pass_for_its_handler():
    One = co.Finite("One", [0])
    capped = forgiving(lambda r: 1 + min(r, 1) / 2, otherwise=lambda r: 1 + r / 2)
    loop = co.optic(Set.copy(One), Set.arrow(One @ R, R, lambda w: capped(w[1])))
    with pytest.raises(co.ConvergenceError, match="not known to contract"):
        co.evaluate(loop)
