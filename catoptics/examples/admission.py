"""Admission to a queue in continuous time: take a fee now, and pay for the wait that it causes.

Customers arrive, and are served one at a time, at constant rates. One who is admitted pays the fee
at once, and each who is in the queue costs `holding` for each unit of time. It is best to admit
them up to some length.

>>> from catoptics import solve, solve_average
>>> best, long = solve(admission()), solve_average(admission(discount_rate=0))
>>> threshold(best.policy), threshold(long.policy)
(10, 7)
"""

from collections.abc import Callable
from fractions import Fraction
from itertools import count

import catoptics as co


def admission(
    room: int = 20,
    arrival: co.Scalar = 3,
    service: co.Scalar = 4,
    fee: co.Scalar = 10,
    holding: co.Real = 2,
    discount_rate: co.Scalar = Fraction(1, 10),
) -> co.RateModel[int, str]:
    Length = co.Finite[int]("Length", range(room + 1))
    Door = co.Finite[str]("Door", ["reject", "admit"])

    def arrive(pair: tuple[int, str]) -> dict[co.Outcome[int], co.Scalar]:
        length, door = pair
        return {co.Outcome(length + 1, fee): arrival} if door == "admit" and length < room else {}

    def leave(pair: tuple[int, str]) -> dict[int, co.Scalar]:
        return {pair[0] - 1: service} if pair[0] else {}

    queue = co.rates(Length @ Door, Length, arrive) + co.rates(Length @ Door, Length, leave)
    return co.flow(queue, lambda pair: -holding * pair[0], discount_rate, name="admission")


def threshold(policy: Callable[[int], str]) -> int:
    """The shortest queue at which a policy turns customers away."""
    return next(length for length in count() if policy(length) == "reject")
