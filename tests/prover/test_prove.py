"""Claims of each kind that the prover knows, with verdicts that can be checked by eye."""

import subprocess
import sys
from fractions import Fraction

import pytest
import sympy as sp
from sympy import (
    Abs,
    Eq,
    Max,
    Min,
    Ne,
    Piecewise,
    Rational,
    cos,
    exp,
    log,
    pi,
    sin,
    sqrt,
)

from catoptics.core.errors import ClaimError, UndecidedError
from catoptics.prover import Verdict, prove

x, y, z = sp.symbols("x y z", real=True)
a, b = sp.symbols("a b", positive=True)
m, n = sp.symbols("m n", integer=True)
w, even = sp.Symbol("w"), sp.Symbol("k", even=True)
f, g = sp.Function("f"), sp.Function("g")
quintic_root = sp.CRootOf(sp.Symbol("x") ** 5 - sp.Symbol("x") - 1, 0)


def cases(*rows):
    pairs = [row if isinstance(row, tuple) else (row, True) for row in rows]
    return pytest.mark.parametrize(("claim", "given"), pairs, ids=str)


@cases(
    True,
    Eq(x, x),
    w**2 + 1 > w,
    Eq((x + y) ** 2, x**2 + 2 * x * y + y**2),
    (a**3 < a, a < 1),
    (a**3 < a, [a > Fraction(1, 3), [a < 1]]),
    (x**5 - x - 1 > 0, x > quintic_root),
    (x**2 < 2, sp.Interval.open(0, sqrt(2)).as_relational(x)),
    (w > 0, sp.Contains(w, sp.Interval(1, sp.oo))),
    x**2 + y**2 + z**2 >= x * y + y * z + z * x,
    sp.Equivalent(x * y > 0, (x > 0) & (y > 0) | (x < 0) & (y < 0)),
    sp.Xor(x > 1, x**3 < 1, Eq(x**5, 1)),
    sp.ITE(x > 0, x**3 > 0, x**3 < 1),
    ~((x > 1) & (x**2 < 1)),
    Eq(sp.Matrix([[x, 1], [0, x + 1]]) ** 2, sp.Matrix([[x**2, 2 * x + 1], [0, x**2 + 2 * x + 1]])),
    Ne(sp.Matrix([x, x - 1]), sp.zeros(2, 1), evaluate=False),
    # Poles that the domain or the claim itself keeps out
    (Eq((x**2 - 1) / (x - 1), x + 1), Ne(x, 1)),
    sp.Implies(Ne(w, 0), 1 / w**2 > 0),
    (w > 0, 1 / w > 0),
    (Eq((w + 1) / w, 1 + 1 / w), Eq(1 / w, 1 / w, evaluate=False)),
    Piecewise((log(x), x > 0), (x - 1, True)) <= x - 1,
    # Pieces
    Abs(x + y) <= Abs(x) + Abs(y),
    Eq(Max(x, y) + Min(x, y), x + y),
    Eq(Max(x, 0), Piecewise((x, x > 0), (0, True))),
    Eq(sp.sign(x) * x, Abs(x)),
    (Eq(Max(a, a**2), a), a < 1),
    sp.ceiling(x) - sp.floor(x) <= 1,
    # Roots, logs and powers
    Eq(sqrt(w**2), Abs(w)),
    (Eq(sqrt(x) * sqrt(y), sqrt(x * y)), [x >= 0, y >= 0]),
    Eq(sqrt(3 + 2 * sqrt(2)), 1 + sqrt(2), evaluate=False),
    Eq((sqrt(a) + a ** Rational(1, 3)) ** 2, a + 2 * a ** Rational(5, 6) + a ** Rational(2, 3)),
    sqrt(a * b) <= (a + b) / 2,
    Eq(log(6 * a * b**2), log(2) + log(3 * a) + 2 * log(b)),
    (Eq(log(x * y), log(-x) + log(-y)), [x < 0, y < 0]),
    Eq((a + a * b) ** x, a**x * (1 + b) ** x),
    Eq(sp.cosh(x) ** 2 - sp.sinh(x) ** 2, 1),
    log(a) <= a - 1,
    log((a + b) / 2) >= (log(a) + log(b)) / 2,
    (log(x) > 1, x > 3),
    (a**n <= 1, [a < 1, n >= 0]),
    # Angles
    Eq(sin(x) ** 2 + cos(x) ** 2, 1),
    Eq(sin(x + y), sin(x) * cos(y) + cos(x) * sin(y)),
    Eq(cos(x), 1 - 2 * sin(x / 2) ** 2),
    Eq(sin(x + pi / 3), (sin(x) + sqrt(3) * cos(x)) / 2),
    (Eq(1 + sp.tan(x) ** 2, 1 / cos(x) ** 2), Ne(cos(x), 0)),
    sin(a) < a,
    # Calculus, on less usual domains
    (x * log(x) + y * log(y) >= -log(2), [x > 0, y > 0, Eq(x + y, 1)]),
    sp.Implies(x > 0, sp.atan(x) > x - x**3 / 3),
    Ne(exp(x), x**2 / 2 + x) | (x < 0),
    f(y) ** 2 * (exp(a) - 1 - a - a**2 / 2) >= 0,
    Eq(sp.Sum(f(m) * x**m, (m, 0, 2)), f(0) + f(1) * x + f(2) * x**2),
    (2**n >= n**2, n > 3),
    (exp(even) >= 1 + even + even**2 / 2, even >= 0),
    # Sums whose limits or inner sums use the name of an index
    Eq(sp.Sum(m * n, (n, 0, 1), (m, n, n + 1)), 2 * n + 1, evaluate=False),
    Eq(sp.Sum(f(sp.Sum(m * n, (n, 0, 1))), (m, n, n)), f(n), evaluate=False),
    Eq(sp.Sum(Abs(m), (m, -2, 0), (m, 0, 1)), 6, evaluate=False),
    Eq(sp.Sum(m, (m, 0, m), (m, 0, 2)), 4, evaluate=False),
    Eq(sp.Sum(sp.binomial(4, m) * x**m, (m, 0, 4)), (1 + x) ** 4),
    # Uninterpreted functions
    Eq(f((x + 1) ** 2, g(y)), f(x**2 + 2 * x + 1, g(y * (sin(x) ** 2 + cos(x) ** 2)))),
    (Eq(f(x), f(y)), [x <= y, y <= x]),
    sp.Function("u", positive=True)(x) * (x**2 - x + 1) > 0,
    (Eq(f(x).diff(x), f(2 * y).diff(y) / 2), Eq(x, 2 * y)),
    # Integers
    n**2 >= n,
    Ne(n**2, 2),
    Ne(2 * n + 1, 2 * m, evaluate=False),
    (even >= 2, even > 0),
)
def test_true_claims_are_proved(claim, given):
    verdict = prove(claim, given)
    assert verdict.proved and not verdict.refuted and verdict and not verdict.witness


@cases(
    (False, b > 2),
    x**2 >= x,
    (x**2 - 2) ** 2 > 0,
    (x**3 < x, sp.And(x > 0, x <= 1)),
    Ne((x**2 - 2) ** 2 + (y**2 - 3) ** 2, 0),
    x**2 + y**2 > 2 * x * y,
    (x + y < Rational(14142, 10000), x**2 + y**2 < 1),
    Eq(x + sin(x) / 10**40, x),
    Eq(sqrt(w**2), w),
    Eq(Max(x, y), x),
    (log(x) > 1, x > Rational(2718, 1000)),
    Eq(sin(2 * x), 2 * sin(x)),
    Eq(f(x), f(y)),
    Eq(f(g(x)), g(f(x))),
    (f(x) < 1000, f(y) > 5),
    Ne(n**2 - 2 * m**2, 7),
    (x + y + z + a + b) ** 200 > 5,
    Eq(sp.Matrix([x, x**2]), sp.Matrix([x, x])),
)
def test_false_claims_get_a_witness_that_sympy_confirms(claim, given):
    verdict = prove(claim, given)
    assert verdict.refuted and not verdict.proved and not verdict
    assert sp.S(given).subs(verdict.witness) is sp.true
    assert sp.S(claim).subs(verdict.witness) is sp.false


def test_a_witness_may_be_a_formula():
    assert prove(sin(x) < 1).witness == {x: pi / 2}
    assert prove(Ne(exp(x), 2)).witness == {x: log(2)}
    assert prove(a * log(a) > -exp(-1)).witness == {a: exp(-1)}
    assert prove(a * log(a) + (1 - a) * log(1 - a) > -log(2), a < 1).witness == {a: Rational(1, 2)}
    assert prove(Ne(log(a), 3)).witness == {a: exp(3)}
    assert not prove(Ne(exp(sp.Symbol("q", rational=True)), 2, evaluate=False)).refuted


def test_witnesses_are_simple_rationals_then_radicals_then_roots():
    assert prove(x**2 >= x).witness == {x: Rational(1, 2)}
    assert prove(Ne(81 * a**2 + 90 * a, 25)).witness == {a: (5 * sqrt(2) - 5) / 9}
    assert prove(Ne(x**5, x + 1)).witness == {x: quintic_root}
    assert prove(x**5 > x + 1, x >= quintic_root).witness == {x: quintic_root}


@pytest.mark.parametrize(
    ("claim", "pole"),
    [
        (Eq((a**2 - 1) / (a - 1), a + 1), 1),
        (Eq((a**3 - 2 * a) / (a**2 - 2), a), sqrt(2)),
        (1 / (a - 7) ** 2 + a**2 - a + 1 > 0, 7),
        (Eq(1 / (1 + 1 / (a - 3)), (a - 3) / (a - 2)) | Eq(a, 2), 3),
        (Eq(sp.Mul(a - 4, 1 / (a - 4), evaluate=False), 1, evaluate=False), 4),
        (Eq(f(1 / (a - 5)), f((a + 1) / (a**2 - 4 * a - 5))), 5),
        (Eq(sp.Sum(((a - 5) ** m - 1) / (a - 6), (m, 0, 1)), 1), 6),
        (Eq(sp.Sum(f(m / (a - 8)), (m, 0, 0)), f(0)), 8),
    ],
    ids=str,
)
def test_a_pole_in_the_domain_is_never_cancelled(claim, pole):
    verdict = prove(claim)
    assert verdict.refuted and verdict.witness[a] == pole and "divides by zero" in verdict.reason
    assert prove(claim, Ne(a, pole)).proved


@pytest.mark.parametrize(
    "summand", [1 / (1 + 1 / m), Max(1 / m, 0), Piecewise((1, 1 / m > 0), (0, True))], ids=str
)
def test_a_pole_at_one_index_leaves_a_sum_without_a_value(summand):
    assert prove(sp.Ge(sp.Sum(summand, (m, 0, 2)), 0, evaluate=False)).undefined
    assert prove(sp.Ge(sp.Sum(summand, (m, 1, 2)), 0, evaluate=False)).proved


def test_a_point_where_the_claim_is_false_is_preferred_to_a_pole():
    assert prove(1 / x**2 > 1).witness == {x: 1}


def test_logs_and_roots_of_negative_numbers_are_not_rewritten():
    assert prove(Eq(log(x**2), 2 * log(x))).witness[x] < 0
    product_rule = Eq(sqrt(x) * sqrt(y), sqrt(x * y))
    assert product_rule.subs(prove(product_rule).witness) is sp.false


@cases(
    sp.gamma(a) > a - 5,
    Ne(cos(x), x),
    Eq(sp.Sum(a**n, (n, 0, sp.oo)), 1 / (1 - a)) | (a <= 1),
    Eq(sp.Sum(f(Max(1 / m, 0)), (m, 0, 1)), 0, evaluate=False),
    (x > 1, sp.gamma(x) > 100),
    Eq(1 + sp.tan(x) ** 2, 1 / cos(x) ** 2),
    (n > 0, (-1) ** n > n + 1000 * exp(n) * sin(pi * n / 7) ** 2 + sp.zeta(n)),
    Ne(sp.Symbol("p", prime=True), 4, evaluate=False),
)
def test_what_is_out_of_reach_is_undecided(claim, given):
    verdict = prove(claim, given)
    assert verdict.undecided and not verdict.proved and not verdict.refuted
    with pytest.raises(UndecidedError, match="neither proved nor refuted"):
        bool(verdict)


@pytest.mark.parametrize(
    ("claim", "given", "cause"),
    [
        (x > 0.5, True, "float 0.5"),
        (x > 0, sp.gamma(x + 2.0) > 1, "float 2.0"),
        (Eq(sp.Matrix([x]), sp.Matrix([0.25])), True, "float 0.25"),
        (x > 0, False, "domain is empty"),
        (True, [x > 1, x < 0], "domain is empty"),
        (x > 0, [x * y > 1, x**2 + y**2 < 2], "domain is empty"),
        (x > 0, exp(x) < x, "domain is empty"),
        (n > 0, [n > 0, n < 1], "domain is empty"),
        (x > 0, sp.Symbol("x", positive=True) < 1, "named x"),
        (f(x) > sp.Function("f", positive=True)(y), True, "named f"),
        (Eq(w, sp.I), True, "imaginary"),
        (Eq(sp.Symbol("j", imaginary=True), w), True, "j is assumed not"),
        (x + 1, True, "is no claim"),
        (x, True, "is no claim"),
        ("x > 0", True, "is no claim"),
        (x > 0, None, "is no claim"),
    ],
    ids=str,
)
def test_bad_input_names_its_cause(claim, given, cause):
    with pytest.raises(ClaimError, match=cause):
        prove(claim, given)


@pytest.mark.parametrize("seconds", [0, -1, float("nan")])
def test_a_time_limit_must_be_positive(seconds):
    with pytest.raises(ClaimError, match="time limit"):
        prove(True, time_limit=seconds)


def test_a_long_chain_of_steps_is_read():
    rewards = sp.symbols("u:150", real=True)
    nested = sp.S.Zero
    for reward in reversed(rewards):
        nested = reward + a * nested
    assert prove(Eq(nested, sum(a**k * u for k, u in enumerate(rewards)), evaluate=False)).proved


def test_a_verdict_shows_itself():
    verdict = prove(Ne(sp.Symbol("beta", positive=True) ** 2, 2))
    assert repr(verdict) == "refuted: it is false at beta = sqrt(2)"
    assert verdict._repr_latex_() == r"$\textbf{refuted}\text{: it is false at }\beta = \sqrt{2}$"
    odd = Verdict("refuted", "it is false", {sp.Symbol(r"$<b>\x"): sp.S.One})
    assert odd._repr_latex_().endswith(r"\text{  b  x} = 1$")


def test_importing_the_prover_loads_neither_sympy_nor_z3():
    program = "import sys, catoptics.prover; assert not {'sympy', 'z3'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
