"""Each learner against its textbook update, on the steps that it really took."""

import math
import pickle
from collections import Counter, defaultdict
from dataclasses import replace
from random import Random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catoptics import learning as rl
from catoptics.effects import OrderError

ACTIONS, BETA, EPSILON, PRIOR = ("l", "r"), 0.9, 0.5, 1.5
SETTINGS = {"discount": BETA, "exploration": rl.EpsilonGreedy(EPSILON), "prior": PRIOR}
ALL = [kind(**SETTINGS) for kind in (rl.QLearning, rl.Sarsa, rl.ExpectedSarsa, rl.MonteCarlo)]
ALL += [rl.NStepSarsa(n=3, **SETTINGS), rl.BanditLearner()]

moves = st.tuples(st.integers(-9, 9), st.integers(0, 2))
scripts = st.lists(st.lists(moves, min_size=1, max_size=7), min_size=1, max_size=4)


def play(learner, script, *, terminated=True, shows_the_end=True, seed=0):
    """Episodes from state 0, whose rewards and next states are given. Returns q and the steps."""
    table, episodes = learner.initial(Random(seed)), []
    for episode in script:
        state, steps = 0, []
        for count, (reward, reached) in enumerate(episode, 1):
            table, action = learner.choice(table, state, ACTIONS)
            legal = () if terminated and shows_the_end and count == len(episode) else ACTIONS
            table = learner.reward(table, reward, reached, legal)
            steps.append((state, action, reward, reached))
            state = reached
        table = learner.end(table, terminated, state, legal)
        episodes.append(steps)
    rows = {x: learner.estimates(table, x, ACTIONS) for x in range(3)}
    return {(x, a): rows[x][k] for x in rows for k, a in enumerate(ACTIONS)}, episodes


def best(q, state, action):
    return max(q[state, a] for a in ACTIONS)


def taken(q, state, action):
    return q[state, action]


def expected(q, state, action):
    return (1 - EPSILON) * best(q, state, None) + EPSILON * fmean(q[state, a] for a in ACTIONS)


def textbook(episodes, worth, n, terminated=True):
    """Sutton and Barto's n-step update, with a step size of 1/√visits."""
    q, visits = defaultdict(lambda: PRIOR), Counter()
    for steps in episodes:
        tail = None
        for t, (state, action, _, _) in enumerate(steps):
            ahead = steps[t : t + n]
            if t + n < len(steps):
                future = worth(q, *steps[t + n][:2])
            else:
                if tail is None or n == 1:
                    tail = 0 if terminated else worth(q, steps[-1][3], None)
                future = tail
            goal = (
                sum(BETA**k * step[2] for k, step in enumerate(ahead)) + BETA ** len(ahead) * future
            )
            visits[state, action] += 1
            q[state, action] += (goal - q[state, action]) / math.sqrt(visits[state, action])
    return pytest.approx({(x, a): q[x, a] for x in range(3) for a in ACTIONS})


@pytest.mark.parametrize(
    ("learner", "worth", "n"),
    [*zip(ALL, [best, taken, expected, expected, taken], [1, 1, 1, 99, 3], strict=False)],
    ids=lambda given: getattr(given, "__name__", repr(given)),
)
@given(script=scripts, shows_the_end=st.booleans(), seed=st.integers(0, 99))
def test_the_updates_are_the_textbooks(learner, worth, n, script, shows_the_end, seed):
    q, episodes = play(learner, script, shows_the_end=shows_the_end, seed=seed)
    assert q == textbook(episodes, worth, n)


@pytest.mark.parametrize(
    ("learner", "worth", "n"), [(ALL[0], best, 1), (ALL[2], expected, 1), (ALL[3], expected, 99)]
)
@given(script=scripts)
def test_truncation_still_bootstraps(learner, worth, n, script):
    q, episodes = play(learner, script, terminated=False)
    assert q == textbook(episodes, worth, n, terminated=False)


def test_n_step_sarsa_bootstraps_every_waiting_step_at_a_truncation():
    learner = rl.NStepSarsa(discount=0.5, n=5, prior=8)
    q, [[first, second]] = play(learner, [[(1, 1), (2, 2)]], terminated=False)
    assert (q[first[:2]], q[second[:2]]) == (1 + 0.5 * 2 + 0.25 * 8, 2 + 0.5 * 8)


def test_sarsa_drops_its_promise_when_the_state_or_the_mask_has_changed():
    learner = rl.Sarsa(discount=BETA)
    for state in "promised", "elsewhere":
        table, _ = learner.choice(learner.initial(Random(0)), "start", ["a"])
        table = learner.reward(table, 0, "promised", ["a"])
        assert learner.choice(table, state, ["b"])[1] == "b"


def test_a_target_ignores_actions_that_are_not_legal_now():
    learner = rl.QLearning(discount=1, step_size=1)
    table, legal = learner.initial(Random(0)), ["rich"]
    learner.reward(learner.choice(table, "x", legal)[0], 100, "end", ())
    legal[:] = ["poor"]  # The caller's list, changed in place.
    learner.reward(learner.choice(table, "w", ["go"])[0], 1, "x", legal)
    assert learner.estimates(table, "w", ["go"]) == [1]
    assert learner.estimates(table, "x", ["rich", "poor"]) == [100, 0]


@given(st.floats(-100, 100), st.lists(st.floats(-100, 100), min_size=1))
def test_the_bandits_estimate_is_the_mean_with_the_prior_counted_once(prior, rewards):
    learner = rl.BanditLearner(0, prior)
    table = learner.initial(Random(0))
    for reward in rewards:
        table, _ = learner.choice(table, "here", ["only"])
        table = learner.reward(table, reward, "there", ["only"])
    mean = pytest.approx(fmean([prior, *rewards]), abs=1e-9)
    assert learner.estimates(table, "here", ["only"]) == [mean]


def test_only_the_papers_learner_gives_ties_to_the_first_action():
    def firsts(learner):
        return {learner.choice(learner.initial(Random(k)), 0, "abc")[1] for k in range(30)}

    assert firsts(rl.BanditLearner(epsilon=0)) == {"a"}
    assert firsts(rl.QLearning(discount=1, exploration=rl.EpsilonGreedy(0))) == set("abc")


@pytest.mark.parametrize("learner", ALL, ids=repr)
def test_a_learner_survives_pickling(learner):
    script = [[(1, 1), (2, 0), (3, 2)]] * 3
    assert play(pickle.loads(pickle.dumps(learner)), script) == play(learner, script)


def test_a_learner_shows_only_what_was_changed():
    changed = replace(rl.NStepSarsa(discount=0.9, n=2), step_size=0.1)
    assert repr(changed) == "NStepSarsa(discount=0.9, step_size=0.1, n=2)"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: rl.QLearning(discount=1.1), r"discount must be a number in \[0, 1\], not 1.1"),
        (lambda: rl.QLearning(discount=math.nan), "discount .* nan"),
        (lambda: rl.QLearning(discount="0.9"), "discount must be one number"),
        (lambda: rl.Sarsa(discount=1, step_size=0), "step size of 0"),
        (lambda: rl.Sarsa(discount=1, step_size=2), "step size .* not 2"),
        (lambda: rl.Sarsa(discount=1, step_size=rl.Power(1, scale=3)), "Power.* at count 1"),
        (lambda: rl.Sarsa(discount=1, exploration=0.1), "EpsilonGreedy"),
        (lambda: rl.NStepSarsa(discount=1, n=0), "n must be a whole number"),
        (lambda: rl.BanditLearner(epsilon=-0.1), "epsilon"),
        (lambda: rl.BanditLearner(prior=math.inf), "prior"),
        (lambda: rl.EpsilonGreedy(ties="last"), "ties"),
        (lambda: rl.Softmax(-1), "temperature"),
        (lambda: rl.UCB(math.inf), "bonus"),
        (lambda: rl.Linear(1, 0, over=0), "over"),
        (lambda: rl.Exponential(1, ratio=2), "ratio"),
        (lambda: rl.Power(-1), "exponent"),
    ],
)
def test_a_rate_outside_its_range_is_named(make, cause):
    with pytest.raises(rl.LearningError, match=cause):
        make()


def test_a_schedule_that_leaves_its_range_later_is_named_then():
    rising = rl.Linear(0.5, 1.5, over=2)
    for part in {"step_size": rising}, {"exploration": rl.EpsilonGreedy(rising)}:
        with pytest.raises(rl.LearningError, match=r"not 1\.5, which Linear.* at count 3"):
            play(rl.QLearning(discount=1, **part), [[(0, 0)] * 9])


def test_a_reward_needs_a_choice():
    with pytest.raises(OrderError, match="follows no choice"):
        ALL[0].reward(ALL[0].initial(Random(0)), 1.0, None, [1])
