"""Real algebraic numbers, against SymPy's own."""

import pickle
from fractions import Fraction
from itertools import count, pairwise

import pytest
import sympy as sp
from flint import fmpq, fmpq_poly, fmpz_poly
from hypothesis import given
from hypothesis import strategies as st

from catoptics.core.errors import ClaimError
from catoptics.prover.algebraic import Algebraic, between, real_roots, to_flint

x = sp.Symbol("x")
coefficients = st.lists(st.integers(-30, 30), min_size=2, max_size=6).filter(lambda c: c[-1])


def poly(coefficients):
    return sp.Poly(coefficients[::-1], x)


@given(coefficients, coefficients)
def test_roots_are_sympys_in_order(p, q):
    roots = real_roots(fmpz_poly(p), fmpq_poly(q, 7), fmpz_poly(p) * fmpz_poly(q))
    intervals = [interval for interval, _ in (poly(p) * poly(q)).intervals(eps=1e-9)]
    assert len(roots) == len(set(roots)) == len(intervals)
    for root, (low, high) in zip(roots, intervals, strict=True):
        assert low - 1e-12 <= float(root) <= high + 1e-12
        assert pickle.loads(pickle.dumps(root)) == root
    for low, high in pairwise([None, *roots, None]):
        middle = between(low, high)
        assert (low is None or low < middle) and (high is None or high > middle)
    inside = real_roots(fmpz_poly(p), fmpz_poly(q), lower=0, upper=1)
    assert inside == [root for root in roots if 0 <= root <= 1]


@given(coefficients, coefficients)
def test_the_sign_at_a_root(p, q):
    for root in real_roots(fmpz_poly(p)):
        assert root.sign_of(fmpz_poly(p) * fmpz_poly(q)) == 0
        exact = root.to_sympy()
        assert float(exact) == pytest.approx(float(root))
        value = poly(q).eval(float(root))
        if abs(value) > 1e-4:
            assert root.sign_of(fmpq_poly(q, 3)) == sp.sign(value)


@given(st.fractions(-5, 5, max_denominator=40), st.fractions(0, 2, max_denominator=99).filter(bool))
def test_between_has_the_least_denominator(low, gap):
    high = low + gap
    found = between(*(fmpq(*end.as_integer_ratio()) for end in (low, high)))
    assert low < Fraction(int(found.p), int(found.q)) < high
    assert found.q == next(q for q in count(1) if Fraction(low * q // 1 + 1, q) < high)


def test_roots_a_thousand_bits_apart_are_told_apart():
    (two,) = real_roots(fmpz_poly([-2, 0, 1]), lower=0)
    (more,) = real_roots(fmpq_poly([-2 - fmpq(1, 2**1000), 0, 1]), lower=0)
    assert two < between(two, more) < more and two != more
    low, high = two.enclosure(fmpq(1, 2**1200))
    assert low**2 < 2 < high**2 and high - low <= fmpq(1, 2**1200)
    with pytest.raises(ValueError, match="No number"):
        between(more, two)


def test_radicals_up_to_degree_two():
    forest = real_roots(fmpz_poly([-25, 90, 81]), lower=0)
    grid = real_roots(fmpz_poly([-1, -1, 1, 1, 1]), lower=0)
    assert [root.to_sympy() for root in [Algebraic.of(fmpq(5, 9)), *forest, *grid]] == [
        sp.Rational(5, 9),
        5 * (sp.sqrt(2) - 1) / 9,
        sp.CRootOf(x**4 + x**3 + x**2 - x - 1, 1),
    ]


@given(coefficients, coefficients, coefficients)
def test_rational_functions_go_to_flint(p, q, r):
    expression = poly(p).as_expr() / poly(q).as_expr() ** 2 - x / poly(r).as_expr() / 3
    top, bottom = to_flint(expression, x)
    for n in 37, -41:  # past every pole
        assert str(top(n) / bottom(n)) == str(expression.subs(x, n))


def test_conversion_keeps_a_pole_inside_a_denominator():
    _, denominator = to_flint(1 / (1 + 1 / x), x)
    assert real_roots(denominator) == [-1, 0]


@pytest.mark.parametrize("expression", [sp.sqrt(x), x / 2.0, sp.Symbol("y")])
def test_conversion_refuses_what_is_no_exact_rational_function(expression):
    with pytest.raises(ClaimError, match="no rational function of x"):
        to_flint(expression, x)
