"""K sends identities to identities.

    K(id)(v) = v

In Euc, for uninterpreted functions. Over Mark and Conv, for all entries with 3 states.
"""

import catoptics as co
from catoptics import K, R
from proofs._generic import X, agree, all_of, as_one, beta, finite_optic, function, lens, numbers

SCOPE = "3 states; any functions in Euc"


def verdict() -> co.Verdict:
    smooth, finite = lens("f"), finite_optic("f", X, X)
    v, w = function("v", R, R), numbers("w", X)
    return all_of(
        agree(K(as_one(smooth.category.id(smooth.dom)))(v), v),
        agree(K(as_one(finite.category.id(finite.dom)))(w), w, on=X),
    )


def near_miss() -> co.Verdict:
    """K of a step that stays put and pays nothing is the identity, whatever its discount."""
    w = numbers("w", X)
    return agree(K(as_one(co.stage(co.Mark.id(X), discount=beta)))(w), w, on=X)
