"""Mass on the states of a finite model: what the forward pass carries, as K carries values."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

import numpy as np

from catoptics.categories.mark import Chances, listed
from catoptics.categories.stochastic import distributions
from catoptics.categories.unknowns import expression
from catoptics.core.alignment import is_labelled
from catoptics.core.frames import Tabular
from catoptics.core.objects import Ob
from catoptics.core.scalars import Numbers, Real, in_common, number, numbers
from catoptics.core.tables import Array, Payoff, Table, preview, tabulate
from catoptics.dp.solution import Vector
from catoptics.models.grids import Grid
from catoptics.numerics.sparse import Sparse

if TYPE_CHECKING:
    from sympy import Expr

X = TypeVar("X")

Start: TypeAlias = X | Chances[X] | Array
"""A state, a mapping from states to probabilities, or an array of them in the states' order."""


class Mass(Tabular, Generic[X]):
    """A number for each state. One that sums to 1 can be the start of another pass."""

    def __init__(self, states: Ob[X], array: Numbers) -> None:
        self._table = Table(states, array)

    def __call__(self, state: X, /) -> Real:
        return self._table(state)

    def formula(self, state: X, /) -> "Expr":
        """The mass as a SymPy expression."""
        return expression(self(state))

    @cached_property
    def states(self) -> Sequence[X]:
        """The model's states, in order."""
        return tuple(self._table.dom)

    @property
    def values(self) -> Vector:
        """Their masses, as a new array: of `Fraction`s or expressions if the model is exact."""
        return self._table.array.copy()

    def items(self) -> Iterator[tuple[X, Real]]:
        """The states that have any mass, with their masses."""
        held = np.flatnonzero(self._table.array != 0)
        return zip(self._table.dom.labels(held), self._table.array[held].tolist(), strict=True)

    def total(self, of: Payoff[X] = 1) -> Real:
        """A function or an array, summed with these weights: under a distribution, its mean."""
        amounts = tabulate(self._table.dom, of, "the function to total")
        counts = np.where(amounts == 0, 0, self._table.array)  # For ever at no pay is no pay.
        total: Real = number(np.dot(*in_common(counts, amounts)))
        return total

    def columns(self) -> dict[str, Sequence[object]]:
        """The result as a table, one row for each state."""
        return {"state": self.states, "mass": self._table.array.tolist()}

    def __repr__(self) -> str:
        return f"<mass on {self._table.dom}: {preview(self._table.dom, self)}>"


def starting(states: Ob[X], start: Start[X]) -> Sparse:
    """The start as a checked distribution: a matrix of one row."""

    def place(_: int) -> str:
        return "the start"

    if isinstance(start, Mass) and start._table.dom == states:
        start = start._table.array
    if isinstance(start, np.ndarray) or (
        is_labelled(start) and start.to_numpy().size == len(states)
    ):
        row = Sparse.of_array(numbers(states.flat(start, "the start"))[None])
    elif hasattr(start, "items"):
        starts, labels, weights = listed([start], place)
        columns = states.positions(labels, lambda _: ", yet the start has it")
        row = Sparse(len(states), columns, starts, weights)
    elif isinstance(states, Grid) and start not in states:
        return states.lottery(start, "the start")
    else:
        return Sparse(len(states), states.positions([start], lambda _: ", yet it is the start"))
    return distributions(row, place)
