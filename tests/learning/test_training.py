import gc
import math
import pickle
import signal
from itertools import count
from pathlib import Path
from random import Random

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import catoptics as co
from catoptics import learning as rl
from catoptics.core import progress
from catoptics.effects import EffectError
from tests.learning import watkins

ROWS = [
    ("ill", "rest", "well", 0.8, -1),
    ("ill", "rest", "ill", 0.2, -1),
    ("ill", "work", "ill", 1, -0.5),
    ("well", "work", "well", 0.9, 2),
    ("well", "work", "ill", 0.1, 2),
    ("well", "retire", "well", 1, 1, True),
    ("abroad", "return", "ill", 1, 0),
]
HEALTH = co.from_transitions(ROWS, discount=0.5)
Q = rl.QLearning(discount=0.5)


def clinic(**options):
    return co.simulator(HEALTH, **({"start": "ill", "max_steps": 10} | options))


class Scripted(gymnasium.Env):
    """Every step is `script(number of the step, action)`, and a reset shows `first`."""

    def __init__(self, script, observations=None, actions=None, first=0, info=None):
        self.observation_space = observations or spaces.Discrete(2)
        self.action_space = actions or spaces.Discrete(1)
        self._script, self._first, self._clock = script, (first, info or {}), count(1)

    def reset(self, *, seed=None, options=None):
        return self._first

    def step(self, action):
        return self._script(next(self._clock), action)


@pytest.mark.parametrize(
    "learner",
    [
        *(kind(discount=0.5) for kind in (rl.QLearning, rl.Sarsa, rl.ExpectedSarsa, rl.MonteCarlo)),
        rl.NStepSarsa(discount=0.5, n=3),
        rl.QLearning(discount=0.5, exploration=rl.Softmax()),
        rl.QLearning(discount=0.5, exploration=rl.UCB()),
    ],
    ids=repr,
)
def test_each_learner_finds_the_best_policy_in_the_models_own_labels(learner):
    learned = rl.train(learner, clinic(), steps=4000, seed=0)
    assert [learned.policy(x) for x in ("ill", "well", "abroad")] == ["rest", "work", "return"]
    assert (learned.has_seen("well"), learned.has_seen("abroad")) == (True, False)


def test_q_learning_approaches_the_exact_q_function():
    learner = rl.QLearning(discount=0.5, exploration=rl.EpsilonGreedy(1), step_size=rl.Power(0.8))
    learned, best = rl.train(learner, clinic(), steps=15_000, seed=0), co.solve(HEALTH)
    for x, a, *_ in ROWS[:-1]:
        assert learned.q(x, a) == pytest.approx(best.q(x, a), abs=0.08)
    assert learned.value("well") == learned.q("well", "work")


def test_q_learning_moves_the_entry_of_the_state_left():
    """Erratum 1."""
    rows = [(x, a, a, 1, 2 * ((x, a) == (1, 0))) for x in (0, 1) for a in (0, 1)]
    learner = rl.QLearning(discount=0.5, exploration=rl.EpsilonGreedy(1), step_size=1)
    learned = rl.train(learner, co.simulator(co.from_transitions(rows, 0.5)), steps=999, seed=0)
    assert [learned.q(x, a) for x, a, *_ in rows] == pytest.approx([2 / 3, 4 / 3, 8 / 3, 4 / 3])


def test_a_cost_model_is_minimised_and_reports_costs():
    Here, Fare = co.Finite("Here", [None]), co.Finite("Fare", [3, 1, 2])
    step = co.mdp(Here, Fare, lambda x, a: {x: 1}, cost=lambda x, a: a, discount=0.5)
    learned = rl.train(Q, co.simulator(step), steps=2000, seed=0)
    assert (learned.policy(None), learned.value(None)) == (1, pytest.approx(2))


def test_a_wrapped_simulator_keeps_its_labels():
    env = gymnasium.wrappers.TimeLimit(clinic(max_steps=None), 5)
    assert rl.train(Q, env, steps=1000, seed=0).policy("ill") == "rest"


def test_a_simulator_whose_observations_are_changed_has_no_labels():
    env = gymnasium.wrappers.TransformObservation(clinic(), lambda position: 2 - position, None)
    assert rl.train(Q, env, steps=1000, seed=0).policy(2) == env.unwrapped.actions.index("rest")


def test_one_seed_gives_one_result():
    env = clinic()
    one, again, other = (rl.train(Q, env, steps=500, seed=seed).returns for seed in (1, 1, 2))
    assert one == again != other


@pytest.mark.parametrize(("terminated", "value"), [(True, 1), (False, 2)])
def test_truncation_is_not_termination(terminated, value):
    env = Scripted(lambda *_: (0, 1, terminated, True, {}))
    learned = rl.train(Q, env, steps=300, seed=0)
    assert learned.value(0) == pytest.approx(value)
    assert (learned.steps, learned.returns, learned.total_reward) == (300, [1] * 300, 300)


def test_monte_carlo_learns_from_an_episode_that_outlasts_training():
    env = Scripted(lambda *_: (0, 1, False, False, {}))
    learner = rl.MonteCarlo(discount=0.5, step_size=rl.Power(1))
    assert rl.train(learner, env, steps=2000).value(0) == pytest.approx(2, abs=0.01)


def test_taxis_masks_are_honoured():
    class Strict(gymnasium.Wrapper):
        def step(self, action):
            assert self.unwrapped.action_mask(self.unwrapped.s)[action]
            return self.env.step(action)

    env = Strict(gymnasium.make("Taxi-v4"))
    learned = rl.train(Q, env, steps=2000, seed=0)
    seen = list(filter(learned.has_seen, range(500)))
    assert seen and all(env.unwrapped.action_mask(x)[learned.policy(x)] for x in seen)


def test_a_mask_may_be_a_method_and_actions_need_not_start_at_zero():
    env = Scripted(lambda _, a: (0, a, True, False, {}), actions=spaces.Discrete(3, start=5))
    env.action_masks = lambda: [True, True, False]
    learned = rl.train(Q, env, steps=200, seed=0)
    assert (set(learned.returns), learned.policy(0), learned.policy(0, [5, 7])) == ({5, 6}, 6, 5)


@pytest.mark.parametrize("abstraction", [None, len])
def test_a_mask_around_a_simulator_binds_the_policy(abstraction):
    class OnlyWork(gymnasium.Wrapper):
        def action_masks(self):
            return [action == "work" for action in self.unwrapped.actions]

    learned = rl.train(Q, OnlyWork(clinic()), steps=200, seed=0, abstraction=abstraction)
    assert (learned.policy("ill"), learned.value("ill")) == ("work", pytest.approx(-1))


def test_observations_that_share_an_abstract_state_keep_their_own_masks():
    def script(step, action):
        return step % 2, 0, False, False, {"action_mask": [1 - step % 2, step % 2]}

    env = Scripted(script, actions=spaces.Discrete(2), info={"action_mask": [1, 0]})
    learned = rl.train(Q, env, steps=9, abstraction=lambda _: "alike")
    assert (learned.policy(0), learned.policy(1)) == (0, 1)


def test_a_mask_may_be_part_of_the_observation():
    space = spaces.Dict(action_mask=spaces.MultiBinary(2))
    seen, unseen = ({"action_mask": np.array(mask, np.int8)} for mask in ([1, 0], [0, 1]))
    env = Scripted(lambda _, a: (seen, a, True, False, {}), space, spaces.Discrete(2), seen)
    learned = rl.train(Q, env, steps=99, seed=0)
    assert (learned.total_reward, learned.policy(seen), learned.policy(unseen)) == (0, 0, 1)


def test_spaces_may_start_anywhere_and_fill_their_integers():
    actions = spaces.Discrete(3, start=125, dtype=np.int8)
    env = Scripted(lambda _, a: (-3, a, True, False, {}), spaces.Discrete(2, start=-3), actions, -3)
    assert rl.train(Q, env, steps=300, seed=0).policy(-3) == 127


def test_an_environments_seed_fits_a_signed_32_bit_integer():
    env, seeds = failing(ValueError), []
    env.reset = lambda seed: (seeds.append(seed) or 0, {})
    for seed in range(20):
        rl.train(Q, env, steps=1, seed=seed)
    assert len(set(seeds)) == 20 and max(seeds) < 2**31


def test_tuple_observations_serve_as_they_are():
    learned = rl.train(rl.QLearning(discount=1), gymnasium.make("Blackjack-v1"), steps=4000, seed=0)
    assert learned.policy((20, 10, 0)) == 0  # Stick on twenty.


def test_arrays_and_dictionaries_of_integers_are_states():
    space = spaces.Dict(cell=spaces.Box(0, 3, (2,), int), keys=spaces.MultiBinary(2))
    seen = {"keys": np.array([0, 1], np.int8), "cell": np.array([2, 3])}
    env = Scripted(lambda *_: (seen, 1, True, False, {}), space, first=seen)
    assert rl.train(Q, env, steps=5).value(dict(reversed(seen.items()))) == 1


def test_an_abstraction_lets_a_table_balance_a_pole():
    def leaning(observation):
        return bool(observation[2] + observation[3] > 0)

    env = gymnasium.make("CartPole-v1")
    learned = rl.train(rl.MonteCarlo(discount=0.95), env, steps=5000, seed=0, abstraction=leaning)
    assert [learned.policy(np.array([0, 0, angle, 0])) for angle in (-0.1, 0.1)] == [0, 1]


def test_an_abstraction_of_a_simulator_reads_labels_once_each():
    asked = []
    learned = rl.train(Q, clinic(max_steps=None), steps=1, abstraction=lambda x: asked.append(x))
    assert asked[0] == "ill" and len(asked) == 2
    assert learned.policy("abroad") == "return"


def test_watkins_trains_from_outside_the_package():
    assert len(Path(watkins.__file__).read_text(encoding="utf-8").splitlines()) < 40
    corridor = [(x, 1, x + 1, 1, int(x == 3), x == 3) for x in range(4)] + [(4, 1, 4, 1, 0)]
    env = co.simulator(co.from_transitions(corridor, 0.5), start=0)
    learned = rl.train(watkins.Watkins(0.5, decay=0.5, step_size=1), env, steps=4)
    assert list(map(learned.value, range(4))) == [1 / 64, 1 / 16, 1 / 4, 1]  # In one episode.


def failing(fault, at=51):
    def script(step, action):
        if step == at:
            raise fault
        return 0, 1, False, False, {}

    return Scripted(script)


@pytest.mark.parametrize("learner", [Q, rl.MonteCarlo(discount=0.5)], ids=repr)
def test_an_interrupt_returns_all_that_was_learned(learner):
    with pytest.warns(UserWarning, match="interrupted after 50 of 1,000 steps"):
        learned = rl.train(learner, failing(KeyboardInterrupt), steps=1000)
    assert learned.interrupted and "50 steps (interrupted)" in repr(learned)
    assert learned.value(0) == rl.train(learner, failing(KeyboardInterrupt), steps=50).value(0) > 1


@pytest.mark.filterwarnings("ignore:training was interrupted")
def test_an_interrupt_among_the_last_updates_loses_none():
    def step_size(count):
        if count == 10 and not interrupts:
            interrupts.append(count)
            raise KeyboardInterrupt
        return 1 / count

    interrupts, learner = [], rl.MonteCarlo(discount=1, step_size=step_size)
    learned = rl.train(learner, failing(ValueError), steps=20)
    assert learned.interrupted and learned.memory.rows[0].updates == {0: 19}  # All but that one.


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
@pytest.mark.filterwarnings("ignore:training was interrupted")
@pytest.mark.parametrize(
    "learner",
    [
        rl.NStepSarsa(discount=0.5, n=3, prior=2),
        rl.Sarsa(discount=0.5, prior=2, trace_decay=0.5, features=lambda x: [1, x]),
    ],
)
def test_training_resumes_wherever_an_interrupt_lands(learner):
    def script(step, action):
        if step == 20:
            signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 3e-4))
        return step % 2, 1, False, step % 7 == 0, {}

    random = Random(0)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    gc.disable()  # Python drops an interrupt that lands in Hypothesis's callback to the collector.
    try:
        for _ in range(200):
            learned = rl.train(learner, Scripted(script), steps=100_000)
            assert learned.interrupted
            resumed = rl.train(learner, Scripted(script), steps=10, resume=learned)
            assert (resumed.steps, resumed.value(0)) == (learned.steps + 10, 2)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        gc.enable()
        signal.signal(signal.SIGALRM, previous)


def test_a_fault_reaches_the_caller_with_its_traceback_and_what_was_learned():
    with pytest.raises(ZeroDivisionError) as caught:
        rl.train(Q, failing(ZeroDivisionError()), steps=1000)
    assert caught.traceback[-1].name == "script"
    assert caught.value.learned.steps == 50 and caught.value.learned.value(0) > 1


def test_a_saved_result_resumes_and_is_left_as_it_was():
    first = pickle.loads(pickle.dumps(rl.train(Q, clinic(), steps=500, seed=0)))
    before = first.value("well"), first.steps, len(first.returns)
    second = rl.train(Q, clinic(), steps=500, seed=0, resume=first)
    assert (first.value("well"), first.steps, len(first.returns)) == before
    assert second.steps == 1000 and second.returns[: before[2]] == first.returns
    assert rl.train(Q, clinic(), steps=0, resume=first).value("well") == before[0] > 0
    with pytest.raises(rl.LearningError, match="other observations or other actions"):
        rl.train(Q, failing(ValueError), steps=1, resume=first)
    with pytest.raises(rl.LearningError, match="learned with no abstraction"):
        rl.train(Q, clinic(), steps=1, resume=first, abstraction=len)
    with pytest.raises(rl.LearningError, match="cannot use the memory"):
        rl.train(watkins.Watkins(0.5, 0.5), clinic(), steps=1, resume=first)


def test_the_seed_of_a_resumed_run_decides_its_exploration():
    env = Scripted(lambda _, a: (0, a, True, False, {}), actions=spaces.Discrete(5))
    first = pickle.loads(pickle.dumps(rl.train(Q, env, steps=9, seed=0)))
    one, again, other = (rl.train(Q, env, steps=300, seed=k, resume=first) for k in (1, 1, 2))
    assert one.returns == again.returns != other.returns


def test_estimates_that_diverged_give_no_policy():
    env = Scripted(lambda *_: (0, 1e308, False, False, {}))
    with pytest.raises(rl.LearningError, match="diverged"):
        rl.train(rl.QLearning(discount=1), env, steps=50).policy(0)


def test_long_training_shows_progress(monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr(progress, "_someone_is_watching", lambda: True)
    rl.train(Q, clinic(), steps=1200)
    assert "500/1200" in capsys.readouterr().err


class Stubborn(rl.QLearning):
    def choice(self, table, state, actions):
        return table, "retire"


class Doubled(rl.Exploration):
    def chances(self, row):
        return [2 / len(row.actions)] * len(row.actions)


def masked(mask):
    return Scripted(None, actions=spaces.Discrete(2), info={"action_mask": mask})


@pytest.mark.parametrize(
    ("learner", "env", "options", "cause"),
    [
        (Q, gymnasium.make("CartPole-v1"), {}, "continuous.*abstraction="),
        (Q, gymnasium.make("Pendulum-v1"), {"abstraction": str}, "actions Box.* not Discrete"),
        (Q, gymnasium.make("CartPole-v1"), {"abstraction": np.sign}, "must be hashable"),
        (Q, clinic(), {"abstraction": 3}, "is a function"),
        (Q, HEALTH, {}, "not a Gymnasium environment.*simulator"),
        (Q, clinic(), {"steps": -1}, "steps must be"),
        (Q, clinic(), {"steps": 2.5}, "steps must be"),
        (Q, clinic(), {"seed": -1}, "seed must be"),
        (Q, clinic(), {"resume": Q}, "what train returned"),
        (Q, Scripted(lambda *_: (1, math.nan, False, False, {})), {}, "state 1 is nan"),
        (Q, Scripted(lambda *_: (1, None, False, False, {})), {}, "a number as reward"),
        (Q, Scripted(lambda *_: (1, 0, False, {})), {}, "terminated, truncated"),
        (Q, Scripted(lambda *_: (0.7, 0, False, False, {})), {}, "observation of Discrete"),
        (Q, Scripted(None, info=[1]), {}, r"reset .* not \(observation, info\)"),
        (Q, masked([1, 1, 1]), {}, "mask .* each of 2 actions"),
        (Q, masked([0, -math.inf]), {}, "mask .* not a 0 or 1"),
        (Q, masked([[1], [1, 0]]), {}, "mask .* not a 0 or 1"),
        (Q, masked(np.ma.array([1, 1], mask=[0, 1])), {}, "(?s)mask .* not a 0 or 1"),
        (Q, Scripted(lambda *_: (1, 0, np.ones(2), False, {})), {}, "terminated, truncated"),
        (Q, Scripted(lambda *_: (1, 0, False, False, None)), {}, "truncated, info"),
        (Q, gymnasium.Env(), {}, "has no observation_space"),
        (rl.ExpectedSarsa(discount=1, exploration=Doubled()), clinic(), {}, "Doubled.* sum to 1"),
        (Q, masked([0, 0]), {}, "state 0, with no legal action"),
        (Stubborn(discount=1), clinic(), {}, "illegal action 'retire' in state 'ill'"),
        (rl.QLearning, clinic(), {}, "is a class"),
    ],
)
def test_bad_input_names_its_cause(learner, env, options, cause):
    with pytest.raises((rl.LearningError, EffectError), match=cause):
        rl.train(learner, env, **({"steps": 10} | options))


def test_a_result_refuses_what_is_no_state_or_action():
    labelled, plain = (rl.train(Q, env, steps=9) for env in (clinic(), failing(ValueError)))
    for ask, cause in [
        (lambda: labelled.policy(0), "0 is not an element"),
        (lambda: labelled.q("ill", "retire"), "'retire' is not legal in state 'ill'"),
        (lambda: labelled.policy("ill", []), "one or more actions"),
        (lambda: labelled.policy("ill", 3), "one or more actions"),
        (lambda: labelled.q("ill", np.ones(2)), "is not legal"),
        (lambda: rl.EpsilonGreedy(np.ones(2)), "epsilon must be a number"),
        (lambda: rl.Softmax(lambda: 1), "temperature must be a function of the count"),
        (lambda: rl.train(Q, clinic(), steps=1, abstraction=lambda: 1), "one observation"),
        (lambda: plain.policy(2), "2 is not one of the observations"),
    ]:
        with pytest.raises(co.CatopticsError, match=cause):
            ask()
