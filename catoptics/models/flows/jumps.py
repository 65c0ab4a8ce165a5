"""The generator of a process that jumps between finitely many states."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import compress
from operator import matmul
from typing import Any, TypeAlias, TypeVar, overload

import numpy as np

from catoptics.categories.exact import is_zero
from catoptics.categories.mark import Chances, Mark, Rows, listed
from catoptics.categories.stochastic import ROUNDING, Place
from catoptics.core import alignment
from catoptics.core.arrows import Sense, difference
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import I, Sub, restricted
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob, SomeOb
from catoptics.core.scalars import (
    Mask,
    Numbers,
    Positions,
    brief,
    in_common,
    is_float,
    is_symbolic,
    numbers,
)
from catoptics.core.tables import is_function, places, require_finite
from catoptics.models.flows.interface import Generator
from catoptics.models.outcomes import Outcome, pair_places, unpacked
from catoptics.models.pairs import Pairs, regrouped
from catoptics.numerics.sparse import Sparse, row_of, starts_of

A = TypeVar("A")
B = TypeVar("B")
D = TypeVar("D")
E = TypeVar("E")
X = TypeVar("X")
Y = TypeVar("Y")


@dataclass(frozen=True, eq=False, repr=False)
class Rates(Generator[D, X]):
    """A row of jumps for each element of `dom`. Several may lead to one state."""

    dom: Ob[D]
    cod: Ob[X]
    matrix: Sparse
    """The rate of each jump, in the column of the state that it leads to."""
    lumps: Numbers
    """What each jump pays."""
    ends: Mask
    """The jumps after which nothing is paid."""
    sense: Sense | None = None

    @staticmethod
    def plain(dom: Ob[D], cod: Ob[X], matrix: Sparse) -> Rates[D, X]:
        """Jumps that pay nothing and never end. The matrix is neither checked nor copied."""
        lumps = np.zeros(matrix.count, matrix.weights.dtype)
        return Rates(dom, cod, matrix, lumps, np.zeros(matrix.count, bool))

    @cached_property
    def owners(self) -> Positions:
        """The state of each row."""
        return _owners(self.dom, self.cod)

    @property
    def place(self) -> Place:
        """How an error names a row."""
        return _place(self.dom, self.cod)

    def checked(self) -> Rates[D, X]:
        """Refuse a rate that is negative or not finite, and leave out those that are 0."""
        weights = self.matrix.weights

        def place(entry: int) -> str:
            target = self.cod.label(int(self.matrix.columns[entry]))
            return f"{self.place(row_of(self.matrix.starts, entry))}, for the jump to {target!r}"

        require_finite(weights, "rate", place)
        if (is_negative := _is_negative(weights)).any():
            entry = int(is_negative.argmax())
            raise ModelError(f"negative rate {brief(weights[entry])} at {place(entry)}")
        require_finite(self.lumps, "lump sum", place)
        if (kept := weights != 0).all():
            return self
        matrix = self.matrix.keeping(kept)
        return replace(self, matrix=matrix, lumps=self.lumps[kept], ends=self.ends[kept])

    def mixed(self, dom: Ob[E], shares: Sparse) -> Rates[E, X]:
        """For each element of `dom`, the jumps of some rows, at these shares of their rates."""
        numbered = self.matrix.reweighted(np.arange(self.matrix.count)).take(shares.columns)
        entries = numbered.weights
        weights = self.matrix.weights[entries]
        if not shares.is_function:
            weights = np.multiply(*in_common(weights, np.repeat(shares.weights, numbered.lengths)))
        matrix = Sparse(len(self.cod), numbered.columns, numbered.starts[shares.starts], weights)
        return Rates(dom, self.cod, matrix, self.lumps[entries], self.ends[entries], self.sense)

    def __add__(self, other: Rates[D, X]) -> Rates[D, X]:
        """The jumps of both."""
        if not isinstance(other, Rates):
            return NotImplemented
        for ours, theirs in (self.cod, other.cod), (self.dom, other.dom):
            if ours != theirs:
                raise WiringError(f"cannot add {self!r} and {other!r}: {difference(ours, theirs)}")
        one, two = self.matrix, other.matrix
        order = np.argsort(np.append(one.rows, two.rows), kind="stable")

        def joined(first: Numbers, second: Numbers) -> Numbers:
            return np.append(*in_common(first, second))[order]

        columns, weights = joined(one.columns, two.columns), joined(one.weights, two.weights)
        matrix = Sparse(len(self.cod), columns, one.starts + two.starts, weights)
        lumps, ends = joined(self.lumps, other.lumps), joined(self.ends, other.ends)
        return Rates(self.dom, self.cod, matrix, lumps, ends, one_sense(self.sense, other.sense))

    @overload
    def __matmul__(
        self: Rates[tuple[X, A], X], other: Rates[tuple[Y, B], Y]
    ) -> Rates[tuple[tuple[X, Y], tuple[A, B]], tuple[X, Y]]: ...
    @overload
    def __matmul__(
        self: Rates[tuple[X, A], X], other: Rates[Y, Y]
    ) -> Rates[tuple[tuple[X, Y], A], tuple[X, Y]]: ...
    @overload
    def __matmul__(
        self: Rates[X, X], other: Rates[tuple[Y, B], Y]
    ) -> Rates[tuple[tuple[X, Y], B], tuple[X, Y]]: ...
    @overload
    def __matmul__(self: Rates[X, X], other: Rates[Y, Y]) -> Rates[tuple[X, Y], tuple[X, Y]]: ...
    def __matmul__(self, other: Rates[E, Y]) -> object:
        """Both side by side, on the states `(x, y)`. They never jump at the same instant.

        The actions are `(a, b)`, or those of the only one that has any.
        """
        if not isinstance(other, Rates):
            return NotImplemented
        dom, ours, theirs = _jointly(self, other)
        states, width = self.cod @ other.cod, len(other.cod)
        one = self.mixed(dom, Sparse(len(self.dom), ours))
        two = other.mixed(dom, Sparse(len(other.dom), theirs))

        def moving(part: SomeRates, stride: int, rest: Positions) -> SomeRates:
            columns = part.matrix.columns.astype(np.int64) * stride + rest[part.matrix.rows]
            return replace(part, cod=states, matrix=part.matrix.recolumned(len(states), columns))

        return moving(one, width, other.owners[theirs]) + moving(two, 1, self.owners[ours] * width)


SomeRates: TypeAlias = Rates[Any, Any]


def _jointly(one: SomeRates, two: SomeRates) -> tuple[SomeOb, Positions, Positions]:
    """The `dom` of two generators side by side, and for each of its elements, a row of each."""
    left, right = (each.dom @ I if each.is_closed else each.dom for each in (one, two))
    arranged, dom = regrouped(left, right), one.cod @ two.cod
    actions = [Pairs(each.dom).actions for each in (one, two) if not each.is_closed]
    legal, joint = arranged.dom, dom @ reduce(matmul, actions) if actions else dom
    joint = restricted(joint, legal.kept) if isinstance(legal, Sub) else joint
    ours, theirs = np.divmod(Mark.matrix(arranged).columns, len(right))
    return joint, ours, theirs


def finite_rates(
    dom: Ob[D], cod: Ob[X], jumps: Callable[[D], Chances[X | Outcome[X]]] | Rows
) -> Rates[D, X]:
    Mark.check(dom)
    if not is_function(jumps):
        return Rates.plain(dom, cod, _of_matrix(dom, cod, jumps)).checked()
    require_function(jumps, "the jumps", f"an element of {dom}")
    place = _place(dom, cod)
    starts, outcomes, weights = listed(map(jumps, dom), place, "rates")
    kept = weights != 0  # A jump that never happens may name a state beyond the edge.
    starts, outcomes = starts_of(kept)[starts], list(compress(outcomes, kept))
    results, lumps, ends, sense = unpacked(outcomes, None)
    columns = cod.positions(results, lambda k: f", at {place(row_of(starts, k))}")
    found = Rates.plain(dom, cod, Sparse(len(cod), columns, starts, weights[kept]))
    if lumps is not None and ends is not None:
        found = replace(found, lumps=lumps, ends=ends, sense=sense)
    return found.checked()


def _of_matrix(dom: Ob[D], cod: Ob[X], given: object) -> Sparse:
    shape, place = (len(dom), len(cod)), _place(dom, cod)
    if hasattr(given, "tocsr"):
        rows = given.tocsr()
        if rows.shape != shape:
            raise ModelError(f"the rates have shape {rows.shape}, and need shape {shape}")
        columns, weights = rows.indices[: rows.nnz].copy(), numbers(rows.data[: rows.nnz])
        matrix = Sparse(len(cod), columns, rows.indptr.copy(), weights)
    else:
        array = alignment.matrix(given, "the rates", dom, cod)
        if array.shape != shape:
            raise ModelError(f"the rates have shape {array.shape}, and need shape {shape}")
        matrix = Sparse.of_array(numbers(array, lambda k: place(k // len(cod))).reshape(shape))
    if not (is_negative := _is_negative(matrix.weights)).any():
        return matrix
    sums, row = matrix.row_sums(matrix.weights), matrix.rows
    if is_float(sums):
        is_balanced = abs(sums) < ROUNDING * matrix.row_sums(abs(matrix.weights))
    else:
        is_balanced = np.array(list(map(is_zero, sums)), bool)
    is_diagonal = matrix.columns == _owners(dom, cod)[row]
    return matrix.keeping(~(is_negative & is_diagonal & is_balanced[row]))


def one_sense(one: Sense | None, other: Sense | None) -> Sense | None:
    if one and other and one is not other:
        raise WiringError("the flow has both rewards and costs. Negate one kind")
    return one or other


def _is_negative(values: Numbers) -> Mask:
    if is_float(values):
        return np.asarray(values < 0)
    return np.array([x.is_negative if is_symbolic(x) else x < 0 for x in values.tolist()], bool)


def _owners(dom: SomeOb, cod: SomeOb) -> Positions:
    return np.arange(len(cod)) if dom == cod else Pairs(dom).owners


def _place(dom: SomeOb, cod: SomeOb) -> Place:
    return places(dom) if dom == cod else pair_places(dom)
