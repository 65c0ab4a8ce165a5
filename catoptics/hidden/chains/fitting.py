"""The maximisation step of a hidden Markov model: Baum and Welch's."""

from collections.abc import Collection
from typing import TypeVar

import numpy as np

from catoptics.categories.gauss import Gauss
from catoptics.categories.linear import of_entries
from catoptics.categories.mark import Mark, MarkCat
from catoptics.core.arrows import Arrow
from catoptics.core.finite import I
from catoptics.core.scalars import Numbers, floats
from catoptics.hidden.chains.evidence import laws
from catoptics.hidden.chains.inference import FloatChain
from catoptics.hidden.observations import distinct, groups
from catoptics.hidden.records import BEGINS, Emissions, Record
from catoptics.hidden.regression import Cases, refitted
from catoptics.numerics.algebra import add
from catoptics.numerics.sparse import Sparse

A = TypeVar("A")
B = TypeVar("B")
X = TypeVar("X")


def maximised(
    record: Record[MarkCat, X], expected: FloatChain[X], hold: Collection[str]
) -> Record[MarkCat, X]:
    [move], [sense], start = record.moves.distinct, record.senses.distinct, record.start
    if "move" in hold:
        beliefs = expected.smoothed
    else:
        beliefs, counts = expected.expected_counts()
        move = _renewed(move, counts)
    if "start" not in hold:
        firsts = beliefs[record.moves.at == BEGINS].sum(axis=0, keepdims=True)
        start = _renewed(start, Sparse.of_array(firsts))
    if "sense" not in hold and isinstance(sense, Emissions):
        sense = _normals(record, sense, beliefs, "sense.mean" in hold)
    elif "sense" not in hold and isinstance(sense, Arrow):
        sense = _renewed(sense, _emitted(record, beliefs))
    return record.under(move, sense, start)


def _renewed(old: Arrow[MarkCat, A, B], counts: Sparse) -> Arrow[MarkCat, A, B]:
    """Each row of counts, over its sum. A state that is never visited keeps its row."""
    if (is_unvisited := counts.row_sums(counts.weights) == 0).any():
        rows = Mark.matrix(old)
        counts = add(counts, rows.reweighted(floats(rows.weights) * is_unvisited[rows.rows]))
    shares = counts.weights / counts.row_sums(counts.weights)[counts.rows]
    return Mark.generator(old.dom, old.cod, counts.reweighted(shares).keeping(shares > 0), str(old))


def _emitted(record: Record[MarkCat, X], beliefs: Numbers) -> Sparse:
    """How often each state is expected to have given each observation."""
    seen = record.seen
    kinds, codes = distinct(seen.values)
    counts = Sparse(len(kinds), codes, None, floats(seen.present)).scipy().T @ beliefs
    columns, rows = counts.nonzero()
    shape = beliefs.shape[1], len(seen.space)
    return of_entries(shape, rows, kinds[columns], counts[columns, rows])


def _normals(
    record: Record[MarkCat, X], old: Emissions[B], beliefs: Numbers, hold_mean: bool
) -> Emissions[B]:
    values, present = floats(record.seen.values), record.seen.present
    alike = [(at, values[at], present[at[0]]) for at in groups(record.senses.at, present)]
    known, normals = np.zeros((values.shape[1],) * 2), []
    for state, law, weights in zip(record.start.cod, laws(old), beliefs.T, strict=True):
        cases = (Cases(weights[at], ys, ys[:, :0], mask, known) for at, ys, mask in alike)
        new = refitted(law, cases, hold_mean, f"state {state!r}")
        normals.append(Gauss.generator(I, old.cod, new, "N"))
    return Emissions(old.cod, normals)
