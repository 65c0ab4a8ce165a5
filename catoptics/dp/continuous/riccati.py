"""The least total cost of a linear-quadratic plant, by doubling.

Each step turns the best of n periods into the best of 2n, so this is value iteration from zero,
read at the powers of two. It therefore finds the value, and no other solution of the Riccati
equation, and grows without bound if there is none.
"""

import numpy as np

from catoptics.categories.euc.arrays import is_semidefinite, largest, symmetrised
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.core.errors import NoValueError
from catoptics.core.scalars import EPSILON, Numbers
from catoptics.dp.continuous.greedy import divided, is_definite, minimiser, no_optimum
from catoptics.dp.continuous.series import DOUBLINGS, HUGE, projection, squares
from catoptics.dp.continuous.totals import level, slopes
from catoptics.optics.continuous import Plant


def closed(plant: Plant, policy: Gaussian) -> Plant:
    """The plant of `policy >> step`."""
    size, pair = policy.matrix.shape[1], policy.like(plant.kernel.matrix)
    same = np.eye(size, dtype=pair.matrix.dtype)
    graph = Gaussian(np.vstack([same, pair.matrix]), np.append(0 * same[:1].ravel(), pair.mean))
    return Plant(graph.then(plant.kernel), plant.payoff.pulled(graph), plant.discount)


def least_cost(plant: Plant) -> Form:
    """The optimal value of a float plant whose payoff is a cost."""
    size = len(plant.kernel.mean)
    matrix, nothing = _matrix(plant), np.zeros(size)
    if not (plant.kernel.mean.any() or plant.payoff.vector.any()):
        # The policy has no offset, so the constant does not depend on it.
        return Form(matrix, nothing, level(plant, matrix, nothing))
    # The vector depends only on the policy's matrix, and the policy's offset on that vector.
    bare = _homogeneous(plant)(Form(matrix, nothing, 0))
    vector = slopes(closed(plant, minimiser(bare, size)), matrix)
    loop = closed(plant, minimiser(plant(Form(matrix, vector, 0)), size))
    return Form(matrix, vector, level(loop, matrix, vector))


def _homogeneous(plant: Plant) -> Plant:
    kernel = Gaussian(plant.kernel.matrix, 0 * plant.kernel.mean)
    return Plant(kernel, Form(plant.payoff.matrix, 0 * plant.payoff.vector, 0), plant.discount)


def _matrix(plant: Plant) -> Numbers:
    size, cost = len(plant.kernel.mean), plant.payoff.matrix
    both = plant.kernel.matrix * plant.discount**0.5
    motion, control = both[:, :size], both[:, size:]
    # Doubling divides by the cost of the action. Where that is singular, the future's joins it.
    start, q = np.zeros((size, size)), cost
    for _ in range(size):
        if is_definite(q[size:, size:]):
            break
        start = _eliminated(q, size)[0]
        q = cost + both.T @ start @ both
    first, gain = _eliminated(q, size, start)
    curvature = q[size:, size:]
    if is_definite(curvature):
        reach = control @ np.linalg.solve(curvature, control.T)
    else:
        reach = control @ np.linalg.pinv(curvature, 64 * size * EPSILON, hermitian=True) @ control.T
    motion, is_convex = motion - control @ gain, is_definite(first)
    if not is_convex and (onto := projection(motion, first)) is not None:
        motion, reach = onto @ motion @ onto, onto @ reach @ onto
    with np.errstate(all="ignore"):
        found = _doubled(motion, reach, first, is_convex or bool(is_semidefinite(cost)))
    if found is None:
        raise infinite()
    return symmetrised(start + found)


def _eliminated(q: Numbers, size: int, less: Numbers | float = 0) -> tuple[Numbers, Numbers]:
    """The matrix of the minimum over the action, without rounding's crumbs, and the gain."""
    gain = divided(q[size:, size:], q[size:, :size])
    least = symmetrised(q[:size, :size] - q[:size, size:] @ gain - less)
    gross = np.abs(q[:size, :size]) + np.abs(q[:size, size:]) @ np.abs(gain)
    return np.where(np.abs(least) > 8 * EPSILON * (gross + gross.T), least, 0), gain


def _doubled(motion: Numbers, reach: Numbers, cost: Numbers, is_convex: bool) -> Numbers | None:
    """The structure-preserving doubling algorithm."""
    size = len(motion)
    for _ in range(DOUBLINGS):
        coupling = np.eye(size) + reach @ cost
        if not is_convex and np.linalg.eigvals(coupling).real.min(initial=1) <= 0:
            raise no_optimum("over enough periods, larger actions are ever better")
        try:
            inverse = np.linalg.inv(coupling)
        except np.linalg.LinAlgError:
            return None
        later = motion.T @ (cost @ inverse) @ motion
        cost = symmetrised(cost + later)
        if not largest(cost) < HUGE:
            return None
        units = np.sqrt(np.abs(cost.diagonal()))
        if (np.abs(later) <= EPSILON * (units * units[:, None] + np.abs(cost))).all():
            return cost
        ahead = motion @ inverse
        motion, reach = ahead @ motion, symmetrised(reach + ahead @ reach @ motion.T)
    return None


def require_stabilisable(plant: Plant) -> None:
    """Refuse a plant whose cost sees a growing part of the state that no action reaches."""
    size = len(plant.kernel.mean)
    both = plant.kernel.matrix * plant.discount**0.5
    motion, control = both[:, :size], both[:, size:]
    seen = projection(motion, plant.payoff.matrix[:size])
    if seen is not None:
        motion, control = seen @ motion @ seen, seen @ control
    if (reached := projection(motion.T, control)) is not None:
        rest = np.eye(size) - reached
        if squares(rest @ motion @ rest, np.eye(size)) is None:
            raise infinite()


def infinite() -> NoValueError:
    return NoValueError(
        "the discounted total is infinite under every policy: part of the state that the payoff "
        "sees grows too fast for the discount, and no action can hold it"
    )
