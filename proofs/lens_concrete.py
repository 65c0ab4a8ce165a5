"""In a cartesian category, optics are the concrete lenses.

    Optic((X, X′), (Y, Y′))  ≅  C(X, Y) × C(X × Y′, X′)

Both round trips are identities, and K is `x -> put(x, v(get(x)))`.

In Set and in Euc, for uninterpreted functions.
"""

from typing import Any

import catoptics as co
from catoptics import Euc, K, R, Set
from catoptics.optics.lenses import from_lens, to_lens
from catoptics.verify import is_equal
from proofs._generic import agree, all_of, function, lens

SCOPE = "any functions"


def holds_in(category: Any) -> co.Verdict:
    any_optic = lens("f", category)
    get, put = function("get", R, R, category), function("put", R @ R, R, category)
    built, v = from_lens(get, put), function("v", R, R, category)
    back = to_lens(built)
    return all_of(
        is_equal(from_lens(*to_lens(any_optic)), any_optic),
        is_equal(back.get, get),
        is_equal(back.put, put),
        agree(K(built)(v), lambda s: put((s, v(get(s))))),
    )


def verdict() -> co.Verdict:
    return all_of(holds_in(Set), holds_in(Euc))


def near_miss() -> co.Verdict:
    """An optic is determined by its get."""
    get, put = to_lens(lens("f")).get, function("put", R @ R, R)
    return is_equal(from_lens(get, put), lens("f"))
