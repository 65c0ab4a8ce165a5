from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import catoptics as co
from catoptics import Finite, K
from tests.reference import grouped
from tests.strategies import in_floats, tables


def backward_induction(rows, discount, terminal, periods):
    values = [{x: terminal(x) for x in grouped(rows)}]
    for _ in range(periods):
        later = values[0]

        def q(moves, later=later):
            return sum(p * (r + (not ends) * discount * later[y]) for y, p, r, ends in moves)

        values.insert(0, {x: max(map(q, own.values())) for x, own in grouped(rows).items()})
    return values


@given(tables(), st.sampled_from([Fraction(1, 2), 1]), st.integers(1, 4), st.booleans())
def test_each_period_agrees_with_backward_induction(rows, discount, periods, is_float):
    step = co.from_transitions(in_floats(rows) if is_float else rows, discount)
    plan = co.solve_horizon([step] * periods, terminal=lambda x: x)
    truths = backward_induction(rows, discount, lambda x: x, periods)
    for best, truth in zip(plan, truths, strict=False):
        assert all(abs(Fraction(best.value(x)) - truth[x]) <= best.error_bound for x in truth)
    if not is_float:
        assert plan.error_bound == 0
        assert {x: K(plan.optic)(lambda x: x)(x) for x in truths[0]} == truths[0]


def selling(stock, price):
    before, after = Finite("Stock", range(stock + 1)), Finite("Stock", range(stock + 2))
    return co.stage(
        co.Set.arrow(
            before @ Finite("Sells", [False, True]), after, lambda c: 1 + c[0] * (not c[1])
        ),
        reward=lambda choice: price * choice[0] * choice[1],
    )


def test_states_and_prices_may_vary_in_time():
    plan = co.solve_horizon([selling(1, price=1), selling(2, price=5), selling(3, price=2)])
    assert [best.policy(1) for best in plan] == [False, True, True]
    assert plan[0].value(1) == 5 * 2 + 2 * 1
    assert (plan[0].q(1, True), plan[0].actions(1)) == (1 + 5 + 2, [False])


def test_a_plan_is_written_as_a_table(tmp_path):
    co.write_csv(
        co.solve_horizon([selling(1, price=1), selling(2, price=5)]), tmp_path / "plan.csv"
    )
    lines = (tmp_path / "plan.csv").read_text().splitlines()
    assert (lines[0], len(lines)) == ("period,state,value,action,exact_value", 1 + 2 + 3)
    assert lines[-1].split(",")[:2] + lines[-1].split(",")[-1:] == ["1", "2", "10"]


def test_periods_must_meet():
    with pytest.raises(co.WiringError, match="period 0"):
        co.solve_horizon([selling(1, 1), selling(1, 1)])
    with pytest.raises(co.WiringError, match="list of models"):
        co.solve_horizon(selling(1, 1))
