"""Reading the limits of `Intervals`, which are given as the chances of their model are."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import starmap
from typing import Generic, TypeAlias, TypeVar, cast

import numpy as np

from catoptics.categories.mark import Chances, listed
from catoptics.categories.stochastic import ROUNDING, Place
from catoptics.core import alignment
from catoptics.core.errors import ModelError
from catoptics.core.finite import Sub
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob
from catoptics.core.scalars import Numbers, Positions, in_common, is_float, numbers
from catoptics.core.tables import places, require_finite
from catoptics.numerics.algebra import add
from catoptics.numerics.groups import Groups
from catoptics.numerics.risks import checked
from catoptics.numerics.sparse import Sparse, row_of
from catoptics.risk import MatchedIntervals

A = TypeVar("A")
X = TypeVar("X")
Y = TypeVar("Y")

Reader: TypeAlias = Callable[[object, str], Sparse]
"""From limits as a user gave them, and what to call them, to a matrix shaped like the kernel."""


def between(
    chances: Sparse, limits: tuple[object, object], read: Reader, place: Place
) -> tuple[Sparse, MatchedIntervals]:
    """The kernel with an entry wherever a chance or a limit is not 0, and the risk on those."""
    given = [part.canonical() for part in (chances, *map(read, limits, ("lower=", "upper=")))]
    marks = [part.reweighted(np.ones(part.count)) for part in given]
    support = add(add(marks[0], marks[1]), marks[2])
    weights, lower, upper = in_common(*(_on(support, part) for part in given))
    rows = Groups(support.starts)
    for side in lower, upper:
        require_finite(side, "limit", lambda k: place(row_of(support.starts, k)))
    if is_float(lower):  # Limits that miss a distribution only by rounding are moved to meet it.
        lower = lower / rows.spread(rows.sum(lower).clip(1, 1 + ROUNDING))
        upper = upper / rows.spread(rows.sum(upper).clip(1 - ROUNDING, 1))
    return support.reweighted(weights), checked(MatchedIntervals(lower, upper, rows), place)


def _keys(matrix: Sparse) -> Positions:
    return np.asarray(matrix.rows * matrix.shape[1] + matrix.columns)


def _on(support: Sparse, part: Sparse) -> Numbers:
    """The entries of `part`, in the places of a canonical matrix that has them all."""
    entries = np.zeros(support.count, part.weights.dtype)
    entries[_keys(support).searchsorted(_keys(part))] = part.weights
    return entries


def as_matrix(
    dom: Ob[X],
    cod: Ob[Y],
    given: object,
    what: str,
    rows: tuple[int, Positions] | None = None,
    takes_pairs: bool = False,
) -> Sparse:
    """From a function, or a matrix with a row for each element, the illegal ones included or not.

    Where the kernel's rows were given in another order, `rows` has their number and that order.
    """
    if callable(given):
        require_function(
            given, what, *(("a state", "an action") if takes_pairs else ["an element"])
        )
        function = cast("Callable[..., Chances[Y]]", given)
        each = (
            starmap(function, cast("Ob[tuple[X, X]]", dom)) if takes_pairs else map(function, dom)
        )
        starts, outcomes, weights = listed(each, places(dom))
        columns = cod.positions(outcomes, lambda _: f", in {what}")
        return Sparse(len(cod), columns, starts, weights)
    if hasattr(given, "tocsr"):
        csr = given.tocsr()
        shape, matrix = csr.shape, Sparse(csr.shape[1], csr.indices, csr.indptr, numbers(csr.data))
    else:
        array = alignment.plain(given, what) if rows else alignment.matrix(given, what, dom, cod)
        shape, width = array.shape, array.shape[-1] if array.ndim else 1
        matrix = Sparse.of_array(numbers(array, lambda _: what).reshape(-1, width))
    layouts = [rows or (len(dom), np.arange(len(dom)))]
    if isinstance(dom, Sub) and not rows:
        layouts.append((len(dom.whole), dom.kept))
    for count, kept in layouts:
        if len(shape) > 1 and matrix.shape == (count, len(cod)):
            return matrix.take(kept)
    needed = layouts[0][0], len(cod)
    raise ModelError(f"{what} has shape {shape}, and the kernel has shape {needed}")


@dataclass(frozen=True)
class ListedLimits(Generic[X, A]):
    """The reader for a model whose outcomes were listed one by one."""

    pairs: Ob[tuple[X, A]]
    states: Ob[X]
    listing: Sparse
    """The entries of each pair."""
    outcomes: Positions
    """The column of the kernel for each of those."""
    lines: Positions | None
    """The row of a table for each entry, counted from 1. A final state's ending has 0."""
    place: Place
    results: Positions | None = None
    """The next state of each column, if the columns are not the states themselves."""

    def __call__(self, given: object, what: str) -> Sparse:
        width = len(self.states if self.results is None else self.results)
        listing = self.listing.recolumned(width, self.outcomes)
        is_array = not callable(given) and not hasattr(given, "tocsr")
        if self.lines is not None and is_array and len(alignment.shape(given, what)) == 1:
            each = numbers(alignment.plain(given, what), lambda k: f"row {k} of {what}")
            if len(each) != self.lines.max():
                raise ModelError(f"{what} has {len(each)} numbers, for {self.lines.max()} rows")
            return listing.reweighted(np.insert(each, 0, 1)[self.lines[self.listing.columns]])
        limits = as_matrix(self.pairs, self.states, given, what, takes_pairs=True).canonical()
        if self.results is None:
            return limits
        listing = listing.reweighted(np.ones(listing.count)).canonical()
        keys = _keys(listing.recolumned(len(self.states), self.results[listing.columns]))
        first, last = (keys.searchsorted(_keys(limits), side) for side in ("left", "right"))
        if (is_unclear := last - first != 1).any():
            k = int(is_unclear.argmax())
            raise ModelError(
                f"at {self.place(row_of(limits.starts, k))}, {what} limits the chance of "
                f"{self.states.label(limits.columns[k])!r}, which has {last[k] - first[k]} "
                "outcomes and so no one reward. List each outcome in a table, with a chance of 0 "
                "if need be, and give a limit for each row"
            )
        return limits.recolumned(width, listing.columns[first])
