"""K is the functor that the unit represents.

    costate(K(f)(v)) = f >> costate(v)

The two sides are equal as optics.

In Euc, for uninterpreted functions. Over Mark and Conv, for all entries with 3 states and 2
residuals.
"""

from typing import Any

import catoptics as co
from catoptics import Conv, K, R
from catoptics.core.arrows import SomeArrow
from catoptics.optics.costates import costate
from catoptics.verify import is_equal
from proofs._generic import X, Y, all_of, finite_optic, function, lens, numbers

SCOPE = "3 states, 2 residuals; any functions in Euc"


def as_costate(optics: Any, values: Any, states: co.Ob[Any]) -> SomeArrow:
    return costate(optics, Conv.from_matrix(states, R, [[1, values(state)] for state in states]))


def verdict() -> co.Verdict:
    f, v = lens("f"), function("v", R, R)
    g, w = finite_optic("g", X, Y), numbers("w", Y)
    smooth: Any = f.category
    return all_of(
        is_equal(costate(smooth, K(f)(v)), f >> costate(smooth, v)),
        is_equal(as_costate(g.category, K(g)(w), X), g >> as_costate(g.category, w, Y)),
    )


def near_miss() -> co.Verdict:
    """The two sides are equal with v in place of K(f)(v)."""
    f, v = lens("f"), function("v", R, R)
    smooth: Any = f.category
    return is_equal(costate(smooth, v), f >> costate(smooth, v))
