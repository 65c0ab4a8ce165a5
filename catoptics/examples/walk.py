"""The random walk of Sutton and Barto's example 6.2, with too few features to hold its value.

From each of the states 1 to 5 it moves left or right. It ends beyond either end, and pays 1 at the
right one.

>>> co.evaluate(walk()).value(3)
Fraction(1, 2)
"""

from fractions import Fraction

import catoptics as co
from catoptics.core.scalars import number


def walking(discount: co.Scalar = 1, right: co.Scalar = Fraction(1, 2)) -> co.Model[int, str]:
    """The model, whose one action is to walk."""
    rows = [
        (x, "walk", y if 1 <= y <= 5 else x, chance, int(y == 6), y in (0, 6))
        for x in range(1, 6)
        for y, chance in ((x - 1, 1 - number(right)), (x + 1, right))
    ]
    return co.from_transitions(rows, discount)


def walk(discount: co.Scalar = 1, right: co.Scalar = Fraction(1, 2)) -> co.Stage[int, int]:
    """The same as a loop."""
    step = walking(discount, right)
    return co.policy(step, lambda _: "walk") >> step


def grouped(state: int) -> list[int]:
    """Features that cannot tell 1, 2 and 3 apart, nor 4 and 5."""
    return [int(state <= 3), int(state > 3)]
