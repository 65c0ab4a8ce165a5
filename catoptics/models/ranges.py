"""The range of a continuous action, and the grid of states that goes with it.

>>> from catoptics import R
>>> low, high = between(0, lambda cash: cash / 2).ends(R @ R)
>>> high((3, ()))
Fraction(3, 2)
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from types import FunctionType
from typing import Generic, Literal, TypeAlias, TypeVar

import numpy as np

from catoptics.categories.euc import EucCat
from catoptics.categories.euc.coordinates import elements, finite_part, finite_rows
from catoptics.categories.euc.reading import run
from catoptics.categories.euc.values import as_arrow
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import I
from catoptics.core.objects import Ob, Product, SomeOb, Space
from catoptics.core.scalars import Mask, Numbers, Scalar, floats
from catoptics.core.tables import is_function
from catoptics.models.grids import Axes, Grid

A = TypeVar("A")
X = TypeVar("X")

ROUNDING = 1e-13
"""How far, for their size, two ways to compute the end of a range may differ."""

Extrapolation: TypeAlias = Literal["extrapolate"] | None

Point: TypeAlias = Scalar | Sequence[Scalar]
End: TypeAlias = Point | Callable[[X], Point]
"""A number for each continuous coordinate of the action, or a function of the state to those."""


@dataclass(frozen=True, eq=False)
class Between(Generic[X]):
    """The actions from `low` to `high`, both included."""

    low: End[X] | Callable[..., Point]
    high: End[X] | Callable[..., Point]

    def ends(self, pairs: Product[X, A]) -> list[Arrow[EucCat, tuple[X, object], object]]:
        """Each end, as a function of the state and the action's finite part."""
        size = int((~finite_rows(pairs.right)).sum())
        dom, cod = pairs.left @ finite_choice(pairs.right), Space[object]("range", size)
        found = []
        for name, end in ("the least action", self.low), ("the greatest action", self.high):
            if is_function(end):
                end = partial(_at_choice, end, takes_choice(end))
            elif np.isin(np.array(end, object), (np.inf, -np.inf)).any():
                raise ModelError(f"{name} is {end}, and a search needs a finite range")
            elif np.ndim(np.array(end, object)) == 0:
                end = np.full(size, end) if size > 1 else end
            found.append(as_arrow(dom, cod, end, name).named(name))
        return found

    def fingerprint(self, grid: Grid[X]) -> Hashable:
        """What tells it from another range on this grid, or `None` unless its ends take arrays.

        A function is run again, since a variable that it reads may have changed.
        """
        try:
            ends = (end(grid.batch) if callable(end) else end for end in (self.low, self.high))
            values = tuple(np.asarray(end, float).tobytes() for end in ends)
        except Exception:
            return None
        return *values, *(getattr(end, "__code__", None) for end in (self.low, self.high))


@dataclass(frozen=True, eq=False)
class Ranges(Generic[X, A]):
    """A grid of states, and the actions that each state allows."""

    pairs: Product[X, A]
    grid: Grid[X]
    ends: list[SomeArrow]
    """The least and the greatest action, given a state and the action's finite part."""

    @property
    def points(self) -> Numbers:
        return self.grid.whole

    @cached_property
    def options(self) -> Numbers:
        """Each value of the action's finite part, as a column."""
        return floats(finite_part(self.pairs.right))

    def ranges(self, states: Numbers) -> tuple[Numbers, Numbers, Numbers]:
        """A column for each state and option: the two together, and the ends of their range."""
        each = self.options.shape[1]
        both = np.vstack([states.repeat(each, axis=1), np.tile(self.options, states.shape[1])])
        with np.errstate(all="ignore"):
            low, high = (run(end, both) for end in self.ends)
        is_known = np.isfinite(low + high).all(axis=0).reshape(-1, each).all(axis=1)
        is_open = (low - high <= ROUNDING * abs(both).max(axis=0)).all(axis=0).reshape(-1, each)
        for fault, is_fine in ("is not finite", is_known), ("is empty", is_open.any(axis=1)):
            if not is_fine.all():
                k = int(is_fine.argmin())
                least, most = (np.squeeze(end[:, k * each]).tolist() for end in (low, high))
                raise ModelError(
                    f"the range of actions {fault} in {self.state(states, k)}: it runs from "
                    f"{least} to {most}"
                )
        return both, low, np.where(is_open.ravel(), np.maximum(low, high), np.nan)

    def paired(self, both: Numbers, amounts: Numbers) -> Numbers:
        """The pairs with these states and options, and these continuous coordinates."""
        pairs = np.empty((len(self._is_amount), both.shape[1]))
        pairs[self._is_amount], pairs[~self._is_amount] = amounts, both
        return pairs

    def offers(self, pairs: Numbers) -> Mask:
        """Which of these pairs have their action within its range."""
        low, high = (run(end, pairs[~self._is_amount]) for end in self.ends)
        amounts, slack = pairs[self._is_amount], ROUNDING * abs(pairs).max(axis=0)
        return np.asarray(((low - slack <= amounts) & (amounts <= high + slack)).all(axis=0))

    @cached_property
    def _is_amount(self) -> Mask:
        return np.append(np.zeros(len(self.grid.axes), bool), ~finite_rows(self.pairs.right))

    def state(self, states: Numbers, column: int) -> str:
        """How an error names a state."""
        return f"state {elements(self.grid.space, states[:, [column]])[0]!r}"


@dataclass(frozen=True, eq=False)
class OnGrid(Generic[X]):
    """What a user gives for solving on a grid."""

    states: Axes | None
    actions: Between[X] | Axes | None
    edge: Extrapolation
    _grids: list[Grid[X]] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.states is None:
            raise WiringError("actions= and edge= go with a grid of states=")
        if self.edge is not None and str(self.edge) != "extrapolate":
            raise ModelError(f'edge is {self.edge!r}, and must be "extrapolate" or left out')

    def grid(self, space: Ob[X], last: Grid[X] | None) -> Grid[X]:
        """It is the `last` one itself if that is equal, so that many periods compare it once."""
        for found in self._grids:
            if found.space is space or found.space == space:
                return found
        found = Grid(space, self.states, "states")
        if min(map(len, found.lines), default=0) < 3:
            raise ModelError("states needs at least 3 values for each continuous coordinate")
        self._grids.append(last if last is not None and last == found else found)
        return self._grids[-1]

    def range(self, actions: Ob[A]) -> Between[X]:
        if isinstance(self.actions, Between) != (is_continuous := actions.size is None):
            raise WiringError(
                f"the action in {actions} is continuous, so give actions=between(low, high). For "
                "a list of values, use discretise"
                if is_continuous
                else f"every action of {actions} is tried, so leave out actions=. To rule one out, "
                "give it the reward -inf"
            )
        return self.actions if isinstance(self.actions, Between) else Between((), ())


def on_each_grid(
    periods: int,
    states: Axes | Callable[[int], Axes] | None,
    actions: Between[X] | Sequence[Between[X]] | None,
    edge: Extrapolation,
) -> list[OnGrid[X]]:
    ranges = actions if isinstance(actions, Sequence) else [actions] * periods
    if len(ranges) != periods:
        raise WiringError(f"there are {periods} periods, and actions= has {len(ranges)} ranges")
    if callable(states):
        return [OnGrid(states(t), each, edge) for t, each in enumerate(ranges)]
    shared: list[Grid[X]] = []
    return [OnGrid(states, each, edge, shared) for each in ranges]


def between(low: End[X] | Callable[..., Point], high: End[X] | Callable[..., Point]) -> Between[X]:
    """The range of a continuous action, for `actions=`.

    Each end is a number or a function of the state, and a tuple if there are several continuous
    coordinates. Beside a finite choice, a function may take that as its second argument.
    """
    return Between(low, high)


def finite_choice(actions: Ob[A]) -> Ob[object]:
    """The product of an action's finite factors."""
    found: SomeOb = I
    for factor in actions.factors():
        if factor.size and factor != I:
            found = factor if found == I else found @ factor
    return found


def takes_choice(end: object) -> bool:
    if not isinstance(end, FunctionType):
        return False
    return end.__code__.co_argcount - len(end.__defaults__ or ()) == 2


def _at_choice(end: Callable[..., Point], takes_choice: bool, pair: tuple[X, object]) -> Point:
    return end(*pair) if takes_choice else end(pair[0])
