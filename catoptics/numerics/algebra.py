"""Products, sums and comparisons of matrices."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from catoptics.core import limits
from catoptics.core.scalars import floats, in_common, is_float, is_symbolic, numbers
from catoptics.numerics.sparse import Matrix, Sparse, starts_of


def multiply(first: Matrix, second: Matrix) -> Matrix:
    """The product, written out. Only the rows of `second` that `first` reaches are read."""
    ours = first.sparse()
    if ours.is_function:
        return second.take(ours.columns)
    if second.is_function:
        return ours.recolumned(second.shape[1], second.take(ours.columns).sparse().columns)
    if isinstance(second, Sparse) and second.count == second.shape[0] and second.width == 1:
        scaled = np.multiply(*in_common(ours.weights, second.weights[ours.columns]))
        columns = second.columns[ours.columns]  # Such as a discount for each row: nothing to sum.
        return Sparse(second.shape[1], columns, ours.starts, scaled).keeping(scaled != 0)
    paths = ours.count * second.count / second.shape[0]
    inexact = is_float(ours.weights) or is_float(second.entries)
    if inexact and paths > 4 * max(ours.count + second.count, second.shape[1], 10_000):
        most = min(paths, ours.shape[0] * second.shape[1])
        limits.ENTRIES.check(most, "Multiplying out this composite")
        merged = ours.scipy() @ second.sparse().scipy()
        return Sparse(second.shape[1], merged.indices, merged.indptr, merged.data)
    if inexact and isinstance(second, Sparse) and ours.width > 1 and paths > 2_000:
        from catoptics.numerics.lotteries import merged_product  # Here, since it loads Numba.

        most = int(second.lengths[ours.columns].sum())
        limits.ENTRIES.check(most, "Multiplying out this composite")
        one, two = ((m.starts, m.columns, floats(m.weights)) for m in (ours, second))
        starts, columns, sums = merged_product(*one, *two, second.shape[1], most)
        return Sparse(second.shape[1], columns, starts, sums)
    if not inexact:
        limits.EXACT_ENTRIES.check(paths, "Multiplying out this composite")
    reached = second.take(ours.columns).sparse()
    before, after = in_common(ours.weights, reached.weights)
    weights = np.repeat(before, reached.lengths) * after
    each_path = Sparse(second.shape[1], reached.columns, reached.starts[ours.starts], weights)
    if ours.width == 1 or reached.width <= 1:  # It is no larger than a factor as it stands.
        return each_path.keeping(weights != 0)
    return _tidied(each_path.canonical())


def _tidied(matrix: Sparse) -> Sparse:
    """Expand symbolic entries, which would otherwise double in length with each product."""
    if is_float(matrix.weights) or not any(map(is_symbolic, matrix.weights)):
        return matrix
    return matrix.reweighted(numbers(x.expand() if is_symbolic(x) else x for x in matrix.weights))


def product(matrices: Iterable[Matrix]) -> Sparse:
    return reduce(multiply, matrices).sparse()


def add(first: Sparse, second: Sparse, sign: int = 1) -> Sparse:
    """`first + sign * second`."""
    order = np.argsort(np.append(first.rows, second.rows), kind="stable")
    weights = np.append(*in_common(first.weights, sign * second.weights))[order]
    columns = np.append(first.columns, second.columns)[order]
    starts = starts_of(first.lengths + second.lengths)
    return Sparse(first.shape[1], columns, starts, weights).canonical()


def close(first: Sparse, second: Sparse, rtol: float, atol: float) -> bool:
    """Whether each entry is within `atol + rtol * |second|`."""
    ours, theirs = (matrix.reweighted(floats(matrix.weights)) for matrix in (first, second))
    gap = add(ours, theirs, -1).map(np.abs)
    excess = add(gap, theirs.canonical().map(lambda weights: rtol * np.abs(weights)), -1)
    return bool((excess.weights <= atol).all())
