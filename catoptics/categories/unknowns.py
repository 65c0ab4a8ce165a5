"""Running a user's Python function on a real number that is not yet known.

A function that looks at the number, as `if` and `math.log` do, has no formula. Each look is
recorded as well as refused, since the function may catch the refusal.

>>> slope_and_intercept(lambda r: 3 + r / 2)
(Fraction(1, 2), Fraction(3, 1))
>>> slope_and_intercept(lambda r: max(r, 0)) is None
True
"""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from catoptics.categories import probes
from catoptics.core.errors import UndecidedError
from catoptics.core.objects import Product, SomeOb, Space
from catoptics.core.scalars import Real, is_float, is_symbolic, number

if TYPE_CHECKING:
    from sympy import Expr

_LOOKS: ContextVar[list[str]] = ContextVar("looks")

_ARITHMETIC = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
}


@contextmanager
def unseen() -> Iterator[None]:
    """Raise `UndecidedError` if the code inside looks at an unknown, whatever it does next."""
    outer, looks = _LOOKS.get([]), list[str]()
    token = _LOOKS.set(looks)
    try:
        yield
    except Exception:
        if not looks:
            raise
    finally:
        _LOOKS.reset(token)
        outer += looks
    if looks:
        raise UndecidedError(looks[0])


class StandIn:
    """It stands for a real number, and refuses whatever needs the number itself."""

    __slots__ = ()

    def _refuse(self, *_: object) -> NoReturn:
        _LOOKS.get([]).append(reason := "a function looks at a real number, so it is no formula")
        raise UndecidedError(reason)

    def __hash__(self) -> NoReturn:
        if sys._getframe(1).f_globals.get("__name__") == "sympy.core.cache":
            raise TypeError("unhashable type: an unknown")  # SymPy then skips its cache.
        self._refuse()

    def __getattr__(self, name: str) -> NoReturn:
        """NumPy applies `log` and its like to an object by calling the method of that name."""
        if name in vars(float) or isinstance(vars(np).get(name), np.ufunc):
            self._refuse()
        raise AttributeError(f"a real number has no attribute {name!r}")

    __bool__ = __float__ = __int__ = __round__ = __trunc__ = _refuse
    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __divmod__ = __rdivmod__ = _refuse
    __eq__ = __ne__ = _refuse

    def __lt__(self, other: object) -> object:
        self._refuse()

    __le__ = __gt__ = __ge__ = __lt__


def _lifted(operation: Callable[[Any, Any], Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return (
        lambda self, other: Unknown(operation(self.expression, known(other))),
        lambda self, other: Unknown(operation(known(other), self.expression)),
    )


class Unknown(StandIn):
    """A SymPy expression that refuses to be compared.

    A bare symbol would answer `r == 0` with `False`, and one branch would pass for the function.
    """

    _op_priority = 10.0  # With this, `symbol * unknown` is left to `__rmul__` and stays unknown.

    def __init__(self, expression: Expr) -> None:
        self.expression = expression

    __add__, __radd__ = _lifted(operator.add)
    __sub__, __rsub__ = _lifted(operator.sub)
    __mul__, __rmul__ = _lifted(operator.mul)
    __truediv__, __rtruediv__ = _lifted(operator.truediv)
    __pow__, __rpow__ = _lifted(operator.pow)

    def __neg__(self) -> Unknown:
        return Unknown(-self.expression)

    def __pos__(self) -> Unknown:
        return self

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object) -> object:
        """NumPy's numbers add and multiply by this route. Its other functions are no formulas."""
        operation = _ARITHMETIC.get(ufunc.__name__)
        if operation is None or any(isinstance(x, np.ndarray) for x in inputs):
            self._refuse()
        return operation(*(x.item() if isinstance(x, np.generic) else x for x in inputs))

    def __abs__(self) -> Unknown:
        return Unknown(abs(self.expression))

    def _sympy_(self) -> Expr:
        return self.expression


def known(value: object) -> Any:
    """The expression that an `Unknown` stands for; anything else as it is."""
    return value.expression if isinstance(value, Unknown) else value


def unknown() -> Unknown:
    import sympy

    return Unknown(sympy.Dummy("r", real=True))


def elements(ob: SomeOb, real: Callable[[], object] = unknown) -> list[Any]:
    """Every element of `ob`, with `real()` for each real coordinate."""
    if isinstance(ob, Space):
        return [real() if ob.dimension == 1 else tuple(real() for _ in range(ob.dimension))]
    if isinstance(ob, Product) and ob.size is None:
        lefts, rights = elements(ob.left, real), elements(ob.right, real)
        return [(left, right) for left in lefts for right in rights]
    if ob.size is None:
        raise UndecidedError(f"the elements of {ob} cannot be listed")
    return list(ob)


def slope_and_intercept(function: Callable[[Real], object]) -> tuple[Real, Real] | None:
    """`(a, b)` if the function is `r -> a * r + b` for every real `r`, and otherwise `None`."""
    import sympy

    r = sympy.Dummy("r", real=True)
    try:
        with unseen():
            written = sympy.sympify(known(function(Unknown(r))), strict=True)  # type: ignore[arg-type]
        if not written.is_polynomial(r) or (rate := written.diff(r)).has(r):
            return None
        line = number(rate), number(function(Fraction(0)))
        return line if _follows(function, *line) else None
    except (UndecidedError, ArithmeticError, TypeError, ValueError, AttributeError):
        return None


def _follows(function: Callable[[Real], object], slope: Real, intercept: Real) -> bool:
    """Whether the function is on this line at every probe."""
    constants = probes.constants(function)
    rounding = 1e-13 * max([1, *map(abs, constants)])
    samples: list[Real] = [Fraction(r) for r in probes.points(constants, 1)[0]]
    if not is_symbolic(slope) and not is_symbolic(intercept):
        samples += [0.37, -2.6]  # It may treat floats in another way.
    for r in samples:
        gap = number(function(r)) - (slope * r + intercept)
        if is_float(gap):
            if not abs(gap) <= 1e-9 * (abs(slope * r) + abs(intercept)) + rounding:
                return False
        elif (gap.expand() if is_symbolic(gap) else gap) != 0:
            return False
    return True
