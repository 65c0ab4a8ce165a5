"""The closed forms that the library's proofs rest on: each is proved, and a wrong one is not."""

from itertools import product

import sympy as sp
from sympy import Abs, Eq, Max, Rational, log, sqrt

from catoptics.prover import prove

beta, eps, gamma, income, wealth, s, alpha = sp.symbols("beta eps gamma i W s alpha", positive=True)
R = 1 + gamma
WRONG = Rational(1001, 1000)


def assert_only_the_true_form_holds(claim, given):
    """`claim(1)` is the theorem, and `claim(WRONG)` has one factor out by a thousandth."""
    assert prove(claim(1), given).proved
    verdict = prove(claim(WRONG), given)
    assert verdict.refuted
    assert sp.And(*given).subs(verdict.witness)
    assert not claim(WRONG).subs(verdict.witness)


def test_log_savings():
    x = sp.Symbol("x", nonnegative=True)

    def claim(off):
        def consumption(x):
            return (1 - beta) * (x + income * R / gamma)

        def value(x):
            return log(consumption(x)) / (1 - beta) + off * beta * log(beta * R) / (1 - beta) ** 2

        following = R * (x - consumption(x) + income)
        return Eq(value(x), log(consumption(x)) + beta * value(following))

    assert_only_the_true_form_holds(claim, [beta < 1])


def test_no_other_consumption_does_better_in_log_savings():
    c = sp.Symbol("c", positive=True)

    def worth(c):
        return log(c) + beta * log(R * (wealth - c)) / (1 - beta)

    assert prove(worth(c) <= worth((1 - beta) * wealth), [beta < 1, c < wealth]).proved


def test_crra_savings():
    share = 1 - (beta * R ** (1 - s)) ** (1 / s)

    def claim(off):
        def value(w):
            return off * share**-s * w ** (1 - s) / (1 - s)

        utility = (share * wealth) ** (1 - s) / (1 - s)
        return Eq(value(wealth), utility + beta * value(R * (wealth - share * wealth)))

    assert_only_the_true_form_holds(claim, [beta < 1, sp.Ne(s, 1), beta * R ** (1 - s) < 1])
    assert not prove(claim(1), [beta < 1, sp.Ne(s, 1)]).proved
    assert prove(claim(1), [beta < 1, s > 1]).proved


def test_brock_mirman():
    A, k = sp.symbols("A k", positive=True)
    saved = alpha * beta

    def claim(off):
        def value(k):
            constant = log(1 - saved) + (saved * log(saved) + log(A)) / (1 - saved)
            return off * alpha * log(k) / (1 - saved) + constant / (1 - beta)

        output = A * k**alpha
        return Eq(value(k), log(output - saved * output) + beta * value(saved * output))

    assert_only_the_true_form_holds(claim, [alpha < 1, beta < 1])


def test_the_scalar_riccati_root():
    a, b, x, u = sp.symbols("a b x u", real=True)
    q, r, variance = sp.symbols("q r v", positive=True)
    h = r * (1 - beta * a**2) - beta * q * b**2
    P = (-h + sqrt(h**2 + 4 * beta * b**2 * q * r)) / (2 * beta * b**2)
    gain = beta * a * b * P / (r + beta * b**2 * P)
    noise = beta * P * variance / (1 - beta)
    given = [beta < 1, sp.Ne(b, 0)]

    def cost(u):
        return q * x**2 + r * u**2 + beta * (P * ((a * x + b * u) ** 2 + variance) + noise)

    assert_only_the_true_form_holds(lambda off: Eq(off * P * x**2 + noise, cost(-gain * x)), given)
    assert prove(P > 0, given).proved
    assert prove(cost(u) >= cost(-gain * x), given).proved
    assert prove(beta * (a - b * gain) ** 2 < 1, given).proved
    assert prove(P > 0, beta < 1).witness[b] == 0


def test_gauss_savings_has_a_pole_unless_the_loop_contracts():
    k, x = sp.symbols("k x", real=True)
    slope = k / (1 - beta * (R - k))
    claim = Eq(slope * x, k * x + beta * slope * (R - k) * x)
    assert prove(claim, [beta < 1, Abs(beta * (R - k)) < 1]).proved
    assert (beta * (R - k)).subs(prove(claim, beta < 1).witness) == 1


def windy_advantages(policy):
    """The gain of each move over `policy`, on a 4×4 grid whose corner pays 1 and ends."""
    moves = {"L": (-1, 0), "R": (1, 0), "U": (0, -1), "D": (0, 1)}
    cells = [(i, j) for j in range(4) for i in range(4)]
    value = dict(zip(cells, (sp.S.One, *sp.symbols("v1:16")), strict=True))

    def worth(cell, move):
        i, j = (min(max(at + by, 0), 3) for at, by in zip(cell, moves[move], strict=True))
        return beta * ((1 - eps) * value[i, j] + eps * value[min(i + 1, 3), j])

    equations = [worth(c, move) - value[c] for c, move in zip(cells[1:], policy[1:], strict=True)]
    unknowns = [*value.values()][1:]
    solution = dict(zip(unknowns, *sp.linsolve(equations, unknowns), strict=True))
    return [(worth(c, move) - value[c]).xreplace(solution) for c, move in product(cells[1:], moves)]


def test_one_policy_is_optimal_in_every_wind():
    given = [beta < 1, eps < 1]
    assert prove([gain <= 0 for gain in windy_advantages("LLLLULLUULUUUUUU")], given).proved
    gains = windy_advantages("LLLLULLLULUUUUUU")
    witness = prove([gain <= 0 for gain in gains], given).witness
    assert max(gain.subs(witness) for gain in gains) > 0


def test_the_gridworld_value_satisfies_the_optimality_equation_through_max():
    def value(i, j):
        return beta ** (min(max(i, 0), 3) + min(max(j, 0), 3))

    def best(i, j):
        neighbours = value(i - 1, j), value(i + 1, j), value(i, j - 1), value(i, j + 1)
        return beta * Max(*neighbours, evaluate=False)

    claims = [Eq(value(i, j), best(i, j)) for i, j in product(range(4), repeat=2) if i + j]
    assert prove(claims, beta < 1).proved
    assert prove(claims).witness[beta] > 1


def test_when_the_robot_should_search_and_recharge():
    p, search, wait = sp.symbols("p r_s r_w", positive=True)
    D = 1 + beta - alpha * beta
    high = search / ((1 - beta) * D)
    low = beta * high
    optimal = sp.And(
        wait + beta * high <= high,
        wait + beta * low <= low,
        p * (search + beta * low) + (1 - p) * (-3 + beta * high) <= low,
    )

    def claim(off):
        risk = (p * search - 3 * (1 - p)) * D <= p * beta * search
        return sp.Equivalent(optimal, (off * beta * search >= wait * D) & risk)

    assert_only_the_true_form_holds(claim, [alpha < 1, beta < 1, p < 1, wait < search])


def test_an_expectation_is_monotone_and_contracts_by_the_discount():
    v, w = sp.Matrix(sp.symbols("v:3", real=True)), sp.Matrix(sp.symbols("w:3", real=True))
    row = sp.Matrix(sp.symbols("p:3", nonnegative=True))
    given = [beta < 1, Eq(sum(row), 1)]
    change, gap = beta * row.dot(v) - beta * row.dot(w), Max(*map(Abs, v - w))
    assert_only_the_true_form_holds(lambda off: off * Abs(change) <= beta * gap, given)
    assert prove(change <= 0, [*given, *(x <= 0 for x in v - w)]).proved
