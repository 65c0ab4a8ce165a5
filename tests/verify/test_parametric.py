import pickle
from fractions import Fraction
from itertools import pairwise

import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import catoptics as co
from catoptics.examples.forest import forest
from catoptics.examples.gambler import gambler
from catoptics.examples.gridworld import windy_gridworld
from catoptics.examples.robot import robot
from catoptics.examples.sutton_barto import sutton_barto
from tests.reference import REFERENCE, grouped, optimal_values, policy_value
from tests.verify.models import POINTS, at, beta, one_state, p, r, symbolic_tables

x = sp.Symbol("x")
PIECES = REFERENCE["piecewise_in_beta"]


@pytest.mark.parametrize(
    ("name", "model", "breakpoint"),
    [
        ("forest", forest, 5 * (sp.sqrt(2) - 1) / 9),
        ("robot", robot, sp.Rational(5, 9)),
        ("sutton5", sutton_barto, sp.CRootOf(x**4 + x**3 + x**2 - x - 1, 1)),
    ],
)
def test_the_known_breakpoints_are_exact(name, model, breakpoint):
    step, known = model(discount=beta), PIECES[name]
    whole = co.solve_parametric(step)
    assert whole.breakpoints == (breakpoint,)
    assert float(breakpoint) == pytest.approx(known["breakpoints"][0][0], abs=1e-14)
    for piece, actions in zip(whole.pieces, known["policies"], strict=True):
        theirs = co.evaluate(step, dict(zip(whole.states, actions, strict=True)))
        assert all(sp.cancel(piece.value(s) - theirs.value(s)) == 0 for s in whole.states)
    for piece, values in zip(whole.pieces, known.get("values", ()), strict=False):
        for state, text in zip(whole.states, values, strict=True):
            assert sp.cancel(piece.value(state) - sp.sympify(text).subs(x, beta)) == 0


def test_one_policy_serves_the_windy_grid_at_every_discount_and_in_every_wind():
    for step in windy_gridworld(10, beta), windy_gridworld(wind=p):
        assert co.solve_parametric(step).breakpoints == ()


@given(symbolic_tables())
def test_it_agrees_with_brute_force_at_and_between_breakpoints(table):
    rows, discount = table
    step = co.from_transitions(rows, discount)
    if not step.symbols:
        return
    try:
        whole = co.solve_parametric(step, given=[p >= 0, p < 1 if discount == p else p <= 1])
    except co.NoValueError:
        assert discount == 1
        return
    assert all(a.high == b.low for a, b in pairwise(whole.pieces))
    for point in {*POINTS, *(b for b in whole.breakpoints if b.is_Rational)}:
        if discount == p and point == 1:
            continue
        fixed, rate = at(table, point)
        best, piece = optimal_values(grouped(fixed), rate), whole.at(point)
        assert {s: piece.value(s).subs(p, point) for s in best} == best
        assert policy_value(grouped(fixed), piece.policy, rate) == best


def test_a_reward_ranges_over_the_whole_line():
    whole = co.solve_parametric(robot(r_wait=r))
    assert whole.breakpoints == (sp.Rational(90, 59), 2)
    assert (whole.pieces[0].low, whole.pieces[-1].high) == (-sp.oo, sp.oo)
    assert whole.value("low").subs(r, 3) == 30
    assert whole.at(1.75).policy("low") == "wait"


def test_the_gambler_is_bold_below_even_odds_and_timid_above():
    whole = co.solve_parametric(gambler(p, goal=8))
    assert whole.breakpoints == (sp.Rational(1, 2),)
    assert [piece.policy(4) for piece in whole.pieces] == [4, 1]


def test_a_jump_in_the_value_gets_a_piece_of_its_own():
    retry = co.from_transitions([(0, "try", 0, 1 - p, 0, False), (0, "try", 0, p, 1, True)])
    never, surely = co.solve_parametric(retry).pieces
    assert (never.span, never.value(0)) == ("p = 0", 0)
    assert (surely.span, surely.value(0)) == ("0 < p <= 1", 1)


def test_a_tie_that_only_touches_is_no_breakpoint():
    for rewards in ([-(r**2), 0], [0, -(r**2)]):
        assert len(co.solve_parametric(one_state(rewards)).pieces) == 1


def test_breakpoints_closer_than_floats_can_tell_are_kept_apart():
    gap = sp.Rational(1, 10**80)
    whole = co.solve_parametric(one_state([0, (r**2 - 2) * (r**2 - 2 - gap)]), given=r > 0)
    assert [sp.expand(b**2) for b in whole.breakpoints] == [2, 2 + gap]


def test_costs_are_minimised():
    whole = co.solve_parametric(one_state([r, 1], cost=True))
    assert [whole.at(point).policy(0) for point in (0, 2)] == [0, 1]


@pytest.mark.parametrize(
    ("domain", "spans"),
    [
        (abs(r) < 1, ["-1 < r < 1"]),
        (r > sp.sqrt(2), ["sqrt(2) < r"]),
        (r**2 >= 2, ["r <= -sqrt(2)", "sqrt(2) <= r"]),
        (sp.Ne(r, 3), ["r < 3", "3 < r"]),
        (sp.Eq(r, 3), ["r = 3"]),
        (sp.Contains(r, sp.Interval.Ropen(0, 1)), ["0 <= r < 1"]),
    ],
)
def test_the_range_is_the_domain(domain, spans):
    assert [
        piece.span for piece in co.solve_parametric(one_state([r]), given=domain).pieces
    ] == spans


@given(st.lists(st.sampled_from([r, -r, r**2, 1 - r, r**3 - r, 0, 1]), min_size=2, max_size=4))
def test_one_state_earns_the_upper_envelope_of_its_rewards(rewards):
    whole = co.solve_parametric(one_state([r - 5, *rewards]))
    for point in (Fraction(k, 2) for k in range(-14, 15)):
        best = max(sp.S(reward).subs(r, point) for reward in [r - 5, *rewards])
        assert whole.at(point).value(0).subs(r, point) == 2 * best


def test_it_survives_pickling():
    whole = co.solve_parametric(forest(discount=beta))
    assert str(pickle.loads(pickle.dumps(whole))) == str(whole)


def test_it_prints_as_a_table_and_labels_stay_text():
    whole = co.solve_parametric(robot(discount=beta))
    assert repr(whole) == "<solution over beta: 2 pieces, meeting at 5/9>"
    assert str(whole).splitlines()[2].split() == ["low", "wait", "1/(1", "-", "beta)"]
    rows = [("<b>$x$", "<i>", "<b>$x$", 1, sp.Symbol("<r>"))]
    page = co.solve_parametric(co.from_transitions(rows, Fraction(1, 2)))._repr_html_()
    assert "&lt;b&gt;" in page
    assert not any(tag in page for tag in ("<b>", "<i>", "<r>"))


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: co.solve_parametric(robot()), co.ModelError, "no free symbol"),
        (lambda: co.solve_parametric(robot(p=p, discount=beta)), co.ModelError, "beta, p"),
        (lambda: co.solve_parametric(robot(p=p), beta), co.ModelError, "not a parameter"),
        (lambda: co.solve_parametric(robot(p=p), given=p > 0), co.ModelError, r"leaves \[0, 1\]"),
        (lambda: co.solve_parametric(robot(p=p), given=[p > 1, p < 0]), co.ClaimError, "empty"),
        (lambda: co.solve_parametric(one_state([r]), given=r > p), co.ModelError, "mentions p"),
        (lambda: co.solve_parametric(one_state([r]), given=r < sp.pi), co.ClaimError, "pi"),
        (lambda: co.solve_parametric(one_state([sp.exp(r)])), co.ModelError, r"exp\(r\)"),
        (lambda: co.solve_parametric(one_state([1 / r])), co.ModelError, "zero at r = 0"),
        (lambda: co.solve_parametric(one_state([r], 1)), co.NoValueError, "at r = "),
        (lambda: co.solve_parametric(robot(p=p)).at(2), co.ModelError, "outside"),
    ],
)
def test_bad_input_names_its_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()
