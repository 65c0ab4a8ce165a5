"""Making models: bad input, the caller's data, and composites against flat tables."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import catoptics as co
from catoptics import Finite, Mark, Set
from tests.benchmarks import composites
from tests.benchmarks.solvers import built
from tests.benchmarks.workloads import FAMILIES

X, A = Finite("X", ["a", "b"]), Finite("A", ["stay", "go"])


def stay(state, action):
    return {state: 1}


def only_at_b_go(bad, good):
    return lambda state, action: bad if (state, action) == ("b", "go") else good


@pytest.mark.parametrize(
    ("row", "reward", "cause"),
    [
        ({"a": 0.5, "b": 0.4}, 0, "sum to 0.9"),
        ({"a": 1.5, "b": -0.5}, 0, "negative"),
        ({"a": math.nan}, 0, "NaN"),
        ({}, 0, "sum to 0"),
        ({"c": 1}, 0, "'c' is not an element"),
        ("a", 0, "no mapping"),
        ({"a": 1}, math.nan, "NaN"),
        ({"a": 1}, math.inf, "inf"),
        ({"a": 1}, "3", "not a number"),
    ],
)
def test_a_bad_pair_is_named(row, reward, cause):
    with pytest.raises(co.ModelError, match=cause) as raised:
        co.mdp(X, A, only_at_b_go(row, {"a": 1}), only_at_b_go(reward, 1), discount=0.9)
    assert "state 'b', action 'go'" in str(raised.value)


@pytest.mark.parametrize("discount", [-0.1, 2.01, math.nan])
def test_a_bad_discount(discount):
    with pytest.raises(co.ModelError, match="discount"):
        co.mdp(X, A, stay, discount=discount)


def test_a_state_needs_a_legal_action():
    with pytest.raises(co.ModelError, match="state 'b' has no legal action"):
        co.mdp(X, A, stay, legal=lambda state, action: state == "a")


def test_no_function_sees_an_illegal_pair():
    seen = []
    step = co.mdp(
        X,
        A,
        lambda *pair: seen.append(pair) or {"a": 1},
        lambda *pair: seen.append(pair) or -1,
        Fraction(9, 10),
        legal=lambda state, action: action == "go",
    )
    assert co.solve(step).value("b") == -10
    assert {action for _, action in seen} == {"go"}
    with pytest.raises(co.ModelError, match="'stay' in state 'a', which is not legal"):
        co.policy(step, lambda state: "stay")


LARGE = {
    "distinct rows": lambda: FAMILIES["garnet"](2_000, 4, 5),
    "repeated rows": lambda: FAMILIES["inventory"](100, 10),
    "dense": lambda: FAMILIES["dense"](100, 5),
}


@pytest.mark.parametrize("make", LARGE.values(), ids=LARGE)
@pytest.mark.parametrize("entry", [math.nan, -1e-3, 2.0])
def test_a_bad_entry_of_a_large_table_is_found(make, entry):
    table, row = make(), 432
    table.transitions.data[table.transitions.indptr[row]] = entry
    place = f"state {table.states[row]}, action {table.actions[row]}"
    with pytest.raises(co.ModelError, match=place):
        built(table)


@pytest.mark.parametrize("make", list(LARGE.values())[:2], ids=list(LARGE)[:2])
@pytest.mark.parametrize("column", [-1, 10**6])
def test_a_column_outside_a_large_table_is_found(make, column):
    table = make()
    table.transitions.indices[777] = column
    with pytest.raises(co.ModelError, match="column outside"):
        built(table)


@pytest.mark.parametrize("make", LARGE.values(), ids=LARGE)
def test_the_caller_s_arrays_are_neither_changed_nor_kept(make):
    table, untouched = make(), make()
    step = built(table)
    before = co.solve(step).values
    assert (table.transitions != untouched.transitions).nnz == 0
    assert np.array_equal(table.rewards, untouched.rewards)
    for array in table.rewards, table.transitions.data, table.transitions.indices, table.states:
        array[:] = 0
    assert np.array_equal(co.solve(step).values, before)


def test_changing_a_borrowed_dense_matrix_raises():
    table = FAMILIES["dense"](400, 8)
    matrix = table.transitions.toarray()
    step = co.from_pairs(table.states, table.actions, matrix, table.rewards, 0.9)
    co.solve(step)
    matrix[:] = matrix[:, ::-1]
    with pytest.raises(co.ModelError, match="was changed"):
        co.solve(step)


def test_pairs_may_come_in_any_order_and_storage():
    table = FAMILIES["inventory"](30, 5)
    order = np.random.default_rng(0).permutation(len(table.states))
    rows = table.transitions[order]
    for matrix in rows, sparse.coo_array(rows), rows.toarray(), rows.toarray().tolist():
        step = co.from_pairs(
            table.states[order], table.actions[order], matrix, table.rewards[order], table.discount
        )
        np.testing.assert_allclose(co.solve(step).values, co.solve(built(table)).values, 1e-10)


@pytest.mark.parametrize(("family", "sizes"), [("savings", (90, 4)), ("inventory", (110, 9))])
def test_stages_solve_like_the_flat_table(family, sizes):
    staged, flat = getattr(composites, family)(*sizes), built(FAMILIES[family](*sizes))
    np.testing.assert_allclose(co.solve(staged).values, co.solve(flat).values, rtol=1e-10)


def test_a_tensor_of_kernels_solves_like_its_kronecker_product():
    step = composites.tensor(size=6)
    states = step.cod.forward
    rewards = co.K(step)(lambda state: 0.0).array
    columns = [co.K(step)(lambda x, y=y: float(x == y)).array - rewards for y in states]
    values = np.zeros(len(states))
    for _ in range(700):
        values = (rewards + values @ columns).reshape(-1, 2).max(axis=1)
    np.testing.assert_allclose(co.solve(step).values, values, rtol=1e-9)


@pytest.mark.parametrize(
    "shuffle", [lambda c: (c[1], c[0][1]), lambda c: (c[0][0], c[1]), lambda c: (c[1], c[1])]
)
@pytest.mark.parametrize("keep", [lambda c: True, lambda c: sum(c[0]) % 5 != c[1] % 3])
def test_a_large_wiring_moves_each_element_as_its_function_does(shuffle, keep):
    N = Finite("N", range(20))
    dom = ((N @ N).where(lambda pair: pair[0] != pair[1]) @ N).where(keep)
    wired, plain = Set.wire(dom, N @ N, shuffle), Set.arrow(dom, N @ N, shuffle)
    assert Mark.embed(wired) == Mark.embed(plain)
