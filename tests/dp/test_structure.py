"""Models whose shape the solver must find by itself: tensors, corridors and plateaus."""

from itertools import permutations

import numpy as np
import pytest
from scipy import sparse

import catoptics as co
from catoptics.dp.problems import prepared
from catoptics.examples.perishable import day, perishable
from tests.benchmarks import variations
from tests.benchmarks.workloads import FAMILIES, _all_pairs, _table
from tests.dp.test_large_models import built


@pytest.mark.parametrize("order", list(permutations("tsab")), ids="".join)
def test_a_wire_and_a_tensor_in_any_order_of_their_factors(order, monkeypatch):
    """The kernel acts on the middle two of the state's and the action's two parts each."""
    monkeypatch.setattr("catoptics.numerics.layers._FEW", 0)
    monkeypatch.setattr("catoptics.semantics.tables.greedy.CALL", 0)
    random, sizes = np.random.default_rng(0), dict(zip("tsab", (7, 9, 5, 6), strict=True))
    T, S, A, B = (co.Finite(name, range(size)) for name, size in sizes.items())
    left, one, two, right = ({"t": T, "s": S, "a": A, "b": B}[name] for name in order)
    results = co.Finite("Y", range(30))

    def shuffle(w):
        first, second, third, last = map(
            {"t": w[0][0], "s": w[0][1], "a": w[1][0], "b": w[1][1]}.get, order
        )
        return (first, (second, third)), last

    rows = len(one @ two)
    spots = np.arange(3 * rows) // 3, random.integers(30, size=3 * rows)
    moves = sparse.csr_array((random.dirichlet([1] * 3, rows).ravel(), spots), shape=(rows, 30))
    tensor = co.Mark.id(left) @ co.Mark.from_matrix(one @ two, results, moves) @ co.Mark.id(right)
    wire = co.wire((T @ S) @ (A @ B), tensor.dom, shuffle)
    lands = random.integers(63, size=tensor.cod.shape)
    axes = ["tsab".index(name) for name in order]
    early = random.random(wire.dom.shape if order[0] < order[1] else 6) + np.zeros(wire.dom.shape)
    late = random.random(tensor.dom.shape if order[2] < order[3] else (len(two), 1))
    late = late + np.zeros(tensor.dom.shape)
    step = (
        co.stage(wire, early, 0.95)
        >> co.stage(tensor, late, 0.9)
        >> co.stage(co.Set.from_positions(tensor.cod, T @ S, lands))
    )
    assert prepared(step).greedy.tensor
    best = co.solve(step, tol=1e-9)
    futures = np.einsum("my,lyr->lmr", moves.toarray(), best.values[lands]).reshape(late.shape)
    q = (early + 0.95 * (late + 0.9 * futures).transpose(np.argsort(axes))).reshape(63, -1)
    assert q.max(axis=1) == pytest.approx(best.values, abs=1e-8)
    assert [(A @ B).index(best.policy(x)) for x in best.states] == q.argmax(axis=1).tolist()


def test_perishable_inventory_against_plain_iteration():
    (left, cost), values = day(life=3, most=4), np.zeros((5, 5, 25))
    for _ in range(300):  # The axes are the new order, the order in transit and the shelf.
        q = 3 * np.arange(5)[:, None, None] + cost + 0.9 * values @ left.toarray().T
        values = q.min(axis=0).reshape(5, 5, 25)
    assert co.solve(perishable(3, 4, 0.9)).values == pytest.approx(values.ravel(), rel=1e-11)


@pytest.mark.parametrize("discount", [1.0, 0.99999])
@pytest.mark.parametrize("slip", [0.0, 0.2])
def test_a_corridor_takes_few_rounds(discount, slip):
    table = variations.renumbered(variations.corridor(n := 6_000, discount, slip))
    best = co.solve(built(table, discount))
    # Far from the wall, each step away multiplies the value by a root of β(pz² - z/β + 1 - p).
    root = 2 * discount * (1 - slip) / (1 + (1 - 4 * discount**2 * slip * (1 - slip)) ** 0.5)
    expected = root ** np.arange(1, n - 50) / discount
    assert np.sort(best.values)[::-1][: n - 51] == pytest.approx(expected, abs=1e-8)
    assert best.iterations < 60
    assert best.error_bound < 1e-8


@pytest.mark.parametrize(
    "payoff",
    [lambda x: 0.01 + (x == 1), lambda x: x**2, lambda x: 1.2 + x * np.sin(20 * x)],
    ids=["far", "convex", "wavy"],
)
@pytest.mark.parametrize("discount", [1.0, 1 - 1e-6])
def test_optimal_stopping_takes_few_rounds(payoff, discount):
    table = variations.stopping(n := 4_000, discount, payoff)
    best = co.solve(built(table, discount))
    q = (table.rewards + discount * (table.transitions @ best.values)).reshape(-1, 2)
    assert q.max(axis=1) == pytest.approx(best.values, abs=1e-13)
    assert best.iterations < 60
    if discount == 1:  # A walk between two walls comes to the best place in the end.
        assert abs(best.values[:n] - table.rewards.max()).max() <= best.error_bound < 1e-5


def lake(side, holes):
    """A slippery grid that pays 1 for reaching its corner. Holes and the corner absorb."""
    grid, is_over = FAMILIES["grid"](side), np.zeros(side * side, bool)
    is_over[[0, *holes]] = True
    states, actions = _all_pairs(side * side, 4)
    moves = sparse.diags_array(1.0 * ~is_over[states]) @ grid.transitions
    stays = _table(states, actions, states[:, None], 1.0 * is_over[states, None], 0 * states, 1)
    return co.from_pairs(
        states, actions, moves + stays.transitions, moves[:, [0]].toarray().ravel()
    )


@pytest.mark.parametrize("holes", [[], [317, 500, 501, 740]])
def test_a_large_lake_at_discount_one(holes):
    """A policy can dawdle for an exponentially long time, which must not spoil the bound."""
    step = lake(30, holes)
    best, values = co.solve(step), np.zeros(900)
    for _ in range(2_000):
        values = co.K(step).operator(values).reshape(-1, 4).max(axis=1)
    assert abs(best.values - values).max() <= best.error_bound + 1e-12 < 1e-7
    assert co.evaluate(step, best.policy).values == pytest.approx(values, abs=1e-9)
