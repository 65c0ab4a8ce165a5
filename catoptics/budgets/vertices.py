"""Making a policy draw in no more states than there are budgets, at no loss."""

from collections.abc import Iterator

import numpy as np

from catoptics.budgets.mixtures import Column, Mixture, mixed
from catoptics.budgets.problem import Budgeted
from catoptics.core.scalars import Numbers, Positions, Real, fractions

MOST_SPARE = 100
"""Spare actions up to which they are removed one by one. Each takes a few linear solves."""


def simplest_first(problem: Budgeted, mixture: Mixture, floor: Real) -> Iterator[Numbers]:
    """Policies that should do as the mixture does, or earn `floor`. The last is the plain one."""
    closer = _bisected(problem, mixture, floor)
    flow, mains = closer.flow(problem), closer.likeliest
    for _ in range(MOST_SPARE + 1):
        chances, mass = problem.chances(flow, mains), problem.counted(flow)
        mains = problem.model.states.argmax(chances)
        spare = np.setdiff1d(np.flatnonzero(mass > 0), mains)
        if not len(problem.limits) < len(spare) <= MOST_SPARE:
            break
        flow = problem.flow(
            _with_one_fewer(problem, chances, mass, spare[: len(problem.limits) + 1])
        )
    yield chances
    yield problem.chances(mixture.flow(problem), mixture.likeliest)


def _bisected(problem: Budgeted, mixture: Mixture, floor: Real) -> Mixture:
    """Between two policies lies a path that changes one state at a time. Mix two neighbours."""
    while len(mixture.columns) == 2:
        one, two = mixture.columns
        # Where a policy never comes, its action may as well be the other's.
        one = one._replace(rows=np.where(np.add(*one.flow) > 0, one.rows, two.rows))
        two = two._replace(rows=np.where(np.add(*two.flow) > 0, two.rows, one.rows))
        if len(apart := np.flatnonzero(one.rows != two.rows)) < 2:
            break
        is_early = np.arange(len(one.rows)) < apart[len(apart) // 2]
        if (middle := Column.of(problem, np.where(is_early, one.rows, two.rows))) is None:
            break
        halves = (mixed(problem, [end, middle], problem.limits)[0] for end in (one, two))
        if not (good := [half for half in halves if half and half.totals[0] >= floor]):
            break
        mixture = max(good, key=lambda half: half.totals[0])
    return mixture


def _with_one_fewer(
    problem: Budgeted, chances: Numbers, mass: Numbers, spare: Positions
) -> Numbers:
    """There is one more of these spare actions than there are budgets.

    Moving towards each changes the flow in some direction, so some combination of the directions
    spends nothing. Follow it, the way that earns no less, until an action loses all its chance.
    """
    states, owners = problem.model.states, problem.model.states.owners

    def towards(row: int) -> Numbers:
        sure = np.where(owners == owners[row], 0 * chances, chances)
        sure[row] += 1
        return np.asarray(problem.counted(problem.flow(sure)) - mass)

    directions = np.stack(list(map(towards, spare.tolist())), axis=1)
    move = directions @ problem.cast(_null_vector(problem.payoffs[1:] @ directions))
    move = move if problem.payoffs[0] @ move >= 0 else -move
    # Other states keep their chances, however often they are visited.
    is_moved = np.isin(owners, owners[spare])
    if not len(falling := np.flatnonzero(is_moved & (move < 0) & (mass > 0))):
        return chances
    lengths = mass[falling] / -move[falling]
    mass = np.maximum(mass + lengths.min() * move, 0)
    mass[falling[lengths.argmin()]] = 0
    sums = states.spread(states.sum(mass))
    is_moved &= sums > 0
    return np.where(is_moved, mass / np.where(is_moved, sums, 1), chances)


def _null_vector(matrix: Numbers) -> Numbers:
    """Of a matrix with more columns than rows. Its largest entry has size 1."""
    from flint import fmpq, fmpq_mat

    entries = [fmpq(*each.as_integer_ratio()) for each in fractions(matrix).ravel()]
    basis, _ = fmpq_mat(len(matrix), matrix.shape[1], entries).numer_denom()[0].nullspace()
    vector = fractions(np.array([int(row[0]) for row in basis.tolist()], object))
    return np.asarray(vector / abs(vector).max())
