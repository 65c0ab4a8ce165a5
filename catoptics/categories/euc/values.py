"""Value functions on Euclidean spaces, and the reading of whatever a user gives for one."""

from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from catoptics.categories.euc.arrays import Floats, read
from catoptics.categories.euc.category import Euc, EucCat, Euclidean, functions_on
from catoptics.categories.euc.coordinates import dimension, flattened, is_euclidean
from catoptics.categories.euc.maps import Form
from catoptics.categories.sets import name_of
from catoptics.core.arrows import Arrow
from catoptics.core.errors import WiringError
from catoptics.core.objects import Ob, R
from catoptics.core.scalars import Real
from catoptics.core.tables import constant, is_constant, is_function

A = TypeVar("A")
B = TypeVar("B")


class Quadratic(Generic[A]):
    """The value function `x -> xᵀ matrix x + vector·x + constant`, on which K is matrix algebra."""

    def __init__(self, dom: Ob[A], form: Form, rounding: Form | None = None) -> None:
        self.dom, self.form = dom, form
        self.rounding = rounding
        """A bound at each state on the error that rounding has left in it, where that is kept."""

    @property
    def matrix(self) -> Floats:
        return self.form.matrix.copy()

    @property
    def vector(self) -> Floats:
        return self.form.vector.copy()

    @property
    def constant(self) -> Real:
        level: Real = self.form.constant
        return level

    @cached_property
    def arrow(self) -> Arrow[EucCat, A, Real]:
        return Euc.generator(self.dom, R, self.form, "V")

    def __call__(self, element: A, /) -> Real:
        return self.arrow(element)

    def __repr__(self) -> str:
        if (size := dimension(self.dom)) != 1:
            return f"<quadratic on {self.dom}, in {size} coordinates>"
        square, slope, level = (array.item() for array in self.form.arrays)
        return f"<quadratic on {self.dom}: ({square}) x² + ({slope}) x + ({level})>"


def as_arrow(dom: Ob[A], cod: Ob[B], given: object, name: str) -> Arrow[EucCat, A, B]:
    """A Euc arrow, a function or a constant, as a Euc arrow."""
    functions = functions_on(dom, cod)
    if isinstance(given, Quadratic):
        given = given.arrow
    if isinstance(given, Arrow) and isinstance(given.category, EucCat):
        if (given.dom, given.cod) != (dom, cod):
            raise WiringError(f"{name} must be an arrow {dom} -> {cod}, not {given.signature}")
        return given
    if isinstance(given, Arrow) and isinstance(given.category, Euclidean):
        raise WiringError(f"{name} must be a function or an arrow of Euc, not {given!r}")
    if is_function(given):
        return functions.arrow(dom, cod, given, name_of(given, name))
    nothing = np.zeros((dimension(cod), dimension(dom)), object)
    if not is_euclidean(cod):
        given = flattened(cod, given)
    level = constant(given, name) if dimension(cod) == 1 and is_constant(given) else given
    offset = read(level, (dimension(cod),), name)
    return functions.affine(dom, cod, nothing, offset=offset, name=name)
