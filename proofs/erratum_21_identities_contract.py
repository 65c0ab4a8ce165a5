"""As printed, optics may be enriched in contractions, if those are strict.

Then K of an identity would bring two different value functions closer. On 3 states.
With maps that do not stretch, there is an enrichment: see `metric_composition` and `metric_order`.
"""

from collections.abc import Callable
from typing import Any

import sympy as sp

import catoptics as co
from catoptics import K, Mark
from proofs._generic import X, numbers

SCOPE = "3 states"


def distance(v: Callable[[int], Any], w: Callable[[int], Any]) -> Any:
    return sp.Max(*(abs(v(s) - w(s)) for s in X))


def verdict() -> co.Verdict:
    identity, v, w = K(co.stage(Mark.id(X))), numbers("v", X), numbers("w", X)
    closer = sp.Lt(distance(identity(v), identity(w)), distance(v, w), evaluate=False)
    return co.prove(closer, given=distance(v, w) > 0)
