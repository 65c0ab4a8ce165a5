"""A robust inventory: order stock each week, against a demand whose chances are not trusted.

The shop orders up to its capacity, sells what is demanded as far as the stock lasts, and pays to
hold what is left. Demand is binomial by its estimate, and nature may move `radius / 2` of that
chance to whichever demand hurts most. A shop that fears this keeps less stock.

>>> from fractions import Fraction
>>> [co.solve(inventory(radius=radius)).policy(0) for radius in (0, Fraction(1, 2))]
[7, 5]
"""

from fractions import Fraction
from math import comb

import catoptics as co
from catoptics import risk


def inventory(
    capacity: int = 10,
    customers: int = 6,
    price: co.Real = 5,
    unit_cost: co.Real = 2,
    order_cost: co.Real = 3,
    holding_cost: co.Real = Fraction(1, 2),
    radius: co.Scalar = Fraction(1, 2),
    discount: co.Scalar = Fraction(19, 20),
) -> co.Model[int, int]:
    """A state is the stock, and an action is how much to order."""

    def week(stock: int, order: int) -> dict[co.Outcome[int], co.Real]:
        """The takings are drawn with the demand, so the risk weighs them too."""
        outcomes = co.Distribution[co.Outcome[int]]()
        for demand in range(customers + 1):
            left = stock + order - (sold := min(demand, stock + order))
            outcome = co.Outcome(left, price * sold - holding_cost * left)
            outcomes[outcome] += Fraction(comb(customers, demand), 2**customers)
        return outcomes

    return co.mdp(
        co.Finite[int]("Stock", range(capacity + 1)),
        co.Finite[int]("Order", range(capacity + 1)),
        week,
        lambda _, order: -(order_cost + unit_cost * order) if order else 0,
        discount,
        legal=lambda stock, order: stock + order <= capacity,
        risk=risk.L1Ball(radius),
        name="inventory",
    )
