"""Learners with `features=` and with eligibility traces."""

import gc
import pickle
import tracemalloc
from dataclasses import replace
from functools import partial
from random import Random

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from hypothesis import given, settings
from hypothesis import strategies as st

import catoptics as co
from catoptics import learning as rl
from catoptics.examples.robot import robot
from catoptics.examples.walk import grouped, walking

LEARNERS = [rl.QLearning, rl.Sarsa, rl.ExpectedSarsa, rl.MonteCarlo, partial(rl.NStepSarsa, n=3)]
TRACED = [partial(kind, trace_decay=0.8) for kind in LEARNERS[:3]]


class Drift(gymnasium.Env):
    """A point that moves at random in a square. Action 1 pays in the right half, and 0 in the left.

    It reuses one array for its observations, as some environments do.
    """

    observation_space, action_space = Box(0, 1, (2,), float), Discrete(2)

    def __init__(self, actions=2, masks=False, spoil_at=None):
        self.action_space, self.masks, self.spoil_at = Discrete(actions), masks, spoil_at
        self.point, self.count = np.zeros(2), 0

    def _moved(self):
        self.point[:] = np.nan if self.count == self.spoil_at else self.np_random.random(2)
        self.mask = np.append(1, self.np_random.integers(2, size=self.action_space.n - 1))
        return {"action_mask": self.mask} if self.masks else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.point, self._moved()

    def step(self, action):
        assert self.mask[action] or not self.masks
        reward, self.count = float(action == (self.point[0] > 0.5)), self.count + 1
        return self.point, reward, False, False, self._moved()


class Baird(gymnasium.Env):
    """Six dashed actions lead to an upper state, and the solid one to the lower state."""

    observation_space, action_space = Discrete(7), Discrete(7)

    def reset(self, *, seed=None, options=None):
        return 6, {}

    def step(self, action):
        return action, 0.0, False, False, {}


def star(state):
    return [2 * (k == state) for k in range(6)] + [0, 1] if state < 6 else [0] * 6 + [1, 2]


def tiled(kind=rl.Sarsa, **settings):
    return kind(discount=0.5, features=rl.Tiles(Drift.observation_space, 4, 4), **settings)


@pytest.mark.parametrize("kind", LEARNERS + TRACED)
@pytest.mark.parametrize(
    "settings", [{}, {"step_size": 0.3, "prior": 2}, {"step_size": rl.Linear(1, 0.1, 50)}]
)
def test_one_hot_features_reproduce_the_table_step_for_step(kind, settings):
    lake = gymnasium.make("FrozenLake-v1", reward_schedule=(1, -1, -0.01))
    for env, states in (lake, range(16)), (co.simulator(robot(), max_steps=9), ["high", "low"]):
        learner = kind(discount=0.9, **settings)
        one_hot = replace(learner, features=lambda x, states=states: [x == y for y in states])
        table, linear = (rl.train(each, env, steps=300, seed=1) for each in (learner, one_hot))
        assert table.returns == linear.returns
        for x in states:
            for a in table.legal(x):
                assert linear.q(x, a) == pytest.approx(table.q(x, a), abs=1e-9)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.5, 1]))
def test_sarsa_follows_the_textbooks_recursion(seed, decay):
    rng, discount, alpha = np.random.default_rng(seed), 0.9, 0.4
    phi = rng.normal(size=(4, 3)) * rng.integers(2, size=(4, 3))
    states, rewards = rng.integers(4, size=12).tolist(), rng.normal(size=11)
    learner = rl.Sarsa(
        discount=discount, step_size=alpha, trace_decay=decay, features=phi.__getitem__
    )
    memory, w, z, actions = learner.initial(Random(seed)), np.zeros((2, 3)), np.zeros((2, 3)), []
    for x, reward, y in zip(states, rewards, states[1:], strict=False):
        actions.append(learner.choice(memory, x, [0, 1])[1])
        learner.reward(memory, reward, y, [0, 1])
    actions.append(learner.choice(memory, states[-1], [0, 1])[1])
    for t, reward in enumerate(rewards):
        here, there = (np.outer(np.eye(2)[actions[k]], phi[states[k]]) for k in (t, t + 1))
        step = alpha / max(1, *(phi[states[: t + 2]] ** 2).sum(axis=1))
        z = discount * decay * z + step * (1 - discount * decay * np.vdot(z, here)) * here
        w += (reward + discount * np.vdot(w, there) - np.vdot(w, here)) * z
    assert memory.weights == pytest.approx(w, abs=1e-8)


@pytest.mark.parametrize("features", [None, lambda x: [x == 0, x == 1, x == 2]])
def test_q_learning_cuts_its_trace_where_it_explores(features):
    class Last(rl.Exploration):
        def chances(self, row):
            return [0] * (len(row.actions) - 1) + [1]

    def first_value(kind):
        learner = kind(
            discount=1, trace_decay=1, step_size=1, exploration=Last(), features=features
        )
        memory = learner.initial(Random(0))
        learner.choice(memory, 1, ["good"])
        learner.end(learner.reward(memory, 5, 2, []), True, 2, [])
        learner.choice(memory, 0, ["go"])
        learner.reward(memory, 0, 1, ["good", "bad"])
        learner.choice(memory, 1, ["good", "bad"])
        return learner.estimates(learner.reward(memory, -3, 2, []), 0, ["go"])

    assert (first_value(rl.QLearning), first_value(rl.Sarsa)) == ([5], [-3])


@pytest.mark.parametrize("kind", LEARNERS + TRACED)
@pytest.mark.parametrize("features", [None, lambda x: [1, x, x % 2]])
def test_an_end_that_is_learned_late_counts_as_one_known_at_once(kind, features):
    def estimates(last_actions):
        learner = kind(discount=0.9, prior=1, features=features)
        memory = learner.initial(Random(0))
        for _ in range(2):
            for x, y in (2, 1), (1, 2), (2, 0):
                learner.choice(memory, x, "a")
                learner.reward(memory, x, y, "a" if y else last_actions)
            learner.end(memory, True, 0, last_actions)
        return [learner.estimates(memory, x, "a")[0] for x in (1, 2)]

    assert estimates("a") == pytest.approx(estimates(""))


@pytest.mark.parametrize(
    ("kind", "scale", "fixpoint"),
    [(rl.Sarsa, 10, [1 / 2, 2 / 3]), (rl.MonteCarlo, 1, [7 / 18, 13 / 18])],
)
def test_td_and_monte_carlo_reach_their_different_fixpoints(kind, scale, fixpoint):
    learner = kind(discount=1, features=grouped, step_size=rl.Power(1, scale, offset=scale - 1))
    learned = rl.train(learner, co.simulator(walking(), start=3), steps=30_000, seed=0)
    assert [learned.value(1), learned.value(5)] == pytest.approx(fixpoint, abs=0.03)


@given(st.lists(st.floats(-1, 3), min_size=2, max_size=2), st.integers(1, 5))
def test_each_tiling_has_one_tile_where_the_definition_puts_it(point, tilings):
    tiles = rl.Tiles(Box(0, 2, (2,)), tilings, tiles=[2, 4])
    grids = tiles(point).reshape(tilings, 5, 3)
    for k, grid in enumerate(grids):
        inside = np.clip(point, 0, 2 - 1e-9) * [1, 2]
        shifted = inside + np.array([k, 3 * k % tilings]) / tilings
        [[row, column]] = np.argwhere(grid)
        assert (abs(shifted - [column + 0.5, row + 0.5]) <= 0.5 + 1e-9).all()


@pytest.mark.parametrize("kind", LEARNERS[:3] + TRACED[1:2])
def test_tiles_learn_from_continuous_observations(kind):
    learned = rl.train(tiled(kind), Drift(), steps=1500, seed=0)
    assert [learned.policy(np.array([x, 0.5])) for x in (0.15, 0.85)] == [0, 1]
    again = pickle.loads(pickle.dumps(learned))
    assert again.value([0.2, 0.2]) == learned.value([0.2, 0.2]) == pytest.approx(2, abs=0.5)


def test_tiles_have_defaults_of_their_own_which_any_setting_overrides():
    assert tiled().step_size == 0.5 and tiled().exploration != rl.EpsilonGreedy()
    chosen = tiled(step_size=rl.Power(0.5), exploration=rl.EpsilonGreedy())
    assert (chosen.step_size, chosen.exploration) == (rl.Power(0.5), rl.EpsilonGreedy())


def test_a_mask_that_cannot_be_looked_up_is_asked_for():
    learned = rl.train(tiled(), Drift(masks=True), steps=1000, seed=0)
    with pytest.raises(rl.LearningError, match=r"policy\(observation, legal\)"):
        learned.policy([0.9, 0.5])
    assert [learned.policy([0.9, 0.5], legal) for legal in ([0], [0, 1])] == [0, 1]
    assert learned.q([0.9, 0.5], 1) > learned.q([0.9, 0.5], 0)


@pytest.mark.parametrize("step_size", [0.1, 0.35, 1])
@pytest.mark.parametrize("seed", range(5))
def test_bairds_counterexample_stops_early(step_size, seed):
    """The textbook's step is 0.01, times an importance ratio of 7. Ours is divided by 5."""
    learner = rl.QLearning(
        discount=0.99,
        features=star,
        initial_weights=[1, 1, 1, 1, 1, 1, 10, 1],
        exploration=rl.EpsilonGreedy(1),
        step_size=step_size,
    )
    assert [rl.train(learner, Baird(), steps=0).value(x) for x in (0, 6)] == [3, 12]
    with pytest.raises(rl.LearningError, match="diverged") as caught:
        rl.train(learner, Baird(), steps=2000, seed=seed)
    assert np.isfinite(caught.value.learned.memory.weights).all()


def test_large_features_that_come_late_are_no_divergence():
    rows = [(x, "go", (x + 1) % 3, 1, 1) for x in range(3)]
    env = co.simulator(co.from_transitions(rows, 0.5), start=0)
    learner = rl.Sarsa(discount=0.5, features=lambda x: [1e6 if x == 2 else 1])
    assert rl.train(learner, env, steps=500, seed=0).value(2) < 3


def test_a_rare_state_that_extrapolates_is_no_divergence():
    rows = [(x, "go", (x + 1) % 1500, 1, 1) for x in range(1500)]
    env = co.simulator(co.from_transitions(rows, 0.5), start=0)
    learner = rl.Sarsa(discount=0, step_size=1, features=lambda x: [0.04 if x else 1])
    # Each lap takes the weight from 1 towards 25, at which the common states are right.
    learned = rl.train(learner, env, steps=3000, seed=0)
    assert learned.value(0) == pytest.approx(25 - 24 * (1 - 0.04**2) ** 1499)


def test_a_longer_horizon_on_resuming_is_no_divergence():
    env = co.simulator(co.from_transitions([(0, "go", 0, 1, 1)], 0.5))
    short = rl.Sarsa(discount=0, features=lambda _: [1], step_size=1)
    first = rl.train(short, env, steps=5)
    assert rl.train(replace(short, discount=1), env, steps=500, resume=first).value(0) == 501


class Counter(Baird):
    observation_space, count = Discrete(10**9), 0

    def step(self, action):
        self.count += 1
        return super().step(self.count)


@pytest.mark.parametrize(
    ("env", "features"), [(Drift(20, masks=True), tiled().features), (Counter(), lambda _: [1])]
)
def test_memory_does_not_grow_with_the_steps(env, features, monkeypatch):
    monkeypatch.setattr("catoptics.learning.environments._MASKS_KEPT", 20)

    used = []

    def epsilon(step):
        if step in (200, 800):
            gc.collect()
            used.append(tracemalloc.get_traced_memory()[0])
        return 0.1

    learner = replace(
        tiled(trace_decay=0.5, exploration=rl.EpsilonGreedy(epsilon)), features=features
    )
    tracemalloc.start()
    rl.train(learner, env, steps=800, seed=0)
    tracemalloc.stop()
    assert used[1] - used[0] < 12_000  # That is 20 bytes a step.


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: rl.Tiles(gymnasium.make("CartPole-v1").observation_space), "1 .* is unbounded"),
        (lambda: rl.Tiles(Box(0, np.finfo(np.float32).max, (1,))), "unbounded.*low= and high="),
        (lambda: rl.Tiles(Box(0, 1, (2,)), low=[0, 1]), "coordinate 1 .* no width"),
        (lambda: rl.Tiles(Box(0, 1, (2,)), low=[0, 0, 0]), "one for each coordinate"),
        (lambda: rl.Tiles(Box(0, 1, (2,)), tiles=2.5), "tiles"),
        (lambda: rl.Tiles(Box(0, 1, (12,))), "too many"),
        (lambda: rl.Tiles(Discrete(3)), "cover a Box"),
        (lambda: rl.Tiles(Box(0, 1, (2,)))([0.5]), "cover 2 coordinates"),
        (lambda: rl.Tiles(Box(0, 1, (1,)))([np.nan]), "not a number for each"),
        (lambda: rl.Sarsa(discount=1, features=rl.Tiles), "features must be"),
        (lambda: rl.Sarsa(discount=1, trace_decay=2), "trace_decay must be"),
        (lambda: rl.Sarsa(discount=1, initial_weights=[1]), "go with features="),
        (lambda: tiled(initial_weights=[[1]]), "finite number for each feature"),
        (lambda: rl.train(tiled(initial_weights=[1]), Drift(), steps=1), "weights for 1"),
        (lambda: rl.MonteCarlo(discount=1, trace_decay=0.5), "takes no trace_decay"),
        (lambda: rl.train(rl.Sarsa(discount=1), Drift(), steps=1), "features=Tiles"),
        (lambda: rl.train(tiled(), Drift(spoil_at=7), steps=9), r"observation array\(\[nan"),
        (lambda: rl.train(tiled(), Drift(), steps=1).policy([0, np.inf]), "not finite"),
        (lambda: rl.train(tiled(), Drift(), steps=1).has_seen([0, 0]), "no record"),
        (lambda: rl.train(tiled(exploration=rl.UCB()), Drift(), steps=1), "counts the visits"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(rl.LearningError, match=message):
        attempt()


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (lambda _: 1, "not a flat list"),
        (lambda _: ["a"], "not a flat list"),
        (lambda _: [np.nan], "not all finite"),
        (lambda x: [1] * (1 + (x[0] > 0.5).item()), "there are weights for"),
    ],
)
def test_bad_features_are_named(features, message):
    with pytest.raises(rl.LearningError, match=message):
        rl.train(rl.Sarsa(discount=0.5, features=features), Drift(), steps=50, seed=0)


def test_weights_are_not_resumed_under_other_tiles():
    other = replace(tiled(), features=rl.Tiles(Drift.observation_space, 4, 4, high=2))
    with pytest.raises(rl.LearningError, match="were learned with Tiles"):
        rl.train(other, Drift(), steps=1, resume=rl.train(tiled(), Drift(), steps=5))


@pytest.mark.parametrize("features", [None, lambda _: [1]])
def test_one_part_can_be_replaced(features):
    class Median(rl.QLearning):
        @property
        def parts(self):
            return super().parts._replace(loss=rl.loss(np.sign, "absolute error"))

    rows = [(0, "go", 0, 0.8, 1), (0, "go", 0, 0.2, 101)]
    env = co.simulator(co.from_transitions(rows, 0.5))
    learned = rl.train(Median(discount=0, features=features), env, steps=2000, seed=0)
    assert learned.value(0) == pytest.approx(1, abs=0.1)


def replaced(kind, **parts):
    class Changed(kind):
        @property
        def parts(self):
            return super().parts._replace(**parts)

    return Changed


@pytest.mark.parametrize("features", [None, lambda x: [x == "high", x == "low"]])
@pytest.mark.parametrize("kind", [rl.QLearning, rl.Sarsa, rl.MonteCarlo])
def test_a_replaced_approximator_decides_choices_targets_and_results(kind, features):
    def negated(wires):
        table, (row, action) = wires
        if features is None:
            return (row, action, -1.0), -row.q[action]
        index = row.features.positions + 2 * table.actions.index(action)
        return (table, index, -np.ones(1)), -table.q[index].sum()

    env = co.simulator(robot(), max_steps=9)
    usual, mirrored = (
        rl.train(each(discount=0.9, features=features), env, steps=300, seed=0)
        for each in (kind, replaced(kind, approximator=rl.approximator(negated, "negated")))
    )
    assert mirrored.returns == usual.returns
    assert mirrored.value("low") == pytest.approx(usual.value("low"))
    [weight] = mirrored.memory.estimates("low", [usual.policy("low")])
    assert weight == pytest.approx(-usual.value("low")) != 0
    with pytest.raises(rl.LearningError, match="goes with features="):
        rl.train(replaced(kind, approximator=rl.linear)(discount=1), env, steps=1)


@pytest.mark.parametrize("kind", [rl.QLearning, rl.MonteCarlo])
def test_a_replaced_target_or_optimiser_is_the_one_that_runs(kind):
    def values(**parts):
        learner = replaced(kind, **parts)(discount=1, step_size=1)
        memory = learner.initial(Random(0))
        for _ in range(2):
            for x, actions in (0, "a"), (1, ""):
                learner.reward(learner.choice(memory, x, "a")[0], 4, x + 1, actions)
            learner.end(memory, True, 2, "")
        return [learner.estimates(memory, x, "a")[0] for x in (0, 1)]

    assert values() == [8, 4]
    assert values(target=rl.bootstrapped(co.Set.arrow(co.R, co.R, lambda v: v / 2))) == [6, 4]
    assert values(optimiser=rl.descent(0.5))[1] == 3
