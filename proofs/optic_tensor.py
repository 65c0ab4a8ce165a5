"""The tensor of optics is a functor, and K acts on its factors one by one.

    (f @ g) >> (h @ k) = (f >> h) @ (g >> k)
    K(f @ g)(v @ w) = K(f)(v) @ K(g)(w)

In Euc, for uninterpreted functions. The first also over Mark and Conv, for all stages from one
state to two, followed by stages on two states.
"""

import catoptics as co
from catoptics import I, K, R
from catoptics.core.arrows import SomeArrow
from catoptics.verify import is_equal
from proofs._generic import A, all_of, as_one, beta, function, kernel, lens, numbers

SCOPE = "2 states; any functions in Euc"


def interchange(f: SomeArrow, g: SomeArrow, h: SomeArrow, k: SomeArrow) -> co.Verdict:
    return is_equal(as_one(f @ g) >> as_one(h @ k), as_one(f >> h) @ as_one(g >> k))


def acts_as(both: SomeArrow, f: SomeArrow, g: SomeArrow) -> co.Verdict:
    v, w = function("v", R, R), function("w", R, R)
    return is_equal(K(as_one(both))(v @ w), K(f)(v) @ K(g)(w))


def verdict() -> co.Verdict:
    firsts = [co.stage(kernel(name, I, A), numbers(f"{name}u", I), beta) for name in "fg"]
    seconds = [co.stage(kernel(name, A, A), numbers(f"{name}u", A), beta) for name in "hk"]
    f, g = lens("f"), lens("g")
    return all_of(
        interchange(*map(lens, "fghk")),
        interchange(*firsts, *seconds),
        acts_as(f @ g, f, g),
    )


def near_miss() -> co.Verdict:
    """The order of the factors does not matter."""
    f, g = lens("f"), lens("g")
    return acts_as(g @ f, f, g)
