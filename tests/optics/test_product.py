from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import catoptics as co
from catoptics import Conv, Finite, LimitError, Mark, ModelError, R, Set, WiringError
from catoptics.optics.backup import backup
from tests.benchmarks.workloads import FAMILIES
from tests.reference import grouped, optimal_values
from tests.strategies import kernels, tables, values_on

X, A, HALF = Finite("X", range(2)), Finite("A", "ab"), Fraction(1, 2)
endless = tables(most_states=2, may_end=False)


def job(discount=HALF, **payoff):
    return co.mdp(X, A, lambda x, a: {int(a == "b"): 1}, discount=discount, **payoff)


@settings(max_examples=20)
@given(endless, endless)
def test_the_product_is_the_joint_table_and_its_values_add(first, second):
    both = co.product(co.from_transitions(first, HALF), co.from_transitions(second, HALF))
    one, two = grouped(first), grouped(second)
    joint = co.mdp(
        both.cod.forward,
        Finite("Action", range(max(map(len, one.values()))))
        @ Finite("Action", range(max(map(len, two.values())))),
        lambda xy, ab: {
            co.Outcome((x, y), reward=r + s): p * q
            for x, p, r, _ in one[xy[0]][ab[0]]
            for y, q, s, _ in two[xy[1]][ab[1]]
        },
        discount=HALF,
        legal=lambda xy, ab: ab[0] in one[xy[0]] and ab[1] in two[xy[1]],
    )
    assert both == joint
    ours, theirs, best = optimal_values(one, HALF), optimal_values(two, HALF), co.solve(both)
    assert best.values.tolist() == [ours[x] + theirs[y] for x, y in best.states]


def test_rewards_paid_after_a_discount_keep_it():
    move, noise = Set.arrow(X @ A, X, lambda w: int(w[1] == "b")), Mark.id(X)
    late = co.stage(move, [1, 0, 0, 2], HALF) >> co.stage(noise, [8, 4], HALF)
    early = job(HALF / 2, reward=lambda x, a: x)
    values = [co.solve(step).value for step in (late, early, late)]
    best = co.solve(co.product(co.product(late, early), late))
    assert best.values.tolist() == [
        values[0](x) + values[1](y) + values[2](z) for (x, y), z in best.states
    ]


def test_equal_optics_have_equal_products():
    hidden = co.optic(
        Mark.from_matrix(X @ A, A @ X, [[HALF / 2] * 4] * 4), Conv.affine(A, [0, 2], [0, 1])
    )
    plain = co.mdp(X, A, lambda x, a: {0: HALF, 1: HALF}, 1, HALF)
    assert hidden == plain
    assert co.product(hidden, job(reward=1)) == co.product(plain, job(reward=1))


def test_costs_symbols_and_rounded_discounts_pass_through():
    cheap = job(cost=lambda x, a: 1 + x)
    assert co.solve(co.product(cheap, cheap)).value((1, 1)) == 6
    b = sympy.Symbol("b")
    both = co.product(job(b, reward=1), job(b, reward=2))
    assert co.solve(both.subs(b=HALF)).value((0, 0)) == 6
    twice = job(0.7, reward=1) >> co.stage(Mark.id(X), discount=0.7)
    assert co.solve(co.product(twice, job(0.49, reward=1))).value((0, 0)) == pytest.approx(2 / 0.51)


def test_the_product_stays_factored():
    rng, size = np.random.default_rng(0), 60
    states = Finite("S", range(size))
    factors = [
        co.stage(
            Mark.from_matrix(states @ A, states, rng.dirichlet([1] * size, 2 * size)), rewards, 0.9
        )
        for rewards in rng.normal(size=(2, 2 * size))
    ]
    both = co.product(*factors)
    assert backup(both).cost < (2 * size * size) ** 2 / 50
    expected = np.add.outer(*(co.solve(step).values for step in factors)).ravel()
    assert co.solve(both, tol=1e-8).values == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("other", "error", "message"),
    [
        (job(HALF / 2), ModelError, "discounts by 0.5 and step by 0.25"),
        (
            co.from_transitions([(0, 0, 0, 1, 1, True)], HALF),
            ModelError,
            "can end.*absorbing state",
        ),
        (job() >> co.stage(Mark.id(X), discount=[1, HALF]), ModelError, "discount varies"),
        (job(cost=1), WiringError, "a reward and the other a cost"),
        (job() @ job(), WiringError, "not one"),
        (Mark.id(X), WiringError, "is not an optic"),
    ],
)
def test_factors_whose_values_would_not_add_are_refused(other, error, message):
    with pytest.raises(error, match=message):
        co.product(job(reward=1), other)


@settings(max_examples=20)
@given(st.data())
def test_open_stages_side_by_side_compose_as_their_factors_do(data):
    Y, Z = Finite("Y", range(3)), Finite("Z", "pq")

    def drawn(dom, cod, discount):
        return co.stage(data.draw(kernels(dom, cod)), data.draw(values_on(dom)), discount)

    act, move = drawn(X @ A, Y, 1), drawn(Y, X, HALF)
    decide, settle = drawn(Z @ A, X @ Y, 1), drawn(X @ Y, Z, HALF)
    parts = co.product(act, decide, actions=True) >> co.product(move, settle)
    assert parts == co.product(act >> move, decide >> settle)
    v, w = data.draw(values_on(X)), data.draw(values_on(Z))
    summed = co.K(co.product(move, settle))(lambda xz: v(xz[0]) + w(xz[1]))
    assert all(summed((y, u)) == co.K(move)(v)(y) + co.K(settle)(w)(u) for y, u in Y @ (X @ Y))


def test_a_product_of_policies_closes_a_product_of_models():
    step = job(reward=lambda x, a: x)
    choices = co.product(co.policy(step, "ab".__getitem__), co.policy(step, lambda x: "b"))
    value = co.evaluate(choices >> co.product(step, step, actions=False)).value
    assert (value((0, 0)), value((1, 1))) == (0 + 1, 2 + 2)


def test_a_product_of_open_stages_may_be_a_model():
    keep, pick = (
        co.stage(Mark.wire(X @ A, X, lambda w: w[0]), 1, HALF),
        co.stage(Mark.id(A), [0, 3], HALF),
    )
    assert co.solve(co.product(keep, pick)).value((0, "a")) == 8


def test_only_stages_with_actions_are_regrouped():
    with pytest.raises(WiringError, match="has no actions"):
        co.product(job(), co.stage(Mark.id(X), discount=HALF), actions=True)


def test_a_product_too_large_to_list_is_refused():
    many = Finite("Many", range(20_000))
    step = co.stage(Mark.wire(many @ A, many, lambda w: w[0]), discount=HALF)
    with pytest.raises(LimitError, match="solve independent parts apart"):
        co.product(step, step)


def test_solve_refuses_the_tensor_and_names_product():
    with pytest.raises(WiringError, match=r"use product\(s1, s2\)"):
        co.solve(job(reward=1) @ job(reward=1))


def test_the_papers_deterministic_lambda_is_a_factor_too():
    move = Set.arrow(X @ A, X, lambda w: int(w[1] == "b"))
    lens = co.optic(Set.graph(move), Set.arrow((X @ A) @ R, R, lambda w: w[0][0] + HALF * w[1]))
    plain = job(reward=lambda x, a: x)
    assert co.product(lens, plain) == co.product(plain, plain)


def test_solving_starts_from_the_sum_of_the_two_values():
    table = FAMILIES["queue"](40, discount=0.99)
    one = co.from_pairs(table.states, table.actions, table.transitions, table.rewards, 0.99)
    assert co.solve(co.product(one, one), tol=1e-6).iterations == 1
