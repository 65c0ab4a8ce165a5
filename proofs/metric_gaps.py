"""`backup_gaps` gives the least and the most of K(g)(v) - K(f)(v) over all v with ‖v‖ <= M.

The difference lies between the two, and reaches each at a corner of the bound. So `backup_distance`
and `is_below`, which are read from the gaps, compare K on all such v.

For all entries and all bounds, with 2 next states.
"""

from itertools import product

import sympy as sp

import catoptics as co
from catoptics import K
from catoptics.optics.metric import backup_gaps
from catoptics.verify.domains import equal
from proofs._bounded import f, g, middle, v, within
from proofs._generic import OFF, all_of

SCOPE = "2 next states"


def holds(largest: sp.Expr) -> co.Verdict:
    (least,), (most,) = backup_gaps(f, g, largest=largest)
    corners = (corner.__getitem__ for corner in product((-middle, middle), repeat=2))
    gap, *extremes = (K(g)(value)(()) - K(f)(value)(()) for value in (v, *corners))
    return all_of(
        co.prove([least <= gap, gap <= most], within(middle, v)),
        co.prove([sp.Or(*(equal(end, other) for other in extremes)) for end in (least, most)]),
    )


def verdict() -> co.Verdict:
    return holds(middle)


def near_miss() -> co.Verdict:
    """The gaps for a bound that is smaller by a thousandth will do."""
    return holds(middle / OFF)
