from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given, settings

import catoptics as co
from catoptics.examples.gambler import gambler
from catoptics.examples.gridworld import windy_gridworld
from catoptics.examples.robot import robot
from catoptics.models.loops import closed
from catoptics.simulation.draws import Walker
from tests import strategies
from tests.reference import REFERENCE

X = co.Finite("X", range(3))


def search(_):
    return "search"


def test_a_seed_gives_one_run_whether_or_not_it_is_compiled():
    short, long, other = (
        co.simulate(robot(), search, start="low", steps=steps, seed=seed)
        for steps, seed in [(1000, 1), (50_000, 1), (1000, 2)]
    )
    assert long.states[:1001] == short.states != other.states
    assert long.rewards[:1000].tolist() == short.rewards.tolist()
    assert (len(long.states), len(long.actions), long.ended) == (50_001, 50_000, False)


def test_the_interpreted_walk_draws_what_the_compiled_one_does():
    for step, state in (robot(), 1), (windy_gridworld(), 15):
        walker = Walker(closed(step, co.solve(step).policy))
        one, two = (walker.run(state, 700, np.random.default_rng(0), x) for x in (True, False))
        assert one.results().tolist() == two.results().tolist()
        assert (one.total, one.ended) == (pytest.approx(two.total), two.ended)


def test_outcomes_are_drawn_whole_and_at_their_rates():
    step = robot()
    run = co.simulate(step, co.epsilon_greedy(step, search, 1), start="low", steps=10**5, seed=0)
    seen = Counter(zip(*run.columns().values(), strict=True))
    low = run.states[:-1].count("low")
    rates = {row[1:]: count / low for row, count in seen.items() if row[0] == "low"}
    expected = {
        ("search", "low", 2): 0.2,
        ("search", "high", -3): 0.4 / 3,
        ("wait", "low", 1): 1 / 3,
        ("recharge", "high", 0): 1 / 3,
    }
    assert rates == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize(
    ("step", "start", "value"),
    [
        (gambler(), 20, 64 / 589),
        (windy_gridworld(), (3, 3), Fraction(REFERENCE["windy"]["terminal"]["V"][-1])),
    ],
)
def test_episodes_earn_the_value(step, start, value):
    runs = co.simulate(
        step, co.solve(step).policy, start=start, steps=10**12, episodes=4000, seed=0
    )
    totals = np.array([run.total for run in runs])
    assert all(run.ended for run in runs)
    assert abs(totals.mean() - value) < 4 * totals.std() / np.sqrt(len(runs))


@settings(max_examples=20)
@given(strategies.chains(X, X))
def test_the_mean_total_is_k_on_composites(loop):
    runs = co.simulate(
        loop, start={0: Fraction(1, 4), 2: Fraction(3, 4)}, steps=2, episodes=1000, seed=0
    )
    totals, value = np.array([run.total for run in runs]), co.K(loop >> loop)(lambda _: 0)
    error = abs(totals.mean() - (value(0) + 3 * value(2)) / 4)
    assert error <= 5 * totals.std() / np.sqrt(len(runs)) + 0.02


def test_a_wide_row_and_no_steps():
    wide = co.Finite("Wide", range(7))
    kernel = co.Mark.kernel(wide, wide, lambda _: {k: k / 21 for k in wide})
    run = co.simulate(kernel, start=0, steps=10**5, seed=0)
    assert np.bincount(run.positions[1:]) / 10**5 == pytest.approx(np.arange(7) / 21, abs=0.005)
    assert co.simulate(kernel, start=3, steps=0).states == [3]


@pytest.mark.parametrize(
    ("step", "options", "cause"),
    [
        (robot(), {"steps": 1.5}, "steps must .* not 1.5"),
        (robot(), {"steps": 10**12}, "the limit"),
        (robot(), {"steps": 1, "seed": -1}, "the seed must .* not -1"),
        (robot(p=sympy.Symbol("p")), {"steps": 1}, "free symbols"),
    ],
)
def test_bad_input(step, options, cause):
    with pytest.raises(co.CatopticsError, match=cause):
        co.simulate(step, search, start="low", **options)


@given(strategies.chains(X @ X, X), strategies.kernels(X, X) | strategies.functions(X, X))
def test_the_compiled_walk_draws_what_single_steps_do(step, policy):
    short, long = (co.simulate(step, policy, start=0, steps=n, seed=0) for n in (30, 20_000))
    assert (short.states, short.actions) == (long.states[:31], long.actions[:30])
    assert short.rewards == pytest.approx(long.rewards[:30])
    assert short.ended == (long.ended and len(long.rewards) <= 30)


def test_a_solution_alone_is_asked_for_its_model():
    best = co.solve(co.from_transitions([(0, "stay", 0, 1, 1)], 0.5))
    with pytest.raises(co.WiringError, match=r"pass step and best\.policy"):
        co.simulate(best, start=0, steps=3)


@pytest.mark.parametrize("steps", [400, 2000])
@pytest.mark.parametrize(("reward", "discount"), [(1e307, 1), (1e200, 2)])
def test_a_total_that_overflows_is_an_error(reward, discount, steps):
    loop = co.stage(co.Mark.id(co.Finite("X", [0])), reward, discount)
    with pytest.raises(co.ConvergenceError, match="overflows"):
        co.simulate(loop, start=0, steps=steps)


def test_a_policy_with_a_free_symbol_is_refused():
    policy = co.epsilon_greedy(robot(), search, sympy.Symbol("e"))
    with pytest.raises(co.ModelError, match=r"free symbols \(e\)"):
        co.simulate(robot(), policy, start="low", steps=1)
