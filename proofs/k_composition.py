"""K sends composites to composites, in reverse.

    K(f >> g)(v) = K(f)(K(g)(v))

The left side is K of the one triple, with the residuals tensored, that defines the composite.

In Euc, for uninterpreted functions. Over Mark and Conv, for all entries with 3 states and 2
residuals. In Gauss, for all entries on the line.
"""

from typing import Any

import catoptics as co
from catoptics import K, R
from catoptics.core.arrows import SomeArrow
from catoptics.verify import is_equal
from proofs._generic import (
    X,
    Y,
    Z,
    agree,
    all_of,
    as_one,
    finite_optic,
    function,
    gaussian,
    lens,
    numbers,
    x,
)

SCOPE = "3 states, 2 residuals; any functions in Euc"


def holds(f: SomeArrow, g: SomeArrow, v: Any, states: Any) -> co.Verdict:
    return agree(K(as_one(f >> g))(v), K(f)(K(g)(v)), on=states)


def verdict() -> co.Verdict:
    f, g = (co.optic(gaussian(name, R, R @ R), gaussian(f"{name}'", R @ R, R)) for name in "fg")
    v = gaussian("v", R, R)
    return all_of(
        holds(lens("f"), lens("g"), function("v", R, R), [x]),
        holds(finite_optic("f", X, Y), finite_optic("g", Y, Z), numbers("v", Z), X),
        is_equal(K(as_one(f >> g))(v), K(f)(K(g)(v))),
    )


def near_miss() -> co.Verdict:
    """K keeps the order of a composite."""
    f, g, v = finite_optic("f", X, X), finite_optic("g", X, X), numbers("v", X)
    return agree(K(as_one(f >> g))(v), K(g)(K(f)(v)), on=X)
