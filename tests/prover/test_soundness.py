"""Random claims: none that is proved has a counterexample, and no witness is false.

Claims are drawn as trees. The prover gets them as SymPy expressions that are not simplified, and
the judge here evaluates the same trees with 60 digits, sharing nothing with the prover.
"""

import operator
from fractions import Fraction
from itertools import product

import mpmath
import sympy as sp
from flint import fmpq, fmpq_mpoly_ctx
from hypothesis import given
from hypothesis import strategies as st

from catoptics.core.errors import ClaimError
from catoptics.prover import prove
from catoptics.prover.boxes import Endpoint, Range, signs_on_box

mp = mpmath.mp.clone()
mp.dps = 60
SYMBOLS = dict(zip("xy", sp.symbols("x y"), strict=True))
GRID = [Fraction(n, 2) for n in range(-4, 5)] + [Fraction(1, 7), Fraction(-7), Fraction(10, 3)]
RELATIONS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, "!=": operator.ne}


class NoValue(Exception):
    pass


def snapped(value):
    return mp.zero if abs(value) < 1e-45 else value


def checked(value, is_allowed):
    if not is_allowed(snapped(value)):
        raise NoValue
    return snapped(value)


def power(base, exponent):
    base, exponent = snapped(base), snapped(exponent)
    if not snapped(exponent - mp.nint(exponent)):
        return (base if exponent >= 0 else checked(base, bool)) ** int(mp.nint(exponent))
    return checked(base, lambda b: b > 0 or (b == 0 and exponent > 0)) ** exponent


def raw(function):
    return lambda *args: function(*args, evaluate=False)


OPERATIONS = {
    "+": (raw(sp.Add), operator.add),
    "-": (lambda a, b: raw(sp.Add)(a, raw(sp.Mul)(-1, b)), operator.sub),
    "*": (raw(sp.Mul), operator.mul),
    "/": (lambda a, b: raw(sp.Mul)(a, raw(sp.Pow)(b, -1)), lambda a, b: a / checked(b, bool)),
    "max": (lambda a, b: sp.Basic.__new__(sp.Max, a, b), max),
    "^": (raw(sp.Pow), power),
    "square": (lambda a: raw(sp.Pow)(a, 2), lambda a: a * a),
    "abs": (raw(sp.Abs), abs),
    "sqrt": (raw(sp.sqrt), lambda a: mp.sqrt(checked(a, lambda a: a >= 0))),
    "cbrt": (raw(sp.cbrt), lambda a: mp.cbrt(checked(a, lambda a: a >= 0))),
    "log": (raw(sp.log), lambda a: mp.log(checked(a, lambda a: a > 0))),
    "exp": (raw(sp.exp), mp.exp),
    "sin": (raw(sp.sin), mp.sin),
    "cos": (raw(sp.cos), mp.cos),
}


def terms(names, unary, binary="+-*/"):
    return st.recursive(
        st.sampled_from([*names, *names, -1, 1, 2, 3]),
        lambda inner: (
            st.tuples(st.sampled_from(binary), inner, inner)
            | st.tuples(st.sampled_from(unary), inner)
        ),
        max_leaves=4,
    )


def claims(terms):
    relations = st.tuples(st.sampled_from(list(RELATIONS)), terms, terms)
    return relations | st.tuples(st.sampled_from("&|"), relations, relations)


def written(tree):
    if not isinstance(tree, tuple):
        return SYMBOLS[tree] if tree in SYMBOLS else sp.S(tree)
    head, *args = tree
    args = map(written, args)
    if head in ("&", "|"):
        # Negated twice, or SymPy would make True of `p | ~p` even where p has no value.
        return (sp.And if head == "&" else sp.Or)(*(raw(sp.Not)(raw(sp.Not)(p)) for p in args))
    return raw(sp.Rel)(*args, head) if head in RELATIONS else OPERATIONS[head][0](*args)


def value(tree, point):
    if not isinstance(tree, tuple):
        return point[tree] if tree in point else mp.mpf(tree)
    return OPERATIONS[tree[0]][1](*(value(arg, point) for arg in tree[1:]))


def is_true(claim, point):
    if claim is True:
        return True
    head, left, right = claim
    if head in ("&", "|"):
        return (all if head == "&" else any)(is_true(side, point) for side in (left, right))
    try:
        a, b = value(left, point), value(right, point)
    except NoValue:
        return False
    return RELATIONS[head](snapped((a - b) / (1 + abs(a))), 0)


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
