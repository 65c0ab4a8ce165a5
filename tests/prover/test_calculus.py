"""Each method of calculus on random terms, against arithmetic with 60 digits.

`FUZZ=20 pytest tests/prover/test_calculus.py` draws twenty times as many, and `SEED` draws others.
"""

import os
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import product
from math import inf
from random import Random

import pytest
import sympy as sp
from flint import fmpq

from catoptics.core.errors import UndecidedError
from catoptics.prover import expressions as e
from catoptics.prover import prove, subdivision
from catoptics.prover.analysis import Line
from catoptics.prover.budget import TooLarge, within
from catoptics.prover.ends import Limiting
from catoptics.prover.hypotheses import RingFull
from catoptics.prover.parsing import Parser
from catoptics.prover.regions import Region, new_symbol
from catoptics.prover.terms import derivative, number
from catoptics.prover.valuation import Valuation, precision
from tests.prover import trees
from tests.prover.trees import SYMBOLS, NoValue, is_true, mp, value, written

SMOOTH = ["exp", "log", "log", "sqrt", "square", "atan", "erf"]
GRID = [mp.mpf(n) / 4 for n in range(-9, 10)] + [
    mp.mpf(x) * side for x in ("0.001", "0.999", "1.001", "3.2", "4.7", "9") for side in (1, -1)
]
BOUNDS = [
    [("<", 0, "x")],
    [("<=", 0, "x")],
    [("<", 0, "x"), ("<", "x", 1)],
    [("<=", 1, "x"), ("<=", "x", 2)],
    [("<", -1, "x"), ("<=", "x", 1)],
    [("<", "x", 0)],
    [("<", 1, "x")],
    [],
]
LINKS = [
    [("<", 0, "y")],
    [("<=", "x", "y")],
    [("<", 0, "y"), ("<", "y", "x")],
    [("==", ("+", "x", "y"), 1)],
    [("<=", ("*", "x", "y"), 1), ("<=", 0, "y")],
]


def draws(count):
    seed = os.environ.get("SEED", "0")
    return (Random(f"{seed} {k}") for k in range(count * int(os.environ.get("FUZZ", "1"))))


def tree(random, names, functions, size, operators="++--**/"):
    if size == 0:
        return random.choice([*names, *names, *names, 1, 2])
    if random.random() < 0.45:
        # Exponentials of exponentials are too large for the judge.
        head = random.choice(functions)
        inner = [f for f in functions if f != "exp"] if head == "exp" else functions
        return head, tree(random, names, inner, size - 1, operators)
    left = random.randrange(size)
    parts = (tree(random, names, functions, n, operators) for n in (left, size - 1 - left))
    return random.choice(operators), *parts


def put(term, x):
    if isinstance(term, tuple):
        return term[0], *(put(part, x) for part in term[1:])
    return x if term == "x" else term


def read(claim, facts=()):
    """The prover's claim, the region, and its unknown for each name."""
    parser = Parser(written(claim), list(map(written, facts)))
    region = Region(parser.problem.unknowns, e.conjuncts(parser.problem.given), 0.05)
    return parser.problem.claim, region, {str(s): u for u, s in parser.unknowns.items()}


def points(names, facts, axis=GRID):
    grid = (dict(zip(names, xs, strict=True)) for xs in product(axis, repeat=len(names)))
    return [point for point in grid if all(is_true(fact, point) for fact in facts)]


def evaluated(term, point):
    with precision():
        found = Valuation(point).value(term)
        if isinstance(found, fmpq):
            return mp.mpf(int(found.p)) / int(found.q)
        return mp.mpf(found.real.mid().str(60, radius=False))


def attempt(work):
    with suppress(e.Unsupported, e.Undefined, UndecidedError, RingFull, TooLarge):
        return within(5, work)


def test_derivatives():
    checked = 0
    for random in draws(150):
        f = tree(random, "x", [*SMOOTH, "sin", "cos", "cbrt"], 4)
        claim, _, unknowns = read(("<", ("+", f, "x"), 0))
        x = unknowns["x"]
        with suppress(NoValue, e.Undefined, e.Unsupported):
            expected = mp.diff(lambda x, f=f: value(f, {"x": x}) + x, mp.mpf(5) / 7, h=1e-18)
            found = evaluated(derivative(claim.term, x), {x: fmpq(5, 7)})
            assert mp.almosteq(found, expected, 1e-12, 1e-12), f
            checked += 1
    assert checked > 100


def test_an_interval_holds_every_value():
    ends = [-inf, -9, -2, -1, -0.25, 0, 0, 0.25, 1, 1.5, 4.75, 9, inf]
    functions, checked = [*SMOOTH, "sin", "cos", "cbrt", "abs"], 0
    for random in draws(300):
        f = tree(random, "xy", functions, random.randint(1, 4), [*"+-*/^", "max"])
        claim, _, unknowns = read(("<", f, 0))
        box = {name: sorted(random.sample(ends, 2)) for name in "xy"}
        sides = {u: subdivision.Enclosure(*box[name]) for name, u in unknowns.items()}
        low, high = subdivision.Enclosures(sides).value(claim.term)
        axes = ([x for x in ends[1:-1] if a <= x <= b] for a, b in box.values())
        for x, y in product(*axes):
            with suppress(NoValue, OverflowError):
                found = value(f, {"x": mp.mpf(x), "y": mp.mpf(y)})
                assert low - mp.mpf("1e-44") <= found <= high + mp.mpf("1e-44"), (f, box)
                checked += 1
    assert checked > 1000


def test_limits(monkeypatch):
    monkeypatch.setattr(trees, "snapped", lambda value: value)
    approaches = [(("<", 3, "x"), inf, "1e60"), (("<", "x", -3), -inf, "-1e60")]
    approaches += [(("&", ("<", 0, "x"), ("<", ("*", 3, "x"), 1)), number(0), "1e-60")] * 2
    checked = 0
    for random in draws(120):
        f = random.choice("*/-"), *(tree(random, "x", SMOOTH, random.randint(0, 2)) for _ in "ab")
        fact, end, near = random.choice(approaches)
        claim, region, unknowns = read(("<", f, 0), [fact])

        def find(term=claim.term, region=region, x=unknowns["x"], end=end):
            return Limiting(region, x, end).limit(region.simplified(term))

        if (limit := attempt(find)) is not None:
            with mp.workdps(400), suppress(OverflowError):
                found = value(f, {"x": mp.mpf(near)})
                if isinstance(limit, float):
                    assert found * limit > 0 and abs(found) > 1, (f, near)
                else:
                    assert mp.almosteq(found, evaluated(limit, {}), 0.25, 0.25), (f, near)
                checked += 1
    assert checked > 40


@pytest.fixture
def unguided(monkeypatch):
    """Sampling would stop most false claims before any argument was tried on them."""
    sampled = Region.is_plausible

    def is_plausible(region, claim):
        is_about_a_sign = isinstance(claim, e.Relation) and claim.signs not in (e.ZERO, e.ANY_SIGN)
        return is_about_a_sign or sampled(region, claim)

    monkeypatch.setattr(Region, "is_plausible", is_plausible)


def near_to_true(kind, random):
    """Two sides that meet somewhere, and facts. Many such claims are true, and only just."""
    names = "x" if kind == "inductive" else random.choice(["x", "x", "xy"])
    facts = random.choice(BOUNDS) + (random.choice(LINKS) if "y" in names else [])
    f = random.choice(SMOOTH), tree(random, names, SMOOTH, random.randint(0, 1))
    place = random.choice([0, 1, 1, 2, names[-1]])
    if kind == "quasiconvex":  # By symmetry, the sum is stationary at that place.
        f = "+", f, put(f, ("-", ("*", 2, place), "x"))
    elif random.random() < 0.7:
        f = random.choice("+-*"), f, tree(random, names, SMOOTH, random.randint(0, 1))
    return names, facts, [f, random.choice([0, put(f, place), put(f, place)])]


@pytest.mark.parametrize("kind", ["monotone", "quasiconvex", "quasiconcave", "inductive"])
def test_no_argument_proves_a_false_inequality(kind, unguided, monkeypatch):
    is_whole = kind == "inductive"
    monkeypatch.setitem(SYMBOLS, "x", sp.Symbol("x", integer=is_whole or None))

    def is_proved(claim, facts):
        relation, region, unknowns = read(claim, facts)
        line = Line(relation.term, relation.signs, region, unknowns.get("x", new_symbol()))
        return any(all(g.is_reached(0.02) for g in goals) for goals in getattr(line, kind)())

    proofs = 0
    for random in draws(6):
        names, facts, sides = near_to_true(kind, random)
        facts = [("<", -9, "x"), *facts] if is_whole else facts
        axis = [*map(mp.mpf, range(-8, 9))] if is_whole else GRID[:: len(names)]
        inside = points(names, [*facts, *(("==", side, side) for side in sides)], axis)
        for relation, (left, right) in product([">", ">="], [sides, sides[::-1]]):
            claim = relation, left, right
            if inside and attempt(partial(is_proved, claim, facts)):
                assert all(is_true(claim, point) for point in inside), (claim, facts)
                proofs += 1
    assert proofs


@pytest.mark.parametrize("bound", ["<", "<="])
def test_a_strict_inequality_may_meet_only_an_end_that_is_left_out(bound, unguided):
    relation, region, unknowns = read((">", ("+", ("exp", "x"), "x"), 1), [(bound, 0, "x")])
    arguments = Line(relation.term, relation.signs, region, unknowns["x"]).monotone()
    is_proved = any(all(goal.is_reached(1) for goal in goals) for goals in arguments)
    assert is_proved == (bound == "<")


@pytest.mark.parametrize("bound", ["<", "<="])
def test_induction_starts_at_the_first_number_of_the_domain(bound, unguided, monkeypatch):
    monkeypatch.setitem(SYMBOLS, "x", sp.Symbol("x", integer=True))
    relation, region, unknowns = read((">", ("exp", "x"), 21), [(bound, 3, "x")])
    arguments = Line(relation.term, relation.signs, region, unknowns["x"]).inductive()
    is_proved = any(all(goal.is_reached(1) for goal in goals) for goals in arguments)
    assert is_proved == (bound == "<")


def test_subdivision_proves_no_false_claim_and_suspects_only_false_points():
    outcomes = []
    for random in draws(150):
        names = random.choice(["x", "xy"])
        facts = random.choice(BOUNDS) + (random.choice(LINKS) if "y" in names else [])
        f = tree(random, names, [*SMOOTH, "sin", "cos", "abs"], 3)
        claim = random.choice(["<", "<=", "!="]), f, random.randint(-1, 3)
        statement, region, unknowns = read(claim, facts)
        for _, ranges in region.cases(lambda case: case.ranges()):
            found = subdivision.subdivide(statement, region.facts, ranges, 60)
            outcomes.append(found is True)
            if found is True:
                for point in points(names, [*facts, ("==", f, f)], GRID[:: len(names) ** 2]):
                    assert is_true(claim, point), (claim, facts)
            elif found and all(abs(x) < 10 for x in found.values()):
                at = {name: mp.mpf(float(found[u])) for name, u in unknowns.items()}
                assert not is_true(claim, at), (claim, facts)
    assert 20 < sum(outcomes) < len(outcomes)


def test_sums_and_signs_agree_with_adding_up():
    k, r = sp.Symbol("k", integer=True), sp.Symbol("r", real=True)
    n, m = sp.symbols("n m", integer=True)
    ratios = [Fraction(x) for x in ("-2", "-1", "-1/2", "0", "1/3", "1", "3")]
    checked = 0
    for random in draws(60):
        exponent = random.choice([k, k + 1, 2 * k, n - k, k - 1])
        summand = (k + random.randint(-1, 2)) ** random.randint(0, 3) * r**exponent
        summand = summand * random.choice([1, (-1) ** k, 2**-k]) + random.choice([0, k, m])
        first = random.choice([0, 1, -1, m])
        parser = Parser(sp.Lt(sp.Sum(summand, (k, first, n)), 0, evaluate=False), True)
        for ratio in ratios:
            at = {r: sp.Rational(ratio), m: random.randint(-1, 2), n: random.randint(-2, 5)}
            point = {u: fmpq(str(at[s])) for u, s in parser.unknowns.items()}
            with suppress(e.Unsupported):
                found = Valuation(point).value(parser.problem.claim.term)
                indices = range(sp.S(first).subs(at), at[n] + 1)
                assert str(found) == str(sum(summand.subs(at | {k: j}) for j in indices))
                checked += 1
    assert checked > 150


def test_the_parity_of_a_polynomial():
    n, m = sp.symbols("n m", integer=True)
    for random in draws(8):
        exponent = sum(random.randint(0, 3) * x for x in (1, n, m, n * m, n**2))
        signs = {(-1) ** exponent.subs({n: i, m: j}) for i, j in product((0, 1), repeat=2)}
        verdict = prove(sp.Gt(sp.Pow(-1, exponent, evaluate=False), 0, evaluate=False))
        assert verdict.proved if signs == {1} else verdict.refuted, exponent
