"""The search over beliefs: its bounds hold, and its policy and controller earn them."""

import pickle
import signal
import time

import numpy as np
import pytest
import sympy
from hypothesis import given, settings

import catoptics as co
from catoptics import hidden
from catoptics.examples.tiger import EVEN, tiger
from catoptics.hidden.pomdp.beliefs import advance
from catoptics.hidden.pomdp.problem import Pomdp
from catoptics.hidden.pomdp.search import BeliefSearch
from catoptics.hidden.pomdp.store import grown
from catoptics.hidden.pomdp.trials import explore
from tests.hidden.pomdps import Arrays, drawn, models

TIGER = 4063900 / 209789
"""The closed form of `proofs/tiger.py`."""

HARD = drawn(1, 30, 4, 5, ["0.99"], density=0.05).in_floats()


def check_earnings(model, best):
    """The controller earns the bound, and the policy's value is at most its own backup."""
    sure = best.lower if model.sign > 0 else -best.upper
    earned = co.evaluate(hidden.closed(model.step(), best.controller))
    first = earned.values[: len(model.start)] @ model.start
    assert model.sign * first + earned.error_bound >= sure
    assert model.sign * best.value(model.start) >= sure
    belief = model.start

    def later(mass):
        return mass.sum() and mass.sum() * best.value(mass / mass.sum())

    for _ in range(4):
        action = best.policy(belief)
        slack = 1e-9 + best.gap / 100
        assert model.sign * (model.q(belief, action, later) - best.value(belief)) >= -slack
        mass = max(model.after(belief, action), key=sum)
        belief = mass / mass.sum() if mass.any() else belief


def test_the_tiger_is_worth_19_371368():
    best = hidden.solve(tiger(), EVEN)
    assert best.lower <= TIGER <= best.upper < best.lower + 1e-9
    assert round(best.lower, 6) == 19.371368
    loop = hidden.closed(tiger(), best.controller)
    assert float(co.evaluate(loop).value((best.controller.start, "left"))) == TIGER
    assert len(best.controller.nodes) == 5
    assert pickle.loads(pickle.dumps(best)).policy("left") == "open right"


def test_a_discount_near_1_takes_little_more_work():
    search, beta = BeliefSearch(Pomdp(tiger(0.85, 0.9999), np.full(2, 0.5)), 1e-3), 0.9999
    for _ in range(40):
        search.advance(may_close_loops=True)
    wanted = (4.975 * beta**2 - 1 - beta) / (1 - 0.255 * beta**2 - 0.745 * beta**3)
    assert search.is_settled
    assert search.upper - search.gap <= wanted <= search.upper


@settings(max_examples=30)
@given(models(["0"], ["1/100"], ["0", "1/200", "1/100"], states=6))
def test_the_bounds_hold_the_value_of_the_tree_of_beliefs(model):
    model = model.in_floats()
    best = hidden.solve(model.step(), model.start, tol=1e-10)
    wanted, tail = model.optimum(model.start, 4, 0 * model.start), 5.1e-8
    assert wanted - tail <= best.lower <= best.upper <= wanted + tail


@settings(max_examples=25)
@given(models(["1/2"], ["0", "1/4", "1/2"], states=2))
def test_the_bounds_hold_the_value_of_a_long_horizon(model):
    model = model.in_floats()
    best = hidden.solve(model.step(), model.start, tol=1e-7)
    wanted = hidden.solve_horizon([model.step()] * 14)[0].value(model.start)
    tail = 10 / 2**14
    assert best.lower - tail <= wanted <= best.upper + tail


@settings(max_examples=25)
@given(models(["4/5"], ["0", "1/2", "9/10"], states=6))
def test_the_policy_and_the_controller_earn_the_bound(model):
    model = model.in_floats()
    loose, tight = (hidden.solve(model.step(), model.start, tol=tol) for tol in (0.5, 0.01))
    assert max(loose.lower, tight.lower) <= min(loose.upper, tight.upper)
    check_earnings(model, tight)


@settings(max_examples=15)
@given(models(["9/10"], ["0", "1/2", "9/10"], states=6))
def test_closing_loops_early_keeps_the_bounds_true(model):
    model = model.in_floats()._replace(sign=1)
    best = hidden.solve(model.step(), model.start, tol=0.01)
    search = BeliefSearch(Pomdp(model.step(), model.start), 1e-9)
    for work in 1e4, 3e4, 1e5, 3e5:
        search._store = grown(search._store)
        explore(search._model, search._store, 1e-9, work)
        search._close_loops(np.inf)
        assert max(best.lower, search.upper - search.gap) <= min(best.upper, search.upper) + 1e-13


def test_an_observed_part_of_the_state_is_split_off():
    """Beside a tiger runs a clock, which is seen and which changes nothing."""
    move = np.stack([np.eye(2), np.full((2, 2), 0.5), np.full((2, 2), 0.5)], axis=1)
    sight = np.stack([[[0.85, 0.15], [0.15, 0.85]], *np.full((2, 2, 2), 0.5)])
    rewards = np.tile([[-1.0, -100, 10], [-1, 10, -100]], (4, 1))
    tick = np.eye(4)[[1, 2, 0, 0]]  # The last time is never reached.
    start = np.kron([1, 0, 0, 0], [0.5, 0.5])
    moves, sights = np.kron(tick[:, None], move), np.tile(sight, (1, 4, 1))
    model = Arrays(moves, sights, rewards, np.full((8, 3), 0.95), start, 1)
    assert Pomdp(model.step(), start).offsets.tolist() == [0, 2, 4, 6]
    best = hidden.solve(model.step(), start, tol=1e-6)
    assert best.lower <= TIGER <= best.upper
    check_earnings(model, best)
    assert best.value(np.full(8, 1 / 8)) == pytest.approx(TIGER, abs=1e-5)


@settings(max_examples=15)
@given(models(["9/10"], ["1/2", "9/10"], states=6))
def test_the_compiled_update_is_bayesian_inversion(model):
    step, start = model.step(), model.start.astype(float)
    problem = Pomdp(step, start)
    search = BeliefSearch(problem, 1.0)
    store = search._store
    nexts = store.nexts[: advance(search._model, store, 0, 0)]
    assert list(nexts.observation) == list(np.flatnonzero(model.after(start, 0).any(axis=1)))
    for after in nexts:
        entries = slice(after.first, after.first + after.count)
        states = problem.order[problem.offsets[after.block] + store.next_places[entries]]
        found = dict(zip(states, store.next_chances[entries] / after.mass, strict=True))
        wanted = hidden.update(step, start, 0, int(after.observation))
        assert found == pytest.approx(dict(wanted))


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_do_not_matter(unit):
    model = drawn(3, 3, 3, 2, ["0.9"]).in_floats()
    plain = hidden.solve(model.step(), model.start, tol=1e-4)
    scaled = model._replace(rewards=model.rewards * unit)
    best = hidden.solve(scaled.step(), model.start, tol=1e-4 * unit)
    assert max(plain.lower, best.lower / unit) <= min(plain.upper, best.upper / unit)


def test_a_time_limit_alone_gives_the_best_so_far():
    first = hidden.solve(HARD.step(), HARD.start, time_limit=0)
    begun = time.process_time()
    best = hidden.solve(HARD.step(), HARD.start, time_limit=0.2)
    assert time.process_time() - begun < 5
    assert first.lower < best.lower < best.upper < first.upper
    check_earnings(HARD, best)


def test_a_missed_tolerance_raises_with_the_best():
    with pytest.raises(co.ConvergenceError, match="the time limit") as raised:
        hidden.solve(HARD.step(), HARD.start, tol=1e-6, time_limit=0.02)
    assert raised.value.best.gap == raised.value.error_bound > 1e-6
    with pytest.raises(co.ConvergenceError, match="rounding") as raised:
        hidden.solve(tiger(), EVEN, tol=0)
    assert raised.value.best.lower <= TIGER <= raised.value.best.upper


def test_an_interrupt_loses_nothing(monkeypatch):
    gaps, advance = [], BeliefSearch.advance

    def interrupted(search, **options):
        if len(gaps) == 2:
            signal.raise_signal(signal.SIGINT)
        advance(search, **options)
        gaps.append(search.gap)

    monkeypatch.setattr(BeliefSearch, "advance", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        best = hidden.solve(HARD.step(), HARD.start, time_limit=60)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(gaps) == 3
    assert best.gap <= gaps[-1]


@pytest.mark.parametrize(
    ("step", "options", "message"),
    [
        (tiger(discount=1), {}, r"hidden.solve_horizon\(\[step\] \* 10\)"),
        (tiger(sympy.Symbol("p")), {}, r"free symbols \(p\)"),
        (tiger(), {"tol": -1}, "tol must be"),
        (tiger(), {"time_limit": float("nan")}, "time_limit must be"),
    ],
)
def test_a_search_that_is_ill_posed_is_refused(step, options, message):
    with pytest.raises(co.ModelError, match=message):
        hidden.solve(step, EVEN, **options)


def test_large_values_have_vectors_outside_their_blocks():
    Two = co.Finite("Two", range(2))
    stay = co.mdp(Two, Two, lambda x, _: {x: 1.0}, lambda x, a: 1e9 * (x == a), discount=0.9)
    best = hidden.solve(hidden.observed(stay, co.Mark.id(Two)), 0, time_limit=1)
    best.upper = best.lower  # As narrow as a gap can be.
    assert best.vectors[0] == pytest.approx([1e10, 0], abs=1)
