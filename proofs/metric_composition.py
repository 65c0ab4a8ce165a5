"""Composing does not enlarge `backup_distance`.

    d(f >> h, g >> k) <= d(f, g) + grade(g) d(h, k),   where K(h) keeps the bounds on values

By `metric_gaps`, d is the largest gap between two backups of a bounded value. Take any bounded v.
Then w = K(h)(v) is bounded, so K(f)(w) is within d(f, g) of K(g)(w). And K(k)(v) is within d(h, k)
of w. The claim is that these two facts bound the gap between the composites at v.

For all monotone optics, with 2 states in the middle and 2 at the end.
"""

import sympy as sp

import catoptics as co
from catoptics import K
from catoptics.optics.metric import grade
from catoptics.verify import where_valid
from catoptics.verify.domains import equal
from proofs._bounded import f, g, h, k, through, v, within
from proofs._generic import OFF, A, all_of, numbers

SCOPE = "2 states at each end of h"

first, second = sp.symbols("d_fg d_hk", nonnegative=True)


def holds(factor: sp.Expr) -> co.Verdict:
    """For any w and any value near it, as K(h)(v) and K(k)(v) are."""
    w, gap = numbers("w", A), numbers("d", A)
    early = K(g)(w)(()) - K(f)(w)(())
    whole = K(g)(lambda y: w(y) + gap(y))(()) - K(f)(w)(())
    given = [*where_valid(g), early <= first, -early <= first, *within(second, gap)]
    return co.prove([side * whole <= first + factor * second for side in (1, -1)], given)


def verdict() -> co.Verdict:
    in_turn = [equal(through(a, b), K(a)(K(b)(v))(())) for a, b in [(f, h), (g, k)]]
    return all_of(co.prove(in_turn), holds(grade(g)))


def near_miss() -> co.Verdict:
    """The later distance counts for a thousandth less."""
    return holds(grade(g) / OFF)
