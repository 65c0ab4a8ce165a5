"""The costates of Mark acting on Conv are the value functions Δ(X) -> R.

Turning a costate into a function and back gives an equal optic, and the other way round an equal
function.

For all probabilities and payoffs, with 3 states and 2 residuals.
"""

from typing import Any

import catoptics as co
from catoptics import Conv, I, R
from catoptics.core.arrows import SomeArrow
from catoptics.optics.costates import function_of
from catoptics.verify import is_equal, round_trips
from proofs._generic import M, X, all_of, kernel, numbers

SCOPE = "3 states, 2 residuals"


def affine(name: str, dom: co.Ob[Any]) -> SomeArrow:
    """Any affine map from a simplex to the line."""
    return Conv.from_matrix(dom, R, [[1, payoff] for payoff in map(numbers(name, dom), dom)])


def verdict() -> co.Verdict:
    any_costate = co.optic(kernel("f", X, M @ I), affine("g", M @ I))
    return all_of(round_trips(any_costate), round_trips(affine("v", X)))


def near_miss() -> co.Verdict:
    """A costate's function depends on its backward pass alone."""
    one, two = (co.optic(kernel(name, X, M @ I), affine("g", M @ I)) for name in "fh")
    return is_equal(function_of(one), function_of(two))
