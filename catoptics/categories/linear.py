"""Mark and Conv alike: an arrow is a matrix, `>>` the product and `@` the Kronecker product."""

from itertools import zip_longest
from typing import TypeVar

import numpy as np

from catoptics.categories.exact import float_equality, is_zero
from catoptics.core import terms
from catoptics.core.arrows import Arrow
from catoptics.core.categories import Monoidal
from catoptics.core.scalars import Numbers, Positions, Scalar, is_float, symbols
from catoptics.core.terms import Event
from catoptics.core.wiring import Wiring
from catoptics.numerics import algebra
from catoptics.numerics.factors import factors
from catoptics.numerics.sparse import Matrix, Sparse

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")


class MatrixCategory(Monoidal[C]):
    def matrix_of(self, generator: Arrow[C, A, B]) -> Matrix:
        assert isinstance(generator.content, Matrix)
        return generator.content

    def factors(self, arrow: Arrow[C, A, B]) -> list[Matrix]:
        """Matrices whose product is the arrow's."""
        self.require(arrow, "A matrix")
        return factors(arrow, self.matrix_of)

    def matrix(self, arrow: Arrow[C, A, B]) -> Sparse:
        """The arrow, multiplied out."""
        return algebra.product(self.factors(arrow))

    def collapse(self, arrow: Arrow[C, A, B]) -> Arrow[C, A, B]:
        return self.generator(arrow.dom, arrow.cod, self.matrix(arrow), str(arrow), arrow.sense)

    def equal(self, f: Arrow[C, A, B], g: Arrow[C, A, B]) -> bool:
        return self.is_built_alike(f, g) or is_same(self.matrix(f), self.matrix(g))

    def is_built_alike(self, f: Arrow[C, A, B], g: Arrow[C, A, B]) -> bool:
        """Whether both arrange the same exact matrices alike, so that none need multiplying."""
        for ours, theirs in zip_longest(terms.walk(f), terms.walk(g)):
            if not ours or not theirs or ours[0] is not theirs[0]:
                return False
            one, two = ours[1], theirs[1]
            if ours[0] is not Event.GENERATOR:
                continue
            if (one.dom, one.cod) != (two.dom, two.cod):
                return False
            if isinstance(one.content, Wiring) or isinstance(two.content, Wiring):
                if one.content != two.content:
                    return False
            elif not _is_stored_alike(self.matrix_of(one), self.matrix_of(two)):
                return False
        return True

    def close(self, f: Arrow[C, A, B], g: Arrow[C, A, B], rtol: float, atol: float) -> bool:
        return algebra.close(self.matrix(f), self.matrix(g), rtol, atol)

    def symbols(self, generator: Arrow[C, A, B]) -> frozenset[Scalar]:
        if isinstance(generator.content, Wiring):
            return frozenset()
        return symbols(self.matrix_of(generator).entries)


def is_same(one: Sparse, two: Sparse) -> bool:
    """Exact equality. Comparing fractions is far quicker than subtracting them, so it is first."""
    return _is_stored_alike(one.canonical(), two.canonical()) or _is_equal(one, two)


def _is_equal(first: Sparse, second: Sparse) -> bool:
    """Exact equality; with symbols, for all their values."""
    if is_float(first.entries) or is_float(second.entries):
        raise float_equality()
    if first.is_function and second.is_function:
        return np.array_equal(first.columns, second.columns)
    return all(map(is_zero, algebra.add(first, second, -1).weights))


def _is_stored_alike(one: Matrix, two: Matrix) -> bool:
    if is_float(one.entries) or is_float(two.entries):
        return False
    ours, theirs = one.sparse(), two.sparse()
    return (
        np.array_equal(ours.columns, theirs.columns)
        and np.array_equal(ours.starts, theirs.starts)
        and ours.entries.tolist() == theirs.entries.tolist()
    )


def of_entries(
    shape: tuple[int, int], rows: Positions, columns: Positions, weights: Numbers
) -> Sparse:
    """The matrix with these entries, given in any order."""
    order, lengths = np.argsort(rows, kind="stable"), np.bincount(rows, minlength=shape[0])
    return Sparse.of_rows(shape[1], lengths, columns[order], weights[order])
