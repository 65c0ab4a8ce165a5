"""Solving a first-order condition, by undoing one operation at a time.

>>> c, p = sympy.symbols("c p", positive=True)
>>> inverses(1 + c**-2, c, p + 1, either_sign=True)
[1/sqrt(p), -1/sqrt(p)]
"""

import sympy
from sympy import Expr, Symbol

from catoptics.categories.euc.formulas import slope


class FixedPower(sympy.Function):  # type: ignore[misc]
    """A fixed power. SymPy's own has the derivative `k * x**k / x`, which has no value at 0."""

    def fdiff(self, argindex: int = 1) -> Expr:
        base, exponent = self.args
        return exponent * FixedPower(base, exponent - 1)


def inverses(
    left: Expr, unknown: Symbol, right: Expr, either_sign: bool = False
) -> list[Expr] | None:
    """A list that holds each solution of `left = right`, or `None` if it cannot be undone.

    The base of a power is taken to be positive, unless it may have `either_sign`.
    """
    if left == unknown:
        return [right]
    inner, rest = sympy.sift(left.args, lambda part: part.has(unknown), binary=True)
    if len(inner) != 1:
        if (rate := slope(left, unknown)) is None:
            return None
        return [] if rate == 0 else [(right - left.xreplace({unknown: sympy.S.Zero})) / rate]
    if left.is_Add or left.is_Mul:
        sides = [right - sympy.Add(*rest) if left.is_Add else right / sympy.Mul(*rest)]
    elif isinstance(left, sympy.Pow | FixedPower) and inner[0] == left.args[0]:
        order = 1 / left.args[1]
        sides = [root := abs(right) ** order, -root] if either_sign else [FixedPower(right, order)]
    elif isinstance(left, sympy.exp | sympy.log):
        sides = [left.inverse()(right)]
    else:
        return None
    found = [inverses(inner[0], unknown, side, either_sign) for side in sides]
    return None if None in found else [root for roots in found for root in roots or ()]
