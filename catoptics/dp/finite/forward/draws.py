"""Drawing from the rows of a stochastic matrix, by bisection of their running sums."""

import numpy as np

from catoptics.categories.matrices.sparse import Sparse
from catoptics.core.scalars import Numbers, floats


def thresholds(matrix: Sparse) -> Numbers:
    """Each row's running sums. A uniform draw picks the first entry whose sum exceeds it.

    Rows are summed apart, so that a rare outcome is not lost in the rounding of earlier rows.
    """
    sums = np.ones(matrix.count)
    if matrix.is_function:
        return sums
    weights, lengths = floats(matrix.weights), matrix.lengths
    order = np.argsort(lengths, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
        # Each row's last sum stays 1, whatever the rounding.
        entries = matrix.starts[rows, None] + np.arange(lengths[rows[0]] - 1)
        sums[entries] = weights[entries].cumsum(axis=1)
    return sums
