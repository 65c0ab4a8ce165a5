"""A solution on a grid answers only at the states for which the grid is wide enough."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar

from catoptics.categories.euc import EucCat
from catoptics.categories.euc.category import functions_on
from catoptics.categories.euc.coordinates import dimension, elements
from catoptics.categories.euc.formulas import Numeric
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ModelError
from catoptics.core.objects import Ob
from catoptics.core.scalars import Mask, Numbers
from catoptics.models.grids import Grid

B = TypeVar("B")
X = TypeVar("X")

RARE = 1e-3
"""The chance of leaving the grid, above which a state's answer rests on what lies beyond."""


class OnBox(Generic[X]):
    _extrapolates: bool

    @property
    @abstractmethod
    def _grid(self) -> Grid[X]: ...

    @abstractmethod
    def _is_safe(self, states: Numbers) -> Mask:
        """From which of these it is rare to leave the grid."""

    @abstractmethod
    def _advice(self, is_outside: bool) -> str: ...

    def _arrow(
        self, cod: Ob[B], function: Callable[[Numbers], Numbers], name: str
    ) -> Arrow[EucCat, X, B]:
        space = self._grid.space
        content = Numeric(dimension(cod), partial(self._answered, function))
        return functions_on(space, cod).generator(space, cod, content, name)

    def _answered(self, function: Callable[[Numbers], Numbers], states: Numbers) -> Numbers:
        return function(self._answerable(states))

    def _answerable(self, states: Numbers) -> Numbers:
        """Refuse a state whose answer would be an extrapolation."""
        is_inside = self._grid.covers(states, 1e-10) | self._extrapolates
        is_outside = not is_inside.all()
        if not (is_fine := is_inside if is_outside else self._is_safe(states)).all():
            [x] = elements(self._grid.space, states[:, [is_fine.argmin()]])
            fault = "{} is outside" if is_outside else "from {}, the policy may leave"
            place = fault.format(f"state {x!r}")
            raise ModelError(f"{place} the grid {self._grid.box}. {self._advice(is_outside)}")
        return states
