"""What a Python function becomes: matrices, a formula, or the function itself.

One that looks at its numbers, as `if`, `max` and `math.log` do, has no formula, and is run on
floats instead.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from catoptics.categories.euc.coordinates import dimension, flattened, nested
from catoptics.categories.euc.formulas import Formula, Numeric
from catoptics.categories.euc.maps import Map
from catoptics.categories.euc.numeric import OnFloats
from catoptics.categories.euc.polynomials import coefficients
from catoptics.categories.tracing import trace
from catoptics.categories.unknowns import Unknown, expression
from catoptics.core.errors import CatopticsError, ModelError, UndecidedError
from catoptics.core.objects import Ob

if TYPE_CHECKING:
    from sympy import Expr

A = TypeVar("A")
B = TypeVar("B")

_ORDINARY = 0.37, 1.3
"""Coordinates at which any function may be tried."""

_UFUNCS = {
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "log", "sqrt")},
    "power": "Pow",
    "absolute": "Abs",
    "maximum": "Max",
    "minimum": "Min",
}
"""SymPy's names for NumPy's functions."""


def traced(dom: Ob[A], cod: Ob[B], function: Callable[[A], B], name: str) -> Map:
    """The most telling form of a function that is known to be that function."""
    run, size = partial(_on_coordinates, function, dom, cod), dimension(dom)
    if matrices := coefficients(run, size):
        return matrices
    on_floats = OnFloats(dom, cod, function, name)
    ordinary = np.tile(_ORDINARY, (size, 1))
    try:
        return Formula(*trace(run, Coordinate))
    except (TypeError, ValueError, AttributeError, UndecidedError):
        on_floats.try_out(ordinary)
    except ModelError as fault:
        fault.args = (f"in {name}, {fault}",)
        raise
    except CatopticsError:
        raise
    except Exception:  # Code that is compiled for floats, or else a slip in the function.
        if not on_floats.try_out(ordinary):
            raise
    return Numeric(dimension(cod), on_floats)


def _on_coordinates(
    function: Callable[[A], B], dom: Ob[A], cod: Ob[B], coordinates: Iterator[object]
) -> list[object]:
    return flattened(cod, function(nested(dom, coordinates)))


def _ordering(relation: Callable[[Expr, Expr], Expr]) -> Callable[[Unknown, object], object]:
    def method(self: Unknown, other: object) -> object:
        from catoptics.categories.euc.comparisons import condition

        if hasattr(other, "__len__"):
            return NotImplemented
        return condition(relation(self.expression, expression(other)))

    return method


class Coordinate(Unknown):
    """An unknown that can be ordered, for `Piecewise`, and passed to `numpy.log` and its like."""

    __lt__, __le__ = _ordering(operator.lt), _ordering(operator.le)
    __gt__, __ge__ = _ordering(operator.gt), _ordering(operator.ge)

    def counterpart(self, ufunc: str) -> Callable[..., Expr] | None:
        import sympy

        return getattr(sympy, _UFUNCS[ufunc]) if ufunc in _UFUNCS else super().counterpart(ufunc)
