from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import catoptics as co
from catoptics.examples.forest import forest
from catoptics.examples.gambler import gambler
from catoptics.examples.gridworld import gridworld, windy_gridworld
from catoptics.examples.robot import robot
from tests.reference import grouped, optimal_values, policy_value
from tests.verify.models import POINTS, at, beta, one_state, p, r, symbolic_tables

RECHARGE = {"high": "search", "low": "recharge"}
RETRY = co.from_transitions([(0, "try", 0, 1 - p, 0, False), (0, "try", 0, p, 1, True)])


def homeward(cell):
    return "L" if cell[0] else "U"


def first(state):
    return 0


def test_a_value_is_proved_and_a_wrong_one_refuted_in_a_named_state():
    step = gridworld(discount=beta)
    assert co.is_fixpoint(step, homeward, lambda cell: beta ** sum(cell))
    assert co.is_value(co.policy(step, homeward) >> step, lambda cell: beta ** sum(cell))
    verdict = co.is_value(step, homeward, lambda cell: beta ** min(sum(cell), 5))
    assert verdict.refuted
    assert "(3, 3)" in verdict.reason
    assert 0 < verdict.witness[beta] < 1


def test_a_pole_of_the_value_is_not_cancelled():
    step, closed = one_state([1 - beta], beta), [beta >= 0, beta <= 1]
    value = sp.Mul(1 - beta, 1 / (1 - beta), evaluate=False)
    assert co.is_fixpoint(step, first, [value])
    verdict = co.is_fixpoint(step, first, [value], given=closed)
    assert (verdict.witness, "divides by zero" in verdict.reason) == ({beta: 1}, True)


def test_a_fixpoint_is_not_the_value_where_the_loop_never_ends():
    assert co.is_fixpoint(RETRY, {0: "try"}, [1])
    assert co.is_value(RETRY, {0: "try"}, [1]).witness == {p: 0}
    assert co.is_value(RETRY, {0: "try"}, [1], given=[p > 0, p <= 1])
    assert co.is_value(RETRY, {0: "try"}, [sp.Piecewise((1, p > 0), (0, True))])


def test_a_refutation_names_the_better_action():
    verdict = co.is_optimal(robot(discount=beta), RECHARGE)
    assert verdict.reason == "in state 'low', 'wait' is better"
    assert verdict.witness[beta] < Fraction(5, 9)
    assert co.is_optimal(robot(discount=beta), RECHARGE, given=[9 * beta >= 5, beta < 1])


def test_a_model_without_symbols_is_judged_too():
    assert co.is_optimal(robot(), RECHARGE, [Fraction(1000, 59), Fraction(900, 59)])
    assert co.is_optimal(robot(), RECHARGE, [17, 15]).refuted
    assert co.is_optimal(robot(), lambda charge: "search").refuted
    assert co.optimal_when(robot(), RECHARGE) is sp.true


def test_the_robots_condition_is_the_textbook_one():
    alpha, search, wait = sp.symbols("alpha r_s r_w")
    domain = [*(c for s in (alpha, p, beta) for c in (s > 0, s < 1)), wait > 0, search > wait]
    found = co.optimal_when(robot(alpha, p, search, wait, beta), RECHARGE, given=domain)
    D = 1 + beta - alpha * beta
    known = (beta * search >= wait * D) & ((p * search - 3 * (1 - p)) * D <= p * beta * search)
    assert co.prove(sp.Equivalent(found, known), given=domain)
    assert len(found.args) == 2


def test_a_condition_on_one_symbol_is_a_bound():
    assert co.optimal_when(robot(discount=beta), RECHARGE) == (beta >= sp.Rational(5, 9))
    always_wait = co.optimal_when(forest(discount=beta), lambda age: "wait")
    assert always_wait == (beta >= 5 * (sp.sqrt(2) - 1) / 9)
    assert co.optimal_when(one_state([0, r**2]), first) == sp.Eq(r, 0)
    assert co.optimal_when(one_state([0, 1 + r**2]), first) is sp.false


def test_a_face_on_which_the_policy_has_no_value_is_ruled_out():
    closed = [p >= 0, p <= 1, beta >= 0, beta <= 1]
    step = robot(p=p, discount=beta)
    inside = co.optimal_when(step, RECHARGE)
    assert co.optimal_when(step, RECHARGE, given=closed) == inside & sp.Ne(beta, 1)


def test_timid_play_is_optimal_at_favourable_odds_and_standing_still_is_not():
    step, fair = gambler(p, goal=6), [p > 0, p < 1]
    timid = co.optimal_when(step, lambda capital: int(0 < capital < 6), given=fair)
    assert timid == (p >= sp.Rational(1, 2))
    assert co.optimal_when(step, first) == sp.Eq(p, 0)


def test_idling_for_ever_beats_an_exit_that_costs():
    step = co.from_transitions([(0, "exit", 0, 1, r, True), (0, "idle", 0, 1, 0, False)])
    assert co.optimal_when(step, {0: "exit"}) == (r >= 0)
    assert co.optimal_when(step, {0: "idle"}) == (r <= 0)
    assert "never ending" in co.is_optimal(step, {0: "exit"}).reason


def test_a_stochastic_policy_is_optimal_only_without_exploring():
    step = robot()
    assert co.optimal_when(step, co.epsilon_greedy(step, RECHARGE, p)) == sp.Eq(p, 0)


def test_logs_in_rewards_go_to_the_prover():
    step = one_state([r - 1, sp.log(r)])
    assert co.is_optimal(step, first, given=r > 0)
    assert co.is_optimal(step, lambda state: 1, given=r > 0).refuted


def test_a_lens_built_by_hand_is_verified():
    X, A = co.Finite("X", [0, 1]), co.Finite("A", [0, 1])
    move = co.Set.arrow(X @ A, X, lambda pair: pair[1])
    pay = co.Set.arrow(X @ A @ co.R, co.R, lambda w: r * w[0][0] + w[1] / 2)
    assert co.optimal_when(co.optic(co.Set.graph(move), pay), lambda x: 1) == (r >= 0)


@given(symbolic_tables(), st.randoms(use_true_random=False), st.booleans())
def test_the_condition_holds_exactly_where_brute_force_agrees(table, random, has_spectator):
    rows, discount = table
    step = co.from_transitions(rows, discount)
    policy = {x: random.choice(list(actions)) for x, actions in grouped(at(table, 0)[0]).items()}
    domain = [p >= 0, p < 1 if discount == p else p <= 1, *[r > 0] * has_spectator]
    condition = co.optimal_when(step, policy, given=domain)
    verdict = co.is_optimal(step, policy, given=domain)
    extra = [verdict.witness[p]] if verdict.refuted and verdict.witness[p].is_Rational else []
    for point in [*POINTS[: 6 if discount == p else 7], *extra]:
        fixed, rate = at(table, point)
        try:
            co.solve(co.from_transitions(fixed, rate))
        except co.NoValueError:
            is_best = False
        else:
            best = optimal_values(grouped(fixed), rate)
            is_best = policy_value(grouped(fixed), policy.get, rate) == best
            is_best &= None not in best.values()  # A policy with no value is not called optimal.
        assert bool(condition.subs(p, point)) == is_best
        assert not is_best if point in extra else is_best or verdict.refuted


def test_the_time_limit_gives_undecided():
    step = windy_gridworld(8, beta, p)
    verdict = co.is_optimal(step, co.epsilon_greedy(step, homeward, 1), time_limit=0.2)
    assert verdict.undecided
    assert "0.2 s" in verdict.reason


positive_beta = sp.Symbol("beta", positive=True)


@pytest.mark.parametrize("ask", [co.is_optimal, co.optimal_when])
@pytest.mark.parametrize(
    ("step", "domain", "error", "cause"),
    [
        (robot(p=0.5), None, co.ClaimError, "float"),
        (robot(p=p), [p > 0, p < 0.5], co.ClaimError, "float"),
        (robot(p=p), [p > 1, p < 0], co.ClaimError, "empty"),
        (robot(discount=beta), positive_beta < 1, co.ClaimError, "named beta"),
        (robot(p=positive_beta, discount=beta), None, co.ClaimError, "named beta"),
        (robot(p=p), p > 0, co.ModelError, r"probability p for \('low', 'search'\) leaves"),
        (robot(p=2 * p), [p > 0, p < 1], co.ModelError, r"probability 2\*p"),
        (robot(discount=beta), beta > 0, co.ModelError, "discount beta leaves"),
        (robot(r_wait=(r**2 - 1) / (r - 1)), None, co.ModelError, "zero at r = 1"),
        (robot(p=p), "p > 0", co.ClaimError, "no claim"),
    ],
)
def test_bad_input_names_its_cause(ask, step, domain, error, cause):
    with pytest.raises(error, match=cause):
        ask(step, RECHARGE, given=domain)


def test_a_bad_value_names_its_cause():
    with pytest.raises(co.ClaimError, match="value holds a float"):
        co.is_value(robot(), RECHARGE, [16.9, 15.3])
    with pytest.raises(co.ModelError, match="no entry for 'low'"):
        co.is_value(robot(), RECHARGE, {"high": 1})
    with pytest.raises(co.WiringError, match="policy"):
        co.is_fixpoint(robot(), {"high": 1, "low": 1})
