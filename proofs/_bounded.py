"""Four optics `f, g: I -> A` and `h, k: A -> A`, for the laws of the ordered metric.

Each state of a domain is judged by itself, so one state there stands for any number.
"""

from collections.abc import Callable

import sympy as sp

import catoptics as co
from catoptics import I, K
from catoptics.core.arrows import SomeArrow
from catoptics.core.objects import SomeOb
from proofs._generic import A, as_one, kernel, numbers

middle = sp.Symbol("M", nonnegative=True)
"""The bound on the values that f and g take back."""


def monotone(name: str, dom: SomeOb) -> SomeArrow:
    """Any optic with W >= 0, up to `acts_like`, where its chances are valid."""
    discounts = sp.symbols(f"{name}b:{len(dom)}", nonnegative=True)
    return co.stage(kernel(name, dom, A), numbers(f"{name}u", dom), list(discounts))


f, g, h, k = monotone("f", I), monotone("g", I), monotone("h", A), monotone("k", A)
v = numbers("v", A)


def within(bound: sp.Expr, value: Callable[[int], sp.Expr]) -> list[sp.Rel]:
    return [side * value(y) <= bound for y in A for side in (1, -1)]


def through(first: SomeArrow, second: SomeArrow) -> sp.Expr:
    return K(as_one(first >> second))(v)(())
