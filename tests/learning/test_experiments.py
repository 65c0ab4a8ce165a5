import math
from copy import deepcopy
from itertools import count

import gymnasium
import numpy as np
import pytest
from distributed import Client, LocalCluster
from gymnasium.wrappers import TransformReward
from scipy import stats

import catoptics as co
from catoptics import learning as rl
from catoptics.effects import EffectError
from catoptics.learning.gaps import Judge
from tests.learning.watkins import Watkins

ROWS = [(x, a, min(max(x + a, 0), 3), 0.8, x == 3, x == 3) for x in range(4) for a in (-1, 1)]
ROWS += [(x, a, x, 0.2, 0) for x in range(4) for a in (-1, 1)]
CORRIDOR = co.from_transitions([(*row[:4], float(row[4]), *row[5:]) for row in ROWS], 0.9)
ENV = co.simulator(CORRIDOR, start={0: 0.5, 1: 0.5}, max_steps=20)
Q = rl.QLearning(discount=0.9)
LEARNERS = {
    "Q": Q,
    "SARSA": rl.Sarsa(discount=0.9, step_size=lambda count: 1 / count),
    "Q(λ)": Watkins(0.9, decay=0.8),
}
LINEAR = {"linear": rl.Sarsa(discount=0.9, features=lambda x: [1, x], trace_decay=0.5)}


def experiment(more=(), **options):
    return rl.compare(LEARNERS | dict(more), ENV, steps=400, seeds=[5, 1, 3], points=4, **options)


def runs(result):
    figures = result.figures.items()
    return {(f, name): c.runs.tolist() for f, curves in figures for name, c in curves.items()}


def test_every_learner_closes_the_gap_to_the_exact_optimum():
    result = experiment(workers=1)
    last, move = 0.8 / (1 - 0.18), 0.72 / (1 - 0.18)  # The value of state 3, and of a step to it.
    assert result.optimum == pytest.approx(last * (move**3 + move**2) / 2)
    assert list(result.gaps) == list(LEARNERS)
    for curve in result.gaps.values():
        assert curve.steps.tolist() == [100, 200, 300, 400]
        assert curve.mean[-1] == pytest.approx(0, abs=1e-12)
    assert len(repr(result).splitlines()) == 4
    assert len(result.to_frame()["mean"]) == 3 * 3 * 4


def test_a_run_is_what_train_gives_for_that_seed():
    result = rl.compare([Q], ENV, steps=24, seeds=8, points=2, workers=1)
    for seed in range(8):
        early, late = (rl.train(Q, ENV, steps=steps, seed=seed) for steps in (12, 24))
        rewards = [early.total_reward / 12, (late.total_reward - early.total_reward) / 12]
        assert result.rewards["QLearning"].runs[seed].tolist() == rewards
        returns = late.returns[len(early.returns) :] or early.returns
        assert result.returns["QLearning"].runs[seed, 1] == pytest.approx(np.mean(returns))
        for point, learned in enumerate([early, late]):
            gap = result.optimum - co.evaluate(CORRIDOR, learned.policy).values[:2].mean()
            assert result.gaps["QLearning"].runs[seed, point] == pytest.approx(gap)
    assert result.gaps["QLearning"].runs.max() > 0.1


def test_joblib_gives_the_same_result_as_one_process():
    assert runs(experiment(LINEAR, workers=2)) == runs(experiment(LINEAR, workers=1))


def test_a_cluster_gives_the_same_result_as_one_process():
    cluster = LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # A free port, for its health page.
    )
    with cluster, Client(cluster) as client:
        assert runs(experiment(LINEAR, client=client)) == runs(experiment(LINEAR, workers=1))
        broken = TransformReward(ENV, lambda reward: math.nan)
        with pytest.raises(EffectError, match="is nan") as caught:
            rl.compare([Q], broken, steps=10, client=client)
        assert caught.value.compared.interrupted
        with pytest.raises(rl.LearningError, match="not both"):
            experiment(client=client, workers=2)


def failing_at(run, fault):
    """`ENV`, until it is made for that run. The first is made only to check the input."""
    made = count()

    def pay(reward):
        raise fault

    return lambda: TransformReward(ENV, pay) if next(made) == run else deepcopy(ENV)


def test_an_interrupt_returns_the_runs_that_finished():
    options = {"steps": 400, "seeds": [5, 1, 3], "points": 4, "workers": 1}
    with pytest.warns(UserWarning, match="interrupted after 4 of 9 runs"):
        part = rl.compare(LEARNERS, failing_at(5, KeyboardInterrupt), **options)
    whole = experiment(workers=1)
    assert part.interrupted and not whole.interrupted and "Q (interrupted, 2 f" in repr(part)
    assert [curve.seeds for curve in part.gaps.values()] == [(5, 1), (5,), (5,)]
    assert runs(part) == {key: rows[: 1 + (key[1] == "Q")] for key, rows in runs(whole).items()}


@pytest.mark.parametrize(("run", "names"), [(1, []), (3, ["Q", "SARSA"])])
def test_a_fault_carries_the_runs_that_finished(run, names):
    with pytest.raises(ZeroDivisionError) as caught:
        rl.compare(LEARNERS, failing_at(run, ZeroDivisionError), steps=9, points=1, workers=1)
    part = caught.value.compared
    assert list(part.rewards) == names and "interrupted" in repr(part)
    assert set(part.columns()["learner"]) == set(names)


def test_a_gymnasium_environment_is_judged_from_its_own_starts():
    def make():
        return gymnasium.make("Taxi-v4")

    model = co.from_gymnasium(make(), discount=0.99)
    result = rl.compare([Q, Q], make, steps=50, seeds=2, points=1, model=model, workers=1)
    assert result.optimum == pytest.approx(6.327, abs=5e-4)
    assert list(result.gaps) == ["QLearning 1", "QLearning 2"] and not result.returns


def test_a_model_with_fewer_legal_actions_is_kept_to():
    forward = co.from_transitions([(x, 1, x, 1, 1) for x in range(4)], 0.5)
    result = rl.compare([Q], ENV, steps=1, seeds=1, model=forward)
    assert (result.optimum, result.gaps["QLearning"].mean[0]) == pytest.approx((2, 0))


def test_without_a_model_there_is_no_gap():
    result = rl.compare([Q], gymnasium.make("FrozenLake-v1"), steps=99, seeds=1)
    assert (list(result.figures), result.optimum) == (["reward", "return"], None)
    assert np.isnan(result.rewards["QLearning"].low).all()  # One seed has no interval.


def test_the_interval_is_students():
    sample = np.random.default_rng(0).normal(size=(5, 1))
    curve = rl.Curve(np.array([1]), sample, confidence=0.9)
    interval = stats.ttest_1samp(sample[:, 0], 0).confidence_interval(0.9)
    assert (curve.low[0], curve.high[0]) == pytest.approx(interval)


def test_an_endless_loss_counts_only_where_it_can_be_reached():
    rows = [(x, "stay", x, 1, -1) for x in "ab"] + [(x, "leave", x, 1, -2, True) for x in "ab"]
    judge = Judge(co.from_transitions(rows, discount=1), start="a")
    assert (judge.gap(("leave", "stay")), judge.gap(("stay", "leave"))) == (0, math.inf)


def test_a_gap_in_costs_is_positive():
    Here, Fare = co.Finite("Here", [0]), co.Finite("Fare", [3, 1])
    judge = Judge(co.mdp(Here, Fare, lambda x, a: {x: 1}, cost=lambda x, a: a, discount=0.5), 0)
    assert (judge.optimum, judge.gap((3,))) == pytest.approx((2, 4))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"learners": []}, "list or a dictionary"),
        ({"learners": Q}, "list or a dictionary"),
        ({"learners": [object()]}, "not a learner"),
        ({"seeds": 0}, "number of seeds"),
        ({"seeds": [1, 1]}, "different numbers"),
        ({"seeds": np.array(3)}, "number of seeds"),
        ({"model": 3}, "3 is not an optic"),
        ({"steps": 0}, "steps must be"),
        ({"points": 0}, "points must be"),
        ({"confidence": 95}, "confidence"),
        ({"workers": 0}, "workers must be"),
        ({"client": "cluster"}, "dask.distributed.Client"),
        ({"env": CORRIDOR}, "not a Gymnasium environment"),
        ({"env": lambda: CORRIDOR}, "not a Gymnasium environment"),
        ({"env": gymnasium.make("CartPole-v1")}, "continuous"),
        ({"env": gymnasium.make("FrozenLake-v1"), "start": 0}, "give model="),
        ({"env": gymnasium.make("Blackjack-v1"), "model": CORRIDOR}, "Give start="),
        ({"model": co.from_transitions([("far", 1, "far", 1, 0)], 0.5)}, "state 'far'"),
        ({"model": co.from_transitions([(x, "hop", x, 1, 0) for x in range(4)], 0.5)}, "'hop'"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(co.CatopticsError, match=cause):
        rl.compare(**({"learners": [Q], "env": ENV, "steps": 10} | options))
