"""A linear-quadratic model without the part that its cost never sees.

Some motions cost nothing for ever: a part of the state is unobservable, or a free action can hide
it. Left in, they make the Riccati equation singular, and their growth feeds on rounding. So they
are divided out first, in the model's own arithmetic:

    value(x) = prices · (x - x*) + reduced value(T (x - x*))

Here `x*` is the best steady state, the null space of `T` is the weakly unobservable subspace, and
`prices` sums what the cost's linear term collects there. If the cost is convex, the reduced model
has a value just if it is stabilisable, and then one best action in each state.
"""

from typing import NamedTuple

import numpy as np

from catoptics.categories.euc.arrays import identity, is_semidefinite, zeros
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.core.errors import ConvergenceError
from catoptics.core.scalars import EPSILON, Numbers, Real, floats, in_common, is_float
from catoptics.optics.linear_quadratic import LinearQuadratic
from catoptics.semantics.quadratic import steady
from catoptics.semantics.quadratic.bounds import rounding_share
from catoptics.semantics.quadratic.greedy import inverse, is_definite, no_optimum
from catoptics.semantics.quadratic.riccati import stabilising_gain
from catoptics.semantics.quadratic.series import growing, is_stable, left_sum
from catoptics.semantics.quadratic.subspaces import Basis, denoised, product, span


class ZeroDynamics(NamedTuple):
    """The motions `(x, a)` that cost nothing for ever, as a linear system of their own."""

    motions: Basis
    kernel: Numbers
    """`[A B]`, in the coordinates at the pivots of `motions`."""
    size: int
    """The number of coordinates of the model's own state."""

    @staticmethod
    def of(kernel: Numbers, seen: Basis) -> "ZeroDynamics":
        motions = seen.null_space()
        states = motions.below(len(kernel)).pivots
        return ZeroDynamics(motions, product(kernel[states], motions.rows.T), len(kernel))

    @property
    def states(self) -> list[int]:
        return self.motions.pivots[: len(self.kernel)]

    def growing(self, discount: Real) -> Numbers:
        """Rows that measure the growth which no free action can stop."""
        rows, motion = uncontrollable(self.kernel)
        return growing(motion, discount) @ floats(rows)

    def feedback(self, discount: Real) -> Numbers:
        """The motion from each state, in which free actions stop all the growth that they can."""
        size = len(self.kernel)
        if self.kernel[:, size:].any() and len(growing(self.kernel[:, :size], discount)):
            reached = reachable(self.kernel)
            motion = reached.restricted(self.kernel[:, :size].T).T
            kernel = floats(np.hstack([motion, self.kernel[reached.pivots, size:]]))
            gain = np.zeros((kernel.shape[1] - len(kernel), size))
            gain[:, reached.pivots] = stabilising_gain(kernel * float(discount) ** 0.5)
            return np.vstack([np.eye(size), gain])
        return identity(self.kernel.shape[1], self.kernel)[:, :size]


def reachable(kernel: Numbers) -> Basis:
    return span(kernel[:, len(kernel) :].T, kernel[:, : len(kernel)].T)


def uncontrollable(kernel: Numbers) -> tuple[Numbers, Numbers]:
    """Rows that measure what no action moves under `[A B]`, and the matrix by which that moves."""
    rest = reachable(kernel).null_space()
    return rest.rows, rest.restricted(kernel[:, : len(kernel)])


class Reduction(NamedTuple):
    model: LinearQuadratic
    """In the given model's arithmetic. At a discount of 1 or more it has no linear terms."""
    seen: Basis
    """Its state and action are these functions of `(x, a) - centre`."""
    unseen: ZeroDynamics | None
    centre: Numbers
    prices: Numbers
    is_convex: bool
    relative_error: float
    """What centring and pricing may have lost."""
    level_error: float
    """The rounding in the cost at the centre."""


def reduced(model: LinearQuadratic, stable: bool) -> Reduction:
    """For a model of costs. With `stable`, growth counts as seen, though it costs nothing."""
    size, width = model.kernel.matrix.shape
    if model.discount == 0:
        model = model._replace(kernel=model.kernel.map(np.zeros_like))
    cost, discount = model.payoff.matrix, model.discount
    is_convex, is_singular = True, not is_definite(floats(cost))
    if not is_singular:
        seen = Basis(identity(width, cost), list(range(width)))
    else:
        seen, is_convex = _seen(model, cost, stable), bool(is_semidefinite(cost))
        model, cost = model.like(seen.rows), model.payoff.like(seen.rows).matrix
    centre, prices, condition, rounding = zeros(width, cost), zeros(size, cost), 0.0, 0.0
    is_affine = model.kernel.mean.any() or model.payoff.vector.any()
    if is_affine:
        if not stable:
            _require_bounded_horizons(model, cost)
        model, (centre, prices, condition), rounding = _centred(model, seen, stable)
    seen = seen._replace(rows=in_common(seen.rows, model.kernel.matrix)[0])
    unseen = ZeroDynamics.of(model.kernel.matrix, seen) if len(seen.pivots) < width else None
    if unseen and model.kernel.is_float:
        _require_clear_rank(model, unseen)
    if is_affine:
        summed, spread = _prices(model, unseen, stable)
        prices, condition = prices if discount == 1 else summed, max(condition, spread)
        model = _priced(model, prices)
    if unseen:
        model = _quotient(model, seen)
    if is_singular and is_convex and not stable and model.kernel.is_float:
        _require_growth_seen(model)
    return Reduction(model, seen, unseen, centre, prices, is_convex, condition * EPSILON, rounding)


def _seen(model: LinearQuadratic, rows: Numbers, stable: bool) -> Basis:
    """What must vanish at `(x, a)`, if `rows` are to vanish from there on under some policy."""
    kernel = model.kernel.matrix
    seen = span(rows, kernel)
    if not stable:
        return seen
    unseen = ZeroDynamics.of(kernel, seen)
    if not len(growth := unseen.growing(model.discount)):
        return seen
    measures = np.zeros((len(growth), kernel.shape[1]))
    measures[:, unseen.states] = growth
    return span(np.vstack([floats(seen.rows), measures]), size=model.size)


def _require_clear_rank(model: LinearQuadratic, unseen: ZeroDynamics) -> None:
    """Refuse to drop a cost that is more than one rounding from 0, on a motion that never fades."""
    if _costs(model, unseen.motions.rows).any():
        motion = unseen.kernel @ unseen.feedback(model.discount)
        if not is_stable(motion, model.discount):
            raise _unclear_rank(model)


def _require_growth_seen(model: LinearQuadratic) -> None:
    """The Hautus test, since rounding can build up along a long chain and hide an unseen mode."""
    size, cost = model.size, model.payoff.matrix
    graph = np.vstack([np.eye(size), -inverse(cost[size:, size:]) @ cost[size:, :size]])
    roots, modes = np.linalg.eig(model.kernel.matrix @ graph)
    if not _costs(model, (graph @ modes).T[model.discount * abs(roots) ** 2 > 1]).all():
        raise _unclear_rank(model)


def _costs(model: LinearQuadratic, motions: Numbers) -> Numbers:
    """The quadratic cost of each row, as 0 if it is within one rounding of that."""
    cost = model.payoff.matrix
    magnitudes = (abs(motions) @ abs(cost) * abs(motions)).sum(axis=1)
    found = (motions.conj() @ cost * motions).sum(axis=1).real
    return denoised(found, magnitudes, rounding_share(len(cost)))


def _unclear_rank(model: LinearQuadratic) -> ConvergenceError:
    has_choice = len(model.payoff.vector) > model.size
    return ConvergenceError(
        "floats cannot tell whether the payoff sees a part of the state that never dies away. "
        "Leave that part out of the model, or write its numbers as integers or Fractions"
        + ". For the best policy that holds its growth, use solve with stable=True"
        * has_choice
    )


def _require_bounded_horizons(model: LinearQuadratic, curvature: Numbers) -> None:
    """Refuse a linear term that pays on a path from 0 along which `curvature` sees nothing."""
    size = model.size
    if is_definite(floats(curvature[size:, size:])):
        return
    moves = span(curvature).null_space().rows
    outcome = product(moves, np.vstack([model.kernel.matrix, model.payoff.vector]).T)
    # A row is (next state, payoff, state). Where the state is 0 or was reached, so is the next.
    onward = np.eye(size + 1, 2 * size + 1, size + 1, dtype=moves.dtype)
    paths = span(np.hstack([outcome, moves[:, :size]]), onward).below(size + 1)
    if paths.rows[:, size].any():
        raise no_optimum("an action pays in proportion to its size, and costs nothing until later")


def _centred(
    model: LinearQuadratic, seen: Basis, stable: bool
) -> tuple[LinearQuadratic, steady.SteadyState, float]:
    size, cost = model.size, model.payoff
    if len(seen.pivots) < len(cost.vector):
        seen = _seen(model, np.vstack([cost.matrix, cost.vector]), stable)
        model = model.like(seen.rows)
    best = steady.steady_state(model, seen.below(size).rows)
    if best:
        moved, rounding = steady.centred(model, best.point)
        if model.discount >= 1:
            steady.require_known_level(moved, rounding)
            return moved, best, rounding
        # With a root near 1 the steady state may be far off and dear, and then it is a bad origin.
        if abs(moved.payoff.constant) <= abs(cost.constant):
            condition = 1 / (1 - float(model.discount)) if model.kernel.is_float else 0
            return moved, best._replace(condition=condition), rounding
    if model.discount >= 1:
        raise steady.no_steady_state()
    return model, steady.SteadyState(0 * model.payoff.vector, 0 * model.kernel.mean, 0), 0.0


def _prices(
    model: LinearQuadratic, unseen: ZeroDynamics | None, stable: bool
) -> tuple[Numbers, float]:
    """The total of the cost's linear term along the zero dynamics, and its condition number."""
    kernel, slope, discount = model.kernel.matrix, model.payoff.vector, model.discount
    if discount > 1:
        # The last period outweighs the rest, so no action may move the linear term at all.
        _require_bounded_horizons(model, 0 * model.payoff.matrix)
        return left_sum(discount * kernel[:, : model.size], slope[: model.size])
    prices = zeros(model.size, slope)
    if unseen is None or not (paid := product(unseen.motions.rows, slope)).any():
        return prices, 0
    size, motion = len(unseen.kernel), discount * unseen.kernel
    # Finite horizons are bounded, or else `stable` holds: only then do the free actions matter.
    follow = unseen.feedback(discount) if stable else identity(len(paid), paid)[:, :size]
    motion, paid, follow, prices = in_common(motion, paid, follow, prices)
    total, condition = left_sum(product(motion, follow), product(paid, follow))
    effect = (paid + total @ motion)[size:]
    if stable and denoised(effect, (abs(paid) + abs(total) @ abs(motion))[size:], 1e-9).any():
        raise no_optimum("an action pays in proportion to its size, and never costs as much")
    prices[unseen.states] = total
    return prices, condition


def _priced(model: LinearQuadratic, prices: Numbers) -> LinearQuadratic:
    """The model whose value is less by `prices · x`."""
    model = model.like(prices)
    kernel, cost, discount = model.kernel, model.payoff, model.discount
    if discount >= 1:  # At the steady state the prices take up the whole linear term.
        still = Gaussian(kernel.matrix, 0 * kernel.mean, kernel.covariance)
        return LinearQuadratic(still, Form(cost.matrix, 0 * cost.vector, cost.constant), discount)
    slope = cost.vector + discount * prices @ kernel.matrix
    slope[: model.size] -= prices
    level = cost.constant + discount * prices @ kernel.mean
    return LinearQuadratic(kernel, Form(cost.matrix, slope, level), discount)


def _quotient(model: LinearQuadratic, seen: Basis) -> LinearQuadratic:
    kernel, cost, kept = model.kernel, model.payoff, seen.pivots
    rows = seen.below(model.size).rows
    rows = floats(rows) if is_float(kernel.matrix) else rows
    noise = product(product(rows, kernel.covariance), rows.T) if kernel.is_noisy else None
    moved = Gaussian(product(rows, kernel.matrix[:, kept]), product(rows, kernel.mean), noise)
    paid = Form(cost.matrix[np.ix_(kept, kept)], cost.vector[kept], cost.constant)
    return LinearQuadratic(moved, paid, model.discount)
