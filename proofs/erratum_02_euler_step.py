"""As printed, A x + B a is the pendulum's step in time.

It is the rate of change. With the example's constants, in any state.
"""

import catoptics as co
from catoptics.dp.continuous import euler
from catoptics.examples.pendulum import CartPole
from catoptics.verify import is_equal

SCOPE = "the example's constants"


def verdict() -> co.Verdict:
    plant = CartPole()
    return is_equal(plant.linear_field, euler(plant.linear_field, plant.dt))
