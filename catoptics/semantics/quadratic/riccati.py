"""The least total cost of a linear-quadratic plant, by doubling.

Each step turns the best of n periods into the best of 2n, so this is value iteration from zero,
read at the powers of two. It therefore finds the value, and no other solution of the Riccati
equation, and grows without bound if there is none.
"""

import numpy as np

from catoptics.categories.euc.arrays import block_diagonal, is_semidefinite, largest, symmetrised
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.core.errors import ConvergenceError, NoValueError
from catoptics.core.scalars import EPSILON, Numbers
from catoptics.optics.plants import Plant
from catoptics.semantics.quadratic.greedy import (
    divided,
    inverse,
    is_definite,
    minimiser,
    no_optimum,
)
from catoptics.semantics.quadratic.series import DOUBLINGS, HUGE, cleaned, projection, squares
from catoptics.semantics.quadratic.totals import level, slopes

_CHEAP = 1e5
"""How many times its own cost an action may save, before doubling loses too many digits."""

_UNBOUNDED = "over enough periods, larger actions are ever better"


def closed(plant: Plant, policy: Gaussian) -> Plant:
    """The plant of `policy >> step`, for a policy without noise."""
    kernel, rule = plant.kernel.like(policy.matrix), policy.like(plant.kernel.matrix)
    motion, control = np.hsplit(kernel.matrix, [rule.matrix.shape[1]])
    noise = kernel.covariance if kernel.is_noisy else None
    moved = Gaussian(motion + control @ rule.matrix, kernel.mean + control @ rule.mean, noise)
    return Plant(moved, following(plant.payoff, policy), plant.discount)


def following(q: Form, policy: Gaussian) -> Form:
    """`x -> q(x, policy(x))`: a pull along the policy's graph, without multiplying by its ones."""
    q, rule = q.like(policy.matrix), policy.like(q.matrix)
    size = rule.matrix.shape[1]

    def moved(rows: Numbers) -> Numbers:
        return np.asarray(rows[:size] + rule.matrix.T @ rows[size:])

    shift = q.matrix[:, size:] @ rule.mean
    constant = q.constant + (q.vector + shift)[size:] @ rule.mean
    return Form(symmetrised(moved(moved(q.matrix).T)), moved(q.vector + 2 * shift), constant)


def without_crumbs(q: Form, plant: Plant, value: Form) -> Form:
    """`q = plant(value)` in floats, in which rounding does not pass for a free action's effect."""
    size = len(value.vector)
    effort = plant.payoff.matrix[size:, size:]
    if is_definite(effort * np.sign(effort.trace())):
        return q
    gross = plant.absolute(value.map(abs))
    return Form(*map(cleaned, q.arrays, gross.arrays))


def _cleanly_following(q: Form, policy: Gaussian) -> Form:
    gross = following(q.map(abs), policy.map(abs))
    return Form(*map(cleaned, following(q, policy).arrays, gross.arrays))


def _best(plant: Plant, value: Form) -> Gaussian:
    return minimiser(without_crumbs(plant(value), plant, value), len(value.vector))


def least_cost(plant: Plant, near: Form | None = None) -> Form:
    """The optimal value of a float plant whose payoff is a cost. It refines an earlier `near`."""
    size = len(plant.kernel.mean)
    matrix, nothing = _matrix(plant, None if near is None else near.matrix), np.zeros(size)
    if not (plant.kernel.mean.any() or plant.payoff.vector.any()):
        # The policy has no offset, so the constant does not depend on it.
        return Form(matrix, nothing, level(plant, matrix, nothing))
    _require_best_last_actions(plant)
    # The vector depends only on the policy's matrix, and the policy's offset on that vector.
    bare = _best(_homogeneous(plant), Form(matrix, nothing, 0))
    payoff = _cleanly_following(plant.payoff, bare)
    vector = slopes(closed(plant, bare)._replace(payoff=payoff), matrix)
    loop = closed(plant, _best(plant, Form(matrix, vector, 0)))
    return Form(matrix, vector, level(loop, matrix, vector))


def _require_best_last_actions(plant: Plant) -> None:
    """An action that pays now and costs only later can be raised for ever, like a debt."""
    size = len(plant.kernel.mean)
    q = plant.payoff
    for _ in range(size + 1):
        if is_definite(q.matrix[size:, size:]):
            return
        value = _cleanly_following(q, minimiser(q, size))
        q = without_crumbs(plant(value), plant, value)


def _homogeneous(plant: Plant) -> Plant:
    kernel = Gaussian(plant.kernel.matrix, 0 * plant.kernel.mean)
    return Plant(kernel, Form(plant.payoff.matrix, 0 * plant.payoff.vector, 0), plant.discount)


def _matrix(plant: Plant, near: Numbers | None) -> Numbers:
    size, cost = len(plant.kernel.mean), plant.payoff.matrix
    motion, control = np.hsplit(plant.kernel.matrix * plant.discount**0.5, [size])
    # Measure the action from the one that is best for a single period, so that no cross term is
    # left. What the remaining cost never sees is dropped: it may grow as it likes.
    seen, gain = _eliminated(cost, size)
    motion, is_convex = motion - control @ gain, is_definite(seen)
    if not is_convex and (onto := projection(motion, seen)) is not None:
        motion, control = onto @ motion @ onto, onto @ control
    is_convex = is_convex or bool(is_semidefinite(cost))
    with np.errstate(all="ignore"):
        start = _shifted(motion, control, seen, cost[size:, size:], near)
        found = _doubled(*start, is_convex or near is not None)
    if found is None or largest(found) > 1e8 * largest(cost):
        _require_stabilisable(motion, control)  # Rounding can give an action a hold that it lacks.
    if found is None and not is_convex:
        raise no_optimum(_UNBOUNDED)
    if found is None:
        raise ConvergenceError("the Riccati equation is too ill-conditioned for floats")
    return found


def _eliminated(q: Numbers, size: int) -> tuple[Numbers, Numbers]:
    """The matrix of the minimum over the action, without rounding's crumbs, and the gain."""
    gain = divided(q[size:, size:], q[size:, :size])
    if not gain.any():
        return q[:size, :size], gain
    least = symmetrised(q[:size, :size] - q[:size, size:] @ gain)
    gross = np.abs(q[:size, :size]) + np.abs(q[:size, size:]) @ np.abs(gain)
    return np.where(np.abs(least) > 4 * EPSILON * (gross + gross.T), least, 0), gain


def _shifted(
    motion: Numbers, control: Numbers, seen: Numbers, effort: Numbers, near: Numbers | None
) -> tuple[Numbers, Numbers, Numbers, Numbers]:
    """The problem of what is still to be added to a value: a base, and one period beyond it.

    Doubling divides by the cost of the action. While that is nothing or nearly so, the base takes
    plain steps of value iteration, which add the cost of what the action does.
    """
    size, base = len(motion), 0 * seen if near is None else near
    both, cost = np.hstack([motion, control]), block_diagonal([seen, effort])
    is_free = not is_definite(effort)
    for left in range(size, -1, -1):
        q = cost + both.T @ base @ both if base.any() else cost
        if is_free:
            q = cleaned(q, gross := np.abs(cost) + np.abs(both).T @ np.abs(base) @ np.abs(both))
        (after, gain), curvature = _eliminated(q, size), q[size:, size:]
        reach = control @ inverse(curvature) @ control.T
        if not left or not largest(after) < HUGE:
            break
        if is_definite(curvature) and abs((reach * (after - base)).sum()) < _CHEAP:
            break
        base = after
    motion, rest = motion - control @ gain, after - base
    if near is None and base.any() and is_free:
        # A free action can hide part of the state from the cost. Rounding must not reveal it.
        graph = np.vstack([np.eye(size), np.abs(gain)])
        rest = cleaned(rest, graph.T @ gross @ graph)
        if (onto := projection(motion, rest)) is not None:
            motion, reach = onto @ motion @ onto, onto @ reach @ onto
    return base, motion, reach, rest


def _doubled(
    base: Numbers, motion: Numbers, reach: Numbers, cost: Numbers, is_convex: bool
) -> Numbers | None:
    """The structure-preserving doubling algorithm."""
    same = np.eye(len(motion))
    for _ in range(DOUBLINGS):
        coupling = same + reach @ cost
        if not largest(coupling) < HUGE:
            return None
        if not is_convex and np.linalg.eigvals(coupling).real.min(initial=1) <= 0:
            raise no_optimum(_UNBOUNDED)
        try:
            ahead = motion @ (damping := np.linalg.inv(coupling))
        except np.linalg.LinAlgError:
            return None
        later = motion.T @ (cost @ damping) @ motion
        cost, onward = symmetrised(cost + later), ahead @ motion
        whole: Numbers = base + cost
        if not largest(whole) < HUGE:
            return None
        units = np.sqrt(np.abs(whole.diagonal()))
        is_spent = (units @ np.abs(onward) <= EPSILON**0.5 * units).all() and units.all()
        if is_spent or (np.abs(later) <= EPSILON * (units * units[:, None] + np.abs(whole))).all():
            return whole
        motion, reach = onward, symmetrised(reach + ahead @ reach @ motion.T)
    return None


def _require_stabilisable(motion: Numbers, control: Numbers) -> None:
    if (reached := projection(motion.T, control)) is None:
        return
    rest = np.eye(len(motion)) - reached
    if squares(rest @ motion @ rest, np.eye(len(motion))) is None:
        raise NoValueError(
            "the discounted total is infinite under every policy: part of the state that the "
            "payoff sees grows too fast for the discount, and no action can hold it"
        )
