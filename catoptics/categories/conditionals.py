"""Conditioning in Mark: each entry of a joint distribution, over that of its marginal."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from catoptics.core import limits
from catoptics.core.scalars import Numbers, Positions, in_common, is_float, is_symbolic, numbers
from catoptics.numerics.sparse import Sparse, starts_of


class Conditioned(NamedTuple):
    """A kernel `x -> (m, y)`, split on the pairs `(x, y)` that can occur."""

    support: Positions
    """Those pairs, as positions in `X @ Y`."""

    chances: Numbers
    """The chance of each, given its x."""

    conditional: Sparse
    """A row for each: the distribution of m."""


def conditioned(joint: Sparse, width: int) -> Conditioned:
    """Split a kernel into `M @ Y`, where Y has `width` elements."""
    joint = joint.map(_cancelled).canonical()
    others, results = np.divmod(joint.columns.astype(np.int64), width)
    pairs = joint.rows * width + results
    order, (kept, counts) = np.argsort(pairs, kind="stable"), np.unique(pairs, return_counts=True)
    size = joint.shape[1] // width
    grouped = Sparse(size, others[order], starts_of(counts), joint.weights[order])
    chances = _cancelled(grouped.row_sums(grouped.weights))
    shares = ratios(grouped.weights, np.repeat(chances, counts))
    return Conditioned(kept, chances, grouped.reweighted(shares))


class Extended(Sparse):
    """A conditional, with a row for every pair. Outside the `support` a row is arbitrary: no
    composite that begins with the marginal reads it, and calling the arrow there is an error.
    """

    def __init__(self, split: Conditioned, pairs: int) -> None:
        limits.ENTRIES.check(pairs, "Listing this conditional")
        self.support, rows = split.support, split.conditional
        lengths, is_possible = np.ones(pairs, np.int64), np.zeros(pairs, bool)
        lengths[self.support], is_possible[self.support] = rows.lengths, True
        is_known = np.repeat(is_possible, lengths)
        columns, weights = np.zeros(len(is_known), int), np.ones(len(is_known), rows.weights.dtype)
        columns[is_known], weights[is_known] = rows.columns, rows.weights
        super().__init__(rows.shape[1], columns, starts_of(lengths), weights)


def ratios(numerators: Numbers, denominators: Numbers) -> Numbers:
    """The quotients, exact if both are."""
    above, below = in_common(numerators, denominators)
    return np.asarray(above / below) if is_float(above) else _cancelled(above * Fraction(1) / below)


def _cancelled(values: Numbers) -> Numbers:
    if is_float(values):
        return values
    return numbers(x.cancel() if is_symbolic(x) else x for x in values)
