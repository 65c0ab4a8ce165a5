"""Perishable inventory, after De Moor, Gijsbrechts and Boute (2022): a large model in three stages.

The shelf holds up to `most` units of each age, and an order takes two days to come. Demand acts on
the shelf alone, so the solver never lists its outcomes for each order. At the default size there
are 1.77 million states, and as one table there would be hundreds of millions of transitions.

>>> best = co.solve(perishable(life=2, most=6), tol=1e-3)
>>> best.policy((0, 0)), best.policy((6, 48))
(3, 0)
"""

import numpy as np
from scipy import sparse, stats

import catoptics as co

ORDER, SHORTAGE, WASTE, HOLDING = 3.0, 5.0, 7.0, 1.0


def day(
    life: int, most: int
) -> tuple[sparse.csr_array, np.ndarray[tuple[int], np.dtype[np.float64]]]:
    """For each shelf, the chances of what is left for tomorrow, and the expected cost.

    A shelf is numbered in base `most + 1`, freshest units first. Customers take the freshest, and
    the oldest expire overnight. Demand is a gamma law of mean 4, rounded to whole units.
    """
    chances = np.diff(stats.gamma(4).cdf(np.arange(101) - 0.5), append=1)
    shelves = np.indices((most + 1,) * life).reshape(life, -1)
    fresher, places = shelves.cumsum(axis=0) - shelves, (most + 1) ** np.arange(life - 1)[::-1]
    cost, left = np.zeros(shelves.shape[1]), []
    for wanted, chance in enumerate(chances):
        kept = (shelves - (wanted - fresher).clip(0)).clip(0)
        short = (wanted - shelves.sum(axis=0)).clip(0)
        cost += chance * (SHORTAGE * short + WASTE * kept[-1] + HOLDING * kept[:-1].sum(axis=0))
        left.append(places @ kept[:-1])
    spots = np.tile(np.arange(len(cost)), len(chances)), np.concatenate(left)
    shape = len(cost), (most + 1) ** (life - 1)
    return sparse.coo_array((np.repeat(chances, len(cost)), spots), shape).tocsr(), cost


def perishable(
    life: int = 5, most: int = 10, discount: float = 0.99
) -> co.Model[tuple[int, int], int]:
    """A state is the order in transit and the shelf, and an action is the next order."""
    return in_stages(*day(life, most), discount)


def in_stages(
    left: sparse.csr_array, cost: np.ndarray[tuple[int], np.dtype[np.float64]], discount: float
) -> co.Model[tuple[int, int], int]:
    Shelf, Left = co.Finite("Shelf", range(left.shape[0])), co.Finite("Left", range(left.shape[1]))
    Order = co.Finite("Order", range(len(Shelf) // len(Left)))
    State, Orders = Order @ Shelf, Order @ Order

    place = co.wire(State @ Order, Orders @ Shelf, lambda w: ((w[1], w[0][0]), w[0][1]))
    sell = co.Mark.id(Orders) @ co.Mark.from_matrix(Shelf, Left, left)
    arrive = co.Set.from_positions(Orders @ Left, State, np.arange(len(State)))
    return (
        co.stage(place, cost=np.broadcast_to(ORDER * np.arange(len(Order)), place.dom.shape))
        >> co.stage(sell, cost=np.broadcast_to(cost, sell.dom.shape), discount=discount)
        >> co.stage(arrive)
    )
