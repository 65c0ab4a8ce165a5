"""By how much each action beats a policy, to more digits than the values hold.

Near discount 1 the values are a huge constant, in which the differences between actions drown. So
the value is held as `base + rest`, and the rewards are shaped by the potential `base`. What is left
to solve for is small, and its rounding is in proportion to the differences in `base`.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from catoptics.core.errors import ConvergenceError, NoValueError
from catoptics.core.scalars import EPSILON, Numbers, Positions
from catoptics.numerics.groups import Groups
from catoptics.numerics.layers import size
from catoptics.optics.backup import Backup
from catoptics.semantics.tables.choice import picking

_PROBES = 3


class Advantages(NamedTuple):
    values: Numbers
    """Those of the policy."""
    gains: Numbers
    """Each pair's q-value, less its state's value."""
    noise: Numbers
    """The rounding in each gain."""


def refined(loop: Backup, guess: Numbers) -> tuple[Numbers, Numbers]:
    """The value of a loop that ends, as `base` and `rest`, refined until floats can do no more."""
    base, last = guess, np.inf
    while True:
        rest = loop.shaped(base, base).fixpoint(loop.zeros())
        if (abs(rest) <= 4 * EPSILON * abs(base)).all() or not size(rest) < last / 2:
            return base, rest
        base, last = base + rest, size(rest)


def advantages(backup: Backup, states: Groups, rows: Positions, guess: Numbers) -> Advantages:
    """For the policy that takes these rows."""
    base, rest = refined(backup.after(picking(rows, backup.shape[0])).stopped, guess)
    shaped, own = backup.shaped(base, states.spread(base)), states.spread(rest)
    noise = 2 * backup.rounding * (shaped.gross(rest) + abs(own))
    return Advantages(base + rest, shaped(rest) - own, noise)


def shortfalls(
    backup: Backup, states: Groups, rows: Positions, values: Numbers
) -> tuple[Numbers, Numbers] | None:
    """Each pair's advantage, and how far from the best one it may be and yet tie.

    Rounding errors in later states move an advantage only as far as they differ between the two
    actions' futures. That is measured, by paying random errors and an error in the discount.
    It is `None` unless `values` are the policy's to the last digit.
    """
    if (
        abs(backup(values)[rows] - values) > 8 * backup.rounding * backup.gross(values)[rows]
    ).any():
        return None
    with suppress(ConvergenceError, NoValueError):
        _, gains, noise = advantages(backup, states, rows, values)
        errors = [*np.random.default_rng(0).normal(size=(_PROBES, len(noise))) * noise]
        errors.append(EPSILON * backup.paying(None)(values))
        moved = (advantages(backup.paying(each), states, rows, 0 * values) for each in errors)
        return gains, 4 * sum((abs(m.gains) for m in moved), noise + states.spread(noise[rows]))
    return None
