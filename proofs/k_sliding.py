"""K is unchanged by sliding an arrow along the residual.

    K(N, f ; (h @ Y), g) = K(M, f, (h @ Y′) ; g)

So K is defined on optics, and not only on their representatives.

In Euc, for uninterpreted functions. Over Mark and Conv, for all entries with 3 states and 2
residuals on each side of h.
"""

import catoptics as co
from catoptics import K, R
from catoptics.optics.equivalence import slide
from proofs._generic import M, N, X, Y, agree, all_of, function, kernel, numbers, payment

SCOPE = "3 states, 2 residuals; any functions in Euc"


def verdict() -> co.Verdict:
    smooth = slide(function("f", R, R @ R), function("h", R, R), function("g", R @ R, R))
    finite = slide(kernel("f", X, M @ Y), kernel("h", M, N), payment("g", N))
    v, w = function("v", R, R), numbers("w", Y)
    return all_of(
        agree(K(smooth.before)(v), K(smooth.after)(v)),
        agree(K(finite.before)(w), K(finite.after)(w), on=X),
    )


def near_miss() -> co.Verdict:
    """The arrow on the residual may be dropped."""
    forward, backward, w = kernel("f", X, M @ Y), payment("g", M), numbers("w", Y)
    slid = slide(forward, kernel("h", M, M), backward)
    return agree(K(slid.before)(w), K(co.optic(forward, backward))(w), on=X)
