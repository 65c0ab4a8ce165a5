"""In a closed category, optics are the linear lenses.

    Optic((X, X′), (Y, Y′))  ≅  C(X, [Y′, X′] ⊗ Y)

Both round trips are identities. In Set, for uninterpreted functions. In Conv, and for Mark acting
on Conv, for all entries with 3 elements in X and in Y, 2 residuals and X′ = Y′ = R. Mark has no
hom and must condition on y, so there every outcome is taken to be possible.
"""

import catoptics as co
from catoptics import Conv, Mark, R, Set
from catoptics.core.arrows import SomeArrow
from catoptics.optics.lenses import from_linear_lens, to_linear_lens
from catoptics.verify import is_equal, where_valid
from proofs._generic import M, X, Y, all_of, function, kernel, lens, payment

SCOPE = "3 states, 2 residuals; any functions in Set"


def holds(optic: SomeArrow, linear: SomeArrow, given: object = None) -> co.Verdict:
    optics = optic.category
    return all_of(
        is_equal(from_linear_lens(to_linear_lens(optic), optics), optic, given=given),
        is_equal(to_linear_lens(from_linear_lens(linear, optics)), linear, given=given),
    )


def in_set() -> co.Verdict:
    get, put = function("get", R, R, Set), function("put", R @ R, R, Set)
    linear = Set.arrow(R, Set.hom(R, R) @ R, lambda s: (lambda r: put((s, r)), get(s)))
    return holds(lens("f", Set), linear)


def over_conv() -> co.Verdict:
    forward, backward = kernel("f", X, M @ Y), payment("g", M)
    # Any linear lens: a distribution of y, and an affine map for each x and y.
    drawn = Mark.graph(kernel("p", X, Y))
    remember = Mark.wire(X @ Y, (X @ Y) @ Y, lambda pair: (pair, pair[1]))
    linear = Conv.embed(drawn >> remember) >> Conv.curry(payment("h", X @ Y)) @ Conv.id(Y)
    possible = [chance > 0 for f in (forward, drawn) for s in X for chance in f(s).values()]
    over_mark = co.optic(forward, backward)
    return all_of(
        holds(co.optic(Conv.embed(forward), backward), linear),
        holds(over_mark, linear, [*where_valid(over_mark), *possible]),
    )


def verdict() -> co.Verdict:
    return all_of(in_set(), over_conv())


def near_miss() -> co.Verdict:
    """An optic's linear lens depends on its forward pass alone."""
    one, two = (co.optic(Conv.embed(kernel("f", X, M @ Y)), payment(name, M)) for name in "gh")
    return is_equal(to_linear_lens(one), to_linear_lens(two))
