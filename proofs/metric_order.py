"""Composing keeps `is_below`.

    f <= g and h <= k   imply   f >> h <= g >> k,   where K(h) keeps the bounds on values

By `metric_gaps`, one optic is below another if its backup of each bounded value is. Take any
bounded v. Then w = K(h)(v) is bounded, so K(f)(w) <= K(g)(w). And w <= K(k)(v). The claim is that
these two facts order the composites at v.

For all monotone optics, with 2 states in the middle and 2 at the end.
"""

from collections.abc import Callable

import sympy as sp

import catoptics as co
from catoptics import K
from catoptics.verify import where_valid
from proofs._bounded import f, g, h, k, through, v
from proofs._generic import A

SCOPE = "2 states at each end of h"


def holds(compared: Callable[[int], sp.Expr]) -> co.Verdict:
    given = [fact for optic in (f, g, h, k) for fact in where_valid(optic)]
    given.append(K(f)(compared)(()) <= K(g)(compared)(()))
    given += [K(h)(v)(y) <= K(k)(v)(y) for y in A]
    return co.prove(through(f, h) <= through(g, k), given)


def verdict() -> co.Verdict:
    return holds(K(h)(v))


def near_miss() -> co.Verdict:
    """It is enough that f is below g at v, in place of at K(h)(v)."""
    return holds(v)
