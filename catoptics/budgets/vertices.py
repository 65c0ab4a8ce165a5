"""Making a policy randomise in no more states than there are budgets.

Take one more of its spare actions than there are budgets. Moving towards each of them changes the
flow in some direction, and some combination of those directions leaves all spending as it is.
Follow that, the way that earns no less, until an action loses all its chance.
"""

import numpy as np

from catoptics.budgets.problem import Problem
from catoptics.core.scalars import Numbers, Positions, fractions

MOST_SPARE = 100
"""Spare actions up to which they are removed. Each takes a few linear solves."""


def at_a_vertex(problem: Problem, chances: Numbers) -> Numbers:
    states, count = problem.model.states, len(problem.limits)
    for _ in range(MOST_SPARE):
        flow, mains = problem.flow(chances), states.argmax(chances)
        mass, chances = problem.counted(flow), problem.chances(flow, mains)
        spare = np.setdiff1d(np.flatnonzero(mass > 0), mains)
        if not count < len(spare) <= MOST_SPARE:
            break
        chances = _with_one_fewer(problem, chances, mass, spare[: count + 1])
    return chances


def _with_one_fewer(problem: Problem, chances: Numbers, mass: Numbers, spare: Positions) -> Numbers:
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
    basis, _ = fmpq_mat(*matrix.shape, entries).numer_denom()[0].nullspace()
    vector = fractions(np.array([int(row[0]) for row in basis.tolist()], object))
    return np.asarray(vector / abs(vector).max())
