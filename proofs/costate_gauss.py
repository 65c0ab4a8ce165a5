"""The costates of Optic(Gauss) are the affine maps with normal noise.

Turning a costate into a function and back gives an equal optic, and the other way round an equal
function.

For all matrices, means and covariances, singular ones too, with X of dimension 3, and the residual
and X′ of dimension 2.
"""

from typing import Any

import catoptics as co
from catoptics import I, Space
from catoptics.optics.costates import function_of
from catoptics.verify import is_equal, round_trips
from proofs._generic import all_of, gaussian

SCOPE = "dimensions 3 and 2"

Source, Residual, Target = Space[Any]("X", 3), Space[Any]("M", 2), Space[Any]("X'", 2)


def verdict() -> co.Verdict:
    any_costate = co.optic(gaussian("f", Source, Residual @ I), gaussian("g", Residual @ I, Target))
    return all_of(round_trips(any_costate), round_trips(gaussian("v", Source, Target)))


def near_miss() -> co.Verdict:
    """A costate's function depends on its backward pass alone."""
    one, two = (
        co.optic(gaussian(name, Source, Residual @ I), gaussian("g", Residual @ I, Target))
        for name in "fh"
    )
    return is_equal(function_of(one), function_of(two))
