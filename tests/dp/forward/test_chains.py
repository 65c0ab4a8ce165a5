"""Hitting chances, hitting times and classes, against closed forms and brute force."""

import math
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import catoptics as co
from catoptics import Finite, Mark
from catoptics.examples.gridworld import gridworld
from catoptics.optics import stopping
from tests.reference import grouped, policy_value
from tests.strategies import functions, in_floats, kernels, tables


def walk(top, up):
    N = Finite("N", range(top + 1))
    return Mark.kernel(N, N, lambda n: {max(n - 1, 0): 1 - up, min(n + 1, top): up})


@settings(max_examples=50)
@given(tables(), st.sets(st.integers(0, 3)))
def test_hitting_agrees_with_a_reference(rows, target):
    step = co.from_transitions(rows, Fraction(1, 2))
    target &= set(step.cod.forward)

    def total(paid, at_target):
        kept = [(x, a, y, p, paid(y, e), e) for x, a, y, p, _, e in rows if x not in target]
        kept += [(x, 0, x, 1, at_target, True) for x in target]
        return policy_value(grouped(kept), lambda x: 0, 1)

    chances, steps = total(lambda y, ends: int(ends and y in target), 1), total(lambda *_: 1, 0)
    reach = co.hitting(step, lambda x: 0, target)
    for x in reach.states:
        assert reach.chance(x) == chances[x]
        assert reach.steps(x) == (steps[x] if chances[x] == 1 else math.inf)
    rough = co.hitting(co.from_transitions(in_floats(rows), 0.5), lambda x: 0, target=target)
    assert rough.chances.tolist() == pytest.approx(reach.chances.tolist(), rel=1e-13)
    assert rough.times.tolist() == pytest.approx(reach.times.tolist(), rel=1e-13)


def test_hitting_is_until():
    chain = walk(6, Fraction(1, 3))
    timed = co.K(co.until(co.stage(chain, cost=1), {0, 6}))(0)
    assert co.hitting(chain, {0, 6}).times.tolist() == timed.array.tolist()


def test_a_wait_of_any_length_keeps_its_digits():
    # Against a drift of 3 to 1, the step from n to n + 1 takes 2 (3^(n + 1) - 1) on average.
    expected = sum(2 * (3 ** (n + 1) - 1) for n in range(200))
    assert co.hitting(walk(200, 0.25), {200}).steps(0) == pytest.approx(expected, rel=1e-12)
    assert co.hitting(walk(20_000, 0.5), {20_000}).steps(0) == pytest.approx(20_000 * 20_001, 1e-12)
    with pytest.raises(co.ConvergenceError, match="too rarely for floats"):
        co.hitting(walk(2_000, 0.25), {2_000}).steps(0)


@pytest.mark.parametrize("top", [10, 22, 25, 30, 36, 60, 120, 200])
def test_an_iterative_answer_is_kept_only_if_it_is_accurate(top, monkeypatch):
    monkeypatch.setattr(stopping, "_QUICK", 0)
    expected = sum(2 * (3 ** (n + 1) - 1) for n in range(top))
    assert co.hitting(walk(top, 0.25), {top}).steps(0) == pytest.approx(expected, rel=1e-8)


def test_the_gamblers_ruin_as_a_formula():
    p, N = sp.Symbol("p"), Finite("N", range(4))
    bet = Mark.kernel(N, N, lambda n: {n: 1} if n in (0, 3) else {n - 1: 1 - p, n + 1: p})
    odds = (1 - p) / p
    assert sp.cancel(co.hitting(bet, {3}).chance(1) - (1 - odds) / (1 - odds**3)) == 0
    assert co.hitting(bet, {3}).steps(1) == math.inf
    assert sp.cancel(co.hitting(bet, {0, 3}).steps(1) - (1 + p) / (1 - p + p**2)) == 0


def test_a_formula_is_undefined_where_the_target_is_cut_off():
    p = sp.Symbol("p")
    chance = co.hitting(walk(1, p), {1}).chance(0)
    assert (chance.subs(p, Fraction(1, 9)), chance.subs(p, 0)) == (1, sp.nan)


def test_the_result_is_a_table(tmp_path):
    co.write_csv(co.hitting(walk(1, Fraction(2, 5)), {1}), tmp_path / "reach.csv")
    header, first, _ = (tmp_path / "reach.csv").read_text().split()
    assert (header, first) == ("state,chance,steps,exact_chance,exact_steps", "0,1.0,2.5,1,5/2")


def test_a_target_is_needed():
    with pytest.raises(co.WiringError, match="needs a target"):
        co.hitting(walk(1, 0.5))
    with pytest.raises(co.WiringError, match="needs a policy"):
        co.hitting(gridworld(), {(0, 0)})


SIX = Finite("Six", "abcdef")


@settings(max_examples=40)
@given(kernels(SIX, SIX) | functions(SIX, SIX).map(Mark.embed))
def test_classes_agree_with_the_powers_of_the_matrix(chain):
    moves = np.array([[chain(x)[y] > 0 for y in SIX] for x in SIX])
    powers = [np.linalg.matrix_power(moves, n) for n in range(19)]
    leads, expected = np.any(powers, axis=0), {}
    for k in range(6):
        mates = leads[k] & leads[:, k]
        period = math.gcd(*(n for n, power in enumerate(powers) if power[k, k]))
        expected[tuple(SIX.labels(np.flatnonzero(mates)))] = (mates == leads[k]).all(), period
    assert [(c.states, (c.is_closed, c.period)) for c in co.classes(chain)] == [*expected.items()]


def test_a_class_that_may_end_is_open_unless_it_is_a_final_state():
    rows = [
        ("on", 0, "on", 0.5, 0, False),
        ("on", 0, "on", 0.25, 0, True),
        ("on", 0, "off", 0.25, 0, True),
    ]
    found = co.classes(co.from_transitions(rows), lambda x: 0)
    assert [(c.states, c.is_closed, c.period) for c in found] == [
        (("on",), False, 1),
        (("off",), True, 1),
    ]
