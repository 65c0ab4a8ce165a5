"""By how much each action beats a policy, to more digits than the values hold.

Near discount 1 the values are a huge constant, in which the differences between actions drown. So
the value is held as `base + rest`, and the rewards are shaped by the potential `base`. What is left
to solve for is small, and its rounding is in proportion to the differences in `base`.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from catoptics.core.errors import ConvergenceError, NoValueError
from catoptics.core.scalars import EPSILON, Mask, Numbers, Positions, floats
from catoptics.numerics.groups import Groups
from catoptics.numerics.layers import Layer, size
from catoptics.optics.backup import Backup
from catoptics.semantics.tables.choice import picking
from catoptics.semantics.tables.tables import Tables

_PROBES = 3

_NEGLIGIBLE = 1e-6
"""The share of the policy's largest reward by which actions may differ, and be listed as tied."""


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


def advantages(backup: Backup, states: Groups, policy: Layer, guess: Numbers) -> Advantages:
    base, rest = refined(backup.after(policy).stopped, guess)
    return Advantages(base + rest, *beyond(backup, states, base, rest))


def beyond(backup: Backup, states: Groups, base: Numbers, rest: Numbers) -> tuple[Numbers, Numbers]:
    """Each pair's q-value less its state's value, at `base + rest`, and the rounding in that."""
    shaped, own = backup.shaped(base, states.spread(base)), states.spread(rest)
    noise = 2 * backup.rounding * (shaped.gross(rest) + abs(own))
    return shaped(rest) - own, noise


@dataclass(frozen=True, eq=False)
class Shortfalls:
    model: Tables
    policy: Positions
    gains: Numbers
    slack: Numbers
    negligible: float

    def ties(self, rows: Positions, may_tie: Mask) -> Mask:
        """Which of one state's rows are as good as the best. Fractions settle a wide doubt."""
        gains, slack = self.gains[rows], self.slack[rows]
        is_tied: Mask = may_tie & (gains + slack >= (gains - slack)[may_tie].max())
        if is_tied.sum() == 1 or slack[is_tied].max() <= self.negligible:
            return is_tied
        if not self.model.is_rescuable:
            require_tie(self.model, self.negligible, rows[is_tied], gains[is_tied])
            return is_tied
        exact = self._exact_q[rows]
        return is_tied & (floats(exact[is_tied].max() - exact) <= self.negligible)

    @cached_property
    def _exact_q(self) -> Numbers:
        backup = self.model.in_fractions.backup
        loop = backup.after(picking(self.policy, backup.shape[0])).stopped
        return backup(loop.fixpoint(loop.zeros()))


def negligible(model: Tables, policy: Positions) -> float:
    backup = model.backup.in_floats
    return _NEGLIGIBLE * size(backup.gross(backup.zeros())[policy])


def require_tie(model: Tables, allowed: float, rows: Positions, merits: Numbers) -> None:
    """Refuse to call actions tied that seem to differ, where only rounding leaves it in doubt."""
    if np.ptp(merits) > allowed:
        state = model.pairs.state(model.states.owners[rows[0]])
        raise ConvergenceError(
            f"floats cannot tell which actions at {state} are best: they seem to differ by "
            f"{np.ptp(merits):.2g}, which rounding may explain. Write the model in fractions"
        )


def shortfalls(model: Tables, rows: Positions, values: Numbers) -> Shortfalls | None:
    """Each pair's advantage, and how far from the best one it may be and yet tie.

    Rounding errors in later states move an advantage only as far as they differ between the two
    actions' futures. That is measured, by paying random errors and an error in the discount.
    It is `None` unless `values` are the policy's to the last digit.
    """
    backup, states = model.backup.in_floats, model.states
    if (
        abs(backup(values)[rows] - values) > 8 * backup.rounding * backup.gross(values)[rows]
    ).any():
        return None
    with suppress(ConvergenceError, NoValueError):
        policy = picking(rows, backup.shape[0])
        _, gains, noise = advantages(backup, states, policy, values)
        errors = [*np.random.default_rng(0).normal(size=(_PROBES, len(noise))) * noise]
        errors.append(EPSILON * backup.paying(None)(values))
        moved = (advantages(backup.paying(each), states, policy, 0 * values) for each in errors)
        slack = 4 * sum((abs(m.gains) for m in moved), noise + states.spread(noise[rows]))
        return Shortfalls(model, rows, gains, slack, negligible(model, rows))
    return None
