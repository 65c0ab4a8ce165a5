"""The manual's tables of combinations are true, and the advice of each refusal can be followed."""

import io
import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import catoptics as co
from catoptics import hidden
from tests.combinations.kinds import KINDS
from tests.combinations.table import PAGE, TABLE, head, row
from tests.combinations.uses import SOLVING, USING


@pytest.mark.parametrize("name", KINDS)
def test_the_manual_says_what_each_kind_combines_with(name):
    tables = TABLE.findall(PAGE.read_text(encoding="utf-8"))
    for table, uses in zip(tables, (SOLVING, USING), strict=True):
        rows = table.removeprefix(head(uses)).splitlines(keepends=True)
        assert len(rows) == len(KINDS), "Run python -m tests.combinations.table"
        assert rows[list(KINDS).index(name)] == row(name, uses)


def test_a_held_flow_has_a_horizon():
    flow = KINDS["Flow of rates"]
    plan = co.solve_horizon([flow.model().hold(0.02)] * 500)
    assert 0.995 * flow.worth < plan[0].value("up") < flow.worth


def test_a_discretised_regulator_has_an_average():
    """With no discount, Riccati's equation is p = 3/2 + p / (1 + p), and the gain is p."""
    axis = np.linspace(-6, 6, 121)
    table = co.discretise(KINDS["Linear-quadratic"].build(1, False), axis, axis, edge="clamp")
    assert co.solve_average(table).gain(0) == approx((3 + math.sqrt(33)) / 4, rel=0.01)


def test_a_diffusion_on_a_grid_has_a_long_run_and_derivatives():
    """Under the best policy, dx = -x dt + dW, whose stationary variance is 1/2."""
    cart, axis = KINDS["Linear-quadratic diffusion"], np.linspace(-5, 5, 201)

    def solved(scale):
        return co.solve(cart.build(scale, True), states=axis, actions=co.between(-9, 9))

    assert co.stationary(solved(1).loop).total(lambda at: at**2) == approx(0.5, rel=0.01)
    slopes = co.differentiate(lambda scale: solved(scale[0]).loop, at=[1.0])
    assert slopes.value(1) == approx([cart.worth], rel=0.01)

    co.write_csv(solved(1), file := io.StringIO())
    table = pd.read_csv(io.StringIO(file.getvalue())).query("abs(state) < 2")
    assert list(table.value) == approx(list(table.state**2 + 1), abs=0.01)
    assert list(table.action) == approx(list(-table.state), abs=0.01)


def test_a_controller_is_no_policy():
    pomdp = KINDS["POMDP"].model()
    controller = hidden.solve(pomdp, "up", tol=1e-9).controller
    with pytest.raises(co.WiringError, match=r"hidden\.closed"):
        co.evaluate(pomdp, controller)
    loop = hidden.closed(pomdp, controller)
    assert co.evaluate(loop).value((controller.start, "up")) == approx(KINDS["POMDP"].worth)
