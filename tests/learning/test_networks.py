"""Networks as lenses, and DQN. Most tests share one compiled update, so they keep to one shape."""

import pickle
import subprocess
import sys
import tracemalloc
from dataclasses import dataclass
from random import Random

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from gymnasium.spaces import Box, Discrete
from hypothesis import given
from hypothesis import strategies as st

import catoptics as co
from catoptics import effects as fx
from catoptics.learning import (
    DQN,
    MLP,
    UCB,
    ActorCritic,
    EpsilonGreedy,
    LearningError,
    QLearning,
    Task,
    bootstrapped,
    compare,
    composite,
    load,
    train,
    update,
)  # fmt: skip
from catoptics.learning.deep import differentiable, minimised, optimiser
from catoptics.learning.replay import Replay
from catoptics.optics.construction import comb
from tests.pictures.test_diagrams import labels

ROWS = [
    ("ill", "rest", "well", 0.8, -1.0),
    ("ill", "rest", "ill", 0.2, -1.0),
    ("ill", "work", "ill", 1.0, 0.0),
    ("well", "work", "well", 0.9, 2.0),
    ("well", "work", "ill", 0.1, 2.0),
]
QUICK = {"discount": 0.5, "updates": 40, "every": 50, "target_every": 50}


def health(scale=1, shift=0):
    return co.from_transitions([(*row[:4], scale * row[4] + shift) for row in ROWS], discount=0.5)


def clinic(max_steps=20, **changes):
    return co.simulator(health(**changes), start="ill", max_steps=max_steps)


def estimates(learned):
    return [learned.q("ill", "rest"), learned.q("ill", "work"), learned.q("well", "work")]


class Sides(gymnasium.Env):
    """One step, which pays for naming the half of a range that a number lies in."""

    observation_space, action_space = Box(1000, 3000, (2,)), Discrete(2, start=5)

    def __init__(self, fault=None, after=0):
        self.buffer, self.fault, self.left = np.zeros(2, np.float32), fault, after

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.buffer[:] = self.np_random.uniform(1000, 3000, 2)
        return self.buffer, {}

    def step(self, action):
        self.left -= 1
        reward = float((action == 6) == (self.buffer[0] > 2000))
        self.buffer[:] = 1000  # The same array, as a thrifty environment gives.
        if self.fault and self.left < 0:
            self.fault(self.buffer)
        return self.buffer, reward, True, False, {}


@dataclass(frozen=True)
class Affine:
    extra: int = 0

    def initial(self, seed, inputs, outputs):
        return {"w": jnp.zeros((inputs, outputs + self.extra))}

    def __call__(self, parameters, x):
        return jnp.dot(x, parameters["w"])


def test_the_backward_pass_of_a_composite_is_jax_grad():
    def layer(parameters, x):
        return jnp.tanh(x @ parameters["w"]) + parameters["b"]

    random = np.random.default_rng(0)
    first, second = ({"w": random.normal(size=(3, 3)), "b": random.normal(size=3)} for _ in "12")
    x, label = random.normal(size=(2, 3))
    whole = differentiable(layer) >> differentiable(layer) >> minimised(optax.huber_loss)

    def by_jax(wires):
        ((first, second), label), x = wires
        return optax.huber_loss(layer(second, layer(first, x)), label).sum()

    wires = ((first, second), label), x
    ours, theirs = comb(whole.optic)((wires, ()))[1], jax.grad(by_jax)(wires)
    assert jax.tree.all(jax.tree.map(np.array_equal, ours, theirs))


def test_an_update_is_optax_on_the_semi_gradient():
    rule, weights, x = optax.sgd(0.25, momentum=0.5), jnp.array([1.0, -2.0]), jnp.array([3.0, 1.0])
    line, value = differentiable(jnp.dot), co.Set.arrow(co.R, co.R, lambda y: 2 * y)
    parts = line, minimised(optax.l2_loss), optimiser(rule, line), bootstrapped(value)
    step, memory = jax.jit(update(composite(*parts))), (weights, rule.init(weights))
    memory = step(((memory, ((1.0, 0.5), 4.0)), x))  # The estimate is 1, and the target is 5.
    assert memory[0].tolist() == [4, -1]
    # The estimate is now 11, so the gradient is 6x, and the momentum adds -2x.
    assert step(((memory, ((1.0, 0.5), 4.0)), x))[0].tolist() == [1, -2]


@given(
    st.lists(st.tuples(st.integers(-3, 3), st.booleans()), min_size=1, max_size=20),
    st.integers(1, 9), st.integers(1, 9), st.integers(1, 5),
)  # fmt: skip
def test_replay_composes_the_steps_that_follow_each_other(steps, capacity, later, n):
    replay, moved = Replay(capacity), Replay(later)
    for k, (reward, follows) in enumerate(steps):
        replay.add(([k], 0), reward, ([k + 1], [True]), follows and k > 0)
    moved.restore(replay.saved())
    for ring, size in (replay, capacity), (moved, min(capacity, later)):
        ((rewards, discounts), (reached, _)), (left, _) = ring.at(np.arange(len(ring)), n, 0.5)
        assert sorted(left.ravel()) == list(range(len(steps)))[-size:]
        for k, first in enumerate(left.ravel().astype(int)):
            last = first + 1
            while last < min(first + n, len(steps)) and steps[last][1]:
                last += 1
            total = sum(0.5**t * reward for t, (reward, _) in enumerate(steps[first:last]))
            assert (rewards[k], discounts[k], *reached[k]) == (total, 0.5 ** (last - first), last)


@pytest.mark.parametrize("max_steps", [2, 20])
def test_dqn_finds_the_optimal_values_through_masks_truncation_and_exploration(max_steps):
    # All values are negative, so an illegal action's output would win a maximum that counted it.
    learner = DQN(**QUICK, exploration=EpsilonGreedy(0.8))
    learned = train(learner, clinic(max_steps, shift=-3), steps=3000, seed=0)
    q = co.solve(health(shift=-3)).q
    exact = [q("ill", "rest"), q("ill", "work"), q("well", "work")]
    assert estimates(learned) == pytest.approx(exact, abs=0.1)


def test_a_rare_prize_counts_at_its_mean():
    rows = [(x, "safe", x, 1, 1) for x in "ab"] + [
        (x, "bet", y, p, prize) for x in "ab" for y, p, prize in [("a", 0.9, 0), ("b", 0.1, 30)]
    ]
    env = co.simulator(co.from_transitions(rows, discount=0.5), start="a")
    assert train(DQN(**QUICK), env, steps=2000, seed=0).policy("a") == "bet"


def test_the_units_of_rewards_do_not_matter():
    def run(scale):
        return np.divide(
            estimates(train(DQN(**QUICK), clinic(scale=scale), steps=300, seed=0)), scale
        )

    assert run(2**20) == pytest.approx(run(1)) == run(2**-20)


@pytest.mark.parametrize("learner", [DQN(**QUICK), ActorCritic(discount=0.5, network=MLP())])
def test_continuous_observations_far_from_zero_and_endings(learner):
    learned = train(learner, Sides(), steps=600, seed=0)
    low, high = np.array([[1300, 2000], [2700, 2000]], np.float32)
    assert (learned.policy(low), learned.policy(high)) == (5, 6)
    assert learned.value(high) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("learner", [DQN(**QUICK), ActorCritic(discount=0.5, network=MLP())])
@pytest.mark.parametrize("unit", [1, 1e-8])
def test_large_and_tiny_numbers_without_bounds_are_scaled(learner, unit, tmp_path):
    shown = {"abstraction": lambda x: x * unit}
    train(learner, Sides(), steps=700, seed=0, **shown).save(tmp_path / "run")
    learned = load(tmp_path / "run", learner, Sides(), **shown)
    points = [[x, y] for x in (1300, 1700, 2300, 2700) for y in (1100, 2900)]
    assert [learned.policy(np.array(x, np.float32)) for x in points] == [5] * 4 + [6] * 4


def test_dqns_target_can_be_replaced():
    class Hopeful(DQN):
        @property
        def parts(self):
            ten = co.Set.arrow(co.Ob("State"), co.R, lambda _: 10)
            return super().parts._replace(target=lambda network, frozen: bootstrapped(ten))

    learner = Hopeful(**QUICK, n=1, exploration=EpsilonGreedy(1))
    learned = train(learner, clinic(), steps=400, seed=0)
    assert estimates(learned) == pytest.approx([4, 5, 7], abs=0.05)


def test_an_abstraction_sizes_the_network():
    def shown(x):
        return [x[0] / 1000 - 2, 1]

    assert train(DQN(**QUICK), Sides(), steps=0, abstraction=shown).value(np.ones(2)) == 0
    learned = train(DQN(**QUICK), Sides(), steps=300, seed=0, abstraction=shown)
    assert [learned.policy(np.array([x, 0])) for x in (1300, 2700)] == [5, 6]


@pytest.mark.parametrize("learner", [DQN(**QUICK), ActorCritic(discount=0.5, network=MLP())])
def test_a_seed_decides_a_run_through_saving_pickling_and_resuming(learner, tmp_path):
    first, again, other = (train(learner, clinic(), steps=130, seed=seed) for seed in (1, 1, 2))
    assert estimates(first) == estimates(again) != estimates(other)
    first.save(tmp_path / "run")
    copies = first, load(tmp_path / "run", learner, clinic()), pickle.loads(pickle.dumps(first))
    more = [estimates(train(learner, clinic(), steps=130, seed=3, resume=c)) for c in copies]
    assert more[0] == more[1] == more[2] != estimates(first)
    assert all(estimates(copy) == estimates(again) for copy in copies)


def test_a_resumed_run_takes_its_own_discount_and_capacity():
    first = train(DQN(**QUICK), clinic(), steps=300, seed=0)
    myopic = DQN(**QUICK | {"discount": 0, "capacity": 350})
    more = train(myopic, clinic(), steps=200, seed=0, resume=first)
    assert estimates(more) == pytest.approx([-1, 0, 2], abs=0.02)
    assert len(more.memory.replay) == 350


@pytest.mark.parametrize("change", [{"network": MLP((8,))}, {"optimiser": optax.sgd}])
def test_weights_of_another_shape_are_refused(change, tmp_path):
    first = train(DQN(**QUICK), clinic(), steps=10, seed=0)
    first.save(tmp_path / "run")
    with pytest.raises(LearningError, match="another network"):
        train(DQN(**QUICK, **change), clinic(), steps=1, resume=first)
    with pytest.raises(LearningError, match="another network"):
        load(tmp_path / "run", DQN(**QUICK, **change), clinic())


def test_the_target_network_waits_for_its_period():
    learner = DQN(**QUICK | {"target_every": 10_000, "n": 1}, exploration=EpsilonGreedy(1))
    # It is still the first one, whose estimates are 0, so only the rewards are learned.
    learned = train(learner, clinic(), steps=400, seed=0)
    assert estimates(learned) == pytest.approx([-1, 0, 2], abs=0.02)


def test_the_update_is_compiled_once_for_a_network_a_loss_and_an_optimiser_of_ones_own():
    traces = []

    def loss(estimate, label):
        traces.append(estimate.shape)
        return (estimate - label) ** 2

    learner = DQN(
        **QUICK,
        network=Affine(),
        loss=loss,
        optimiser=optax.sgd,
        step_size=lambda t: 10 / (t + 100),
    )
    learned = train(learner, clinic(), steps=1000, seed=0)
    assert traces == [(64,)]
    assert learned.value("well") == pytest.approx(co.solve(health()).value("well"), abs=0.1)


def test_a_run_that_diverges_stops_with_its_result():
    learner = DQN(**QUICK, network=Affine(), optimiser=optax.sgd, step_size=0.9,
                  loss=lambda estimate, label: 3 * (estimate - label) ** 2)  # fmt: skip
    with pytest.raises(LearningError, match="diverged") as caught:
        train(learner, clinic(), steps=10_000, seed=0)
    assert 50 <= caught.value.learned.steps <= 200


def test_ctrl_c_keeps_the_network():
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.warns(UserWarning, match="interrupted after 320"):
        learned = train(DQN(**QUICK), Sides(interrupt, after=320), steps=1000, seed=0)
    assert learned.interrupted and learned.policy(np.array([2900, 2000], np.float32)) == 6
    assert train(DQN(**QUICK), Sides(), steps=50, resume=learned).steps == 370


def test_memory_stops_growing_once_the_buffer_is_full():
    def held(steps):
        tracemalloc.start()
        learned = train(DQN(discount=0.5, capacity=100), clinic(None), steps=steps, seed=0)
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return size, len(pickle.dumps(learned))

    _, short, long = held(300), held(300), held(300 + 2048)
    assert long[0] - short[0] < 2000 * 40 and long[1] - short[1] < 100


def test_it_runs_under_handlers_of_ones_own():
    with pytest.raises(LearningError, match="prepared"):
        DQN(**QUICK).initial(Random(0))
    task = Task(Box(0, 1, (2,)), "ab", np.array, 2, steps=300)
    learner = DQN(**QUICK).prepared(task)
    memory = fx.learner_handler(learner, 0).initial()
    with pytest.raises(fx.OrderError):
        learner.reward(memory, 1, [0, 1], "ab")
    for _ in range(300):  # The view still offers actions when the episode has terminated.
        memory, action = learner.choice(memory, [0, 1], "ab")
        memory = learner.reward(memory, 1.0 + (action == "b"), [0, 1], "ab")
        memory = learner.end(memory, True, [0, 1], "ab")
    assert learner.estimates(memory, [0, 1], "ab") == pytest.approx([1, 2], abs=0.1)


def test_workers_give_the_same_curves():
    learners = [DQN(**QUICK), QLearning(discount=0.5)]
    here, there = (
        compare(learners, clinic(), steps=200, seeds=1, points=2, workers=n) for n in (1, 2)
    )
    assert here.rewards["DQN"].runs.tolist() == there.rewards["DQN"].runs.tolist()
    assert there.gaps["DQN"].mean[-1] == 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"network": Affine(extra=1)}, r"shape \(3,\). There are 2 actions"),
        ({"network": lambda parameters, x: x}, "initial"),
        ({"network": MLP}, "such as MLP"),
        ({"optimiser": optax.adam(0.1)}, "optax.adam itself"),
        ({"optimiser": lambda rate: rate}, "no rule of Optax"),
        ({"exploration": UCB()}, "counts the visits"),
        ({"exploration": 0.1}, "EpsilonGreedy"),
        ({"step_size": 0}, "learns nothing"),
        ({"discount": 2}, "discount"),
        ({"batch": 0}, "batch"),
        ({"loss": lambda estimate, label: np.abs(estimate - label), "every": 5}, "jax.numpy"),
    ],
)
def test_bad_settings_are_named(given, message):
    with pytest.raises(LearningError, match=message):
        train(DQN(**QUICK | given), Sides(), steps=5)


@pytest.mark.parametrize(
    ("state", "message"), [([1], "1 numbers, not 2"), ([1, 1e39], "too large")]
)
def test_a_state_that_does_not_fit_the_network_is_named(state, message):
    with pytest.raises(LearningError, match=message):
        train(DQN(**QUICK), Sides(), steps=0).policy(state)


def test_a_user_may_turn_on_64_bit_floats():
    with jax.enable_x64():
        learned = train(DQN(**QUICK | {"discount": 0}), clinic(), steps=300, seed=0)
    assert learned.value("well") == pytest.approx(2, abs=0.1)


def test_an_observation_that_is_nan_is_named():
    with pytest.raises(LearningError, match=r"observation .*nan.* not finite"):
        train(DQN(**QUICK), Sides(lambda x: x.fill(np.nan), after=3), steps=5)


@pytest.mark.parametrize("learner", [DQN(**QUICK), ActorCritic(discount=0.5, network=MLP())])
def test_a_learner_is_drawn_with_its_parts(learner):
    assert {"network", "optimiser", "squared error", "target"} <= set(labels(co.draw(learner)))


def test_jax_is_loaded_only_by_a_network_and_its_absence_names_the_command():
    code = """
import sys, gymnasium
from catoptics.learning import *
train(Reinforce(discount=1), gymnasium.make("FrozenLake-v1"), steps=50)
assert "jax" not in sys.modules
sys.modules["jax"] = None
train(DQN(discount=1), gymnasium.make("FrozenLake-v1"), steps=50)"""
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "MissingExtraError: jax is not installed" in said and '"catoptics[deep]"' in said
