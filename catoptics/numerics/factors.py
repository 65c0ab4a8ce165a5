"""An arrow of Mark or Conv as a product of matrices, none of which is written out until needed."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from catoptics.core import limits, terms
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import WiringError
from catoptics.core.finite import Sub, as_product
from catoptics.core.objects import SomeOb, Space
from catoptics.core.scalars import Numbers, Positions, Real, floats, is_float
from catoptics.core.terms import Event, Tensor
from catoptics.core.wiring import IDENTITY, Route, Wiring
from catoptics.numerics.dense import Dense
from catoptics.numerics.sparse import Matrix, Sparse, scaled_and_shifted

_KEPT = 1_000_000
"""Entries up to which a tensor's factor is kept written out, once most of its rows are wanted."""


def coordinates(ob: SomeOb) -> int:
    """One for each element of a finite set, and one more than its dimension for a space."""
    if ob.size is not None:
        return ob.size
    count = 1
    for factor in ob.factors():
        if not isinstance(factor, Space) and factor.size is None:
            raise WiringError(f"{factor} is neither a finite set nor a Euclidean space")
        count *= factor.dimension + 1 if isinstance(factor, Space) else factor.size or 0
    return count


def factors(arrow: SomeArrow, matrix_of: Callable[[SomeArrow], Matrix]) -> list[Matrix]:
    """One matrix for each generator, in the order that they run."""
    found: list[Matrix] = []
    left = right = 1
    for event, part in terms.walk(arrow):
        if not isinstance(made := part.content, Tensor):
            core = (
                Routing(made, part.dom, part.cod) if isinstance(made, Wiring) else matrix_of(part)
            )
            found.append(core if left == right == 1 else Whiskered(left, core, right))
        elif event is Event.OPEN:
            right *= coordinates(made.second.dom)
        elif event is Event.SWITCH:
            right //= coordinates(made.second.dom)
            left *= coordinates(made.first.cod)
        else:
            left //= coordinates(made.first.cod)
    return found or [Routing(IDENTITY, arrow.dom, arrow.cod)]


class Routing(Matrix):
    """The matrix of a wiring, which is arithmetic on positions."""

    is_function = True
    width = 1
    stored = 0
    entries = np.empty(0, dtype=object)

    def __init__(self, wiring: Wiring, dom: SomeOb, cod: SomeOb) -> None:
        self._wiring, self._dom, self._cod = wiring, dom, cod
        self.shape = coordinates(dom), coordinates(cod)
        self.count = self.shape[0]
        limits.POSITIONS.check(max(self.shape), f"Numbering {dom} and {cod}")

    def map(self, convert: Callable[[Numbers], Numbers]) -> Matrix:
        return self

    def take(self, rows: Positions) -> Sparse:
        if "_written" in vars(self) or 4 * len(rows) > self.count:
            return self._written.take(rows)
        return Sparse(self.shape[1], self._carried(self._dom, rows))

    def inverse(self) -> "Routing | None":
        """`None` unless it only permutes the wires."""
        if isinstance(self._dom, Sub) or not self._wiring.is_permutation(self._dom):
            return None
        return Routing(self._wiring.inverse(self._dom), self._cod, self._dom)

    def _carried(self, dom: SomeOb, rows: Positions) -> Positions:
        rows = rows.astype(np.int64)
        return self._wiring.carry(dom, rows, np.zeros_like(rows), _split, _join)

    @cached_property
    def _written(self) -> Sparse:
        limits.ENTRIES.check(self.count, "Writing out this matrix")
        product, dom = as_product(self._dom), self._dom
        if (
            product is None
            or 4 * self.count < coordinates(product) + 4_000
            or _keeps_whole(self._wiring.route)
        ):
            return Sparse(self.shape[1], self._carried(dom, np.arange(self.count)))
        # Each half of a pair adds its own part to the result, which saves dividing every position.
        width, kind = coordinates(product.right), np.int32 if self.shape[1] < 2**31 else np.int64
        left = self._carried(product, np.arange(coordinates(product.left)) * width)
        right = self._carried(product, np.arange(width)) - left[0]
        table = np.add.outer(left.astype(kind), right.astype(kind)).ravel()
        return Sparse(self.shape[1], table.take(dom.kept) if isinstance(dom, Sub) else table)

    def sparse(self) -> Sparse:
        return self._written


def _keeps_whole(route: Route) -> bool:
    return route == "" if isinstance(route, str) else any(map(_keeps_whole, route))


def _right_coordinates(ob: SomeOb) -> int:
    product = as_product(ob)
    assert product is not None
    return coordinates(product.right)


def _split(ob: SomeOb, positions: Positions) -> tuple[Positions, Positions]:
    whole = ob.kept[positions] if isinstance(ob, Sub) else positions
    left = whole // (size := _right_coordinates(ob))
    return left, whole - left * size


def _join(ob: SomeOb, left: Positions, right: Positions) -> Positions:
    return np.asarray(left * _right_coordinates(ob) + right)


class Whiskered(Matrix):
    """The Kronecker product of an identity, `core` and an identity: one factor of a tensor."""

    def __init__(self, left: int, core: Matrix, right: int) -> None:
        self.left, self.core, self.right = left, core, right
        self.shape = left * core.shape[0] * right, left * core.shape[1] * right
        self.count, self.is_function = left * core.count * right, core.is_function
        limits.POSITIONS.check(max(self.shape), "Numbering this tensor")

    @property
    def width(self) -> int:
        return self.core.width

    @property
    def entries(self) -> Numbers:
        return self.core.entries

    @property
    def cost(self) -> float:
        return (
            self.shape[0] + self.count / 16 if self.suits_blas else self.shape[0] + self.count / 4
        )

    @property
    def stored(self) -> int:
        return self.core.stored

    @property
    def suits_blas(self) -> bool:
        rows, columns = self.core.shape
        return not self.is_function and rows * columns <= 8 * self.core.count

    @cached_property
    def _block(self) -> Numbers:
        return floats((self.core if isinstance(self.core, Dense) else self.core.sparse()).array())

    def map(self, convert: Callable[[Numbers], Numbers]) -> Matrix:
        return Whiskered(self.left, self.core.map(convert), self.right)

    def transposed(self) -> Matrix:
        return Whiskered(self.left, self.core.transposed(), self.right)

    def take(self, rows: Positions) -> Sparse:
        if self.shape[0] <= 2 * len(rows) and self.count <= _KEPT:
            return self._written.take(rows)
        return self._taken(rows)

    @cached_property
    def _written(self) -> Sparse:
        return self._taken(np.arange(self.shape[0]))

    def _taken(self, rows: Positions) -> Sparse:
        outer, right = np.divmod(rows.astype(np.int64), self.right)
        left, middle = np.divmod(outer, self.core.shape[0])
        inner = self.core.take(middle).sparse()
        base = left * self.core.shape[1] * self.right + right
        base = base if inner.is_function else np.repeat(base, inner.lengths)
        return inner.recolumned(self.shape[1], base + inner.columns.astype(np.int64) * self.right)

    def affine(self, vector: Numbers, offset: Numbers | None = None, scale: Real = 1) -> Numbers:
        limits.ELEMENTS.check(self.shape[0], "Applying this tensor")
        cube = vector.reshape(self.left, -1, self.right)
        if is_float(vector) and self.suits_blas:
            total = cube[..., 0] @ self._block.T if self.right == 1 else self._block @ cube
        elif (core := self.core.sparse()).is_function:
            total = cube[:, core.columns]
        elif is_float(vector):
            from catoptics.numerics import kernels

            return kernels.along_axis(core, cube, offset, float(scale))
        else:
            total = core.row_sums(core.weights[:, None] * cube[:, core.columns], axis=1)
        return scaled_and_shifted(total.reshape(-1), scale, offset)
