"""Where a process with these rates is after a time, and what it has earned on the way.

With `Λ` the greatest total rate, `exp(tQ) = exp(-Λt) exp(t(Q + Λ))`, and `Q + Λ` has no negative
entry. So nothing cancels in its series, nor in doubling a short time, however stiff the rates are.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from catoptics.core import limits
from catoptics.core.errors import LimitError
from catoptics.core.progress import Progress
from catoptics.core.scalars import Numbers
from catoptics.numerics.solvers import chains
from catoptics.numerics.sparse import Sparse

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_TERMS = 20
"""Of the series, over a time in which about one jump at most is expected."""

_SQUARED = 3000
"""States up to which a matrix may be written out and squared."""

_MOST_WORK = 1e12


def interval(
    rates: Sparse, paid: Sparse, discount_rate: float, time: float
) -> tuple[Numbers, Numbers]:
    """`P = exp(tQ)`, and `C`, whose entry `(x, y)` is the expected payoff of the runs from x to y.

    `paid` is `R`, the rate of payoff of each move. `C` is the corner of the exponential of
    `t [[Q - discount_rate, R], [0, Q]]`.
    """
    limits.ENTRIES.check(rates.shape[0] ** 2, "Writing out the chances over an interval")
    lifted, pace = _lifted(rates)
    doublings = _doublings(pace + discount_rate, time)
    short, pay = math.ldexp(time, -doublings), paid.scipy()
    term, corner = np.eye(rates.shape[0]), np.zeros(rates.shape)
    chances, payoffs = term.copy(), corner.copy()
    for k in range(1, _TERMS):
        corner = (lifted @ corner - discount_rate * corner + pay @ term) * (short / k)
        term = np.asarray(lifted @ term) * (short / k)
        chances, payoffs = chances + term, payoffs + corner
    chances, payoffs = (each * math.exp(-pace * short) for each in (chances, payoffs))
    for _ in range(doublings):
        payoffs = payoffs @ chances + math.exp(-discount_rate * short) * (chances @ payoffs)
        chances, short = chances @ chances, 2 * short
        chances /= chances.sum(axis=1, keepdims=True)  # Or each square would double the rounding.
    return chances, payoffs


def after(rates: Sparse, mass: Numbers, time: float) -> Numbers:
    """`mass @ exp(tQ)`: by squaring, or else as a mixture over the ticks of a Poisson clock."""
    from scipy.special import gammaln

    (lifted, pace), size = _lifted(rates), len(mass)
    if (mean := pace * time) == 0:
        return mass
    doublings, ticks = _doublings(pace, time), mean + 10 * math.sqrt(mean) + 40
    work = ticks * (lifted.nnz + 10_000)
    if size <= _SQUARED and size**3 * (doublings + 1) < 20 * work:
        unpaid = Sparse.diagonal(np.zeros(size))
        chances, _ = interval(rates, unpaid, 0, math.ldexp(time, -doublings))
        return chains.after(Sparse.of_array(chances), mass, 2**doublings)
    if work > _MOST_WORK:
        raise LimitError(
            f"a time of {time:g} holds some {mean:.2g} jumps of the fastest state, too many to "
            f"follow on {size:,} states. Take a shorter time, or use stationary"
        )
    onward, total = (lifted.T / pace).tocsr(), np.zeros(size)
    with Progress("Stepping", math.ceil(ticks)) as progress:
        for k in range(math.ceil(ticks)):
            total += math.exp(k * math.log(mean) - mean - gammaln(k + 1)) * mass
            mass = onward @ mass
            progress.advance()
    return np.asarray(total / total.sum())


def _lifted(rates: Sparse) -> tuple[csr_array[np.float64], float]:
    """`Q + Λ`, and `Λ`."""
    exits = rates.row_sums(rates.weights)
    return rates.scipy() + Sparse.diagonal(exits.max() - exits).scipy(), float(exits.max())


def _doublings(pace: float, time: float) -> int:
    return max(0, math.frexp(pace)[1] + math.frexp(time)[1]) if pace and time else 0
