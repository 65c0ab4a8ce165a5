"""Derivatives, against references in high precision, formulas, and differences of whole solves."""

import json
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import catoptics as co
from catoptics import risk
from catoptics.examples.forest import forest
from catoptics.numerics.solvers import direct
from tests.dp.test_seams import LogSumExp, random_model
from tests.laws.powerset import Powerset

CASES = json.loads((Path(__file__).parents[1] / "data" / "derivatives.json").read_text())


def read(texts):
    return np.array([float(F(text)) for text in np.ravel(texts)]).reshape(np.shape(texts))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_references_hold_within_the_estimated_errors(case):
    rows, moves = case["rows"], list(case["parameters"].values())

    def moved(theta, field, base):
        return read(base) + sum(
            t * read(m.get(field, 0)) for t, m in zip(theta, moves, strict=True)
        )

    def build(theta):
        chances = moved(theta, "probability", [row[3] for row in rows])
        rewards = moved(theta, "reward", [row[4] for row in rows])
        table = [(*row[:3], p, r) for row, p, r in zip(rows, chances, rewards, strict=True)]
        return co.from_transitions(table, moved(theta, "discount", case["discount"]))

    def choice(theta):
        return co.Logit(moved(theta, "scale", case["scale"]))

    slopes = co.differentiate(build, np.zeros(len(moves)), choice=choice)
    for k, expected in enumerate(case["derivatives"].values()):
        values = read(expected["values"])
        chances = read([list(each.values()) for each in expected["probabilities"]])
        for name, truth in ("values", values), ("chances", chances):
            miss, scale = abs(getattr(slopes, name)[..., k] - truth).max(), abs(truth).max()
            assert miss <= min(getattr(slopes.errors, name)[k], 1e-9 * scale)
            assert getattr(slopes.errors, name)[k] <= 1e-6 * scale
        if "stationary_mean" in expected:
            shares = co.stationary(build(0 * slopes.values[0]), slopes.best.policy).values
            rate = slopes.best.chances[:, 1]
            forward = rate @ slopes.stationary + shares @ slopes.chances[:, 1]
            weights = {"stationary": rate, "chances": np.outer(shares, [0, 1])}
            miss = abs(
                np.array([forward[k], slopes.gradient(**weights)[k]])
                - read(expected["stationary_mean"])
            )
            assert miss.max() <= slopes.errors.gradient(**weights)[k] <= 1e-6


RISKS = {
    "mean": lambda t: None,
    "entropic": lambda t: risk.Entropic(t),
    "cvar": lambda t: risk.CVaR(t),
    "l1": lambda t: risk.L1Ball(t),
    "intervals": lambda t: risk.Intervals(relative=t),
}
CHOICES = {
    "best": co.Best(),
    "game": co.Minimax(lambda x: x % 2 == 1),
    "logit": lambda theta: co.Logit(theta[3] + 1),
    "own": LogSumExp(),
}
AT = np.array([0.7, 0.31, 0.9, 0.437])


def family(seed, sign=1, weighing=RISKS["mean"]):
    """In a reward, a mixture of two kernels, a discount for each pair, and the risk."""
    (_, one, rewards), (_, two, extra) = random_model(seed), random_model(seed + 1)
    X, A = co.Finite("X", range(7)), co.Finite("A", range(3))

    def build(theta):
        kernel = co.Mark.from_matrix(X @ A, X, (one + theta[1] * (two - one)).reshape(-1, 7))
        paid = {"reward" if sign > 0 else "cost": rewards + np.sin(theta[0]) * extra}
        discount = theta[2] - (0.05 * (extra > 0) if seed % 2 else 0)
        return co.stage(kernel, discount=discount, risk=weighing(theta[3]), **paid)

    return build


def by_solving(read_off, at, step=1e-6):
    shifts = step * np.eye(len(at))
    return np.stack([(read_off(at + h) - read_off(at - h)) / (2 * step) for h in shifts], axis=-1)


@pytest.mark.parametrize("weighing", RISKS)
@pytest.mark.parametrize("rule", CHOICES)
@pytest.mark.parametrize(("seed", "sign"), [(2, 1), (5, -1)])
def test_each_choice_and_risk_agrees_with_solving_again(weighing, rule, seed, sign):
    build, choice = family(seed, sign, RISKS[weighing]), CHOICES[rule]

    def solution(theta):
        best = co.solve(step := build(theta), choice=choice(theta) if callable(choice) else choice)
        chances = getattr(best, "chances", np.zeros((7, 3)))
        return np.column_stack([best.values, co.stationary(step, best.policy).values, chances])

    slopes, expected = co.differentiate(build, AT, choice=choice), by_solving(solution, AT)
    assert slopes.values == pytest.approx(expected[:, 0], rel=1e-6, abs=1e-6)
    assert slopes.stationary == pytest.approx(expected[:, 1], abs=1e-6)
    assert slopes.chances == pytest.approx(expected[:, 2:], abs=1e-6)


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 999), st.sampled_from([1, -1]), st.sampled_from(list(CHOICES)))
def test_the_adjoint_gives_the_weighted_sum_of_the_derivatives(seed, sign, rule):
    slopes = co.differentiate(family(seed, sign, RISKS["entropic"]), AT, choice=CHOICES[rule])
    random, weights, total = np.random.default_rng(seed), {}, 0
    for name in "values", "chances", "log_chances", "stationary":
        if name == "log_chances" and rule in ("best", "game"):
            continue
        forward = getattr(slopes, name)
        weights[name] = random.normal(size=forward.shape[:-1])
        if name == "log_chances" and rule == "own":  # Its tiny chances have no digits to spare.
            weights[name] *= slopes.best.chances
        total += (part := np.tensordot(weights[name], forward, forward.ndim - 1))
        assert slopes.gradient(**{name: weights[name]}) == pytest.approx(part, rel=1e-7, abs=1e-7)
    assert slopes.gradient(**weights) == pytest.approx(total, rel=1e-7, abs=1e-7)


def test_epstein_zin_in_its_preferences():
    _, moves, rewards = random_model(3)
    X, A = co.Finite("X", range(7)), co.Finite("A", range(3))
    kernel = co.Mark.from_matrix(X @ A, X, moves.reshape(-1, 7))

    def build(t):
        return co.stage(kernel, t[0] + abs(rewards), t[1], risk=risk.EpsteinZin(t[2], t[3]))

    at = np.array([0.5, 0.95, 8, 1])
    slopes, expected = (
        co.differentiate(build, at),
        by_solving(lambda t: co.solve(build(t)).values, at),
    )
    assert slopes.values == pytest.approx(expected, rel=1e-6, abs=1e-7)
    assert slopes.gradient(values=1) == pytest.approx(expected.sum(axis=0), rel=1e-6)


def test_a_rational_model_has_exact_derivatives():
    names, at = sp.symbols("p beta", positive=True), [F(1, 10), F(9, 10)]

    def build(theta):
        rows = [(0, "a", 0, 1 - theta[0], 1), (0, "a", 1, theta[0], 0), (0, "b", 0, 1, 0)]
        return co.from_transitions([*rows, (1, "a", 0, 1, theta[0] ** 2)], theta[1])

    def derivatives(formulas):
        return sp.Matrix(formulas).jacobian(names).subs(zip(names, at, strict=True)).tolist()

    slopes = co.differentiate(build, at)
    values = derivatives(co.evaluate(build(names), slopes.best.policy).values)
    shares = derivatives([1 / (1 + names[0]), names[0] / (1 + names[0])])
    assert (slopes.values.tolist(), slopes.stationary.tolist()) == (values, shares)
    total = slopes.gradient(values=[1, 0], stationary=[0, 3])
    assert total.tolist() == [v + 3 * s for v, s in zip(values[0], shares[1], strict=True)]
    assert {type(x) for x in [*slopes.values.flat, *slopes.chances.flat, *total]} == {F}
    assert not slopes.errors.values.any()
    assert co.differentiate(build, at, choice=co.Logit(1)).values.dtype == float


Bit = co.Finite("Bit", [0, 1])


def flips(theta):
    return co.Mark.from_matrix(Bit, Bit, [[1 - theta[0], theta[0]], [theta[1], 1 - theta[1]]])


@pytest.mark.parametrize("at", [(0.2, 0.3), (0, 0.5), (1, 1), (1e-6, 3e-6), (1 - 1e-9, 0.5)])
@pytest.mark.parametrize("lift", [lambda chain: chain, lambda chain: co.stage(chain, 1, 0.5)])
def test_a_chain_s_law_up_to_the_edges_of_its_parameters(at, lift):
    slopes = co.differentiate(lambda theta: lift(flips(theta)), at)
    expected = np.array([[-at[1], at[0]], [at[1], -at[0]]]) / sum(at) ** 2
    assert (abs(slopes.stationary - expected) <= slopes.errors.stationary).all()
    assert slopes.errors.stationary.max() <= 1e-7 * abs(expected).max()


def test_a_policy_s_value_in_its_preferences():
    step, moves, rewards = random_model(4)
    X, A = step.cod.forward, co.Finite("A", range(3))

    def chances(theta):
        odds = np.exp(theta.reshape(7, 3))
        return odds / odds.sum(axis=1, keepdims=True)

    at = np.random.default_rng(0).normal(size=21)
    slopes = co.differentiate(
        lambda theta: co.policy(step, co.Mark.from_matrix(X, A, chances(theta))) >> step, at
    )
    visits = np.linalg.inv(np.eye(7) - 0.9 * np.einsum("xa,xay->xy", chances(at), moves))
    values = visits @ (chances(at) * rewards).sum(axis=1)
    advantages = rewards + 0.9 * moves @ values - values[:, None]
    expected = (
        visits[0][:, None] * chances(at) * advantages
    ).ravel()  # The policy gradient theorem.
    assert slopes.gradient(values=lambda x: x == 0) == pytest.approx(expected, abs=1e-9)
    assert type(slopes.best) is co.Evaluation


@pytest.mark.parametrize("discount", [0.5, 0.9999, 1 - 1e-8])
def test_near_discount_one(discount):
    slopes = co.differentiate(lambda t: forest(discount=t[0]), [discount])
    beta = F(discount)
    expected = float(F(81, 25) * (2 * beta - beta**2) / (1 - beta) ** 2)
    assert abs(slopes.values[0, 0] - expected) <= slopes.errors.values[0] <= 1e-5 * expected


@pytest.mark.parametrize("rest", [[], [(1, "rest", 1, 1, 0)]])
def test_a_total_at_discount_one(rest):
    def build(theta):
        rows = [(0, "try", 0, 1 - theta[0], theta[1]), (0, "try", 1, theta[0], theta[1], not rest)]
        return co.from_transitions(rows + (rest or [(1, "end", 1, 1, 0, True)]), cost=True)

    slopes = co.differentiate(build, [0.25, 3])
    assert slopes.values == pytest.approx(np.array([[-48, 4], [0, 0]]))
    assert slopes.gradient(values=1) == pytest.approx([-48, 4])


@pytest.mark.parametrize(
    ("reward", "at", "slope"),
    [
        (np.log, 1e-7, 1e7),
        (np.log, 1e9, 1e-9),
        (np.exp, 1e-13, 1),
        (lambda t: t**3, 0, 0),
        (lambda t: np.exp(-1e6 * t), 1e-6, -1e6 / np.e),
        (lambda t: abs(t - 1), 1 + 1e-6, 1),
        (lambda t: np.sin(300 * t), 1000, 300 * np.cos(3e5)),
        (lambda t: (t + 0.1) * 3 - 3 * t, 0.7, 0),
    ],
)
def test_the_step_adapts_to_the_parameter(reward, at, slope):
    slopes = co.differentiate(lambda t: co.stage(co.Mark.id(Bit), reward(t[0]), 0.5), [at])
    assert slopes.values[0, 0] == pytest.approx(2 * slope, rel=1e-7, abs=1e-10 * (slope == 0))


def test_steps_serve_a_parameter_whose_scale_is_vast():
    def build(theta):
        return co.stage(co.Mark.id(Bit), np.exp(theta[0] / 1e12), 0.5)

    assert co.differentiate(build, [0]).errors.values[0] > 1e-12
    assert co.differentiate(build, [0], steps=[1e8]).values[0, 0] == pytest.approx(
        2e-12, rel=1e-9, abs=0
    )


@pytest.mark.parametrize("size", [30, 1000])
def test_one_factorisation_at_most_serves_every_parameter(size, monkeypatch):
    X, here = co.Finite("X", range(size)), np.arange(size)
    moves = sparse.diags_array([0.5] * 4, offsets=[1, -1, size - 1, 1 - size], shape=(size, size))
    walk, waves = (
        co.Mark.from_matrix(X, X, moves.tocsr()),
        np.cos(np.outer(range(5), here) * 2 * np.pi / size),
    )
    slopes = co.differentiate(lambda theta: co.stage(walk, theta @ waves, 0.9999), np.ones(5))
    calls, solver = [], direct.solver
    monkeypatch.setattr(direct, "solver", lambda layer: calls.append(layer) or solver(layer))
    expected = waves.T / (1 - 0.9999 * waves[:, 1])  # Each wave is an eigenvector.
    assert slopes.values == pytest.approx(expected, rel=1e-6, abs=1e-5)
    assert len(calls) == 1 or (size > 100 and not calls)
    assert slopes.gradient(values=here == 0) == pytest.approx(expected[0], rel=1e-6)


def test_a_tiny_scale_overflows_nothing():
    def build(theta):
        return co.from_transitions(
            [(0, "a", 0, 1, theta[0]), (0, "b", 0, 1, 0), (1, "a", 0, 1, 0)], 0.5
        )

    slopes = co.differentiate(build, [1], choice=co.Logit(1e-9))
    assert slopes.values[:, 0] == pytest.approx([2, 1])
    assert slopes.log_chances[..., 0] == pytest.approx(np.array([[0, -1e9], [0, 0]]))
    assert slopes.gradient(log_chances=[[5, 2], [1, 0]]) == pytest.approx([-2e9])
    with pytest.raises(co.ModelError, match="state 1, action 'b', which is not legal"):
        slopes.gradient(log_chances=np.ones((2, 2)))


@pytest.mark.parametrize(
    ("at", "weighing", "slope"), [(0, None, -30), (F(0), None, -30), (0, risk.CVaR(0.5), -60)]
)
def test_a_chance_of_ending_that_rises_from_zero(at, weighing, slope):
    def build(theta):
        rows = [(0, 0, 0, 1 - theta[0], 15, False), (0, 0, 0, theta[0], 15, True)]
        return co.from_transitions(rows, F(1, 2), risk=weighing)

    assert co.differentiate(build, [at]).values[0, 0] == pytest.approx(slope)


def test_a_chain_that_nearly_falls_apart():
    slopes = co.differentiate(flips, [1e-10, 2e-10])
    expected = np.array([-2e10, 1e10]) / 9
    assert (abs(slopes.stationary[0] - expected) <= slopes.errors.stationary).all()
    assert slopes.errors.stationary.max() < 1e-4 * 1e10
    with pytest.raises(co.ConvergenceError, match="fractions"):
        _ = co.differentiate(flips, [1e-15, 2e-15]).stationary
    exact = co.differentiate(flips, [F(1, 10**15), F(2, 10**15)])
    assert exact.stationary[0, 1] == F(10**15, 9)


def test_a_category_of_one_s_own():
    relation = Powerset.generator(Bit @ Bit, Bit, lambda pair: frozenset({0, 1}), "either")
    slopes = co.differentiate(lambda t: co.stage(relation, lambda p: t[0] * (1 + sum(p)), 0.5), [1])
    expected = by_solving(
        lambda t: co.solve(co.stage(relation, lambda p: t[0] * (1 + sum(p)), 0.5)).values, [1.0]
    )
    assert slopes.values == pytest.approx(expected)


def test_a_loop_that_runs_until_a_state_has_exact_derivatives():
    def waiting(theta):
        rows = [(0, "go", 0, 1 - theta[0], 1), (0, "go", 1, theta[0], 1), (1, "go", 1, 1, 0)]
        step = co.from_transitions(rows, 1)
        return co.until(co.policy(step, lambda _: "go") >> step, {1})

    assert co.differentiate(waiting, [F(1, 10)]).values.tolist() == [[-100], [0]]  # Of 1 / p.
