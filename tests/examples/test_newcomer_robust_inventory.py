"""A shop that does not trust its demand, and the derivatives of its value."""

import numpy as np
import pytest
from numpy.typing import NDArray

import catoptics as co
from catoptics import risk

Floats = NDArray[np.float64]

ROOM, PRICE, DISCOUNT = 4, 5.0, 0.9
DEMAND = [0.2, 0.45, 0.35]
Stock = co.Finite[int]("Stock", range(ROOM + 1))
Order = co.Finite[int]("Order", range(ROOM + 1))


def shop(theta: Floats) -> co.Model[int, int]:
    unit, holding, radius = theta

    def sell(stock: int, order: int) -> dict[co.Outcome[int], float]:
        shelf, chances = stock + order, dict[co.Outcome[int], float]()
        for demand, chance in enumerate(DEMAND):
            sold = min(demand, shelf)
            outcome = co.Outcome(shelf - sold, reward=PRICE * sold)
            chances[outcome] = chances.get(outcome, 0) + chance
        return chances

    return co.mdp(
        Stock,
        Order,
        sell,
        lambda stock, order: -unit * order - holding * (stock + order),
        discount=DISCOUNT,
        legal=lambda stock, order: stock + order <= ROOM,
        risk=risk.L1Ball(radius),
    )


def robust_values(theta: Floats) -> Floats:
    """Value iteration, in which nature moves chance from the best demands to the worst."""
    unit, holding, radius = theta
    values = np.zeros(ROOM + 1)
    for _ in range(300):
        worth = []
        for shelf in range(ROOM + 1):
            sold = np.minimum(range(len(DEMAND)), shelf)
            payoffs = PRICE * sold + DISCOUNT * values[shelf - sold]
            mean, left = payoffs @ DEMAND, radius / 2
            for demand in np.argsort(-payoffs):
                moved = min(left, DEMAND[demand])
                mean, left = mean - moved * (payoffs[demand] - payoffs.min()), left - moved
            worth.append(mean - (unit + holding) * shelf)
        values = np.array([unit * stock + max(worth[stock:]) for stock in range(ROOM + 1)])
    return values


def test_the_derivatives_are_those_of_robust_value_iteration() -> None:
    theta = np.array([2, 0.3, 0.2])
    slopes = co.differentiate(shop, at=theta)
    assert slopes.best.values == pytest.approx(robust_values(theta))

    steps = 1e-5 * np.eye(3)
    central = [(robust_values(theta + h) - robust_values(theta - h)) / 2e-5 for h in steps]
    assert slopes.values == pytest.approx(np.transpose(central), rel=1e-6)
    assert slopes.value(3) == pytest.approx([each[3] for each in central], rel=1e-6)

    in_radius = slopes.to_frame().query("parameter == 2")
    assert list(in_radius.state) == list(Stock)
    assert list(in_radius.derivative) == pytest.approx(central[2], rel=1e-6)
