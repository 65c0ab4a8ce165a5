"""Reading a function such as `A @ x + B @ u` straight into float matrices, without SymPy.

>>> coefficients(lambda z: [0.5 * next(z) ** 2 + next(z)], 2).matrix.tolist()
[[0.5, 0.0], [0.0, 0.0]]
>>> coefficients(lambda z: [0.5 * next(z) ** 3], 1) is None
True
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from numbers import Rational
from typing import TypeAlias

import numpy as np

from catoptics.categories import probes
from catoptics.categories.euc.arrays import symmetrised
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.categories.looks import refuse, unseen
from catoptics.categories.tracing import Run
from catoptics.categories.unknowns import StandIn
from catoptics.core.scalars import Numbers

_Product: TypeAlias = tuple[float, Numbers, Numbers]
"""A weight, and two rows."""


@dataclass(slots=True, eq=False)
class _Polynomial(StandIn):
    """`row @ z`, plus weighted products of such terms, where z is the point followed by 1."""

    row: Numbers
    products: tuple[_Product, ...] = ()
    has_met_float: bool = False

    def __add__(self, other: object) -> _Polynomial:
        if isinstance(other, _Polynomial):
            has_met_float = self.has_met_float or other.has_met_float
            return _Polynomial(self.row + other.row, self.products + other.products, has_met_float)
        if isinstance(other, np.ndarray):
            return NotImplemented
        row = self.row.copy()
        row[-1] += self._float(other)
        return _Polynomial(row, self.products, self.has_met_float or isinstance(other, float))

    def __mul__(self, other: object) -> _Polynomial:
        if isinstance(other, _Polynomial):
            if self.products or other.products:
                refuse()
            product = 1.0, self.row, other.row
            return _Polynomial(0 * self.row, (product,), self.has_met_float or other.has_met_float)
        if isinstance(other, np.ndarray):
            return NotImplemented
        scale = self._float(other)
        products = tuple((scale * weight, left, right) for weight, left, right in self.products)
        has_met_float = self.has_met_float or isinstance(other, float)
        return _Polynomial(self.row * scale, products, has_met_float)

    __radd__, __rmul__ = __add__, __mul__

    def _float(self, other: object) -> float:
        return float(other) if isinstance(other, float | Rational) else refuse()

    def __neg__(self) -> _Polynomial:
        return self * -1

    def __sub__(self, other: _Polynomial | float) -> _Polynomial:
        return self + -other

    def __rsub__(self, other: float) -> _Polynomial:
        return -self + other

    def __truediv__(self, other: float) -> _Polynomial:
        return self * (Fraction(1) / other)

    def __pow__(self, power: object) -> _Polynomial:
        return self * self if power == 2 else refuse()

    __rtruediv__ = __rpow__ = __pos__ = __abs__ = _sympy_ = refuse


class Factored(Form):
    """A form that is evaluated as it was written: multiplied out, `(x - 1e8)**2` loses all."""

    def __init__(self, row: Numbers, products: tuple[_Product, ...]) -> None:
        self.row, self.products = row, products
        weights, lefts, rights = map(np.array, zip(*products, strict=True))
        whole = symmetrised((lefts.T * weights) @ rights)
        super().__init__(whole[:-1, :-1], row[:-1] + 2 * whole[-1, :-1], row[-1] + whole[-1, -1])

    def map(self, convert: Callable[[Numbers], Numbers]) -> Form:  # type: ignore[override]
        return Form(*map(convert, self.arrays))

    def at(self, points: Numbers) -> Numbers:
        z = np.vstack([points, np.ones((1, points.shape[1]), points.dtype)])
        terms = (weight * (left @ z) * (right @ z) for weight, left, right in self.products)
        return np.asarray(sum(terms, self.row @ z))[None]


def coefficients(run: Run, size: int) -> Gaussian | Form | None:
    """An affine map or a quadratic form, if the function is one and has a float in it."""
    reached, nothing = probes.Reach(run), _Polynomial(np.zeros(size + 1))
    try:
        with unseen(), np.errstate(all="raise", under="ignore"):
            results = run(map(_Polynomial, np.eye(size, size + 1)))
            outputs = [nothing + result for result in results]
            found = _matrices(outputs)
            points = probes.points((), size)
            if found is None or reached.has_drawn():
                return None
            values = np.array([run(iter(point)) for point in points.T.tolist()], float).T
            rounding = 1e-13 * found.map(np.abs).at(abs(points))
            return found if probes.agree(values, found.at(points), rounding).all() else None
    except Exception:  # Whatever the cause, the function is next read by SymPy, or run as it is.
        return None


def _matrices(outputs: list[_Polynomial]) -> Gaussian | Form | None:
    if not any(output.has_met_float for output in outputs):
        return None
    rows = np.array([output.row for output in outputs])
    found: Gaussian | Form = Gaussian(rows[:, :-1], rows[:, -1])
    if any(output.products for output in outputs):
        if len(outputs) > 1:
            return None
        found = Factored(rows[0], outputs[0].products)
    return found if all(np.isfinite(array).all() for array in found.arrays) else None
