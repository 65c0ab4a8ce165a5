"""Running a user's Python function on a real number that is not yet known."""

import operator
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from catoptics.core.errors import UndecidedError
from catoptics.core.objects import Product, SomeOb, Space

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
}


def _lifted(operation: Callable[[Any, Any], Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return (
        lambda self, other: Unknown(operation(self.expression, known(other))),
        lambda self, other: Unknown(operation(known(other), self.expression)),
    )


class _Unhashable(UndecidedError, TypeError):
    """Worded and typed so that SymPy's functions skip their cache, and go on."""


class Unknown:
    """A SymPy expression that refuses to be compared.

    A bare symbol would answer `r == 0` with `False`, and one branch would pass for the function.
    """

    _op_priority = 10.0  # With this, `symbol * unknown` is left to `__rmul__` and stays unknown.

    def __init__(self, expression: Any) -> None:
        self.expression = expression

    __add__, __radd__ = _lifted(operator.add)
    __sub__, __rsub__ = _lifted(operator.sub)
    __mul__, __rmul__ = _lifted(operator.mul)
    __truediv__, __rtruediv__ = _lifted(operator.truediv)
    __pow__, __rpow__ = _lifted(operator.pow)

    def __neg__(self) -> "Unknown":
        return Unknown(-self.expression)

    def __pos__(self) -> "Unknown":
        return self

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object) -> Any:
        """NumPy's numbers add and multiply by this route. Its other functions are no formulas."""
        operation = _ARITHMETIC.get(ufunc.__name__)
        if operation is None or any(isinstance(x, np.ndarray) for x in inputs):
            self._inspected()
        return operation(*(x.item() if isinstance(x, np.generic) else x for x in inputs))

    def __abs__(self) -> "Unknown":
        return Unknown(abs(self.expression))

    def _sympy_(self) -> Any:
        return self.expression

    def _inspected(self, *_: object) -> NoReturn:
        raise UndecidedError("a function looks at a real number, so it is no formula")

    def __hash__(self) -> NoReturn:
        raise _Unhashable("unhashable type: a function looks up a real number, so it is no formula")

    __bool__ = __float__ = __int__ = __round__ = _inspected
    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __trunc__ = _inspected
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _inspected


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
