from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from scipy.sparse import csr_array, csr_matrix

import catoptics as co
from catoptics.examples.robot import robot

AXES = "state", "action", "next_state"
ACTION_FIRST = "action", "state", "next_state"


def random_model(n_states, n_actions):
    """`Q[s, a, s']`, with some chances of 0, and a reward for each of its entries."""
    rng = np.random.default_rng(0)
    shape = n_states, n_actions, n_states
    weights = rng.random(shape) * (rng.random(shape) < 0.7) + np.eye(n_states)[:, None]
    return weights / weights.sum(2, keepdims=True), rng.normal(size=shape)


def q_star(chances, rewards):
    q = np.zeros(rewards.shape)
    for _ in range(60):
        q = rewards + 0.5 * chances @ q.max(1)
    return q


def check(step, chances, rewards):
    best, q = co.solve(step), q_star(chances, rewards)
    assert best.choices.tolist() == q.argmax(1).tolist()
    assert best.q_values == pytest.approx(q[q > -np.inf])
    assert np.array_equal(best.legal_pairs, np.nonzero(q > -np.inf))


def objects(matrices):
    held = np.empty(len(matrices), object)
    held[:] = list(map(csr_matrix, matrices))
    return held


FORMS = [np.asarray, np.ndarray.tolist, list, objects, lambda x: tuple(map(csr_array, x))]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("n_actions", [2, 3])
def test_named_axes_are_read_in_any_order(form, order, n_actions):
    chances, rewards = random_model(3, n_actions)
    given = (form(array.transpose(order)) for array in (chances, rewards))
    step = co.from_arrays(*given, 0.5, axes=[AXES[k] for k in order])
    check(step, chances, (chances * rewards).sum(2))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2)])
@pytest.mark.parametrize("shape", [(4, 2), (2, 4), (1, 3), (3, 1), (1, 1)])
def test_shapes_that_can_be_read_in_one_way_need_no_names(form, order, shape):
    chances, rewards = random_model(*shape)
    paid, given = rewards[..., 0], form(chances.transpose(order))
    for each in paid, paid.T, list(paid.T), csr_array(paid):
        check(co.from_arrays(given, each, 0.5), chances, paid)
    by_state = co.solve(co.from_arrays(given, paid[:, 0], 0.5))
    assert by_state.values == pytest.approx(q_star(chances, paid[:, :1] + 0 * paid).max(1))


def test_as_many_states_as_actions_must_be_named():
    chances, rewards = random_model(3, 3)
    by_action, paid = chances.swapaxes(0, 1), rewards[..., 0]
    with pytest.raises(co.ModelError) as error:
        co.from_arrays(chances, paid, 0.5)
    assert f"axes={AXES} or axes={ACTION_FIRST}" in str(error.value)
    with pytest.raises(co.ModelError, match=r"\('state', 'action'\) or .*\('action', 'state'\)"):
        co.from_arrays(by_action, paid, 0.5, axes=ACTION_FIRST)
    check(co.from_arrays(chances, paid, 0.5, axes=AXES), chances, paid)
    for given, names in (paid, AXES[:2]), (paid.T, ACTION_FIRST[:2]):
        step = co.from_arrays(by_action, given, 0.5, axes=ACTION_FIRST, reward_axes=names)
        check(step, chances, paid)


def test_an_illegal_pair_may_have_any_row():
    chances, rewards = random_model(4, 3)
    paid, given = rewards[..., 0].copy(), chances.copy()
    paid[0, 0] = paid[2, 1] = -np.inf
    given[0, 0], given[2, 1] = np.nan, 0
    check(co.from_arrays(given, paid, 0.5), chances, paid)
    costs = co.solve(co.from_arrays(given, cost=-paid, discount=0.5))
    assert costs.q_values == pytest.approx(-q_star(chances, paid)[paid > -np.inf])
    rewards[0, 0] = rewards[2, 1] = -np.inf
    means = np.where(paid > -np.inf, (chances * rewards.clip(-99)).sum(2), paid)
    check(co.from_arrays(given, rewards, 0.5), chances, means)


def test_fractions_stay_exact_and_each_outcome_keeps_its_reward():
    half = Fraction(1, 2)
    step = co.from_arrays([[[half, half], [half, half]]], [[[0, 3], [0, 3]]], Fraction(2, 3))
    assert co.solve(step).q_values.tolist() == [Fraction(9, 2)] * 2
    run = co.simulate(step, [0, 0], start=0, steps=20, seed=0)
    assert run.rewards.tolist() == [3 * state for state in run.states[1:]]


@pytest.mark.parametrize("form", [np.asarray, objects])
def test_limits_have_the_axes_of_the_transitions(form):
    chances, rewards = random_model(3, 2)
    by_action = chances.swapaxes(0, 1)
    limits = co.risk.Intervals(lower=form(0.8 * by_action), upper=form(1.2 * by_action))
    for paid in rewards[..., 0], rewards.swapaxes(0, 1):
        one, two = (
            co.solve(co.from_arrays(form(by_action), paid, 0.5, risk=risk)).values
            for risk in (limits, co.risk.Intervals(relative=0.2))
        )
        assert one == pytest.approx(two)


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        ((np.ones((6, 1)), np.ones(6)), {}, "use from_pairs"),
        ((csr_array(np.ones((6, 1))), np.ones(6)), {}, "use from_pairs"),
        ((np.ones((3, 3, 2)), 1), {}, "name them with axes="),
        ((np.ones((3, 2, 3)) / 3, np.ones(6)), {}, "3 states and 2 actions"),
        ((np.ones((3, 2, 3)) / 3, 1), {"axes": "sas"}, "axes must list all"),
        ((np.ones((3, 2, 3)) / 3, 1), {"axes": AXES[:2]}, "axes must list all"),
        ((np.ones((3, 2, 3)) / 3, 1), {"axes": ACTION_FIRST}, "does not fit"),
        ((np.ones((3, 2, 3)) / 3,), {}, "needs rewards"),
        ((np.ones((3, 2, 3)), 1), {}, "state 0, action 0"),
        (([np.eye(2), csr_array(np.eye(3))], 1), {}, "different shapes"),
    ],
)
def test_bad_arrays(given, options, cause):
    with pytest.raises(co.CatopticsError, match=cause):
        co.from_arrays(*given, **options)


def test_the_arrays_of_every_kind_of_solution_agree_with_its_labels():
    step = robot()
    actions = list(step.dom.forward.whole.right)
    for best in (
        co.solve(step),
        co.solve_horizon([step] * 3)[1],
        co.solve_average(robot(discount=1)),
    ):
        assert [actions[k] for k in best.choices] == list(map(best.policy, best.states))
        best.q_values[:] = 0
        assert best.q_values.tolist() == [best.q(*pair) for pair in step.dom.forward]
    soft = co.solve(step, choice=co.Logit(1))
    assert soft.q_values - soft.values[soft.legal_pairs[0]] == pytest.approx(
        np.log(soft.chances[soft.legal_pairs])
    )
    with pytest.raises(co.WiringError, match="draws at random"):
        _ = soft.choices


@pytest.mark.parametrize("array", ["choices", "q_values", "legal_pairs"])
def test_a_continuous_model_has_no_arrays(array):
    step = co.stage(co.Euc.arrow(co.R @ co.R, co.R, sum), cost=lambda p: p[0] ** 2 + p[1] ** 2)
    with pytest.raises(co.WiringError, match="only a finite model"):
        getattr(co.solve(step), array)
