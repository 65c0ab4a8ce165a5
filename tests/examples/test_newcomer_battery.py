"""A battery under a changing price, as stages: trade, and then the price moves."""

from fractions import Fraction
from typing import NewType

import numpy as np
import sympy as sp
from matplotlib.figure import Figure

import catoptics as co
from catoptics import pictures
from catoptics.learning import EpsilonGreedy, QLearning, train

Charge = NewType("Charge", int)
Price = NewType("Price", int)
Flow = NewType("Flow", int)
State = tuple[Charge, Price]
Trade = tuple[State, Flow]

FULL = 3
Charges = co.Finite[Charge]("Charge", map(Charge, range(FULL + 1)))
Prices = co.Finite[Price]("Price", map(Price, [1, 2, 5]))
Flows = co.Finite[Flow]("Flow", map(Flow, [-1, 0, 1]))
States = Charges @ Prices
QUARTERS = np.array([[2, 1, 1], [1, 2, 1], [1, 1, 2]])


def after(trade: Trade) -> State:
    (charge, price), flow = trade
    return Charge(charge + flow), price


def income(trade: Trade) -> int:
    (_, price), flow = trade
    return -price * flow


def battery(discount: float | Fraction | sp.Expr) -> co.Model[State, Flow]:
    Trades = (States @ Flows).where(lambda trade: after(trade) in States)
    market = co.Mark.from_matrix(Prices, Prices, QUARTERS * Fraction(1, 4), name="market")
    trading = co.stage(co.Set.arrow(Trades, States, after), income, name="trade")
    return trading >> co.stage(co.Mark.id(Charges) @ market, discount=discount)


def test_the_values_are_those_of_plain_iteration() -> None:
    prices, values = np.array([1, 2, 5]), np.zeros((FULL + 1, 3))
    for _ in range(400):
        later = np.pad(0.9 * values @ QUARTERS.T / 4, [(1, 1), (0, 0)], constant_values=-np.inf)
        values = np.max([later[:-2] + prices, later[1:-1], later[2:] - prices], axis=0)

    best = co.solve(battery(0.9))
    assert np.allclose(best.values.reshape(FULL + 1, 3), values)
    plan = co.solve_horizon([battery(1)] * 24)
    assert plan[-1].policy((Charge(1), Price(1))) == -1


def test_buying_cheap_needs_patience() -> None:
    beta = sp.Symbol("beta")
    selling = {(charge, price): Flow(-min(charge, 1)) for charge, price in States}
    # A unit bought at 1 sells the next day for 9/4 on average.
    assert str(co.optimal_when(battery(beta), selling)) == "beta <= 4/9"


def test_it_is_learned() -> None:
    step, empty = battery(0.9), (Charge(0), Price(1))
    env = co.simulator(step, start=empty, max_steps=50)
    learned = train(
        QLearning(discount=0.9, exploration=EpsilonGreedy(0.5)), env, steps=20_000, seed=0
    )
    assert co.evaluate(step, learned.policy).value(empty) > 0.9 * co.solve(step).value(empty)


def test_it_is_drawn() -> None:
    step = battery(0.9)
    best = co.solve(step)
    svg = co.draw(co.policy(step, best.policy) >> step).svg
    assert all(f">{name}<" in svg for name in ("Charge", "Price", "trade", "market"))
    axes = pictures.plot_grid(best, ax=Figure().subplots())
    assert f"{best.value((Charge(0), Price(1))):.2f}" in [text.get_text() for text in axes.texts]
