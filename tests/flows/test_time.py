"""Running a flow for a time, against SciPy's exponential and against closed forms."""

from fractions import Fraction as F

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.linalg import expm

import catoptics as co
from catoptics.examples.admission import admission
from catoptics.laws import Examples, LawError, check_law, finite_sets, flows, kernels
from tests.flows.models import drawn, mixed, rounded, stiff_repair

CLOSE = Examples(co.Mark, kernels, finite_sets([4]), co.Arrow.isclose)


@pytest.mark.parametrize("law", [flows.no_time_does_nothing, flows.intervals_compose])
def test_the_laws_of_a_closed_flow(law):
    assert check_law(law, CLOSE, tries=8) == law.__name__


def test_held_steps_do_not_compose():
    """Choosing again after half the time is worth more, so no policy of the whole step matches."""
    flow = admission(room=2, fee=1)
    terminal = co.solve(flow).value
    halves, whole = (co.solve_horizon([flow.hold(0.2 / n)] * n, terminal)[0] for n in (2, 1))
    assert whole.value(0) + 1e-3 < halves.value(0) < terminal(0)

    def holding_composes(s):
        again = co.policy(flow.hold(1), lambda x: "reject" if x else "admit")
        yield flow.hold(1) >> again >> flow.hold(1), flow.hold(2)

    with pytest.raises(LawError):
        check_law(holding_composes, CLOSE.compared_by(co.Arrow.isclose), tries=1)


@pytest.mark.parametrize("time", [0, 0.01, 1.7, 400])
def test_k_of_an_interval_is_the_exponential_of_the_generator(time):
    model, later = drawn(0, 0.2, ends=True), np.array([3.0, -1, 4, 1])

    def expected(chances):
        generator, pay = model.closed(chances)
        affine = np.vstack([np.column_stack([generator - 0.2 * np.eye(4), pay]), np.zeros(5)])
        return (expm(time * affine) @ np.append(later, 1))[:4]

    policy, chances = mixed(model.flow)
    assert co.K(model.flow.under(policy)(time))(later).array == pytest.approx(expected(chances))
    held = np.column_stack([expected(np.tile(row, (4, 1))) for row in np.eye(2)])
    assert co.K(model.flow.hold(time))(later).array == pytest.approx(held.ravel())


def test_a_stiff_interval_keeps_the_value():
    best = co.solve(stiff_repair(F))
    loop = stiff_repair(rounded).under(best.policy)
    assert co.evaluate(loop(1e5)).values == pytest.approx(best.values.astype(float), rel=1e-13)
    shares = co.stationary(stiff_repair(F), best.policy).values.astype(float)
    assert co.stationary(loop).values == pytest.approx(shares, rel=1e-13)
    assert co.distribution_after(loop, start=0, time=1e9).values == pytest.approx(shares, rel=1e-12)


@pytest.mark.parametrize("size", [60, 4000])
def test_a_counter_is_poisson(size):
    Count = co.Finite("Count", range(size))
    counter = co.flow(co.rates(Count, Count, 2.5 * sparse.eye_array(size, k=1)))
    found = co.distribution_after(counter, start=0, time=4).values
    assert found[:30] == pytest.approx(stats.poisson.pmf(np.arange(30), 10), rel=1e-11)
    assert co.hitting(counter, {5}).steps(0) == pytest.approx(2)


def test_a_process_that_ends_stays_where_it_landed():
    X = co.Finite("X", "ab")
    jumps = co.rates(X, X, {"a": {co.Outcome("b", ends=True): 2}, "b": {"a": 1}}.get)
    loop = co.flow(jumps, 1)
    assert co.distribution_after(loop, start="a", time=1)("a") == pytest.approx(np.exp(-2))
    assert co.stationary(loop)("b") == 1
    assert co.occupancy(loop, start="b").values.tolist() == [F(1, 2), 1]
    run = co.simulate(loop, start="b", time=1e9, seed=0)
    assert (run.states, run.ended, run.total) == (
        ["b", "a", "b"],
        True,
        pytest.approx(run.times[-1]),
    )


def test_shares_and_waits_are_of_time():
    loop = admission(room=3).under(lambda _: "admit")
    weights = [F(3, 4) ** k for k in range(4)]
    assert co.stationary(loop).values.tolist() == [w / sum(weights) for w in weights]
    assert co.hitting(loop, {2}).steps(0) == F(1, 3) + F(7, 9)
    assert co.occupancy(loop, start=0).total() == 10
    assert [(each.is_closed, each.period) for each in co.classes(loop)] == [(True, 1)]


def test_runs_have_the_value_as_their_mean():
    model = drawn(4, 0.5, ends=True)
    policy, _ = mixed(model.flow)
    totals = co.simulate(model.flow, policy, start=0, time=30, episodes=1500, seed=0).totals
    assert abs(totals.mean() - co.evaluate(model.flow, policy).value(0)) < 4 * stats.sem(totals)


def test_a_run_has_its_event_times():
    flow, policy = admission(room=2), ["admit", "admit", "reject"]
    run = co.simulate(flow, policy, start=0, time=2000, seed=1)
    waits, states = np.diff(run.times), np.array(run.states)
    assert (run.times[0], run.times[-1], run.ended) == (0, 2000, False)
    assert set(abs(np.diff(states[:-1]))) == {1} and states[-1] == states[-2]
    assert run.actions == [policy[x] for x in states[:-1]]
    assert run.rewards == pytest.approx(10 * (np.diff(states) > 0) - 2 * states[:-1] * waits)
    assert stats.kstest(waits[states[:-1] == 1], "expon", (0, 1 / 7)).pvalue > 1e-3
    assert run.columns()["time"] == run.times[:-1].tolist()
    assert len(co.simulate(flow, policy, start=0, steps=100, seed=1).rewards) == 100


def test_a_run_waits_out_its_time_in_a_state_that_it_cannot_leave():
    X = co.Finite("X", range(2))
    loop = co.flow(co.rates(X, X, [[0, 100], [0, 0]]), [0, 1])
    run = co.simulate(loop, start=0, time=50, seed=0)
    assert (run.states, run.ended, run.total) == ([0, 1, 1], False, 50 - run.times[1])
    assert co.simulate(loop, start=0, steps=5, seed=0).states == [0, 1]
    assert co.simulate(loop, start=0, time=0, seed=0).states == [0]
