"""Numbers decide the arithmetic.

Integers, `Fraction`s and SymPy expressions are exact, and are kept in arrays of objects. One float
makes the whole array a float array. An infinity does not count: it only marks what is illegal.

>>> numbers([1, Fraction(1, 2), -math.inf]).tolist()
[1, Fraction(1, 2), -inf]
>>> numbers([1, Fraction(1, 2), 0.25]).tolist()
[1.0, 0.5, 0.25]
"""

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational
from typing import TYPE_CHECKING, Any, SupportsFloat, TypeAlias

import numpy as np
from numpy.typing import NDArray

from catoptics.core.display import short
from catoptics.core.errors import CatopticsError, ModelError

if TYPE_CHECKING:
    from sympy import Expr, Symbol

Real: TypeAlias = float | Fraction
"""A number that the library returns. A model with symbols gives SymPy expressions in its place."""

Scalar: TypeAlias = SupportsFloat
"""A number that the library accepts: Python's, NumPy's or a SymPy expression."""

Numbers: TypeAlias = NDArray[Any]
"""An array of floats, or of exact objects."""

Positions: TypeAlias = NDArray[Any]
"""An array of integers that count into a finite object."""

Mask: TypeAlias = NDArray[np.bool_]
"""An array that marks some elements of a finite object."""

EPSILON = sys.float_info.epsilon

_RATIONAL = {int, Fraction}


def number(value: object) -> Any:
    """`value` as an `int`, a `Fraction`, a `float` or a SymPy expression that is none of these."""
    if type(value) in _RATIONAL or type(value) is float:
        return value
    if isinstance(value, Integral | np.bool_):
        return int(value)
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, float | np.floating):
        return float(value)
    if isinstance(value, Decimal):
        return Fraction(value) if value.is_finite() else float(value)
    if isinstance(value, np.ndarray) and value.ndim == 0:
        if is_masked(value):
            raise ModelError("a masked entry is not a number")
        return number(value.item())
    if "sympy" in sys.modules and isinstance(value, sys.modules["sympy"].Expr):
        return _expression(value)
    raise ModelError(f"{value!r} is not a number")


def _expression(value: "Expr") -> "float | Expr":
    import sympy

    if value.free_symbols:
        if value.has(sympy.Float):
            raise _float_beside_symbol(value)
        return value
    if value is sympy.nan or value is sympy.zoo:
        return math.nan
    if value.is_extended_real is False:
        raise ModelError(f"{value} is not a real number")
    return float(value) if value.has(sympy.Float) or value.is_infinite else value


def numbers(values: Iterable[object], place: Callable[[int], str] | None = None) -> Numbers:
    """A new flat array in one arithmetic. `place` names a position in an error."""
    if isinstance(values, np.ndarray) and is_masked(values):
        values = values.ravel()
    elif isinstance(values, np.ndarray):
        if values.dtype.kind == "f":
            return np.array(values, dtype=float, order="C").ravel()
        values = values.ravel().tolist()
    items = list(values)
    kinds = set(map(type, items))
    if not kinds <= {int, Fraction, float, np.float64}:
        for position, item in enumerate(items):
            try:
                items[position] = number(item)
            except ModelError as fault:
                raise ModelError(f"{fault}, at {place(position)}" if place else fault) from None
    if kinds <= _RATIONAL or not any(isinstance(x, float) and not math.isinf(x) for x in items):
        return np.fromiter(items, dtype=object, count=len(items))
    return floats(items)


def is_float(value: object) -> bool:
    """Whether a number or an array is inexact."""
    return value.dtype.kind == "f" if isinstance(value, np.ndarray) else isinstance(value, float)


def is_masked(array: Numbers) -> bool:
    """Whether NumPy's mask hides any entry."""
    return type(array) is not np.ndarray and np.ma.is_masked(array)


def is_rational(values: object) -> bool:
    """Whether a number, or every entry of an array, is an `int` or a `Fraction`."""
    return not is_float(values) and set(map(type, _entries(values))) <= _RATIONAL


def floats(values: object) -> Numbers:
    """The same numbers as floats."""
    try:
        return np.asarray(values, dtype=float)
    except TypeError:
        raise _float_beside_symbol(min(symbols(np.asarray(values, object)), key=str)) from None
    except OverflowError:
        raise ModelError("a number is too large for a float, and stands beside one") from None


def fractions(values: object) -> Numbers:
    """The rational numbers that these floats are, with no guess at what was meant."""
    exact = np.fromiter(map(Fraction, _entries(values)), dtype=object)
    return exact.reshape(np.shape(np.asarray(values)))


def in_common(*arrays: Numbers) -> list[Numbers]:
    """The arrays in one arithmetic."""
    return [floats(array) for array in arrays] if any(map(is_float, arrays)) else list(arrays)


def symbols(values: object) -> "frozenset[Symbol]":
    """The free symbols in a number or an array."""
    if is_float(values) or "sympy" not in sys.modules:
        return frozenset()
    return frozenset().union(*(x.free_symbols for x in _entries(values) if is_symbolic(x)))


def is_symbolic(value: object) -> bool:
    return hasattr(value, "free_symbols")


def substituted(values: Numbers, bindings: Mapping[Scalar, Scalar]) -> Numbers:
    """`values` with symbols replaced, all at once."""
    if is_float(values):
        return values
    entries = _entries(values)
    fixed = {x: x.subs(bindings, simultaneous=True) for x in set(filter(is_symbolic, entries))}
    return numbers(fixed.get(x, x) for x in entries).reshape(values.shape)


def brief(value: Scalar) -> str:
    """A number as an error message shows it: in decimals, unless they would hide the fault."""
    if is_symbolic(value):
        return str(value)
    if isinstance(value, int | Fraction) and not -1e308 < value < 1e308:
        return short(value)
    decimals = f"{float(value):.10g}"
    return decimals if is_float(value) or Fraction(decimals) == value else str(value)


def require_count(
    value: object, what: str, least: int = 0, error: type[CatopticsError] = ModelError
) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise error(f"{what} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def require_tolerance(value: object, what: str) -> float:
    if not isinstance(value, int | float | Fraction | np.integer | np.floating) or not value >= 0:
        raise ModelError(f"{what} must be a number of at least 0, not {value!r}")
    return math.inf if value > sys.float_info.max else float(value)


def _entries(values: object) -> list[Any]:
    return values.ravel().tolist() if isinstance(values, np.ndarray) else [values]


def _float_beside_symbol(symbolic: object) -> ModelError:
    return ModelError(
        f"a float stands beside a free parameter ({symbolic}). Write the float as a Fraction, "
        "or fix the parameter with subs"
    )
