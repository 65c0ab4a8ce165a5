import copy
import pickle
import subprocess
import sys
from collections import Counter
from fractions import Fraction

import gymnasium
import numpy as np
import pytest
import sympy
from gymnasium.utils.env_checker import check_env
from scipy.optimize import linprog

import catoptics as co
from catoptics.examples.forest import forest
from catoptics.examples.gambler import gambler
from catoptics.examples.gridworld import windy_gridworld
from catoptics.examples.robot import robot

TASKS = {
    "FrozenLake8x8-v1": {},
    "CliffWalking-v1": {"is_slippery": True},
    "Taxi-v4": {"is_rainy": True},
}


def by_linear_programming(table, discount, least):
    """The least v that no action improves, straight from Gymnasium's table."""
    rows, rewards = [], []
    for state, choices in table.items():
        for outcomes in choices.values():
            row = np.zeros(len(table))
            row[state] = -1
            for p, result, _, ends in outcomes:
                row[result] += 0 if ends else discount * p
            rows.append(row)
            rewards.append(-sum(p * reward for p, _, reward, _ in outcomes))
    return linprog(np.ones(len(table)), rows, rewards, bounds=(least, None)).x


@pytest.mark.parametrize("discount", [0.99, 1])
@pytest.mark.parametrize("task", TASKS)
def test_tasks_match_an_independent_solver(task, discount):
    env = gymnasium.make(task, **TASKS[task])
    expected = by_linear_programming(env.unwrapped.P, discount, 0 if "Lake" in task else None)
    step = co.from_gymnasium(env, discount)
    best = co.solve(step)
    assert best.states == tuple(range(len(expected)))
    assert abs(best.values - expected).max() < 1e-8
    assert abs(co.evaluate(step, best.policy).values - expected).max() < 1e-8


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: "Blackjack-v1", "no table of transitions"),
        (lambda: "FrozenLak-v1", "Did you mean"),
        (lambda: 3, "neither a Gymnasium environment"),
        (lambda: gymnasium.make("Taxi-v4", fickle_passenger=True), "fickle"),
        (
            lambda: gymnasium.wrappers.TransformReward(gymnasium.make("FrozenLake-v1"), abs),
            "wrapper TransformReward",
        ),
    ],
)
def test_an_environment_that_its_table_does_not_describe_is_refused(make, cause):
    with pytest.raises(co.ModelError, match=cause):
        co.from_gymnasium(make())


def test_a_malformed_table_names_its_pair():
    env = gymnasium.make("FrozenLake-v1")
    env.unwrapped.P[2][1] = [(1.0, 3, 0)]
    with pytest.raises(co.ModelError, match="state 2, action 1"):
        co.from_gymnasium(env)


def test_gymnasium_is_not_imported_until_needed():
    program = "import sys, catoptics.interop; sys.exit('gymnasium' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.filterwarnings("error", "ignore:.*alternative render modes")
@pytest.mark.parametrize(
    ("make", "start"),
    [
        (windy_gridworld, (3, 3)),
        (windy_gridworld, (0, 0)),
        (robot, "high"),
        (robot, "low"),
        (robot, None),
        (gambler, 3),
        (gambler, {50: 0.5, 99: 0.5}),
    ],
)
def test_check_env(make, start):
    step = make()
    for _ in range(10):  # The checker draws unseeded actions.
        check_env(co.simulator(step, start=start, max_steps=20), skip_render_check=True)


def draws(env, action, count):
    env.reset(seed=0)
    seen = Counter()
    for _ in range(count):
        env.reset()
        observation, reward, terminated, _, _ = env.step(env.actions.index(action))
        seen[env.states.label(observation), reward, terminated] += 1 / count
    return dict(seen)


def test_a_reward_is_drawn_with_its_next_state():
    seen = draws(co.simulator(robot(), start="low"), "search", 4000)
    assert seen == pytest.approx({("low", 2, False): 0.6, ("high", -3, False): 0.4}, abs=0.03)


def test_stages_pay_in_turn_until_one_ends_and_costs_are_negated():
    X, A = co.Finite("X", "ab"), co.Finite("A", ["go"])
    toss = co.Mark.kernel(X @ A, X, lambda _: {"a": Fraction(1, 4), "b": Fraction(3, 4)})
    step = (
        co.stage(toss, cost=1, discount=Fraction(1, 2))
        >> co.stage(co.Mark.id(X), cost={"a": 2, "b": 4}, discount={"a": 0, "b": 1})
        >> co.stage(co.Mark.id(X), cost=10)
    )
    seen = draws(co.simulator(step, start="a"), "go", 4000)
    assert seen == pytest.approx({("a", -2, True): 0.25, ("b", -8, False): 0.75}, abs=0.03)


def test_truncation_is_not_termination():
    env = co.simulator(forest(discount=0), start=0, max_steps=3)
    env.reset(seed=0)
    assert [env.step(0)[2:4] for _ in range(3)] == [(False, False), (False, False), (False, True)]
    env = co.simulator(windy_gridworld(), start=(0, 0), max_steps=1)
    env.reset()
    assert env.step(0)[1:4] == (1, True, False)


def test_masks_and_illegal_actions():
    env = co.simulator(robot(), start="high")
    with pytest.raises(co.ModelError, match="reset before step"):
        env.step(0)
    assert env.reset()[1]["action_mask"].tolist() == [1, 1, 0]
    with pytest.raises(co.ModelError, match="'recharge' is not legal in state 'high'"):
        env.step(2)
    for action in -1, 3, "wait", 0.5, None:
        with pytest.raises(co.ModelError, match="0 to 2"):
            env.step(action)
    env.action_space.seed(0)
    taken = set()
    for _ in range(200):
        taken.add(action := env.action_space.sample())
        env.step(action)
    assert taken == {0, 1, 2}


def test_a_policy_on_observations_is_evaluated_exactly():
    env = co.simulator(robot(), start="high")
    value = co.evaluate(env.model, env.labelled([0, 2].__getitem__)).value
    assert sum(p * value(x) for x, p in env.start.items()) == Fraction(1000, 59)
    for action in -1, 3, "wait":
        with pytest.raises(co.ModelError, match="0 to 2"):
            env.labelled([action].__getitem__)("high")


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_does(clone):
    env = co.simulator(forest(fire=0.5))
    env.reset(seed=3)
    env.step(0)
    twin = clone(env)
    assert [twin.step(0)[0] for _ in range(30)] == [env.step(0)[0] for _ in range(30)]


@pytest.mark.parametrize(
    ("step", "options", "cause"),
    [
        (robot(), {"start": "flat"}, "'flat' is not an element of Charge"),
        (robot(), {"start": {"low": 0.5}}, "the start sum to 0.5"),
        (robot(), {"start": np.ones(3) / 3}, "shape"),
        (robot(), {"max_steps": 0}, "max_steps must .* not 0"),
        (robot(p=sympy.Symbol("p")), {}, r"free symbols \(p\)"),
    ],
)
def test_bad_simulators(step, options, cause):
    with pytest.raises(co.ModelError, match=cause):
        co.simulator(step, **options)


def test_a_generator_that_is_replaced_or_rewound_decides_the_next_draw():
    env = gymnasium.Wrapper(co.simulator(forest(fire=0.5)))

    def fires():
        return [env.step(0)[0] == 0 for _ in range(40)]

    env.reset(seed=0)
    env.np_random = np.random.default_rng(1)
    first = fires()
    env.np_random = np.random.default_rng(1)
    assert fires() == first and env.np_random_seed == -1
    state = env.np_random.bit_generator.state
    second = fires()
    env.np_random.bit_generator.state = state
    assert fires() == second != first


def test_a_simulator_can_be_registered(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Robot-v0", co.simulator, kwargs={"step": robot()})
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    env = gymnasium.make("Robot-v0", render_mode=None, start="low")
    check_env(env.unwrapped)
    assert env.reset()[0] == 1
    assert gymnasium.make_vec("Robot-v0", 2, start="low").reset()[0].tolist() == [1, 1]
    with pytest.raises(co.ModelError, match="renders nothing"):
        gymnasium.make("Robot-v0", render_mode="human")


@pytest.mark.parametrize("table", [[3], {0: None}, [[3]]])
def test_what_is_no_table_names_its_state(table):
    with pytest.raises(co.ModelError, match="state 0"):
        co.from_gymnasium(table)
