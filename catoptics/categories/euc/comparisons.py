"""What comparing an unknown gives. Importing this module loads SymPy."""

from __future__ import annotations

import sympy
from sympy.logic.boolalg import Boolean, BooleanAtom

from catoptics.categories.looks import refuse


class WatchedTest(Boolean):  # type: ignore[misc]
    """It goes into `Piecewise` as the test that it holds, and records a look by `if`.

    SymPy's own `x > 0` refuses `if` without a record, and its `(x > 0) & (x < 1)` passes for true.
    """

    __sympy__ = None  # So that SymPy asks `_sympy_` for the test.

    def _sympy_(self) -> Boolean:
        return self.args[0]

    def __and__(self, other: object) -> Boolean:
        return condition(self.args[0] & sympy.sympify(other, strict=True))

    def __or__(self, other: object) -> Boolean:
        return condition(self.args[0] | sympy.sympify(other, strict=True))

    def __xor__(self, other: object) -> Boolean:
        return condition(self.args[0] ^ sympy.sympify(other, strict=True))

    def __invert__(self) -> Boolean:
        return condition(~self.args[0])

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, WatchedTest) and refuse())

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__
    __bool__ = __int__ = __float__ = __mul__ = __rmul__ = __add__ = __radd__ = refuse
    __hash__ = object.__hash__


def condition(test: Boolean) -> Boolean:
    """SymPy takes apart a test with a `Piecewise` in it before it asks, so that one stays bare."""
    return test if isinstance(test, BooleanAtom) or test.has(sympy.Piecewise) else WatchedTest(test)
