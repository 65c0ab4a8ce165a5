"""Where there is no derivative, and what only looks as if there were none."""

from fractions import Fraction as F

import numpy as np
import pytest

import catoptics as co
from catoptics import risk
from catoptics.examples.forest import forest
from catoptics.examples.savings import savings
from tests.derivatives.test_slopes import Bit, by_solving, flips
from tests.dp.test_seams import Turns


def either(one, two, discount=F(1, 2)):
    return co.from_transitions([(0, "a", 0, 1, one), (0, "b", 0, 1, two)], discount)


@pytest.mark.parametrize("at", [0.3, F(3, 10)])
@pytest.mark.parametrize("choice", [co.Best(), co.Minimax(lambda x: True)])
def test_actions_that_tie_and_part(at, choice):
    with pytest.raises(co.ModelError, match=r"parameter 1 at 0.3: in state 0, .*'b'.* tie"):
        co.differentiate(lambda t: either(t[1], 3 * F(1, 10)), [1, at], choice=choice)
    together = co.differentiate(lambda t: either(t[0], t[0] / 3 * 3), [at], choice=choice)
    assert together.values[0, 0] == pytest.approx(2)


def test_the_advice_at_a_tie_works():
    slopes = co.differentiate(lambda t: either(t[0], 1), [1], choice=co.Logit(0.01))
    assert (slopes.values[0, 0], slopes.chances[0, 0, 0]) == pytest.approx((1, 25))


@pytest.mark.parametrize(("gap", "discount"), [(1e-11, 0.5), (1e-3, 1 - 1e-9)])
def test_a_near_tie_is_none(gap, discount):
    for sign in 1, -1:
        slopes = co.differentiate(lambda t: either(t[0], 1, discount), [1 + sign * gap])
        assert slopes.values[0, 0] == pytest.approx((sign > 0) / (1 - discount), rel=1e-6)


@pytest.mark.parametrize("discount", [0.9999, 1 - 1e-7, 1 - 1e-11])
def test_a_tie_is_not_lost_in_the_size_of_the_slopes(discount):
    with pytest.raises(co.ModelError, match="tie"):
        co.differentiate(lambda t: either(t[0], 1, discount), [1])


@pytest.mark.parametrize("discount", [0.5, 0.99999])
def test_nor_is_one_of_outcomes(discount):
    def build(t):
        rows = [(x, 0, y, 0.5, 1 + x * t[0]) for x in (0, 1) for y in (0, 1)]
        return co.from_transitions(rows, discount, risk=risk.CVaR(0.7))

    with pytest.raises(co.ModelError, match="outcomes that tie"):
        co.differentiate(build, [0])


@pytest.mark.parametrize("weighing", [None, risk.CVaR(0.8), risk.Entropic(1)])
@pytest.mark.parametrize("discount", [0.9, 0.9999])
def test_the_ties_of_a_symmetric_grid_are_no_kinks(weighing, discount):
    def build(theta):
        def moves(cell, way):
            ahead = tuple(max(0, c - (axis == way)) for axis, c in enumerate(cell))
            return (
                {(5, 5): 1} if cell == (0, 0) else {ahead: 1 - theta[0], co.Outcome(cell): theta[0]}
            )

        Side, Way = co.Finite("Side", range(6)), co.Finite("Way", [0, 1])
        return co.mdp(
            Side @ Side, Way, moves, lambda c, _: theta[1] * (c == (0, 0)), theta[2], risk=weighing
        )

    at = np.array([0.13, 3, discount])
    expected = by_solving(lambda t: co.solve(build(t)).values, at, 1e-4 * (1 - discount))
    assert co.differentiate(build, at).values == pytest.approx(expected, rel=1e-3)


def test_a_tie_under_a_rule_of_one_s_own():
    with pytest.raises(co.ModelError, match=r"Turns\(\) have no derivative in state 0"):
        co.differentiate(lambda t: either(t[0], 1), [1], choice=Turns())
    assert co.differentiate(lambda t: either(t[0], 1), [2], choice=Turns()).values == pytest.approx(
        2
    )


@pytest.mark.parametrize(
    "reward", [abs, np.sign, np.cbrt, np.sqrt, lambda t: max(t, 0), lambda t: t + abs(t) / 100]
)
def test_a_kink_in_the_model_counts_only_where_it_is_chosen(reward):
    with pytest.raises(co.ModelError, match="kink or a jump at state 0, action 'a'"):
        co.differentiate(lambda t: either(reward(t[0]), -5), [0])
    assert co.differentiate(lambda t: either(reward(t[0]), 5 + t[0]), [0]).values == pytest.approx(
        2
    )


def bet(left, right, level):
    rows = [(0, "bet", 1, 0.5, 0), (0, "bet", 2, 0.5, 0), (1, "stay", 1, 1, left)]
    return co.from_transitions([*rows, (2, "stay", 2, 1, right)], 0.5, risk=risk.CVaR(level))


def test_outcomes_that_tie_under_a_risk():
    with pytest.raises(co.ModelError, match="outcomes that tie and part at state 0, action 'bet'"):
        co.differentiate(lambda t: bet(t[0], 1, 0.5), [1])
    with pytest.raises(
        co.ModelError, match="kink"
    ):  # The level is just the worst outcome's chance.
        co.differentiate(lambda t: bet(0, 1, t[0]), [0.5])
    for build, slope in (lambda t: bet(t[0], t[0], 0.5), 1), (lambda t: bet(t[0], 1, 1), 0.5):
        assert co.differentiate(build, [1]).values[0, 0] == pytest.approx(slope)
    assert co.differentiate(lambda t: bet(t[0], 1, 0.5), [1 - 1e-6]).values[0, 0] == pytest.approx(
        1
    )
    assert co.differentiate(lambda t: bet(0, 1, t[0]), [1]).values[0, 0] == pytest.approx(0.5)


def test_staying_for_ever_at_discount_one():
    def leave(t):
        return co.from_transitions([(0, "go", 0, 1, t[0], True), (0, "wait", 0, 1, 0, False)])

    assert [co.differentiate(leave, [t]).values[0, 0] for t in (-1, 1)] == pytest.approx([0, 1])
    for build in leave, lambda t: co.from_transitions([(0, "wait", 0, 1, t[0])]):
        with pytest.raises(co.ModelError, match="no derivative in parameter 0"):
            co.differentiate(build, [0])
    with pytest.raises(co.ModelError, match="state 0 is infinite"):
        co.differentiate(lambda t: co.from_transitions([(0, 0, 0, 1, t[0]), (1, 0, 1, 1, 0)]), [-1])


def test_a_set_of_legal_actions_that_changes():
    def build(theta):
        A = co.Finite("A", [0, 1])
        return co.mdp(
            Bit,
            A,
            lambda x, a: {x: 1},
            lambda x, a: a + theta[0],
            0.5,
            legal=lambda x, a: a <= theta[0],
        )

    with pytest.raises(co.ModelError, match="legal actions change"):
        co.differentiate(build, [1])
    assert co.differentiate(build, [1 + 1e-5]).values == pytest.approx(2)


def test_chances_that_cannot_move_alone():
    with pytest.raises(co.ModelError, match="fails on both sides"):
        co.differentiate(
            lambda t: co.stage(co.Mark.from_matrix(Bit, Bit, [t, t]), [0, 1], 0.5), [0.5, 0.5]
        )


def test_a_long_run_that_has_no_derivative():
    with pytest.raises(co.ModelError, match="one closed class, and 0 and 1"):
        _ = co.differentiate(flips, [0, 0]).stationary
    with pytest.raises(co.ModelError, match="coming to state 0 has a kink"):
        _ = co.differentiate(lambda t: flips([0.5 + abs(t[0]), 0.5]), [0]).stationary
    ends = co.differentiate(lambda t: co.from_transitions([(0, 0, 0, 1, t[0], True)]), [1])
    with pytest.raises(co.ModelError, match="may end"):
        _ = ends.stationary


@pytest.mark.parametrize("reward", [abs, np.exp, lambda t: max(t, 0), lambda t: t if t else 1])
def test_what_has_no_exact_derivative_says_to_use_floats(reward):
    def build(theta):
        return either(reward(theta[0]) if theta[0] != 0 or reward is not np.exp else 1, -5)

    with pytest.raises(co.ModelError, match="give at in floats"):
        co.differentiate(build, [F(0)])


def trees(theta):
    return forest(discount=theta[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: co.differentiate(forest(), [0.9]), "build"),
        (lambda: co.differentiate(lambda a, b: forest(), [1, 2]), "function of an array"),
        (lambda: co.differentiate(lambda t: co.solve(trees(t)), [0.9]), "build must return"),
        (lambda: co.differentiate(lambda t: [trees(t)] * 3, [0.9]), "build must return"),
        (lambda: co.differentiate(lambda t: savings(), [0.9]), "finite model"),
        (lambda: co.differentiate(trees, 0.9), r"such as \[0.5\]"),
        (lambda: co.differentiate(trees, []), "a number for each"),
        (lambda: co.differentiate(trees, {"discount": 0.9}), "a number for each"),
        (lambda: co.differentiate(trees, ["0.9"]), "position 0 of at"),
        (lambda: co.differentiate(trees, [np.nan]), "NaN"),
        (lambda: co.differentiate(trees, [0.9], steps=[0]), "positive"),
        (lambda: co.differentiate(trees, [0.9], choice=co.Logit), "ChoiceRule"),
        (lambda: co.differentiate(trees, [0.9], choice=lambda t: 1), "ChoiceRule"),
        (lambda: co.differentiate(trees, [0.9]).gradient(log_chances=1), "choice=Logit"),
        (lambda: co.differentiate(trees, [0.9]).gradient(), "needs weights"),
        (lambda: co.differentiate(trees, [0.9]).gradient(values=[1, 2]), "weight of values"),
        (lambda: co.differentiate(trees, [0.9]).gradient(values=np.nan), "NaN"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(co.CatopticsError, match=message):
        call()


@pytest.mark.parametrize(
    ("reward", "slope"),
    [
        (lambda t: float(np.float32(t) ** 2), lambda t: 2 * t),
        (lambda t: float(np.float32(100 + 0.37 * t)), lambda t: 0.37),
        (lambda t: round(t, 6), lambda t: 1),
    ],
)
@pytest.mark.parametrize("at", [0.3, 0.47, 0.81])
def test_a_rounded_reward_is_not_taken_for_flat_or_exact(reward, slope, at):
    try:
        slopes = co.differentiate(lambda t: either(reward(t[0]), -1), [at])
    except co.ModelError as refusal:
        assert "jump" in str(refusal)
    else:
        assert abs(slopes.values[0, 0] - 2 * slope(at)) <= slopes.errors.values[0] < 1e-3


def test_a_flat_stretch_beside_a_kink_is_no_staircase():
    slopes = co.differentiate(lambda t: either(max(t[0], 1), -1), [1 - 1e-6])
    assert slopes.values[0, 0] == 0


def paying(reward):
    """One state, whose value is twice the reward."""
    return lambda theta: co.from_transitions([(0, "stay", 0, 1.0, reward(theta[0]))], 0.5)


@pytest.mark.parametrize("large", [1e10, 1e12, 1e13, 1e14])
@pytest.mark.parametrize("rest", [lambda x: 0, lambda x: 2 * x, np.sin])
def test_a_slope_that_cancellation_swallows_is_not_read_as_zero(large, rest):
    with pytest.raises(co.ModelError, match="jump"):
        co.differentiate(paying(lambda x: (large + x) - large + rest(x)), at=[0.7])


def test_stairs_that_are_meant_are_flat_with_the_steps_advised():
    build = paying(lambda x: np.floor(100 * x) + x)
    with pytest.raises(co.ModelError, match="steps= under 1/2000"):
        co.differentiate(build, at=[0.705])
    assert co.differentiate(build, at=[0.705], steps=[0.01 / 2001]).values == pytest.approx(2)


@pytest.mark.parametrize(
    ("reward", "slope"),
    [
        (lambda x: x + (x > 0.8), 1),
        (lambda x: np.clip(x, 0.69, 0.71), 1),
        (lambda x: max(x - 0.75, 0) + max(x - 1, 0), 0),
        (lambda x: np.tanh(1000 * (x - 0.7)), 1000),
        (lambda x: {True: 3 * x}[abs(x - 0.7) < 0.01], 3),
    ],
)
def test_what_build_does_far_away_is_no_staircase(reward, slope):
    assert co.differentiate(paying(reward), at=[0.7]).values == pytest.approx(2 * slope)


@pytest.mark.parametrize("at", np.linspace(0.5, 1.4, 10))
def test_the_errors_allow_for_float32_noise(at):
    slopes = co.differentiate(paying(lambda x: x + 0.01 * float(np.float32(np.sin(x)))), at=[at])
    assert abs(slopes.values - 2 * (1 + 0.01 * np.cos(at))) <= slopes.errors.values < 1e-2
