"""In a closed category, optics are the linear lenses.

    Optic((X, X′), (Y, Y′))  ≅  C(X, [Y′, X′] ⊗ Y)

In Conv, both round trips are identities, for all entries with 3 elements in X and in Y, 2
residuals and X′ = Y′ = R. In Set, an optic of uninterpreted functions comes back to itself.
"""

import catoptics as co
from catoptics import Conv, Set
from catoptics.optics.lenses import from_linear_lens, to_linear_lens
from catoptics.verify import is_equal
from proofs._generic import M, X, Y, all_of, kernel, lens, payment


def verdict() -> co.Verdict:
    in_conv = co.optic(Conv.embed(kernel("f", X, M @ Y)), payment("g", M))
    linear, in_set = to_linear_lens(in_conv), lens("f", Set)
    return all_of(
        is_equal(from_linear_lens(linear), in_conv),
        is_equal(to_linear_lens(from_linear_lens(linear)), linear),
        is_equal(from_linear_lens(to_linear_lens(in_set)), in_set),
    )
