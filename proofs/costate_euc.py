"""The costates of Optic(Euc) are the functions.

Turning a costate into a function and back gives an equal optic, and the other way round an equal
function.

For uninterpreted functions, with X of dimension 3, and the residual and X′ of dimension 2.
"""

from typing import Any

import catoptics as co
from catoptics import Euc, I, Space
from catoptics.optics.costates import function_of
from catoptics.verify import is_equal, round_trips
from proofs._generic import all_of, function

SCOPE = "any functions, dimensions 3 and 2"

Source, Residual, Target = Space[Any]("X", 3), Space[Any]("M", 2), Space[Any]("X'", 2)


def verdict() -> co.Verdict:
    forward = function("f", Source, Residual @ I, Euc)
    backward = function("g", Residual @ I, Target, Euc)
    return all_of(
        round_trips(co.optic(forward, backward)), round_trips(function("v", Source, Target, Euc))
    )


def near_miss() -> co.Verdict:
    """A costate's function depends on its backward pass alone."""
    one, two = (
        co.optic(
            function(name, Source, Residual @ I, Euc), function("g", Residual @ I, Target, Euc)
        )
        for name in "fh"
    )
    return is_equal(function_of(one), function_of(two))
