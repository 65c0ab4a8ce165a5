"""Running a user's Python function on a real number that is not yet known.

A function that looks at the number, as `if` and `math.log` do, has no formula. Each look is
recorded as well as refused, since the function may catch the refusal.

>>> slope_and_intercept(lambda r: 3 + r / 2)
(Fraction(1, 2), Fraction(3, 1))
>>> slope_and_intercept(lambda r: max(r, 0)) is None
True
"""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, NoReturn, Self, cast

import numpy as np

from catoptics.categories import probes
from catoptics.categories.looks import is_users, lend, refuse, unseen, untraced
from catoptics.categories.programs import Writer
from catoptics.core.errors import UndecidedError
from catoptics.core.scalars import Real, is_float, is_symbolic, number

if TYPE_CHECKING:
    from sympy import Expr


_ARITHMETIC: dict[str, Callable[..., Expr]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "square": lambda x: x**2,
}


class StandIn:
    """It stands for a real number, and refuses whatever needs the number itself."""

    __slots__ = ()

    def __hash__(self) -> NoReturn:
        if sys._getframe(1).f_globals.get("__name__") == "sympy.core.cache":
            raise TypeError("unhashable type: an unknown")  # SymPy then skips its cache.
        refuse()

    @property  # type: ignore[misc]
    def __class__(self) -> type[Self]:
        """`isinstance` asks for this before it answers no."""
        if is_users(sys._getframe(1)):
            refuse()
        return type(self)

    def __getattr__(self, name: str) -> NoReturn:
        """NumPy applies `log` and its like to an object by calling the method of that name."""
        if name in vars(float) or isinstance(vars(np).get(name), np.ufunc):
            refuse()
        raise AttributeError(f"a real number has no attribute {name!r}")

    __bool__ = __float__ = __int__ = __round__ = __trunc__ = refuse
    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __divmod__ = __rdivmod__ = refuse
    __eq__ = __ne__ = refuse

    def __lt__(self, other: object) -> object:
        refuse()

    __le__ = __gt__ = __ge__ = __lt__


def lifted(operation: Callable[..., Expr], is_reflected: bool = False) -> Callable[..., object]:
    """An operation of SymPy's, as a method of unknowns."""

    def method(self: Unknown, *others: object) -> object:
        return self.applied(operation, *((*others, self) if is_reflected else (self, *others)))

    return method


class Unknown(StandIn):
    """A SymPy expression that refuses to be compared. With a `writer`, it records each step.

    A bare symbol would answer `r == 0` with `False`, and one branch would pass for the function.
    """

    _op_priority = 10.0  # With this, `symbol * unknown` is left to `__rmul__` and stays unknown.

    def __init__(self, expression: Expr, writer: Writer | None = None) -> None:
        self.expression, self.writer = expression, writer

    def __repr__(self) -> str:
        return "<number>"

    def applied(self, operation: Callable[..., Expr], *operands: object) -> object:
        if any(hasattr(operand, "__len__") for operand in operands):
            return NotImplemented
        with untraced():
            values = map(expression, operands)
            result = self.writer.applied(operation, *values) if self.writer else operation(*values)
        return type(self)(result, self.writer)

    __add__, __radd__ = lifted(operator.add), lifted(operator.add, True)
    __sub__, __rsub__ = lifted(operator.sub), lifted(operator.sub, True)
    __mul__, __rmul__ = lifted(operator.mul), lifted(operator.mul, True)
    __truediv__, __rtruediv__ = lifted(operator.truediv), lifted(operator.truediv, True)
    __pow__, __rpow__ = lifted(operator.pow), lifted(operator.pow, True)
    __neg__, __pos__, __abs__ = lifted(operator.neg), lifted(operator.pos), lifted(operator.abs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object) -> object:
        """NumPy's numbers and arrays do their arithmetic by this route."""
        if method != "__call__" or (operation := self.counterpart(ufunc.__name__)) is None:
            refuse()
        each = np.frompyfunc(partial(self.applied, operation), ufunc.nin, 1)
        with np.errstate(all="ignore"):  # SymPy's work may set the processor's flags.
            return each(*(np.asarray(known(operand), object) for operand in inputs))

    def counterpart(self, ufunc: str) -> Callable[..., Expr] | None:
        """SymPy's operation for the NumPy function of this name, if that is a formula."""
        return _ARITHMETIC.get(ufunc)

    def _sympy_(self) -> Expr:
        lend(self.expression)
        return self.expression


def known(value: object) -> object:
    """The expression that an `Unknown` stands for; anything else as it is."""
    return value.expression if isinstance(value, Unknown) else value


def expression(value: object) -> Expr:
    """A number as SymPy's. A condition is 1 where it holds, and otherwise 0, as in Python."""
    import sympy

    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value := known(value), sympy.Expr):
        if isinstance(value, sympy.logic.boolalg.Boolean):
            return sympy.Piecewise((1, value), (0, True))
        value = number(value)
    return sympy.sympify(value, strict=True)


def slope_and_intercept(function: Callable[[Real], object]) -> tuple[Real, Real] | None:
    """`(a, b)` if the function is `r -> a * r + b` for every real `r`, and otherwise `None`."""
    import sympy

    r = sympy.Dummy("r", real=True)
    try:
        with unseen() as record:
            written = expression(function(cast(Real, Unknown(r))))
        if not written.is_polynomial(r) or (rate := written.diff(r)).has(r):
            return None
        line = number(rate), number(function(Fraction(0)))
        samples: list[Real] = [Fraction(-7, 3)]
        if record.lent:
            samples += map(Fraction, probes.points(probes.Reach(function).constants, 1).flat)
        if not any(map(is_symbolic, line)):
            samples += [0.37, -5.3e3, 7.1e7]  # It may treat floats in another way.
        return line if all(_is_on(*line, x, number(function(x))) for x in samples) else None
    except (UndecidedError, ArithmeticError, TypeError, ValueError, AttributeError):
        return None


def _is_on(slope: Real, intercept: Real, x: Real, y: Expr) -> bool:
    """Whether a point is on a line, up to rounding if it has floats in it."""
    if is_float(intercept) and math.isinf(intercept):  # It marks an illegal element.
        return bool(y == intercept)
    gap = y - (slope * x + intercept)
    if is_float(gap):
        return bool(abs(gap) <= 1e-7 * (abs(float(slope * x)) + abs(float(intercept))) + 1e-12)
    return bool((gap.expand() if is_symbolic(gap) else gap) == 0)
