"""The costates of Optic(Mark) are the Markov kernels.

Turning a costate into a function and back gives an equal optic, and the other way round an equal
function.

For all probabilities, with 3 elements in X and in X′, and 2 residuals.
"""

import catoptics as co
from catoptics import I
from catoptics.verify import round_trips
from proofs._generic import M, X, Y, all_of, kernel


def verdict() -> co.Verdict:
    any_costate = co.optic(kernel("f", X, M @ I), kernel("g", M @ I, Y))
    return all_of(round_trips(any_costate), round_trips(kernel("v", X, Y)))
