"""The paper's gridworld, update by update."""

from fractions import Fraction
from itertools import islice

import pytest

import catoptics as co
from catoptics.examples.gridworld import gridworld, windy_gridworld
from tests.reference import REFERENCE, exact

TRACES = REFERENCE["gridworld"]["traces"]
discounts = pytest.mark.parametrize("beta", [Fraction(1, 10), Fraction(9, 10)])


def up(cell):
    return "U"


def corner(cell):
    return int(cell == (0, 0))


def table(function):
    return [[function((column, row)) for column in range(4)] for row in range(4)]


def assert_shows(frame, beta, policy, value):
    powers = {"0": 0, "1": 1, "beta": beta} | {f"beta**{k}": beta**k for k in range(2, 7)}
    if "V" in frame:
        assert table(value) == [[powers[entry] for entry in row] for row in frame["V"]]
    if "pi" in frame:
        assert table(policy) == list(map(list, frame["pi"]))


@discounts
def test_the_trace_of_policy_iteration(beta):
    step, policy, value = gridworld(discount=beta), up, corner
    for frame in TRACES["policy_iteration"]:
        if frame["step"] == "V":
            value = co.improve_value(step, policy, value)
        else:
            policy = co.improve_policy(step, value, keep=policy)
        assert_shows(frame, beta, policy, value)


@discounts
def test_the_trace_of_value_iteration(beta):
    frames = TRACES["value_iteration_pi_then_V"]
    run = co.iterates.value_iteration(gridworld(discount=beta), start=corner, policy=up)
    for frame, estimate in zip(frames, islice(run, len(frames)), strict=True):
        assert_shows(frame, beta, estimate.policy, estimate.value)


@discounts
@pytest.mark.parametrize("order", ["V_then_pi", "simultaneous_old_policy"])
def test_the_traces_of_other_interleavings(beta, order):
    step, policy, value = gridworld(discount=beta), up, corner
    for frame in TRACES[f"value_iteration_{order}"]:
        old, value = value, co.improve_value(step, policy, value)
        policy = co.improve_policy(step, value if order == "V_then_pi" else old, keep=policy)
        assert_shows(frame, beta, policy, value)


def test_the_windy_values_and_optimal_moves():
    best, expected = co.solve(windy_gridworld()), REFERENCE["windy"]["terminal"]
    assert list(best.values) == exact(expected["V"])
    assert ["".join(best.actions(cell)) for cell in best.states] == expected["optimal"]


def test_the_paper_s_lens_in_set_solves_alike():
    cells, moves = (pairs := gridworld().dom.forward).left, pairs.right

    def move(pair):
        (column, row), way = pair
        return pair, (max(column - (way == "L"), 0), max(row - (way == "U"), 0))

    forward = co.Set.arrow(cells @ moves, pairs @ cells, move)
    backward = co.Set.arrow(pairs @ co.R, co.R, lambda m: corner(m[0][0]) + m[1] / 2)
    best = co.solve(co.optic(forward, backward))
    assert table(best.value) == table(lambda cell: 2 * Fraction(1, 2) ** sum(cell))
    assert best.error_bound == 0
