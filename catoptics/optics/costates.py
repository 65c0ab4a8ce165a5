"""Costates are functions, and K is precomposition with an optic.

A costate is an optic `(X, X') -> (I, I)`. Where the forward category acts on itself, costates are
the arrows `X -> X'`. So an optic sends a value function on its codomain to one on its domain, and
`K(f >> g)` applies `K(g)` and then `K(f)`.

>>> from fractions import Fraction
>>> from catoptics import Finite, Set, stage
>>> Day = Finite[int]("Day", range(7))
>>> wait = stage(Set.arrow(Day, Day, lambda d: (d + 1) % 7), reward=1, discount=Fraction(1, 2))
>>> K(wait >> wait)(lambda day: day)(0)
Fraction(2, 1)
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast, overload

import numpy as np

from catoptics.categories.kleisli import Kleisli
from catoptics.categories.sets import Set
from catoptics.core import terms
from catoptics.core.arrows import Arrow, SomeArrow, difference
from catoptics.core.categories import Category
from catoptics.core.errors import WiringError
from catoptics.core.finite import I, Unit
from catoptics.core.objects import Ob, R
from catoptics.core.scalars import Numbers, Real, Scalar
from catoptics.core.tables import Array, Payoff, Table, places, require_finite, tabulate
from catoptics.optics.backup import Backup, backup, is_tabular
from catoptics.optics.construction import Optic, Optics, optics_of, representative
from catoptics.optics.payoffs import Points, Unrolled, pays_several

C = TypeVar("C")
D = TypeVar("D")
X = TypeVar("X")
Xb = TypeVar("Xb")
Y = TypeVar("Y")
Yb = TypeVar("Yb")


def costate(
    optics: Category[Optics[C, C, D]], function: Arrow[D, X, Xb]
) -> Optic[Optics[C, C, D], X, Xb, Unit, Unit]:
    """The costate that keeps its input as the residual, and applies `function` on the way back."""
    if not isinstance(optics, Optics) or not isinstance(function, Arrow):
        raise WiringError(
            "costate needs a category of optics, such as step.category, and an arrow, "
            f"not {optics!r} and {function!r}"
        )
    optics.backward.category.require(function, f"A costate of {optics}")
    ob = function.dom
    keep = optics.forward.coherence(ob, ob @ I, lambda x: (x, ()))
    recall = optics.backward.coherence(ob @ I, ob, lambda kept: kept[0])
    return optics.optic(keep, recall >> function, str(function))


def function_of(costate: Optic[Optics[C, C, D], X, Xb, Unit, Unit]) -> Arrow[D, X, Xb]:
    """The inverse of `costate`: run the forward pass, and turn straight round."""
    if (optics := optics_of(costate)).unit_object != costate.cod:
        raise WiringError(f"{costate.signature} is no costate, since it does not end in (I, I)")
    return _pull_arrow(costate, optics.backward.category.id(I))


@dataclass(frozen=True, eq=False)
class Pullback(Generic[D, X, Xb, Y, Yb]):
    """`K(optic)`: from value functions on the optic's codomain to those on its domain."""

    _optic: SomeArrow

    @overload
    def __call__(self, value: Arrow[D, Y, Yb], /) -> Arrow[D, X, Xb]: ...
    @overload
    def __call__(self, value: Callable[[Y], Yb], /) -> Callable[[X], Xb]: ...
    @overload
    def __call__(
        self: "Pullback[D, X, Real, Y, Real]",
        value: Mapping[Y, Scalar] | Sequence[Scalar] | Array | Scalar,
        /,
    ) -> Callable[[X], Real]: ...
    @overload
    def __call__(self, value: Mapping[Y, Yb] | Array, /) -> Callable[[X], Xb]: ...
    def __call__(self, value: object, /) -> object:
        optics, cod = optics_of(self._optic), self._optic.cod
        if isinstance(value, Arrow | Table | Points) and value.dom != cod.forward:
            raise WiringError(
                f"K of {self._optic.signature} cannot take {value!r}: "
                f"{difference(cod.forward, value.dom)}"
            )
        if isinstance(value, Arrow) and value.category == optics.backward.category:
            return _pull_arrow(self._optic, value)
        if is_tabular(self._optic):
            return Table(self._optic.dom.forward, self.operator.extended(self._array(value)))
        if pays_several(self._optic):
            each = self._optic.view(Unrolled)
            return each.write(backup(each.flat).extended(each.read(value)))
        return optics.pull(self._optic, value) or _pull_function(self._optic, value)

    @property
    def operator(self) -> Backup:
        """The same map on arrays, for a finite optic. This is what its solvers run."""
        if not is_tabular(self._optic):
            raise WiringError(f"{self._optic.signature} is not a finite optic (X, R) -> (Y, R)")
        return backup(self._optic)

    def linearised(self, at: Payoff[Y], /) -> Backup:
        """The affine operator that touches this one at a value. Under the mean, that is itself."""
        return self.operator.linearised(self._array(at))

    def _array(self, value: object) -> Numbers:
        return read_value(self._optic.cod.forward, value, "the value")

    def __repr__(self) -> str:
        return f"K({self._optic})"


def K(optic: Optic[Optics[C, C, D], X, Xb, Y, Yb]) -> Pullback[D, X, Xb, Y, Yb]:
    """The Bellman operator of an optic."""
    optics_of(optic)
    return Pullback(optic)


def read_value(states: Ob[X], given: object, what: str) -> Numbers:
    """A value for each state, which may be infinite."""
    values = tabulate(states, cast("Payoff[X]", given), what)
    if (values != values).any():
        require_finite(np.where(values != values, values, 0), "value", places(states))
    return values


def _pull_arrow(optic: SomeArrow, value: SomeArrow) -> SomeArrow:
    """`X -> M • Y -> M • Y' -> X'`, one step at a time so that residuals never pile up."""
    action = optics_of(optic).expectation
    for step in reversed(terms.steps(optic)):
        triple = representative(step)
        emit = action.embed(triple.forward)
        value = emit >> action.whisker(triple.residual, value) >> triple.backward
    return value


def _pull_function(optic: SomeArrow, value: Any) -> object:
    """K on a Python function, where backward passes run element by element."""
    monad = optics_of(optic).backward.category
    if not isinstance(monad, Kleisli):
        raise WiringError(f"K of {optic.signature} takes an arrow of {monad}, not {value!r}")
    for step in reversed(terms.steps(optic)):
        if not isinstance(value, Arrow) or value.category != monad:
            value = monad.embed(Set.arrow(step.cod.forward, step.cod.backward, value))
        value = _pull_arrow(step, value)
        if value.cod == R and value.dom.size:
            payoffs = [monad.expect(monad.apply(value, element)) for element in value.dom]
            value = Table(value.dom, tabulate(value.dom, payoffs, "the value"))
    return value
