"""A table, a mask, a label or a model is used only where it still describes the environment."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv, TaxiEnv

import catoptics as co
from catoptics.examples.robot import robot
from catoptics.interop.trust import KNOWN, Aspect, changer
from catoptics.learning import LearningError, QLearning, compare, train

Q = QLearning(discount=0.5)
COIN = co.from_transitions([(x, a, 1 - x, 1, x + a) for x in (0, 1) for a in (0, 1)], 0.5)


class Logging(gymnasium.Wrapper):
    def step(self, action):
        return self.env.step(action)


class Mirror(gymnasium.Wrapper):
    def step(self, action):
        return self.env.step(self.action_space.n - 1 - action)


class Restarting(gymnasium.Wrapper):
    def reset(self, **options):
        self.env.reset(**options)
        observation, *_, info = self.env.step(0)
        return observation, info


class MirroredTaxi(TaxiEnv):
    def step(self, action):
        return super().step(5 - action)


def mirrored(env):
    return wrappers.TransformAction(env, lambda action: env.action_space.n - 1 - action, None)


def patched(env):
    env.step = lambda action: (0, 0, True, False, {})
    return env


def test_each_of_gymnasiums_wrappers_is_classified():
    kinds = [kind for kind in vars(wrappers).values() if isinstance(kind, type)]
    acting = {base for kind in kinds for base in kind.__mro__ if {"step", "reset"} & {*vars(base)}}
    assert acting - KNOWN.keys() == {wrappers.AtariPreprocessing}  # Which is trusted in nothing.


@pytest.mark.parametrize(
    "wrap",
    [
        wrappers.Autoreset,
        wrappers.OrderEnforcing,
        wrappers.PassiveEnvChecker,
        wrappers.RecordEpisodeStatistics,
        wrappers.RenderCollection,
        lambda env: wrappers.TimeLimit(env, 7),
        gymnasium.Wrapper,
    ],
)
def test_a_wrapper_that_is_trusted_steps_by_the_table(wrap):
    env = wrap(FrozenLakeEnv(render_mode="ansi"))
    assert changer(env, ~Aspect.NOTHING) is None
    state, _ = env.reset(seed=0)
    for action in np.random.default_rng(0).integers(4, size=200).tolist():
        result, reward, terminated, truncated, _ = env.step(action)
        assert (result, reward, terminated) in [row[1:] for row in env.unwrapped.P[state][action]]
        state = env.reset()[0] if terminated or truncated else result


class Penalty:
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward - 1, *rest


@pytest.mark.parametrize(
    ("env", "culprit"),
    [
        (type("Shaped", (Penalty, FrozenLakeEnv), {})(), "subclass Shaped"),
        (wrappers.TimeLimit(MirroredTaxi(), 9), "subclass MirroredTaxi"),
        (type("Late", (Penalty, wrappers.TimeLimit), {})(FrozenLakeEnv(), 9), "wrapper Late"),
        (patched(FrozenLakeEnv()), "step set on FrozenLakeEnv"),
        (patched(wrappers.TimeLimit(FrozenLakeEnv(), 9)), "step set on TimeLimit"),
        (wrappers.StickyAction(FrozenLakeEnv(), 0.5), "wrapper StickyAction"),
        (wrappers.RepeatAction(FrozenLakeEnv(), 2), "wrapper RepeatAction"),
    ],
)
def test_a_table_is_refused_beneath_another_step(env, culprit):
    with pytest.raises(co.ModelError, match=rf"{culprit} can change.* pass env\.unwrapped\.P"):
        co.from_gymnasium(env)
    assert len(co.solve(co.from_gymnasium(env.unwrapped.P, 0.9)).values) == env.observation_space.n


def test_a_table_is_trusted_beneath_layers_that_keep_the_step():
    class Small(FrozenLakeEnv):
        def __init__(self):
            super().__init__(desc=["SFG"], is_slippery=False)

    class Own(gymnasium.Env):
        P = (([(1, 0, 3, True)],),)

        def step(self, action):
            return 0, 3, True, False, {}

    assert co.solve(co.from_gymnasium(Restarting(Small()), 0.5)).value(0) == pytest.approx(0.5)
    assert co.solve(co.from_gymnasium(Own())).value(0) == 3


@pytest.mark.parametrize(
    "make",
    [
        lambda: mirrored(TaxiEnv()),
        lambda: Mirror(TaxiEnv()),
        MirroredTaxi,
        lambda: wrappers.TimeLimit(mirrored(co.simulator(robot(), start="high")), 9),
    ],
)
def test_a_mask_is_refused_beneath_other_actions(make):
    with pytest.raises(LearningError, match=r"a method action_masks\(\)"):
        train(Q, make(), steps=200, seed=0)


class Masked(gymnasium.Env):
    """Pays for the action that its mask forbids, and keeps no record of actions."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, action, True, False, {}

    def action_masks(self):
        return [1, 0]


def test_a_layer_with_a_mask_of_its_own_is_trusted():
    class Remasked(Mirror):
        def action_masks(self):
            return self.env.action_masks()[::-1]

    with pytest.raises(LearningError, match="wrapper Mirror can change"):
        train(Q, Mirror(Masked()), steps=9)
    assert train(Q, Remasked(Masked()), steps=99, seed=0).total_reward == 0
    with pytest.raises(LearningError, match="wrapper TransformAction can change"):
        train(Q, mirrored(Remasked(Masked())), steps=9)


@pytest.mark.parametrize(
    "wrap",
    [
        wrappers.NormalizeReward,
        lambda env: wrappers.TransformReward(env, abs),
        lambda env: wrappers.TransformObservation(env, abs, None),
    ],
)
def test_a_mask_passes_through_wrappers_that_keep_actions(wrap):
    assert train(Q, wrap(Masked()), steps=99, seed=0).legal(0) == (0,)


def test_a_mask_that_rules_nothing_out_needs_no_trust():
    assert train(Q, mirrored(co.simulator(COIN)), steps=500, seed=0).policy(0) == 0


def test_labels_are_checked_through_a_step_that_could_change_them():
    class Upturned(gymnasium.Wrapper):
        def step(self, action):
            observation, *rest = self.env.step(action)
            return 1 - observation, *rest

    assert train(Q, Logging(co.simulator(robot())), steps=99).legal("high") == ("search", "wait")
    with pytest.raises(LearningError, match=r"Mirror changed an action.*ActionWrapper"):
        train(Q, Mirror(co.simulator(COIN)), steps=9)
    with pytest.raises(LearningError, match=r"Upturned changed an obs.*ObservationWrapper"):
        train(Q, Upturned(co.simulator(COIN)), steps=9)
    declared = Mirror(co.simulator(COIN))
    declared.action_space = spaces.Discrete(2)
    assert train(Q, declared, steps=500, seed=0).policy(0) == 0


def optimum(env, **options):
    return compare([Q], env, steps=9, seeds=1, points=1, **options).optimum


def test_gaps_are_measured_only_against_what_describes_the_environment():
    """The best values solve v0 = 1 + v1 / 2 and v1 = 2 + v0 / 2."""
    env, v0, v1 = co.simulator(COIN, start=0), pytest.approx(8 / 3), pytest.approx(10 / 3)
    assert optimum(wrappers.TimeLimit(env, 5)) == v0
    for wrapped in wrappers.TransformReward(env, np.negative), Logging(env):
        assert (optimum(wrapped), optimum(wrapped, model=COIN)) == (None, v0)
    assert (optimum(Restarting(env)), optimum(Restarting(env), start=1)) == (None, v1)
    lake = Restarting(FrozenLakeEnv())
    with pytest.raises(LearningError, match="Restarting can change where episodes begin"):
        optimum(lake, model=co.from_gymnasium(lake, 0.9))
