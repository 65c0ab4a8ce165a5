from fractions import Fraction
from functools import reduce
from operator import rshift

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import catoptics as co
from catoptics.core import limits
from catoptics.examples.forest import forest
from catoptics.examples.gambler import gambler
from catoptics.examples.gridworld import windy_gridworld
from catoptics.numerics.solvers import bands
from tests import strategies
from tests.reference import REFERENCE, exact

X = co.Finite("X", range(4))


def chain(rows):
    states = co.Finite("X", range(rows.shape[0] if hasattr(rows, "shape") else len(rows)))
    return co.Mark.from_matrix(states, states, rows)


def by_hand(rows):
    """Under action 0, the matrix on the states twice over: running, then ended."""
    size = 1 + max(row[0] for row in rows)
    matrix = sympy.diag(sympy.zeros(size), sympy.eye(size))
    for x, a, y, p, _, ends in rows:
        matrix[x, y + size * ends] += p * (a == 0)
    return matrix


def folded(row):
    return np.array(list(row), object).reshape(2, -1).sum(axis=0).tolist()


def both_arithmetics(rows, discount=1):
    yield co.from_transitions(rows, discount), lambda expected: expected
    approximately = lambda expected: pytest.approx(list(map(float, expected)), abs=1e-13)  # noqa: E731
    yield co.from_transitions(strategies.in_floats(rows), float(discount)), approximately


@given(strategies.tables(), st.integers(0, 5) | st.just(101))
def test_distribution_after_is_a_matrix_power(rows, steps):
    expected = folded(by_hand(rows).pow(steps, method="multiply")[0, :])
    for step, match in both_arithmetics(rows):
        after = co.distribution_after(step, lambda _: 0, start=0, steps=steps)
        assert after.values.tolist() == match(expected)


@given(strategies.tables(most_states=5) | strategies.tables(most_states=5, may_end=False))
def test_the_long_run_is_the_projection_on_the_fixed_vectors(rows):
    gap = by_hand(rows) - sympy.eye(by_hand(rows).rows)
    right, left = (sympy.Matrix.hstack(*m.nullspace()) for m in (gap, gap.T))
    limit = right * (left.T * right).inv() * left.T
    size = gap.rows // 2
    for step, match in both_arithmetics(rows):
        for start in range(size):
            shares = co.stationary(step, lambda _: 0, start=start)
            assert shares.values.tolist() == match(folded(limit[start, :]))
        if limit[:size, :].rank() == 1:
            assert co.stationary(step, lambda _: 0).values.tolist() == match(folded(limit[0, :]))
        else:
            with pytest.raises(co.ModelError, match="closed classes"):
                co.stationary(step, lambda _: 0)


@given(strategies.tables(), st.sampled_from([0, Fraction(1, 2), Fraction(9, 10)]))
def test_occupancy_is_the_resolvent(rows, discount):
    size = by_hand(rows).rows // 2
    expected = list((sympy.eye(size) - discount * by_hand(rows)[:size, :size]).inv()[0, :])
    for step, match in both_arithmetics(rows, discount):
        assert co.occupancy(step, lambda _: 0, start=0).values.tolist() == match(expected)


@given(strategies.chains(X, X), strategies.distributions(4))
def test_occupancy_is_adjoint_to_k_on_composites(optic, start):
    loop = optic >> co.stage(co.Mark.id(X), discount=Fraction(3, 4))
    visits = co.occupancy(loop, start=dict(enumerate(start)))
    value = co.evaluate(loop).values @ start
    assert visits.total(co.K(loop)(lambda _: 0)) == value


@given(strategies.composite_kernels(X, X))
def test_a_composite_kernel_is_pushed_a_factor_at_a_time(kernel):
    assert dict(co.distribution_after(kernel, start=1, steps=2).items()) == (kernel >> kernel)(1)
    shares = co.stationary(kernel, start=1)
    assert list(co.distribution_after(kernel, start=shares, steps=1).items()) == list(
        shares.items()
    )


def test_the_gambler_settles_at_the_goal_as_often_as_the_value_says():
    step = gambler()
    policy = co.solve(step).policy
    win = exact(REFERENCE["gambler"]["V"])[20]
    assert dict(co.stationary(step, policy, start=20).items()) == {0: 1 - win, 100: win}
    assert co.occupancy(step, policy, start=20)(100) == win
    with pytest.raises(co.ModelError, match=r"2 closed classes.*0 and 100"):
        co.stationary(step, policy)
    assert dict(co.occupancy(step, lambda _: 0, start=20).items()) == {20: np.inf}


def test_a_stochastic_policy():
    step = forest(ages=2)
    policy = co.epsilon_greedy(step, lambda _: "wait", 1)
    assert co.stationary(step, policy).values.tolist() == [Fraction(11, 20), Fraction(9, 20)]


def test_symbols_stay_free():
    fire, beta = sympy.symbols("fire beta")
    step, wait = forest(fire=fire, discount=beta), lambda _: "wait"
    assert sympy.cancel(co.stationary(step, wait)(2) - (1 - fire) ** 2) == 0
    assert co.distribution_after(step, wait, start=0, steps=40)(0) == fire
    assert sympy.cancel(co.occupancy(step, wait, start=0).total() - 1 / (1 - beta)) == 0


@pytest.mark.parametrize("tiny", [1e-8, 1e-17, 1e-100])
def test_a_nearly_decomposable_chain(tiny):
    rows = [[0.5, 0.5, tiny, 0], [0.5, 0.5, 0, 0], [0, 0, 0, 1], [3 * tiny, 0, 1, 0]]
    assert co.stationary(chain(rows)).values == pytest.approx([3 / 8, 3 / 8, 1 / 8, 1 / 8], 1e-7)
    traps = chain([[0, 1, tiny, 0], [1, 0, 0, 3 * tiny], [0, 0, 1, 0], [0, 0, 0, 1]])
    assert co.stationary(traps, start=0).values == pytest.approx([0, 0, 0.25, 0.75], 1e-7)


def birth_and_death(up):
    size = len(up)
    ends = np.r_[1 - up[0], np.zeros(size - 2), up[-1]]
    return sparse.diags_array([1 - up[1:], ends, up[:-1]], offsets=[-1, 0, 1]).tocsr()


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_two_wells_with_a_barrier_beyond_the_range_of_floats(is_shuffled):
    rows = birth_and_death(np.repeat([0.25, 0.75], 3000))
    order = np.random.default_rng(0).permutation(6000) if is_shuffled else np.arange(6000)
    shares = co.stationary(chain(rows[order][:, order])).values[np.argsort(order)]
    expected = 3.0 ** -np.arange(1, 501)
    assert shares[:500] == pytest.approx(expected, rel=1e-11, abs=0)
    assert shares[:-501:-1] == pytest.approx(expected, rel=1e-11, abs=0)


def walk_on_a_graph(size, link):
    """Two random halves and one link. A walk stays in each state in proportion to its degree."""
    rng = np.random.default_rng(0)
    ends = rng.integers(size // 2, size=(2, 8 * size)) + np.arange(8 * size) % 2 * (size // 2)
    weights = sparse.coo_array((rng.random(8 * size), tuple(ends)), shape=(size, size)).tolil()
    weights[0, -1] = link
    weights = (weights + weights.T).tocsr()
    degrees = weights.sum(axis=1)
    return chain(sparse.diags_array(1 / degrees) @ weights), degrees / degrees.sum()


@pytest.mark.parametrize("link", [100, 1e-3, 1e-9, 1e-20])
def test_a_quicker_solver_is_believed_only_when_it_is_right(link, monkeypatch):
    monkeypatch.setattr(bands, "QUICK", 1e5)
    kernel, expected = walk_on_a_graph(600, link)
    assert abs(co.stationary(kernel).values - expected).sum() < 1e-8
    visits = co.occupancy(co.stage(kernel, discount=0.99), start=expected)
    assert abs(visits.values / 100 - expected).sum() < 1e-8


def test_a_chain_too_large_to_eliminate_is_solved_or_refused(monkeypatch):
    monkeypatch.setattr(bands, "QUICK", 0)
    monkeypatch.setattr(limits, "ENTRIES", limits.ENTRIES._replace(most=50_000))
    kernel, expected = walk_on_a_graph(600, 10)
    assert abs(co.stationary(kernel).values - expected).sum() < 1e-8
    with pytest.raises(co.ConvergenceError, match="mixes too slowly"):
        co.stationary(walk_on_a_graph(600, 1e-20)[0])


def test_a_periodic_chain_after_very_many_steps():
    turn = chain(np.roll(np.eye(3), 1, axis=1))
    assert co.distribution_after(turn, start=0, steps=10**15).values.tolist() == [0, 1, 0]
    assert co.stationary(turn).values == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda step: co.stationary(step), co.WiringError, "needs a policy"),
        (lambda step: co.stationary([[1]]), co.WiringError, "optic"),
        (lambda step: co.occupancy(step, lambda _: "L", start=5), co.ModelError, "the start"),
        (
            lambda step: co.distribution_after(step, lambda _: "L", start=(0, 0), steps=-1),
            co.ModelError,
            "steps must .* not -1",
        ),
    ],
)
def test_bad_input(call, error, cause):
    with pytest.raises(error, match=cause):
        call(windy_gridworld())


def test_a_tensor_that_is_too_large_to_write_out():
    side = co.Finite("Side", range(30))
    rows = np.random.default_rng(0).dirichlet(np.ones(30), 30)
    one = co.Mark.from_matrix(side, side, rows)
    kernel, start = one @ one @ one, ((0, 0), 0)

    def cubed(steps):
        return np.einsum("i,j,k", *[np.linalg.matrix_power(rows, steps)[0]] * 3).ravel()

    assert np.allclose(co.distribution_after(kernel, start=start, steps=3).values, cubed(3), atol=0)
    visits = co.occupancy(co.stage(kernel, discount=0.5), start=start)
    assert np.allclose(visits.values, sum(cubed(t) / 2**t for t in range(60)), 1e-10, 0)
    assert len(co.simulate(kernel, start=start, steps=5).states) == 6
    with pytest.raises(co.LimitError, match="distribution_after"):
        co.stationary(kernel)


def test_many_stages_whose_paths_merge_are_not_too_large():
    week = co.stage(chain(birth_and_death(np.full(20_000, 0.25))))
    year = reduce(rshift, [week] * 15)
    assert co.stationary(year).values[:3] == pytest.approx([2 / 3, 2 / 9, 2 / 27])


def test_symbolic_shares_are_simple_and_say_where_they_hold():
    (p, q), bit = sympy.symbols("p q"), co.Finite("Bit", [0, 1])
    uneven, even = (co.Mark.from_matrix(bit, bit, [[1 - p, p], [r, 1 - r]]) for r in (q, p))
    assert co.stationary(uneven)(0) == q / (p + q)
    assert co.stationary(even)(0) == sympy.Piecewise((sympy.S.Half, sympy.Ne(p, 0)))
