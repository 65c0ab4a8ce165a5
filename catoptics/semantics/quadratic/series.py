"""Geometric series of matrices, summed by repeated squaring.

Such a series converges if the powers die away on the part of the state that the payoff can see.
A fixpoint may exist when they do not, and is then not the sum (erratum 19).

>>> import numpy as np
>>> grow = np.diag([0.5, 3.0])
>>> left_sum(squares(grow, seen=np.array([1.0, 0.0])), np.array([1.0, 0.0])).tolist()
[2.0, 0.0]
>>> squares(grow, seen=np.array([1.0, 1e-30])) is None
True
"""

from collections import deque

import numpy as np

from catoptics.categories.euc.arrays import largest
from catoptics.core.scalars import EPSILON, Numbers

DOUBLINGS = 48
"""With more, rounding alone could make the powers of a rotation die away."""

HUGE = 1e150

_NOISE = 1e-13


def cleaned(array: Numbers, gross: Numbers) -> Numbers:
    """Zero where it is lost in the rounding of terms whose sizes sum to `gross`."""
    return np.where(np.abs(array) > _NOISE * gross, array, 0)


def squares(matrix: Numbers, seen: Numbers) -> list[Numbers] | None:
    """`A, A², A⁴, ...` until negligible, as the columns of `seen` see them; `None` if never."""
    if not seen.any():
        return []
    if (found := _squares(matrix)) is not None:
        return found
    onto = projection(matrix, seen)
    return None if onto is None else _squares(onto @ matrix @ onto)


def _squares(power: Numbers) -> list[Numbers] | None:
    found: list[Numbers] = []
    while (size := largest(power)) > EPSILON:
        if len(found) == DOUBLINGS or size > HUGE:
            return None
        found.append(power)
        power = power @ power
    return found


def left_sum(powers: list[Numbers], first: Numbers) -> Numbers:
    """The sum of `(Aᵀ)ᵏ first`."""
    for power in powers:
        first = first + power.T @ first
    return first


def both_sum(powers: list[Numbers], first: Numbers) -> Numbers:
    """The sum of `(Aᵀ)ᵏ first Aᵏ`."""
    for power in powers:
        first = first + power.T @ first @ power
    return first


def projection(matrix: Numbers, seen: Numbers) -> Numbers | None:
    """Onto the span of all `(Aᵀ)ᵏ seen`, or `None` if that is everything.

    An entry counts as zero only if it is lost in the rounding of its own terms, whatever its size.
    """
    size = len(matrix)
    basis, rank, spread = np.empty((size, size)), 0, np.abs(matrix)
    pending = deque((vector, np.abs(vector)) for vector in seen.reshape(size, -1).T)
    while pending and rank < size:
        (vector, gross), known = pending.popleft(), basis[:rank]
        gross = gross + (np.abs(known) @ gross) @ np.abs(known)
        for _ in range(2):
            vector = vector - (known @ vector) @ known
        if cleaned(vector, gross).any():
            vector = vector / largest(vector)
            basis[rank] = vector = vector / np.linalg.norm(vector)
            pending.append((vector @ matrix, np.abs(vector) @ spread))
            rank += 1
    return None if rank == size else basis[:rank].T @ basis[:rank]
