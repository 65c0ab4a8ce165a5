"""Discounts near 1, at 1 and above 1, and values that are infinite."""

import math
from fractions import Fraction as F
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

import catoptics as co
from tests.benchmarks.workloads import FAMILIES
from tests.dp.test_right_or_loud import METHODS, more, patient_values
from tests.reference import grouped, optimal_values, policy_value
from tests.strategies import in_floats, lists_of, tables

HALF = F(1, 2)
each_method = pytest.mark.parametrize("method", METHODS)
each_arithmetic = pytest.mark.parametrize("number", [F, float])


def chain(rows):
    states = co.Finite("X", range(len(rows)))
    return co.Mark.from_matrix(states, states, rows)


def with_discounts(rows, discounts, number=F):
    """Rows `(x, a, y, p, r)`, and a discount for each state that is left."""
    rows = [(x, a, y, number(F(p)), number(F(r))) for x, a, y, p, r, *_ in rows]
    step = co.from_transitions(rows)
    pairs = step.dom.forward
    paid = co.K(step)(0)
    moves = co.Mark.kernel(
        pairs, step.cod.forward, lambda pair: {r[2]: r[3] for r in rows if r[:2] == pair}
    )
    return co.stage(moves, paid, lambda pair: number(F(discounts[pair[0]])))


@pytest.mark.parametrize("gap", [1e-6, 1e-10, 1e-13])
def test_the_best_order_near_discount_one(gap):
    """For Poisson(21) demand and costs 1, 9 and 64 it is (15, 65): Zheng and Federgruen, 1991."""
    levels, wanted = np.arange(-100, 201), np.arange(250)
    chances, after = stats.poisson.pmf(wanted, 21), levels[:, None] - wanted
    running = (np.maximum(after, 0) + 9 * np.maximum(-after, 0)) @ chances
    moves = np.zeros((len(levels), len(levels)))
    np.add.at(moves, (np.arange(len(levels))[:, None], (after + 100).clip(0)), chances)
    X, legal = co.Finite("X", levels), levels[None] >= levels[:, None]
    fees = 64.0 * (levels[None] > levels[:, None])[legal]
    order = co.stage(co.wire((X @ X).where(legal), X, lambda w: w[1]), cost=fees)
    best = co.solve(
        order >> co.stage(co.Mark.from_matrix(X, X, moves), cost=running, discount=1 - gap)
    )
    assert [best.actions(level) for level in (-50, 15, 16)] == [[65], [65], [16]]
    assert best.value(0) * gap == pytest.approx(50.406, rel=2e-3)


@each_method
def test_a_tiny_gain_beside_a_class_of_another_gain(method):
    rows = [
        (0, "a", 1, 1, 1),
        (0, "b", 1, 1, 1.000001),
        (1, "a", 0, 1 / 3, 3),
        (1, "a", 1, 2 / 3, 2),
    ]
    rows += [(1, "quit", 2, 1, 1000), (2, "a", 2, 1, 1), (3, "a", 0, 0.5, 0), (3, "a", 2, 0.5, 0)]
    best = method(co.from_transitions(rows, 1 - 1e-12))
    assert [best.actions(x) for x in range(4)] == [["b"], ["a"], ["a"], ["a"]]
    assert abs(best.value(0) - 2.00000025e12) <= best.error_bound <= 1e-3 * best.value(0)


def test_large_classes_of_different_gains_keep_their_own_best_policies():
    """Each is too large to be solved in fractions. Its policy has settled long before 1 - 1e-7."""
    parts = [FAMILIES["garnet"](500, 4, 5, seed=seed) for seed in range(2)]

    def policy(discount):
        step = co.from_pairs(
            np.append(parts[0].states, parts[1].states + 500),
            np.append(parts[0].actions, parts[1].actions),
            sparse.block_diag([part.transitions for part in parts], format="csr"),
            np.append(parts[0].rewards, 3 + parts[1].rewards),
            discount,
        )
        return co.solve(step).columns()["action"]

    assert policy(1 - 1e-13) == policy(1 - 1e-6)


@more
@given(tables(rewards=(-2, -1, 0, 1, 3), may_end=False), st.sampled_from(METHODS))
def test_every_method_ends_near_discount_one_with_a_best_policy(rows, method):
    rows = [(x, a, y, p, np.sign(r) * (1 + y), ends) for x, a, y, p, r, ends in rows]
    discount = 1 - F(1, 2**40)
    best = method(co.from_transitions(in_floats(rows), float(discount)))
    truth = optimal_values(grouped(rows), discount)
    earned = policy_value(grouped(rows), best.policy, discount)
    assert all(abs(F(best.value(x)) - truth[x]) <= best.error_bound for x in truth)
    assert all(truth[x] - earned[x] <= 1e-9 * (1 + abs(truth[x])) for x in truth)
    assert all(best.policy(x) in best.actions(x) for x in truth)


def test_a_tie_through_the_discount_survives_its_rounding():
    rows = [(0, "wait", 1, 1, 0, False), (0, "take", 0, 1, 999, True), (1, "on", 1, 1, 1, False)]
    assert co.solve(co.from_transitions(rows, 0.999)).actions(0) == ["wait", "take"]


def test_values_that_only_just_fit():
    best = co.solve(co.from_transitions([(0, "a", 0, 1.0, 1e290)], 1 - 2.0**-40))
    assert best.value(0) == pytest.approx(1e290 * 2**40, rel=1e-12)


def test_an_ending_of_tiny_chance_is_an_ending():
    best = co.solve(
        co.from_transitions([(0, "a", 0, 1 - 1e-15, 1.0), (0, "a", 0, 1e-15, 1.0, True)])
    )
    assert best.value(0) == pytest.approx(1e15)


@each_method
@pytest.mark.parametrize("tol", [None, 1e-3])
def test_methods_end_where_the_greedy_policy_alternates(method, tol):
    rows = [(0, 0, 1, 1.0, 1.0), (0, 1, 2, 1.0, 2.0), (1, 0, 2, 1.0, 2.0), (2, 0, 1, 1.0, -1.0)]
    with pytest.raises(co.NoValueError):
        method(co.from_transitions(rows), tol=tol)
    best = method(co.from_transitions(rows, 1 - 2.0**-30), tol=tol and 1e6)
    assert abs(best.value(0) - 2**29) <= best.error_bound + 3


def test_the_actions_of_a_fair_bet():
    rows = [(1, "enter", 0, 1.0, 1.0), (0, "bet", 0, 0.5, 1.0), (0, "bet", 0, 0.5, -1.0)]
    assert co.solve(co.from_transitions(rows)).actions(1) == ["enter"]


@each_method
@each_arithmetic
def test_a_trap_does_not_block_the_other_states(method, number):
    half = number(HALF)
    rows = [("home", "road", "goal", half, 1, True), ("home", "road", "home", half, 1, False)]
    rows += [("home", "bog", "goal", number(F(99, 100)), 0, True)]
    rows += [("home", "bog", "stuck", number(F(1, 100)), 0, False)]
    rows += [("stuck", "wait", "stuck", 1, 1, False), ("stuck", "cry", "stuck", 1, 2, False)]
    step = co.from_transitions(rows, cost=True)
    best = method(step)
    assert (best.value("home"), best.value("stuck")) == (pytest.approx(2), math.inf)
    assert (best.actions("home"), best.actions("stuck")) == (["road"], ["wait", "cry"])
    assert best.q("home", "bog") == math.inf
    assert method(
        step, start=best, **{"policy": best.policy} if method is not co.solve else {}
    ).values == pytest.approx(best.values)


@each_arithmetic
@pytest.mark.parametrize(
    ("back", "outcome"), [(-3, -math.inf), (-2, "undefined"), (-1, "unbounded")]
)
def test_a_trap_that_both_pays_and_charges(number, back, outcome):
    rows = [(0, "end", 0, 1, 5, True), (0, "in", 1, 1, 9, False), (1, "on", 2, 1, number(2), False)]
    step = co.from_transitions([*rows, (2, "on", 1, 1, back, False), (2, "pay", 2, 1, -1, False)])
    if isinstance(outcome, str):
        with pytest.raises(co.NoValueError, match=outcome):
            co.solve(step)
    else:
        assert list(co.solve(step).values) == [5, outcome, outcome]


@more
@given(tables(rewards=(-2, -1, 0, 0, 1, 3)), st.booleans())
def test_a_policy_s_total_may_be_infinite_of_either_sign(rows, is_float):
    rows = [(x, a, y, p, np.sign(r) * (1 + y), ends) for x, a, y, p, r, ends in rows if a == 0]
    truth, patient = policy_value(grouped(rows), lambda _: 0, 1), patient_values(rows)
    step = co.from_transitions(in_floats(rows) if is_float else rows)
    try:
        found = co.evaluate(step, lambda _: 0)
    except co.NoValueError:
        signs = {np.sign(row[4]) for row in rows}
        assert set(truth.values()) == {None} or (None in truth.values() and {-1, 1} <= signs)
        return
    for x, value in truth.items():
        assert found.value(x) == (patient[x] if value is None else pytest.approx(value))


def test_a_total_that_may_be_either_infinity_is_undefined():
    fork = chain([[0, HALF, HALF, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    with pytest.raises(
        co.NoValueError, match="from state 0, the process may gain for ever or lose"
    ):
        co.evaluate(co.stage(fork, [0, 1, -1, 0]))
    assert list(co.evaluate(co.stage(fork, [0, 1, 0, 0])).values) == [math.inf, math.inf, 0, 0]


@each_arithmetic
def test_visits_of_an_absorbing_chain(number):
    h = number(HALF)
    walk = chain(
        [[1, 0, 0, 0, 0], [h, 0, h, 0, 0], [0, h, 0, h, 0], [0, 0, h, 0, h], [0, 0, 0, 0, 1]]
    )
    visits = co.occupancy(walk, start=2)
    assert list(visits.values) == pytest.approx([math.inf, 1, 2, 1, math.inf])
    assert visits.total([0, 1, 1, 1, 0]) == pytest.approx(4)
    with pytest.raises(co.NoValueError, match="use stationary"):
        co.occupancy(chain([[0, 1], [h, h]]), start=0)


def test_a_distribution_with_integer_chances_and_a_float_discount():
    step = co.from_transitions([(0, "go", 1, 1, -1), (1, "go", 1, 1, 5, True)], 0.9)
    assert list(co.distribution_after(step, lambda _: "go", start=0, steps=2).values) == [0, 1]


@each_method
@each_arithmetic
def test_a_discount_above_one_where_every_policy_fades(method, number):
    rows = [(0, "a", 0, "1/4", 1), (0, "a", 1, "3/4", 1), (0, "b", 1, 1, 2), (1, "a", 0, 1, 1)]
    rows += [(1, "b", 1, "1/2", 2), (1, "b", 0, "1/2", 2), (2, "a", 2, 1, 0)]
    step = with_discounts(rows, ["3/2", "1/2", 1], number)
    for tol in None, 1e-3:
        best = method(step, tol=tol)
        assert abs(best.values - [34, 18, 0]).max() <= best.error_bound <= (tol or 1e-9)
    assert co.occupancy(step, best.policy, start=0).total([1, 1, 0]) == pytest.approx(34)


@each_method
@each_arithmetic
def test_two_stable_actions_whose_mixture_explodes(method, number):
    rows = [(0, "a", 1, 1, 1), (0, "b", 2, 1, 1), (1, "a", 2, 1, 1), (1, "b", 0, 1, 1)]
    rows += [(2, a, y, "1/2", 1) for a, back in (("a", 0), ("b", 1)) for y in (2, back)]
    with pytest.raises(co.NoValueError, match="not shown finite"):
        method(with_discounts(rows, ["11/10", "11/10", "1/2"], number))


@more
@given(
    tables(rewards=(1, 2, 5), may_end=False),
    lists_of(st.sampled_from(["1/3", "3/4", "7/5"]), 4),
    st.booleans(),
)
def test_discounts_above_one_against_every_policy_s_eigenvalues(rows, discounts, is_float):
    rows = [(x, a, y, p, 1 + a) for x, a, y, p, *_ in rows]
    table, radius, values = grouped(rows), 0, []
    for actions in product(*table.values()):
        W = np.zeros((len(table), len(table)))
        for x, a in enumerate(actions):
            for y, p, *_ in table[x][a]:
                W[x, y] = p * F(discounts[x])
        radius = max(radius, abs(np.linalg.eigvals(W)).max())
        values.append(np.linalg.lstsq(np.eye(len(W)) - W, 1.0 + np.array(actions))[0])
    step = with_discounts(rows, discounts, float if is_float else F)
    if radius > 1 + 1e-9:
        with pytest.raises(co.NoValueError):
            co.solve(step)
    elif radius < 1 - 1e-9:
        assert co.solve(step).values.astype(float) == pytest.approx(np.max(values, axis=0))


@pytest.mark.parametrize("growth", [1.0005, 1.02])
def test_a_large_chain_with_discounts_above_one(growth):
    table = FAMILIES["garnet"](400, 1, 4)
    discounts = np.where(np.arange(400) % 10, growth, 0.9)
    states = co.Finite("X", range(400))
    loop = co.stage(co.Mark.from_matrix(states, states, table.transitions), 1.0, discounts)
    W = discounts[:, None] * table.transitions.toarray()
    assert (abs(np.linalg.eigvals(W)).max() < 1) == (growth < 1.01)
    if growth < 1.01:
        assert co.evaluate(loop).values == pytest.approx(
            np.linalg.solve(np.eye(400) - W, [1] * 400)
        )
    else:
        with pytest.raises(co.NoValueError, match="solve_horizon"):
            co.evaluate(loop)


@each_arithmetic
@pytest.mark.parametrize("sign", [1, -1])
def test_a_terminal_value_forbids_states_and_makes_dead_ends(number, sign):
    """Debt falls by at most 1 a period and must end at 0. Borrowing pays now."""
    debt, move = co.Finite("Debt", range(4)), co.Finite("Move", range(4))
    paid = {"reward" if sign > 0 else "cost": lambda x, a: sign * (a - x)}
    step = co.mdp(
        debt,
        move,
        lambda x, a: {a: 1},
        discount=number(F(11, 10)),
        legal=lambda x, a: a >= x - 1,
        **paid,
    )
    plan = co.solve_horizon([step] * 2, terminal=[0] + [-sign * math.inf] * 3)
    assert list(sign * plan[0].values) == pytest.approx([0, -1, -2.1, -math.inf])
    assert list(sign * plan[1].values) == [0, -1, -math.inf, -math.inf]
    assert (plan[0].actions(2), plan[0].error_bound < 1e-12) == ([1], True)
    with pytest.raises(co.ModelError, match="forbids a state"):
        co.solve_horizon([step], terminal=sign * math.inf)


def test_an_outcome_that_cannot_happen_does_not_bring_its_infinity():
    ends = co.from_transitions([(0, "quit", 0, 1.0, 3.0, True), (0, "on", 0, 1.0, 9.0, False)])
    assert co.solve_horizon([ends], terminal=-math.inf)[0].value(0) == 3
    myopic = co.from_transitions([(0, "on", 0, 1.0, 9.0)], 0)
    assert co.solve_horizon([myopic], terminal=-math.inf)[0].value(0) == 9


def test_a_period_that_pays_nothing_minimises_with_the_others():
    bit = co.Finite("Bit", [0, 1])
    free = co.stage(co.wire(bit @ bit, bit, lambda w: w[1]))
    plan = co.solve_horizon([free, co.mdp(bit, bit, lambda x, a: {x: 1}, cost=lambda x, a: x)])
    assert plan[0].actions(1) == [0]


def test_a_float_model_that_surely_stays_for_ever():
    assert co.solve(co.from_transitions([(0, "wait", 0, 1, 0.0)])).values.tolist() == [0]


def test_an_action_whose_future_grows_is_not_skipped():
    """Among many actions, those ruled out by their last known value are not looked at."""
    X, A = co.Finite("X", range(2)), co.Finite("A", range(70))
    rewards, discounts = np.full((2, 70), -9.0), np.zeros((2, 70))
    rewards[0, 0], rewards[0, 69], discounts[0, 69], rewards[1, 0] = 0.5, -1.0, 2.0, 1.0
    move = co.Mark.from_matrix(X @ A, X, sparse.csr_array(np.tile([0.0, 1.0], (140, 1))))
    step = co.stage(move, rewards.ravel(), discounts.ravel())
    for best in co.solve_horizon([step] * 2)[0], co.value_iteration(step, tol=1e-6):
        assert (best.value(0), best.policy(0)) == (pytest.approx(1), 69)


def lake(seed, side, holes, slip, fall, win):
    """The rows of a slippery lake, whose holes and far corner are never left."""
    is_hole = np.random.default_rng(seed).random(side**2) < holes
    is_hole[[0, -1]], goal, ways = False, side**2 - 1, [(0, 1), (1, 0), (0, -1), (-1, 0)]
    for x, a in product(range(side**2), range(4)):
        if is_hole[x] or x == goal:
            yield x, a, x, 1.0, 0.0
            continue
        for turn, chance in (0, 1 - 2 * slip), (1, slip), (3, slip):
            cell = np.add(divmod(x, side), ways[(a + turn) % 4]).clip(0, side - 1)
            y = int(cell @ [side, 1])
            yield x, a, y, chance, float(fall * is_hole[y] + win * (y == goal))


@pytest.mark.parametrize(
    "shape", [(0, 21, 0.05, 0.1, 0, 1), (1, 21, 0.1, 0.1, -1, 0), (2, 21, 0.05, 0.01, -1, 1)]
)
def test_a_lake_on_which_a_policy_can_dawdle_for_an_age(shape):
    """The policy is evaluated by squaring its matrix, and no action beats it."""
    rows = list(lake(*shape))
    x, a, y, chances, rewards = map(np.array, zip(*rows, strict=True))
    moves, paid = (
        sparse.csr_array((chances, (4 * x + a, y))),
        np.bincount(4 * x + a, chances * rewards),
    )
    step = co.from_transitions(rows)
    best = co.solve(step)
    taken = 4 * np.arange(len(best.states)) + best.columns()["action"]
    earned, power = paid[taken], moves[taken].toarray()
    for _ in range(36):
        earned, power = earned + power @ earned, power @ power
    assert best.error_bound < 1e-7
    assert abs(earned - best.values).max() < 1e-7
    assert (paid + moves @ earned - np.repeat(earned, 4)).max() < 1e-7


@pytest.mark.parametrize("rare", [1e-9, 1e-12])
def test_a_prize_behind_two_rare_moves_is_reached_by_idling(rare):
    rows = [(0, "on", 0, 1 - rare, 0), (0, "on", 1, rare, 0), (1, "back", 0, 1, 0)]
    rows += [(1, "try", 0, 1 - rare, 0), (1, "try", 2, rare, 0)]
    stops = [(0, "stop", 0, 1, 1), (2, "stop", 2, 1, 2)]
    best = co.solve(co.from_transitions(rows + [(*row, True) for row in stops]))
    assert (best.value(0), best.policy(0)) == (pytest.approx(2), "on")
    long = co.solve_average(co.from_transitions(rows + stops))
    assert abs(long.gain(0) - 2) <= long.error_bound < 1e-12


def fork(discount, loss, padding=0, **options):
    """Two ways to earn 1 for ever, one of which costs a little to take."""
    rows = [("fork", "left", "a", 1.0, 1.0), ("fork", "right", "b", 1.0, 1.0 - loss)]
    rows += [(x, "left", x, 1.0, 1.0) for x in ("a", "b", *range(padding))]
    return co.from_transitions(rows, discount, **options)


@pytest.mark.parametrize("leak", [1e-9, 3e-11, 1e-13])
@pytest.mark.parametrize(("loss", "best"), [(1e-4, ["left"]), (0, ["left", "right"])])
def test_actions_are_told_apart_where_their_futures_never_meet(leak, loss, best):
    assert co.solve(fork(1 - leak, loss)).actions("fork") == best


def test_a_large_model_does_not_list_a_doubt_as_a_tie():
    with pytest.raises(co.ConvergenceError, match="cannot tell which actions at state 'fork'"):
        co.solve(fork(1 - 1e-13, 1e-4, padding=500)).actions("fork")


def test_actions_under_a_risk_are_told_apart_near_discount_one_or_refused():
    rows = [(x, a, y, 0.5, x - 0.01 * a) for x in (0, 1) for a in (0, 1) for y in (0, 1)]
    near, nearer = (
        co.solve(co.from_transitions(rows, 1 - leak, risk=co.risk.CVaR(0.75)))
        for leak in (1e-9, 1e-13)
    )
    assert near.actions(0) == near.actions(1) == [0]
    with pytest.raises(co.ConvergenceError, match="cannot tell which actions"):
        nearer.actions(0)


@pytest.mark.parametrize(
    ("solve", "discount"), [(co.solve, 0.9), (co.policy_iteration, 0.9), (co.solve_average, 1)]
)
def test_rewards_that_underflow_are_refused(solve, discount):
    rows = [(0, "go", 1, 1.0, 1e-310), (1, "go", 0, 1.0, 3e-310)]
    with pytest.raises(co.ModelError, match="Scale them up"):
        solve(co.from_transitions(rows, discount))


def test_values_that_underflow_beside_a_large_reward_have_a_true_bound():
    best = co.solve(co.from_transitions([(0, "a", 0, 1.0, 1e-320), (0, "b", 0, 1.0, -1.0)], 0.3))
    error = abs(F(best.value(0)) - F(1e-320) / (1 - F(0.3)))
    assert 0 < error <= best.error_bound
