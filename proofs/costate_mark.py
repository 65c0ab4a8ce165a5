"""The costates of Optic(Mark) are the Markov kernels.

Turning a costate into a function and back gives an equal optic, and the other way round an equal
function.

For all probabilities, with 3 elements in X and in X′, and 2 residuals.
"""

import catoptics as co
from catoptics import I
from catoptics.optics.costates import function_of
from catoptics.verify import is_equal, round_trips
from proofs._generic import M, X, Y, all_of, kernel

SCOPE = "3 states, 2 residuals"


def verdict() -> co.Verdict:
    any_costate = co.optic(kernel("f", X, M @ I), kernel("g", M @ I, Y))
    return all_of(round_trips(any_costate), round_trips(kernel("v", X, Y)))


def near_miss() -> co.Verdict:
    """A costate's function depends on its backward pass alone."""
    one, two = (co.optic(kernel(name, X, M @ I), kernel("g", M @ I, Y)) for name in "fh")
    return is_equal(function_of(one), function_of(two))
