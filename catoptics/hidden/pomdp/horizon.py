"""A finite horizon, solved for every belief by incremental pruning.

A plan's value is a costate on `X`. One plan for each observation makes a costate on `X @ O`, and K
pulls that back to the α-vectors of all the actions.

>>> from catoptics.examples.tiger import EVEN, tiger
>>> plan = solve_horizon([tiger(discount=1)] * 3)
>>> plan[0].value(EVEN), plan[0].policy(EVEN), len(plan[0].vectors)
(Fraction(68, 25), 'listen', 7)
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import TypeVar

import numpy as np

from catoptics.core.arrows import difference
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.limits import Limit
from catoptics.core.progress import Progress
from catoptics.core.scalars import Numbers, Positions, floats, is_float, is_rational, symbols
from catoptics.core.tables import Payoff, places, require_finite, tabulate
from catoptics.dp.horizon import Periods
from catoptics.hidden.pomdp.models import Observed, Wires, maximised, wires
from catoptics.hidden.pomdp.values import BeliefValue
from catoptics.numerics.layers import size
from catoptics.optics.backup import Backup
from catoptics.semantics.tables.tables import unsolved_symbols

A = TypeVar("A")
O = TypeVar("O")
X = TypeVar("X")

_CANDIDATES = Limit(
    200_000,
    "candidate α-vectors",
    "Shorten the horizon, or bound the value of one belief with hidden.solve.",
)


class BeliefPeriod(BeliefValue[X, A]):
    """The optimal value and policy of one period, at every belief."""

    def __init__(
        self, sets: Wires[X, A, O], choices: Positions, sign: int, vectors: Numbers, bound: float
    ) -> None:
        super().__init__(sets.states, sets.actions, choices, sign)
        self._array = vectors if is_float(vectors) else vectors + Fraction(0)
        self.error_bound = bound
        """No value is further than this from the true one, rounding included. It is 0 if exact."""

    @property
    def _vectors(self) -> Numbers:
        return self._array

    def columns(self) -> dict[str, Sequence[object]]:
        """The α-vectors as a table, one row for each vector and state."""
        count, width = self._array.shape
        return {
            "vector": np.arange(count).repeat(width).tolist(),
            "action": self._actions.labels(self.choices.repeat(width)),
            "state": list(self.states) * count,
            "value": self.vectors.ravel().tolist(),
        }

    def __repr__(self) -> str:
        accuracy = f"error bound {self.error_bound:.2g}" if self.error_bound else "exact"
        return f"<value of {len(self._array):,} α-vectors on {self._states}, {accuracy}>"


def solve_horizon(
    steps: Iterable[Observed[X, A, O]], terminal: Payoff[X] = 0
) -> Periods[BeliefPeriod[X, A]]:
    """The value and policy of each period, given the value of each state after the last."""
    if not isinstance(steps, Iterable) or not (periods := list(steps)):
        raise WiringError("solve_horizon needs a list of models, one for each period: [step] * 10")
    states = wires(periods[0]).states
    for period, step in enumerate(periods):
        if (own := wires(step).states) != states:
            raise WiringError(f"period {period} has other states: {difference(own, states)}")
    if len(senses := {step.sense for step in periods} - {None}) > 1:
        raise WiringError("some periods have a reward and some a cost. Negate one kind")
    sign = next((sense.value for sense in senses if sense), 1)
    last = tabulate(states, terminal, "the terminal value")
    if free := symbols(last):
        raise unsolved_symbols(free)
    vectors, bound = sign * require_finite(last, "terminal value", places(states))[None], 0.0
    solved: list[BeliefPeriod[X, A]] = []
    with Progress("Solving", len(periods)) as progress:
        for step in reversed(periods):
            backup = maximised(step, sign)
            if not (backup.is_rational and is_rational(vectors)):
                backup, vectors = backup.in_floats, floats(vectors)
                if not size(backup(backup.zeros())) + size(vectors) < math.inf:
                    raise ModelError("the values overflow the range of floats. Scale them down")
            choices, vectors, error = _backed_up(backup, vectors)
            bound = error + bound * float(backup.discounts[1]) * (1 + backup.rounding)
            solved.append(BeliefPeriod(wires(step), choices, sign, vectors, bound))
            progress.advance()
    return Periods(periods, solved[::-1])


def _backed_up(backup: Backup, later: Numbers) -> tuple[Positions, Numbers, float]:
    """The actions and α-vectors of one more period, and the error that it adds."""
    from catoptics.hidden.pomdp.pruning import pruned  # Here, since it loads Numba.

    n_states, linear = later.shape[1], backup.paying(None)
    n_observations = backup.shape[1] // n_states
    # K is affine, so each observation's costate is pulled back alone, and the results are added.
    plans = list(backup(backup.zeros()).reshape(n_states, -1).T[:, None])
    losses = np.zeros(len(plans))
    for only in np.eye(n_observations, dtype=later.dtype):
        pulled = np.stack([linear(np.outer(vector, only).ravel()) for vector in later])
        for action, options in enumerate(
            pulled.reshape(len(later), n_states, -1).transpose(2, 0, 1)
        ):
            kept, loss = pruned(options)
            _CANDIDATES.check(len(plans[action]) * len(kept), "One more period")
            sums = (plans[action][:, None] + options[kept]).reshape(-1, n_states)
            if min(len(kept), len(plans[action])) > 1:  # Adding one vector to all prunes none.
                kept, more = pruned(sums)
                sums, loss = sums[kept], loss + more
            plans[action], losses[action] = sums, losses[action] + loss
    choices = np.repeat(np.arange(len(plans)), list(map(len, plans)))
    kept, loss = pruned(vectors := np.concatenate(plans))
    if backup.is_float:
        gross = size(backup.gross(np.full(backup.shape[1], size(later))))
        loss += backup.rounding * (1 + (n_observations + n_states) / backup.terms) * gross
    return choices[kept], vectors[kept], float(loss + losses.max())
