"""Reading a function such as `A @ x + B @ u` straight into float matrices, without SymPy.

>>> from catoptics import R
>>> coefficients(R @ R, R, lambda xu: 0.5 * xu[0] ** 2 + xu[1]).matrix.tolist()
[[0.5, 0.0], [0.0, 0.0]]
>>> coefficients(R, R, lambda x: 0.5 * x**3) is None
True
"""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from numbers import Rational
from typing import Any, NoReturn

import numpy as np

from catoptics.categories.euc.arrays import symmetrised
from catoptics.categories.euc.coordinates import dimension, flattened, nested
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.core.errors import CatopticsError
from catoptics.core.objects import SomeOb
from catoptics.core.scalars import Numbers


@dataclass(slots=True, eq=False)
class _Polynomial:
    """`row @ z + z @ square @ z`, where z is the point followed by 1. All else is a `TypeError`."""

    row: Numbers
    square: Numbers | None = None
    has_met_float: bool = False

    def __add__(self, other: Any) -> Any:
        if isinstance(other, float | Rational):
            row = self.row.copy()
            row[-1] += float(other)
            return _Polynomial(row, self.square, self.has_met_float or isinstance(other, float))
        if not isinstance(other, _Polynomial):
            return NotImplemented
        squares = [part.square for part in (self, other) if part.square is not None]
        square = sum(squares[1:], squares[0]) if squares else None
        return _Polynomial(self.row + other.row, square, self.has_met_float or other.has_met_float)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, float | Rational):
            square = None if self.square is None else self.square * float(other)
            has_met_float = self.has_met_float or isinstance(other, float)
            return _Polynomial(self.row * float(other), square, has_met_float)
        if not isinstance(other, _Polynomial):
            return NotImplemented
        if self.square is not None or other.square is not None:
            self._refuse()
        square = np.outer(self.row, other.row)
        return _Polynomial(0 * self.row, square, self.has_met_float or other.has_met_float)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        return self * (Fraction(1) / other)

    def __pow__(self, power: object) -> Any:
        return self * self if power == 2 else self._refuse()

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError("not a polynomial of degree 2")

    __bool__ = __eq__ = __ne__ = _refuse


def coefficients(dom: SomeOb, cod: SomeOb, function: Any) -> Gaussian | Form | None:
    """An affine map or a quadratic form, if the function is one and has a float in it."""
    size = dimension(dom)
    nothing = _Polynomial(np.zeros(size + 1))
    try:
        result = function(nested(dom, map(_Polynomial, np.eye(size, size + 1))))
        outputs = [nothing + output for output in flattened(cod, result)]
    except (TypeError, ValueError, AttributeError, CatopticsError):
        return None
    if not any(output.has_met_float for output in outputs):
        return None
    rows = np.array([output.row for output in outputs])
    squares = [output.square for output in outputs if output.square is not None]
    if not all(np.isfinite(array).all() for array in (rows, *squares)):
        return None
    if not squares:
        return Gaussian(rows[:, :size], rows[:, size])
    if len(outputs) > 1:
        return None
    whole = symmetrised(squares[0])
    linear = rows[0, :size] + 2 * whole[size, :size]
    return Form(whole[:size, :size], linear, rows[0, size] + whole[size, size])
