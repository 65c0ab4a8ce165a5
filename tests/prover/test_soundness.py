"""Random claims: none that is proved has a counterexample, and no witness is false."""

from itertools import product

import sympy as sp
from flint import fmpq, fmpq_mpoly_ctx
from hypothesis import given
from hypothesis import strategies as st

from catoptics.core.errors import ClaimError
from catoptics.prover import prove
from catoptics.prover.boxes import Endpoint, Range, signs_on_box
from tests.prover.trees import GRID, RELATIONS, claims, is_true, mp, terms, written


def judge(claim, domain, names, time_limit):
    """Check the prover's verdict, and return it; `None` stands for an empty domain."""
    grid = [
        dict(zip(names, map(mp.mpmathify, xs), strict=True))
        for xs in product(GRID, repeat=len(names))
    ]
    inside = [point for point in grid if is_true(domain, point)]
    try:
        verdict = prove(written(claim), domain is True or written(domain), time_limit=time_limit)
    except ClaimError as error:
        assert "domain is empty" in str(error) and not inside
        return None
    if verdict.proved:
        assert all(is_true(claim, point) for point in inside)
    if verdict.refuted:
        point = {str(s): mp.mpf(str(sp.N(number, 70))) for s, number in verdict.witness.items()}
        assert is_true(domain, point) and not is_true(claim, point)
    return verdict


def either_way(claim, domain, names, time_limit):
    """Most random claims fail at the first point tried, so ask also about near-tautologies."""
    yield judge(claim, domain, names, time_limit)
    if claim[0] in RELATIONS:
        _, left, right = claim
        for side in ("<=", left, right), ("<", right, left):
            yield judge(("|", claim, side), domain, names, time_limit)
            yield judge(claim, side, names, time_limit)


ONE_PARAMETER = claims(terms("x", ["square", "abs"], [*"+-*/", "max"]))
ALGEBRAIC = claims(terms("xy", ["square", "abs", "sqrt", "cbrt"], [*"+-*/", "max"]))
TRANSCENDENTAL = claims(terms("xy", ["square", "sqrt", "log", "exp", "sin", "cos"], "+-*/^"))


@given(ONE_PARAMETER, st.just(True) | ONE_PARAMETER)
def test_one_parameter_is_sound_and_complete(claim, domain):
    for verdict in either_way(claim, domain, "x", 60):
        assert verdict is None or not verdict.undecided


@given(ALGEBRAIC, st.just(True) | ALGEBRAIC)
def test_algebraic_claims_are_sound(claim, domain):
    list(either_way(claim, domain, "xy", 2))


@given(TRANSCENDENTAL, st.just(True) | TRANSCENDENTAL)
def test_transcendental_claims_are_sound(claim, domain):
    list(either_way(claim, domain, "xy", 2))


def ends(values):
    return st.none() | st.builds(Endpoint, st.sampled_from(values).map(fmpq), st.booleans())


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=3),
    st.lists(st.builds(Range, ends([-1, 0]), ends([1, 2])), min_size=2, max_size=2),
)
def test_the_signs_on_a_box_include_those_at_its_points(monomials, ranges):
    ring = fmpq_mpoly_ctx.get(("x", 2))
    axes = [[fmpq(n, 2) for n in range(-4, 6) if r.includes(fmpq(n, 2))] for r in ranges]
    for coefficients in product([-1, 1, 2], repeat=len(monomials)):
        polynomial = ring.from_dict(dict(zip(monomials, coefficients, strict=True)))
        seen = {(polynomial(*at) > 0) - (polynomial(*at) < 0) for at in product(*axes)}
        assert seen <= signs_on_box(polynomial, dict(enumerate(ranges)))
