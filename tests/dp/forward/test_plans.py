from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings

import catoptics as co
from catoptics.examples.gambler import gambler
from catoptics.examples.robot import robot
from tests import strategies

X = co.Finite("X", range(3))
HALF = Fraction(1, 2)


def near(totals, value):
    return abs(totals.mean() - value) <= 4.5 * totals.std() / np.sqrt(len(totals)) + 1e-9


def tosses(t):
    """Period `t` of counting heads, whose states are 0 to `t`."""
    now, then = (co.Finite(f"Heads{n}", range(n + 1)) for n in (t, t + 1))
    pairs = now @ co.Finite("Act", ["toss", "pass"])
    toss = co.Mark.kernel(
        pairs, then, lambda p: {p[0]: HALF, p[0] + 1: HALF} if p[1] == "toss" else {p[0]: 1}
    )
    return co.stage(toss, lambda p: -Fraction(1, 4) * (p[1] == "toss"))


def test_periods_whose_states_differ_give_the_binomial_law():
    plan = co.solve_horizon([tosses(t) for t in range(4)], terminal=lambda heads: heads)
    law = [Fraction(k, 16) for k in (1, 4, 6, 4, 1)]
    assert co.distribution_after(plan, start=0).values.tolist() == law
    assert co.distribution_after(plan, start=0, steps=1).values.tolist() == [HALF, HALF]
    assert co.distribution_after(plan, start=0, steps=0).values.tolist() == [1]
    runs = co.simulate(plan, start=0, episodes=8000, seed=0)
    last = np.array([run.states[-1] for run in runs])
    assert np.bincount(last) / 8000 == pytest.approx(np.array(law, float), abs=0.02)
    assert runs.totals.tolist() == (last - 1).tolist()
    assert runs[0].actions == ["toss"] * 4


def test_only_the_end_of_a_plan_pays_its_terminal_value():
    plan = co.solve_horizon([tosses(t) for t in range(4)], terminal=lambda heads: heads + 100)
    assert (
        co.simulate(plan, start=0, steps=3).total == co.simulate(plan[:3], start=0).total == -0.75
    )
    assert near(co.simulate(plan[2:], start=1, episodes=2000, seed=0).totals, 101.5)
    assert co.simulate(plan, start=0, steps=0).states == [0]
    assert co.simulate(plan, start=0, episodes=0) == []


@pytest.mark.parametrize(("step", "start"), [(robot(), "low"), (gambler(), 30)])
def test_a_cohort_follows_each_periods_policy_and_earns_the_value(step, start):
    plan = co.solve_horizon([step] * 6, terminal=lambda _: 2)
    runs = co.simulate(plan, start=start, episodes=4000, seed=0)
    assert near(runs.totals, float(plan[0].value(start)))
    frame = runs.to_frame()
    assert len(frame) == sum(len(run.actions) for run in runs)
    rules = plan.to_frame().merge(frame, on=["period", "state"])
    assert len(rules) == len(frame) and (rules.action_x == rules.action_y).all()


def test_runs_that_end_stay_where_they_landed():
    step = gambler()
    rule = co.solve(step).policy
    after = co.distribution_after([(step, rule)] * 3, start=25)
    assert dict(after.items()) == pytest.approx(
        dict(co.distribution_after(step, rule, start=25, steps=3).items())
    )
    runs = co.simulate([(step, rule)] * 3, start=25, episodes=3000, seed=0)
    assert all(run.ended == (run.states[-1] in (0, 100)) for run in runs)
    assert near(np.array([run.states[-1] for run in runs]), float(after.total(lambda x: x)))


def test_an_ended_process_is_carried_by_its_label():
    rows = [(0, "go", 1, HALF, 0, True), (0, "go", 0, HALF, 0, False), (1, "go", 1, 1, 0, False)]
    first = co.from_transitions(rows)

    def then(labels):
        to = co.Set.arrow(first.cod.forward, co.Finite("Later", labels), lambda _: 7)
        return [(first, ["go", "go"]), to]

    assert dict(co.distribution_after(then([7, 5, 1]), start=0).items()) == {7: HALF, 1: HALF}
    with pytest.raises(co.CatopticsError, match="may end there in an earlier period"):
        co.distribution_after(then([7]), start=0)


@settings(max_examples=15)
@given(strategies.chains(X, X), strategies.chains(X, X))
def test_the_mean_total_of_a_list_is_k_of_its_composite(one, two):
    runs = co.simulate([one, two, one], start=1, episodes=2000, seed=0)
    value = float(co.K(one >> two >> one)(0)(1))
    assert near(runs.totals, value) or abs(runs.totals.mean() - value) < 0.02


def test_a_list_of_chains_multiplies_their_matrices():
    wide, rng = co.Finite("Wide", range(7)), np.random.default_rng(0)
    matrices = rng.dirichlet(np.ones(7), (3, 7))
    chains = [co.Mark.kernel(wide, wide, lambda x, m=m: dict(enumerate(m[x]))) for m in matrices]
    start = np.arange(7) / 21
    law = start @ matrices[0] @ matrices[1] @ matrices[2]
    assert co.distribution_after(chains, start=start).to_frame()["mass"].tolist() == pytest.approx(
        law
    )
    runs = co.simulate(chains, start=start, episodes=20_000, seed=0)
    assert np.bincount([run.positions[-1] for run in runs]) / 20_000 == pytest.approx(law, abs=0.01)
    assert runs[0].actions == [()] * 3


def test_a_plan_that_draws_at_random_reports_its_draws_and_the_models_own_costs():
    step = co.from_transitions([(0, "a", 0, 1, 0), (0, "b", 0, 1, np.log(3))], cost=True)
    plan = co.solve_horizon([step] * 2, choice=co.Logit(1))
    frame = co.simulate(plan, start=0, episodes=4000, seed=0).to_frame()
    assert (frame.action == "b").mean() == pytest.approx(1 / 4, abs=0.02)
    assert (frame.cost == np.log(3) * (frame.action == "b")).all()


@pytest.mark.parametrize("run", [co.simulate, co.distribution_after])
@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        (([],), {}, "empty"),
        (([robot()] * 2,), {}, "needs a policy"),
        (([robot()], lambda _: "wait"), {}, "each period its own"),
        (([co.Mark.id(X)],), {"steps": 2}, "only 1 periods"),
        (([co.Mark.id(X), co.Mark.id(X @ X)],), {}, "does not end where the next begins"),
        (([3],), {}, "3 is no period"),
        ((co.Mark.id(X),), {}, "steps must"),
    ],
)
def test_bad_periods(run, given, options, cause):
    with pytest.raises(co.CatopticsError, match=cause):
        run(*given, start=0, **options)


def test_a_total_that_overflows_is_an_error():
    with pytest.raises(co.ConvergenceError, match="overflows"):
        co.simulate([co.stage(co.Mark.id(X), 1e308)] * 2, start=0)
