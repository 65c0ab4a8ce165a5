"""The range of a continuous action.

>>> from catoptics import R
>>> low, high = between(0, lambda cash: cash / 2).ends(R @ R)
>>> high((3, ()))
Fraction(3, 2)
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from types import FunctionType
from typing import Generic, TypeAlias, TypeVar

import numpy as np

from catoptics.categories.euc import EucCat
from catoptics.categories.euc.coordinates import finite_rows
from catoptics.categories.euc.values import as_arrow
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ModelError
from catoptics.core.finite import I
from catoptics.core.objects import Ob, Product, SomeOb, Space
from catoptics.core.scalars import Scalar
from catoptics.core.tables import is_function

A = TypeVar("A")
X = TypeVar("X")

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
