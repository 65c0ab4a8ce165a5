"""The stationary distribution of an irreducible chain, up to a factor.

In floats, states are eliminated one at a time without a subtraction, after Grassmann, Taksar and
Heyman. Even a tiny share is then accurate, however nearly the chain falls apart. Where that would
be slow, the general solver is tried first, and its answer is kept only if it is proved close.
"""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from catoptics.core import limits
from catoptics.core.errors import ConvergenceError
from catoptics.core.progress import Progress
from catoptics.core.scalars import EPSILON, Numbers, Positions, is_float
from catoptics.numerics.graphs import narrow_numbers
from catoptics.numerics.layers import Layer, Layers
from catoptics.numerics.sparse import Sparse, starts_of

TOLERANCE = 1e-8
"""The most that the general solver's errors may sum to, as a share of the total."""

_QUICK = 1e9
"""Multiplications that take a fraction of a second."""

ExactSolver: TypeAlias = Callable[[Layer], Numbers]
"""From a layer that holds no floats to its fixpoint."""


def balanced(chain: Sparse, exactly: ExactSolver, has_hub: bool = False) -> Numbers:
    """`has_hub` says that the last state may lead to, and follow, any number of the others."""
    if not is_float(chain.weights):
        return _exactly(chain, exactly)
    band = _Band.of(chain, np.arange(chain.shape[0]))
    if band.work > 2_000 * chain.count:
        band = min(band, _Band.of(chain, _narrow_numbers(chain, has_hub)), key=lambda b: b.work)
    if band.work > _QUICK:
        with suppress(ConvergenceError), np.errstate(all="ignore"):
            return _certified(chain, has_hub)
    if band.entries > limits.ENTRIES.most:
        raise ConvergenceError(
            f"a closed class of {chain.shape[0]:,} states mixes too slowly for an iterative "
            "solver, and is too densely linked to eliminate. Use distribution_after, or simulate"
        )
    return _eliminated(chain, band)


def _exactly(chain: Sparse, solve: ExactSolver) -> Numbers:
    """The visits between one stay in the last state and the next."""
    last = chain.shape[0] - 1
    into = chain.keeping(chain.columns != last).transposed()
    origin = np.array([0] * last + [1], object)
    ratios: Numbers = solve(Layer(into, origin)) + Fraction(0)
    return ratios


class _Band(NamedTuple):
    """A numbering of the states, and the columns that elimination can fill in each row."""

    numbers: Positions
    firsts: Positions
    stops: Positions
    """The last column is kept apart, and not counted."""

    @staticmethod
    def of(chain: Sparse, numbers: Positions) -> "_Band":
        from catoptics.numerics.solvers import elimination

        return _Band(numbers, *elimination.envelope(chain.starts, chain.columns, numbers))

    @property
    def entries(self) -> int:
        return int((self.stops - self.firsts).sum())

    @property
    def works(self) -> Positions:
        """At most how many multiplications each row takes."""
        tails = starts_of(self.stops - np.arange(len(self.stops)))
        works: Positions = (tails[:-1] - tails[self.firsts]).astype(float)
        return works

    @property
    def work(self) -> float:
        return float(self.works.sum())


def _narrow_numbers(chain: Sparse, has_hub: bool) -> Positions:
    numbers, size = np.arange(chain.shape[0]), chain.shape[0] - has_hub
    numbers[:size] = narrow_numbers(chain.scipy()[:size, :size])
    return numbers


def _eliminated(chain: Sparse, band: _Band) -> Numbers:
    from catoptics.numerics.solvers import elimination

    size = chain.shape[0]
    origins = starts_of(band.stops - band.firsts)[:-1] - band.firsts
    cells, lasts, exits = np.zeros(band.entries), np.zeros(size), np.zeros(size)
    store = cells, origins, band.firsts, band.stops.copy(), lasts, exits
    elimination.fill(chain.starts, chain.columns, chain.weights, band.numbers, store)
    # A slice at a time, so that an interrupt is heard.
    cuts = [0, *np.flatnonzero(np.diff(band.works.cumsum() // _QUICK)).tolist(), size]
    with Progress("Eliminating", size) as progress:
        for first, stop in pairwise(cuts):
            if not elimination.eliminate(first, stop, store):
                raise ConvergenceError("the process leaves some states too rarely for floats")
            progress.advance(stop - first)
    ratios: Numbers = elimination.substitute(store)[band.numbers]
    return ratios


def _certified(chain: Sparse, has_hub: bool) -> Numbers:
    """The visits between stays in one busy state, if their error is shown to be small."""
    from catoptics.numerics.solvers.portfolio import Portfolio

    size = chain.shape[0]
    push, mass = chain.transposed(), np.ones(size)
    for _ in range(30):
        mass = (mass + push.affine(mass)) / 2
    origin = (np.arange(size) == (size - 1 if has_hub else mass.argmax())).astype(float)
    away = Layers.of([Layer(chain.keeping(origin[chain.columns] == 0), leak=chain.affine(origin))])
    # Each state's steps to the origin are what a unit of error there is multiplied by.
    times = Portfolio(has_order=False)(away, mass, np.ones(size), 1e-3 / size**0.5)
    noise = EPSILON * (chain.lengths + 3) * (abs(times) + away(abs(times)))
    progress, counts = (times - away(times) - noise).min(), np.zeros(size)
    solve = Portfolio(has_order=False)
    fan_in, residual = np.bincount(chain.columns, minlength=size) + 3, origin
    for _ in range(3 * bool(progress > 0)):
        counts = (counts + solve(away.transposed, times, residual, 1e-9)).clip(0)
        residual = origin + away.transposed(counts) - counts
        errors = abs(residual) + EPSILON * fan_in * counts
        if errors @ times / progress <= TOLERANCE / 2 * counts.sum():
            return counts
    raise ConvergenceError("the visits are not shown to be accurate")
