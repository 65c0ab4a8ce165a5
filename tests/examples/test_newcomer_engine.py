"""An engine's replacement: upkeep grows with mileage, and a new engine has a price."""

from enum import Enum
from fractions import Fraction
from typing import NewType

import numpy as np
import sympy as sp
from matplotlib.figure import Figure

import catoptics as co
from catoptics import pictures
from catoptics.learning import QLearning, train


class Decision(Enum):
    KEEP = 0
    REPLACE = 1


Mileage = NewType("Mileage", int)
WORN = 7
Mileages = co.Finite[Mileage]("Mileage", map(Mileage, range(WORN + 1)))
Decisions = co.Finite[Decision]("Decision", Decision)
DRIVEN = [Fraction(3, 10), Fraction(6, 10), Fraction(1, 10)]


def transition(mileage: Mileage, decision: Decision) -> co.Distribution[Mileage]:
    start = mileage if decision is Decision.KEEP else 0
    chances = co.Distribution[Mileage]()
    for driven, chance in enumerate(DRIVEN):
        chances[Mileage(min(start + driven, WORN))] += chance
    return chances


def engine(price: float | sp.Expr) -> co.Model[Mileage, Decision]:
    def cost(mileage: Mileage, decision: Decision) -> float | sp.Expr:
        return mileage if decision is Decision.KEEP else price

    return co.mdp(Mileages, Decisions, transition, cost=cost, discount=Fraction(9, 10), name="bus")


def replacing_at(threshold: int) -> dict[Mileage, Decision]:
    return {m: Decision.REPLACE if m >= threshold else Decision.KEEP for m in Mileages}


def plain_values(price: float) -> list[float]:
    miles = np.arange(WORN + 1)
    values = np.zeros(WORN + 1)
    for _ in range(400):
        later = values[np.minimum(np.add.outer(miles, [0, 1, 2]), WORN)] @ [0.3, 0.6, 0.1]
        values = np.minimum(miles + 0.9 * later, price + 0.9 * later[0])
    return [float(value) for value in values]


def test_the_costs_are_those_of_plain_iteration() -> None:
    best = co.solve(engine(10.0))
    assert np.allclose(best.values, plain_values(10))
    assert abs(best.value(Mileage(0)) - plain_values(10)[0]) < 1e-9


def test_a_threshold_is_optimal_between_two_prices() -> None:
    price = sp.Symbol("price", positive=True)
    piece = co.solve_parametric(engine(price)).at(10)
    assert {mileage: piece.policy(mileage) for mileage in Mileages} == replacing_at(4)
    # At each end, the engine of some mileage is just worth replacing.
    for end, mileage in zip(piece.bounds, (3, 4), strict=True):
        values = plain_values(end)
        assert np.isclose(values[mileage], end + values[0])
        assert np.isclose(
            values[mileage], mileage + 0.9 * np.dot(values[mileage:][:3], [0.3, 0.6, 0.1])
        )
    assert co.is_optimal(engine(price), replacing_at(4)).refuted


def test_it_is_learned() -> None:
    step = engine(10.0)
    env = co.simulator(step, start=Mileage(0), max_steps=50)
    learned = train(QLearning(discount=0.9), env, steps=10_000, seed=0)
    assert co.evaluate(step, learned.policy).value(Mileage(0)) < 1.1 * plain_values(10)[0]


def test_it_is_drawn() -> None:
    step = engine(10.0)
    best = co.solve(step)
    svg = co.draw(co.policy(step, replacing_at(4)) >> step).svg
    assert all(f">{name}<" in svg for name in ("Mileage", "Decision", "cost"))
    axes = pictures.plot_value(best.value, list(Mileages), ax=Figure().subplots())
    assert np.allclose(np.asarray(axes.lines[0].get_ydata()), plain_values(10))
