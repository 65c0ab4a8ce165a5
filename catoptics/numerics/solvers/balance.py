"""The stationary distribution of an irreducible chain, up to a factor.

In floats, states are eliminated one at a time without a subtraction, after Grassmann, Taksar and
Heyman. Even a tiny share is then accurate, however nearly the chain falls apart. Where that would
be slow, a quicker solver is tried first, and its answer is kept only if it is proved close.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from catoptics.core import limits
from catoptics.core.errors import ConvergenceError
from catoptics.core.progress import Progress
from catoptics.core.scalars import EPSILON, Numbers, Positions, is_float, is_rational
from catoptics.numerics.graphs import narrow_numbers
from catoptics.numerics.solvers.rational import rational_fixpoint
from catoptics.numerics.sparse import Sparse, starts_of
from catoptics.optics.backup import Layer
from catoptics.prover.fixpoints import symbolic_fixpoint

TOLERANCE = 1e-8
"""The most that a quicker solver's errors may sum to, as a share of the total."""

_QUICK = 1e9
"""Multiplications that take a fraction of a second."""

_WIDEST_FACTORISED = 4_000
"""The band past which sparse factors would be too dense."""


def balanced(chain: Sparse, has_hub: bool = False) -> Numbers:
    """`has_hub` says that the last state may lead to, and follow, any number of the others."""
    if not is_float(chain.weights):
        return _exactly(chain)
    band = _Band.of(chain, np.arange(chain.shape[0]))
    if band.work > 2_000 * chain.count:
        band = min(band, _Band.of(chain, _narrow_numbers(chain, has_hub)), key=lambda b: b.work)
    if band.work > _QUICK:
        for ratios in _proved(chain, has_hub, _solvers(band)):
            return ratios
    if band.entries > limits.ENTRIES.most:
        raise ConvergenceError(
            f"a closed class of {chain.shape[0]:,} states mixes too slowly for an iterative "
            "solver, and is too densely linked to eliminate. Use distribution_after, or simulate"
        )
    return _eliminated(chain, band)


def _exactly(chain: Sparse) -> Numbers:
    """The visits between one stay in the last state and the next."""
    last = chain.shape[0] - 1
    into = chain.keeping(chain.columns != last).transposed()
    origin = np.array([0] * last + [1], object)
    solve = rational_fixpoint if is_rational(chain.weights) else symbolic_fixpoint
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
    def width(self) -> int:
        return int((self.stops - self.firsts)[:-1].max())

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


def _proved(chain: Sparse, has_hub: bool, solvers: list["_Solver"]) -> Iterator[Numbers]:
    """The visits between stays in one busy state, from each solver that bounds their error."""
    from scipy.sparse import diags_array, eye_array

    size, moves = chain.shape[0], chain.scipy()
    anchor = size - 1
    if not has_hub:
        mass = np.ones(size)
        for _ in range(30):
            mass = (mass + mass @ moves) / 2
        anchor = int(mass.argmax())
    origin = (np.arange(size) == anchor).astype(float)
    inner: Any = moves @ diags_array(1 - origin)
    system = (eye_array(size) - inner).tocsr()
    fan_in, fan_out = np.bincount(chain.columns, minlength=size) + 3, chain.lengths + 3
    for solver in solvers:
        # A breakdown gives a NaN or a singular factor, and so proves nothing.
        with np.errstate(all="ignore"), suppress(RuntimeError):
            solve = solver(system)
            # Each state's steps to the anchor are what a unit of error there is multiplied by.
            times = solve(np.ones(size), False, 1e-3)
            progress = system @ times - EPSILON * fan_out * (abs(times) + inner @ abs(times))
            if not progress.min() > 0:
                continue
            counts = np.zeros(size)
            for _ in range(3):
                counts = (counts + solve(origin - counts @ system, True, 1e-9)).clip(0)
                errors = abs(origin - counts @ system) + EPSILON * fan_in * counts
                if errors @ times / progress.min() <= TOLERANCE / 2 * counts.sum():
                    yield counts


_Solve = Callable[[Numbers, bool, float], Numbers]
"""From a right side, whether to transpose, and the relative residual that will do."""


_Solver = Callable[[Any], _Solve]


def _solvers(band: _Band) -> list[_Solver]:
    """A chain as thin as a plane grid mixes slowly, and has sparse factors."""
    if band.width > _WIDEST_FACTORISED:
        return [_krylov]
    return [_factorised] if band.width**2 <= 50 * len(band.numbers) else [_krylov, _factorised]


def _krylov(system: Any) -> _Solve:
    from scipy.sparse.linalg import gcrotmk

    def solve(right: Numbers, is_transposed: bool, residual: float) -> Numbers:
        operator = system.T if is_transposed else system
        relative = residual if is_transposed else residual / np.sqrt(len(right))
        return gcrotmk(operator, right, rtol=relative, maxiter=10, m=15, k=10)[0]

    return solve


def _factorised(system: Any) -> _Solve:
    from catoptics.numerics.solvers.direct import SparseLU

    factors = SparseLU(system)
    return lambda right, is_transposed, _: factors.solve(right, "N" if is_transposed else "T")
