"""REINFORCE and actor-critic on NumPy alone, against exact values and exact gradients."""

import pickle
from fractions import Fraction
from random import Random

import numpy as np
import pytest

import catoptics as co
from catoptics.effects import OrderError
from catoptics.examples.corridor import Cells, Moves, blind, corridor
from catoptics.learning import (
    MLP,
    ActorCritic,
    LearningError,
    QLearning,
    Reinforce,
    compare,
    load,
    train,
)  # fmt: skip

KINDS = Reinforce, ActorCritic
ROWS = [
    ("ill", "rest", "well", 0.8, 3.0),
    ("ill", "rest", "ill", 0.2, 3.0),
    ("ill", "work", "ill", 1.0, 2.0),
    ("well", "work", "well", 0.9, 0.0),
    ("well", "work", "ill", 0.1, 0.0),
]


def nothing(cell):
    return [1]


def one_hot(cell):
    return np.eye(3)[cell]


def walk(max_steps=None):
    return co.simulator(corridor(), start=0, max_steps=max_steps)


def softmax_loop(preferences):
    right = 1 / (1 + np.exp(preferences[1::2] - preferences[::2]))
    chances = co.Mark.from_matrix(Cells, Moves, np.column_stack([right, 1 - right]))
    return co.policy(step := corridor(), chances) >> step


def test_the_corridor_has_the_textbooks_value_and_gradient():
    assert co.evaluate(blind(Fraction(1, 3))).value(0) == -15
    assert co.differentiate(lambda p: blind(p[0]), at=[Fraction(1, 2)]).values[0, 0] == 8
    slopes = co.differentiate(lambda theta: softmax_loop(np.tile(theta, 3)), at=[0.0, 0.0])
    assert slopes.values[0] == pytest.approx([2, -2])


@pytest.mark.parametrize("learner", [Reinforce, lambda **given: ActorCritic(n=2, **given)])
def test_the_mean_step_of_an_episode_is_the_exact_gradient(learner):
    learned = train(learner(discount=1, step_size=1e-9), walk(), steps=20_000, seed=0)
    moved = [learned.memory.actor.rows[x].q[a] for x in Cells for a in Moves]
    exact = co.differentiate(softmax_loop, at=np.zeros(6)).values[0]
    assert np.divide(moved, 1e-9 * len(learned.returns)) == pytest.approx(exact, abs=0.6)
    assert abs(exact).min() > 2.9


def test_reinforce_finds_the_random_policy_of_the_blind_walker():
    learned = train(Reinforce(discount=1, features=nothing), walk(), steps=20_000, seed=0)
    p = learned.chances(0)["right"]
    assert p == pytest.approx(2 - 2**0.5, abs=0.05)
    assert co.evaluate(blind(p)).value(0) > -11.8  # The best is -11.66, and it starts at -12.


@pytest.mark.parametrize("kind", KINDS)
def test_one_hot_features_are_the_table(kind):
    table, linear = (
        train(kind(discount=1, features=f), walk(), steps=1500, seed=0) for f in (None, one_hot)
    )
    assert table.returns == linear.returns
    assert [table.policy(x) for x in Cells] == ["right", "left", "right"]
    assert table.chances(1) == pytest.approx(linear.chances(1))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("prize", "step_size"), [(1, None), (1e8, 0.1)])
def test_features_are_the_table_where_a_state_repeats(kind, prize, step_size):
    bandit = co.from_transitions([(0, "a", 0, 1, prize), (0, "b", 0, 1, 0)], discount=0.5)
    env = co.simulator(bandit, max_steps=5)
    table, linear = (
        train(kind(discount=0.5, features=f, step_size=step_size), env, steps=300, seed=0)
        for f in (None, nothing)
    )
    assert table.returns == linear.returns


@pytest.mark.parametrize("kind", KINDS)
def test_the_critic_values_the_policy_through_masks_costs_and_truncation(kind):
    model = co.from_transitions(ROWS, discount=0.7, cost=True)
    env = co.simulator(model, start="ill", max_steps=3)
    learned = train(kind(discount=0.7), env, steps=6000, seed=0)
    assert learned.policy("ill") == "rest" and learned.chances("well") == {"work": 1}
    policy = co.Mark.kernel(env.states, env.actions, learned.chances)
    exact = co.evaluate(model, policy).value
    assert [learned.value(x) for x in env.states] == pytest.approx(
        [*map(exact, env.states)], abs=0.4
    )


def test_by_default_the_units_of_rewards_do_not_matter():
    def chance(scale):
        rows = [(*row[:4], -scale * row[4]) for row in ROWS]
        env = co.simulator(co.from_transitions(rows, discount=0.7), max_steps=9)
        learner = ActorCritic(discount=0.7, features=lambda x: [1, x == "ill"])
        return train(learner, env, steps=300, seed=0).chances("ill")["rest"]

    assert chance(1e-9) == pytest.approx(chance(1)) == chance(1e9)


def test_a_choice_with_no_reward_does_not_move_the_end_of_the_trail():
    learner = Reinforce(discount=1, critic_step_size=1)
    memory = learner.initial(Random(0))
    memory.critic.row("far", "a").q["a"], memory.critic.row("near", "a").q["a"] = 100, 10
    with pytest.raises(OrderError):
        learner.reward(memory, 1, "near", "a")
    learner.reward(learner.choice(memory, "start", "a")[0], 1, "near", "a")
    learner.end(learner.choice(memory, "near", "a")[0], False, "far", "a")
    assert learner.estimates(memory, "start", "a") == [11]


@pytest.mark.parametrize("features", [None, one_hot])
def test_a_result_is_saved_pickled_and_resumed(features, tmp_path):
    learner = ActorCritic(discount=1, features=features)
    first = train(learner, walk(), steps=200, seed=0)
    first.save(tmp_path / "run")
    copies = first, load(tmp_path / "run", learner, walk()), pickle.loads(pickle.dumps(first))
    more = [train(learner, walk(), steps=200, seed=1, resume=c).chances(1) for c in copies]
    assert more[0] == more[1] == more[2] != first.chances(1)
    other = ActorCritic(discount=1, features=None if features else one_hot)
    with pytest.raises(LearningError, match="cannot go on"):
        train(other, walk(), steps=1, resume=first)
    with pytest.raises(LearningError, match="cannot go on"):
        load(tmp_path / "run", other, walk())


def test_they_are_compared_with_the_others():
    learners = [kind(discount=1) for kind in (*KINDS, QLearning)]
    result = compare(learners, walk(50), steps=600, seeds=2, points=2, workers=1)
    assert [curve.mean[-1] for curve in result.gaps.values()] == [0, 0, 0]


def test_a_greedy_learners_policy_is_sure():
    assert train(QLearning(discount=1), walk(), steps=500, seed=0).chances(1) == {"left": 1}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"features": nothing, "network": MLP()}, "not both"),
        ({"optimiser": print}, "give network= too"),
        ({"critic_step_size": 0}, "learns nothing"),
        ({"features": 3}, "features must be"),
        ({"n": 0}, "n must"),
    ],
)
def test_bad_settings_are_named(given, message):
    with pytest.raises(LearningError, match=message):
        Reinforce(discount=1, **given)
