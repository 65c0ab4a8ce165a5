"""The compiled strategies, which only models of some size reach, against SciPy alone."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import spsolve

import catoptics as co
from catoptics.dp.problems import prepared
from catoptics.semantics.interface import Semantics
from tests.benchmarks import variations
from tests.benchmarks.variations import epidemic
from tests.benchmarks.workloads import FAMILIES, Table, _all_pairs, _table

MODELS = {
    "garnet": lambda seed: FAMILIES["garnet"](300, 5, 6, seed=seed),
    "dense": lambda seed: FAMILIES["dense"](120, 4, seed=seed),
    "grid": lambda seed: FAMILIES["grid"](46, seed=seed),
    "small": lambda seed: FAMILIES["grid"](12, seed=seed),
    "queue": lambda seed: FAMILIES["queue"](2_100, seed=seed),
    "savings": lambda seed: FAMILIES["savings"](100, 3, seed=seed),
    "inventory": lambda seed: FAMILIES["inventory"](120, 12, seed=seed),
    "replacement": lambda seed: variations.replacement(900, seed=seed),
    "tandem": lambda seed: variations.tandem(25, seed=seed),
    "many_actions": lambda seed: variations.many_actions(110, 60, seed=seed),
    "battery": lambda seed: variations.battery(30 + seed % 20, 15),
    "swing": lambda seed: variations.swing(25 + seed % 10),
    "ageing": lambda seed: variations.ageing(2_100 + seed),
    "two_by_two": lambda seed: FAMILIES["garnet"](2_100, 2, 2, seed=seed),
    "corridor": lambda seed: variations.corridor(400, slip=seed % 3 / 10),
    "routes": lambda seed: variations.routes(700, seed=seed),
    "fishery": lambda seed: variations.fishery(150, 45, seed=seed),
}
seeds = st.integers(0, 1_000)
few = settings(max_examples=max(3, settings().max_examples // 10))


def optimum(table, survival):
    """Policy iteration with a sparse factorisation. Each row goes on with its `survival`."""
    moves = sparse.diags_array(survival) @ table.transitions
    firsts = rows = np.searchsorted(table.states, np.arange(moves.shape[1]))
    while True:
        values = spsolve((sparse.eye_array(len(rows)) - moves[rows]).tocsc(), table.rewards[rows])
        q = table.rewards + moves @ values
        best = np.lexsort((-q, table.states))[firsts]
        improves = q[best] > q[rows] + 1e-14 * abs(values).max()
        if not improves.any():
            return values, q
        rows = np.where(improves, best, rows)


def built(table, discount, **payoff):
    payoff = payoff or {"rewards": table.rewards}
    return co.from_pairs(
        table.states, table.actions, table.transitions, discount=discount, **payoff
    )


def loss(table, q, best):
    """The most that any one action of the policy gives up."""
    chosen = np.array([best.policy(x) for x in best.states])[table.states] == table.actions
    tops = np.maximum.reduceat(q, np.searchsorted(table.states, np.arange(len(best.states))))
    return (tops - q[chosen]).max()


@pytest.mark.parametrize("family", MODELS)
@few
@given(seeds, st.sampled_from([0.5, 0.95, 0.9999]), st.sampled_from([1e-9, -1, 1, 1e9]))
def test_every_family_is_solved_within_its_bound(family, seed, discount, scale):
    table = variations.renumbered(MODELS[family](seed), seed)
    truth, q = optimum(table, np.full(len(table.states), discount))
    step = built(table, discount, **{"rewards" if scale > 0 else "cost": scale * table.rewards})
    size = abs(scale * truth).max()
    for tol in None, 1e-4 * size:
        best = co.solve(step, tol=tol)
        assert best.error_bound <= (tol or 1e-8 * size)
        assert abs(best.values - scale * truth).max() <= best.error_bound + 1e-11 * size
        assert abs(scale) * loss(table, q, best) <= (2 * tol if tol else 1e-12 * size)


@pytest.mark.parametrize("family", ["grid", "queue", "routes", "garnet", "savings"])
@few
@given(seeds, st.sampled_from([0.999, 1]))
def test_models_that_may_end(family, seed, most):
    table = MODELS[family](seed)
    table = Table(table.states, table.actions, table.transitions, -abs(table.rewards) - 0.1, 1)
    survival = np.where(np.random.default_rng(seed).random(len(table.states)) < 0.02, 0.3, most)
    # With a discount this near 1, the reference needs no first policy that ends.
    truth, _ = optimum(table, np.minimum(survival, 1 - 1e-13))
    states = co.Finite("X", range(len(truth)))
    legal = np.zeros((len(truth), table.actions.max() + 1), bool)
    legal[table.states, table.actions] = True
    pairs = (states @ co.Finite("A", range(legal.shape[1]))).where(legal)
    step = co.stage(co.Mark.from_matrix(pairs, states, table.transitions), table.rewards, survival)
    if abs(truth).max() > 1e9:
        with pytest.raises((co.NoValueError, co.ConvergenceError)):
            co.solve(step)
    else:
        np.testing.assert_allclose(co.solve(step).values, truth, rtol=1e-6)


@pytest.mark.parametrize("family", MODELS)
@few
@given(seeds, st.booleans())
def test_fused_greedy_choice_agrees_with_the_two_steps(family, seed, is_cost):
    """Its ceilings persist between calls, so the values wander by large and small steps."""
    table, random = MODELS[family](seed), np.random.default_rng(seed)
    model = prepared(built(table, 0.9, **{"cost" if is_cost else "rewards": table.rewards}))
    values, policy = np.zeros(table.transitions.shape[1]), None
    for step in 0, 1, 1e-3, 30, 1e-6, 0.1:
        values = values + step * random.normal(random.normal(), size=len(values))
        (policy, fused), (_, plain) = (
            model.improve(values, policy),
            Semantics.improve(model, values, policy),
        )
        np.testing.assert_allclose(fused, plain, rtol=1e-12, atol=1e-12)
        earned = co.improve_value(model.step, model.write_policy(policy), model.step.sign * values)
        np.testing.assert_allclose(model.step.sign * earned.array, plain, rtol=1e-12, atol=1e-12)


def test_small_values_beside_large_ones_keep_their_own_accuracy():
    parts = [MODELS["tandem"](0), MODELS["grid"](1)]
    truths = [optimum(part, np.full(len(part.states), 0.99))[0] for part in parts]
    step = co.from_pairs(
        np.append(parts[0].states, parts[1].states + len(truths[0])),
        np.append(parts[0].actions, parts[1].actions),
        sparse.block_diag([part.transitions for part in parts], format="csr"),
        np.append(1e12 * parts[0].rewards, 1e-12 * parts[1].rewards),
        0.99,
    )
    best = co.solve(step)
    np.testing.assert_allclose(best.values[len(truths[0]) :], 1e-12 * truths[1], rtol=1e-7)
    assert best.actions(len(truths[0]) + 500) == [best.policy(len(truths[0]) + 500)]


def ring(random, size):
    """Values that zigzag give no useful order, but the graph is thin. State 0 is a hub."""
    states, actions = _all_pairs(size, 2)
    targets = np.column_stack([states + 1 + actions, states + 3, 0 * states]) % size
    weights = np.tile([0.99 - 1e-5, 0.01, 1e-5], (2 * size, 1))
    return _table(states, actions, targets, weights, random.random(2 * size), 0.99999)


def clusters(random, size):
    """Random graphs that seldom meet: no order helps, and factors fill in."""
    states, actions = _all_pairs(size, 2)
    targets = (states - states % 100)[:, None] + random.integers(100, size=(2 * size, 4))
    targets[:, 3] = random.integers(size, size=2 * size)
    weights = np.tile([0.4, 0.3, 0.3 - 1e-5, 1e-5], (2 * size, 1))
    rewards = random.random(2 * size) + random.random(size)[states // 100]
    return _table(states, actions, targets, weights, rewards, 0.99999)


@pytest.mark.parametrize("make", [ring, clusters])
def test_graphs_that_defeat_the_preconditioner(make):
    table = make(np.random.default_rng(0), 1_500)
    truth, _ = optimum(table, np.full(len(table.states), table.discount))
    best = co.solve(built(table, table.discount))
    assert abs(best.values - truth).max() <= best.error_bound <= 1e-8 * abs(truth).max()


def test_a_tolerance_that_floats_cannot_meet_raises_with_the_best_result():
    table = MODELS["tandem"](0)
    with pytest.raises(co.ConvergenceError) as raised:
        co.solve(built(table, 0.999), tol=1e-14)
    truth, _ = optimum(table, np.full(len(table.states), 0.999))
    assert abs(raised.value.best.values - truth).max() <= raised.value.error_bound < 1e-5


@pytest.mark.parametrize("size", [200, 900])
def test_a_long_cycle_is_solved_exactly(size):
    beta = Fraction(9, 10)
    rows = [(x, a, (x + a) % size, 1, int((x, a) == (0, 1))) for x in range(size) for a in (0, 1)]
    best = co.solve(co.from_transitions(rows, beta))
    assert list(best.values) == [beta ** (-x % size) / (1 - beta**size) for x in range(size)]


def test_a_warm_start_saves_iterations():
    step = built(MODELS["grid"](0), 0.999)
    cold = co.solve(step, tol=1e-6)
    assert co.solve(step, tol=1e-5, start=cold).iterations == 1 < cold.iterations


@pytest.mark.parametrize("name", ["garnet", "grid"])
def test_rewards_near_the_least_float(name):
    table = MODELS[name](0)
    values, _ = optimum(table, np.full(len(table.states), 0.99))
    best = co.solve(built(table, 0.99, rewards=table.rewards * 2.0**-1000))
    assert best.values * 2.0**1000 == pytest.approx(values, abs=1e-3 * abs(values).max())


@pytest.mark.parametrize("order", [np.sort, np.flip, np.random.default_rng(0).permutation])
def test_an_acyclic_table_is_solved_in_one_pass(order):
    table = epidemic(people=80)
    number = order(np.arange(table.transitions.shape[1]))
    moves = table.transitions[:, number.argsort()]
    step = co.from_pairs(number[table.states], table.actions, moves, table.rewards, table.discount)
    best = co.solve(step, tol=1e-3)
    values = best.values[number]
    q = table.rewards + table.discount * (table.transitions @ values)
    assert abs(q.reshape(-1, 4).max(axis=1) - values).max() < 1e-3 * (1 - table.discount)
    assert best.iterations == 1
