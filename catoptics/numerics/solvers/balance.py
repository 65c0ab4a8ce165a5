"""The stationary distribution of an irreducible chain, up to a factor.

In floats, states are eliminated one at a time without a subtraction, after Grassmann, Taksar and
Heyman. Even a tiny share is then accurate, however nearly the chain falls apart. Where that would
be slow, the general solver is tried first, and its answer is kept only if it is proved close.
"""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from catoptics.core import limits
from catoptics.core.errors import ConvergenceError
from catoptics.core.scalars import EPSILON, Numbers, Positions, is_float
from catoptics.numerics.graphs import narrow_numbers
from catoptics.numerics.layers import Layer, Layers
from catoptics.numerics.sparse import Sparse

TOLERANCE = 1e-8
"""The most that the general solver's errors may sum to, as a share of the total."""

ExactSolver: TypeAlias = Callable[[Layer], Numbers]
"""From a layer that holds no floats to its fixpoint."""


def balanced(chain: Sparse, exactly: ExactSolver, has_hub: bool = False) -> Numbers:
    """`has_hub` says that the last state may lead to, and follow, any number of the others."""
    if not is_float(chain.weights):
        return _exactly(chain, exactly)
    from catoptics.numerics.solvers.bands import QUICK, Band  # Here, since it loads Numba.

    band = Band(chain, np.arange(chain.shape[0]))
    if band.work > 2_000 * chain.count:
        band = min(band, Band(chain, _narrow_numbers(chain, has_hub)), key=lambda b: b.work)
    if band.work > QUICK:
        with suppress(ConvergenceError), np.errstate(all="ignore"):
            return _certified(chain, has_hub)
    if band.entries > limits.ENTRIES.most:
        raise ConvergenceError(
            f"a closed class of {chain.shape[0]:,} states mixes too slowly for an iterative "
            "solver, and is too densely linked to eliminate. Use distribution_after, or simulate"
        )
    return band.shares()


def _exactly(chain: Sparse, solve: ExactSolver) -> Numbers:
    """The visits between one stay in the last state and the next."""
    last = chain.shape[0] - 1
    into = chain.keeping(chain.columns != last).transposed()
    origin = np.array([0] * last + [1], object)
    ratios: Numbers = solve(Layer(into, origin)) + Fraction(0)
    return ratios


def _narrow_numbers(chain: Sparse, has_hub: bool) -> Positions:
    numbers, size = np.arange(chain.shape[0]), chain.shape[0] - has_hub
    numbers[:size] = narrow_numbers(chain.scipy()[:size, :size])
    return numbers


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
