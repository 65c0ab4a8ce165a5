"""`==` does not tell an optic from its slides.

    (N, f ; (h @ Y), g) == (M, f, (h @ Y′) ; g)

In Euc, for uninterpreted functions. Over Mark and Conv, for all entries with 3 states and 2
residuals on each side of h.
"""

import catoptics as co
from catoptics import R
from catoptics.core.arrows import SomeArrow
from catoptics.optics.equivalence import slide
from proofs._generic import M, X, Y, function, is_true, kernel, payment

SCOPE = "3 states, 2 residuals; any functions in Euc"

TRIPLES: list[tuple[SomeArrow, SomeArrow, SomeArrow]] = [
    (function("f", R, R @ R), function("h", R, R), function("g", R @ R, R)),
    (kernel("f", X, M @ Y), kernel("h", M, M), payment("g", M)),
]


def verdict() -> co.Verdict:
    slides = (slide(*triple) for triple in TRIPLES)
    return is_true(all(each.before == each.after for each in slides), "each ==")


def near_miss() -> co.Verdict:
    """In one of the two categories, the arrow on the residual may be dropped."""
    return is_true(any(slide(f, h, g).before == co.optic(f, g) for f, h, g in TRIPLES), "some ==")
