"""Reading the formula of a function, by running it on unknowns.

A function that looks at its numbers, as `if`, `max` and `math.log` do, has none, and is run on
floats instead.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np

from catoptics.categories.euc.coordinates import dimension, flattened, nested
from catoptics.categories.euc.formulas import (
    Formula,
    Numeric,
    column,
    expression,
    one_by_one,
    unknowns,
)
from catoptics.categories.euc.maps import Map
from catoptics.categories.unknowns import Unknown, known
from catoptics.core.errors import CatopticsError, UndecidedError
from catoptics.core.objects import SomeOb

_PROBES = (0,), (1,), (Fraction(-7, 3), Fraction(2, 7)), (Fraction(2, 7), -1)


def traced(dom: SomeOb, cod: SomeOb, function: Any) -> Map:
    """The formula of a function, if it has one."""
    variables = unknowns(dimension(dom))
    try:
        result = function(nested(dom, map(Coordinate, variables)))
    except (TypeError, ValueError, AttributeError, UndecidedError):
        pass
    else:
        written = Formula(variables, flattened(cod, result))
        if written.is_opaque or not _took_one_branch(written, dom, cod, function):
            return written
    return Numeric(dimension(cod), partial(one_by_one, dom, cod, function))


def _took_one_branch(written: Formula, dom: SomeOb, cod: SomeOb, function: Any) -> bool:
    """Whether it departs from its formula at a probe, as `1 if Max(x, 0) == 0 else x` does.

    SymPy answers such a test by its spelling, and nothing can make it refuse.
    """
    for probe in _PROBES:
        point = list(map(expression, islice(cycle(probe), len(written.variables))))
        with suppress(TypeError, ValueError, AttributeError, ArithmeticError, CatopticsError):
            results = map(expression, flattened(cod, function(nested(dom, map(Coordinate, point)))))
            if any(map(_differ, results, written.at(column(point))[:, 0])):
                return True
    return False


def _differ(one: Any, two: Any) -> bool:
    if one == two:
        return False
    anywhere = dict.fromkeys((one - two).free_symbols, expression(Fraction(3, 7)))
    gap, size = (abs(complex(e.xreplace(anywhere))) for e in (one - two, one))
    return gap > 1e-9 * (1 + size)


def _lifted(operation: Callable[..., Any]) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        if any(hasattr(operand, "__len__") for operand in operands):
            return NotImplemented
        result = operation(*map(expression, operands))
        return result if result.is_Relational or result.is_Boolean else Coordinate(result)

    return method


def _both_ways(operation: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    return _lifted(operation), _lifted(lambda right, left: operation(left, right))


_UFUNCS = {
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "log", "sqrt")},
    "add": "Add",
    "multiply": "Mul",
    "power": "Pow",
    "absolute": "Abs",
    "maximum": "Max",
    "minimum": "Min",
}
"""SymPy's names for NumPy's functions."""


class Coordinate(Unknown):
    """An unknown that can be ordered, for `Piecewise`, and passed to `numpy.log` and its like."""

    __add__, __radd__ = _both_ways(operator.add)
    __sub__, __rsub__ = _both_ways(operator.sub)
    __mul__, __rmul__ = _both_ways(operator.mul)
    __truediv__, __rtruediv__ = _both_ways(operator.truediv)
    __pow__, __rpow__ = _both_ways(operator.pow)
    __lt__, __gt__ = _both_ways(operator.lt)
    __le__, __ge__ = _both_ways(operator.le)
    __neg__, __abs__ = _lifted(operator.neg), _lifted(operator.abs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object) -> Any:
        import sympy

        name = ufunc.__name__
        own = {"subtract": operator.sub, "divide": operator.truediv}.get(name)
        if method != "__call__" or not (own or name in _UFUNCS):
            self._refuse()
        each = np.frompyfunc(_lifted(own or getattr(sympy, _UFUNCS[name])), ufunc.nin, 1)
        return each(*(np.asarray(known(operand), object) for operand in inputs))
