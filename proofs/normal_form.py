"""Over Mark and Conv, one slide takes an optic to a form that does not mention its residual.

The forward pass draws y and remembers (x, y), and the conditional of the old residual slides into
the backward pass. So the coend has a concrete form after all (erratum 13).

For all entries with 3 states, 2 results and 2 residuals, where every outcome is possible.
"""

from fractions import Fraction

import catoptics as co
from catoptics import Mark
from catoptics.core.arrows import SomeArrow
from catoptics.optics.equivalence import certificate, slide
from catoptics.verify import is_equal, where_valid
from proofs._generic import A, M, X, all_of, kernel, payment

SCOPE = "3 states, 2 results, 2 residuals"


forward = kernel("f", X, M @ A)
any_optic = co.optic(forward, payment("g", M))
possible = [chance > 0 for state in X for chance in forward(state).values()]


def verdict() -> co.Verdict:
    proof, given = certificate(any_optic), [*where_valid(any_optic), *possible]
    return all_of(
        is_equal(proof.forward >> proof.along @ Mark.id(A), forward, given=given),
        is_equal(proof.after, any_optic, given=given),
    )


def near_miss() -> co.Verdict:
    """The old residual may be drawn by a fair coin, in place of the conditional."""
    proof = certificate(any_optic)
    coin: SomeArrow = Mark.kernel(proof.along.dom, M, lambda _: dict.fromkeys(M, Fraction(1, 2)))
    other = slide(proof.forward, coin, proof.backward)
    return is_equal(other.after, any_optic, given=[*where_valid(any_optic), *possible])
