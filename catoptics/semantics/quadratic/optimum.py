"""The best policy for ever in a linear-quadratic model of costs: reduce, double, and lift back.

There are two questions. The least cost is the limit of finite horizons. The stabilising cost is the
least among policies under which the discounted state `β^(t/2) x` does not grow geometrically. For a
convex cost they differ just if the zero dynamics have a growing mode that a costly action can hold.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from catoptics.categories.euc.arrays import largest
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.core.errors import ConvergenceError, ModelError, NoValueError
from catoptics.core.scalars import Numbers, Real, brief, floats
from catoptics.optics.linear_quadratic import LinearQuadratic
from catoptics.semantics.quadratic import bounds
from catoptics.semantics.quadratic.change_of_variables import Lifting
from catoptics.semantics.quadratic.decomposition import ZeroDynamics, reduced, uncontrollable
from catoptics.semantics.quadratic.greedy import no_optimum
from catoptics.semantics.quadratic.riccati import UNBOUNDED, Riccati, RiccatiStep, ill_conditioned
from catoptics.semantics.quadratic.series import growing, is_stable, lyapunov_sum, squares
from catoptics.semantics.quadratic.subspaces import ROUNDING


class TwoAnswersError(ModelError):
    """The least cost and the stabilising cost differ. It is told what grows, and how fast."""

    def __str__(self) -> str:
        return (
            f"this model has two answers. Its best policy lets {''.join(self.args)}, which the "
            "discount does not outweigh and the payoff does not see. Use solve with stable=True "
            "for the best policy that holds that growth, as a transversality condition would, or "
            "with stable=False to allow it"
        )


class _Attempt(NamedTuple):
    step: RiccatiStep
    change: Numbers
    rounding: Numbers


class Answer:
    """The answer to one of the two questions, in the reduced coordinates that `lifting` undoes."""

    def __init__(self, model: LinearQuadratic, stable: bool) -> None:
        if stable and len(growing(uncontrollable(model.kernel.matrix)[1], model.discount)):
            raise NoValueError(
                "no policy is stable: part of the state grows too fast for the discount, and no "
                "action can hold it. stable=False allows that, if the payoff does not see it"
            )
        self.stable, self.reduction = stable, reduced(model, stable)
        self.model, self.lifting = self.reduction.model.in_floats, Lifting(self.reduction)
        kernel, cost, discount = self.model
        self.equation = Riccati(kernel.matrix * discount**0.5, cost.matrix)
        with np.errstate(all="ignore"):
            step, error = self._solved()
        size, gain = self.model.size, step.graph[len(step.value) :]
        level, level_error = self._level(step, error)
        self.value = inhomogeneous(step.value, size, level)
        self.rule = Gaussian(gain[:, :size], gain[:, size:].sum(axis=1))
        self.error_bound = self.lifting.error_bound(
            inhomogeneous(error, size, level_error), self.value
        )

    def _start(self) -> Numbers:
        """A terminal cost from which value iteration reaches the value's matrix."""
        if not self.stable:
            is_convex = self.reduction.is_convex
            return self.equation.convex_start() if is_convex else self.equation.zero_start()
        try:
            return self.equation.stable_start()
        except ConvergenceError:
            self._require_stabilisable()
            raise

    def _solved(self) -> tuple[RiccatiStep, Numbers]:
        """Doubling, repeated from its own result for as long as that halves the residual."""
        equation, start, is_convex = (
            homogeneous(self.model),
            self._start(),
            self.reduction.is_convex,
        )
        best: _Attempt | None = None
        if len(start) < len(equation.kernel):
            start = np.pad(start, (0, 1))
        while (value := equation.doubled(start, is_convex or best is not None)) is not None:
            step = equation.backup(value)
            change = np.abs(step.value - value)
            if best and not largest(change) < largest(best.change) / 2:
                break
            best, start = _Attempt(step, change, bounds.rounding(equation, value, step)), step.value
            if (best.change <= best.rounding).all():
                break
        error = bounds.excess(equation, best.step, best.change + best.rounding) if best else None
        if best is None or error is None or not largest(error) <= 1e-6 * largest(best.step.value):
            self._require_stabilisable()  # Rounding can give an action a hold that it lacks.
        if best is None and not is_convex:
            raise no_optimum(UNBOUNDED)
        if best is None or error is None:
            raise ill_conditioned()
        return best.step, error

    def _require_stabilisable(self) -> None:
        kernel, _, discount = self.reduction.model
        if not is_stable(motion := uncontrollable(kernel.matrix)[1], discount):
            if not self.reduction.is_convex and self.equation.settles():
                raise ill_conditioned()  # A product of a growing and a shrinking mode can sum.
            growth = float(discount) * largest(np.linalg.eigvals(floats(motion))) ** 2
            raise NoValueError(
                "the discounted payoffs do not sum, and the total is infinite under every policy: "
                f"each is up to {growth:.6g} times the last, in a part of the state that no "
                "action can hold"
            )

    def _level(self, step: RiccatiStep, error: Numbers) -> tuple[float, float]:
        """What the noise and the constant cost add to the value, and the error of that."""
        (kernel, cost, discount), size = self.model, self.model.size
        noise, doubt = (
            float((matrix[:size, :size] * kernel.covariance).sum()) if kernel.is_noisy else 0.0
            for matrix in (step.value, error)
        )
        if (gap := float(1 - self.reduction.model.discount)) > 0:
            level, doubt = (cost.constant + discount * noise) / gap, discount * doubt / gap
            doubt += (self.reduction.level_error + bounds.rounding_share(size) * abs(level)) / gap
            return level, doubt
        if not kernel.is_noisy and cost.constant == 0:
            return 0.0, 0.0
        # The total is finite only if a constant cancels the mean cost of the stationary noise.
        powers = squares((kernel.matrix @ step.graph).T) or []
        spread = lyapunov_sum(powers, kernel.covariance)
        terms = step.graph.T @ cost.matrix @ step.graph * spread
        each = cost.constant + terms.sum()
        if abs(each) > ROUNDING * abs(terms).sum():
            raise NoValueError(
                f"the total is infinite: the discount is {brief(discount)}, and the payoff of each "
                f"step tends to {abs(each):.6g} in size. Use a discount below 1, or solve_horizon"
            )
        if discount > 1 and len(step.compliance) and terms.any():
            raise no_optimum(UNBOUNDED)
        return -float((step.value * spread).sum()), float((error * spread).sum())


def homogeneous(model: LinearQuadratic) -> Riccati:
    """Linear terms become quadratic ones, of one more coordinate that stays at 1."""
    kernel, cost, size = model.kernel.matrix, model.payoff.matrix, model.size
    if model.kernel.mean.any() or model.payoff.vector.any():
        half = np.insert(model.payoff.vector / 2, size, 0)
        cost = np.insert(np.insert(cost, size, 0, axis=0), size, half, axis=1)
        cost[size] = half
        kernel = np.insert(kernel, size, model.kernel.mean, axis=1)
        kernel = np.vstack([kernel, np.eye(1, len(cost), size)])
    return Riccati(kernel * model.discount**0.5, cost)


def inhomogeneous(matrix: Numbers, size: int, level: float) -> Form:
    """The inverse of `homogeneous`, on a value, to which it adds `level`."""
    if len(matrix) == size:
        return Form(matrix, np.zeros(size), level)
    return Form(matrix[:size, :size], 2 * matrix[size, :size], level + float(matrix[size, size]))


def optimum(model: LinearQuadratic, stable: bool | None, states: str) -> Answer:
    """The stabilising or the least cost. With `stable=None`, they must not differ."""
    if stable is not None or model.size == len(model.payoff.vector):
        return Answer(model, bool(stable))
    try:
        least = Answer(model, stable=False)
    except NoValueError as fault:
        try:
            Answer(model, stable=True)
        except (NoValueError, ConvergenceError):
            raise fault from None
        raise NoValueError(
            f"{fault}. Among the policies that keep {states} from growing there is a best one: "
            "for that, use solve with stable=True"
        ) from None
    if (unseen := least.reduction.unseen) and len(unseen.growing(model.discount)):
        try:
            with suppress(ConvergenceError):
                Answer(model, stable=True)
        except NoValueError:
            return least
        raise _ambiguity(unseen, least.model.discount, states)
    return least


def _ambiguity(unseen: ZeroDynamics, discount: Real, states: str) -> ModelError:
    follow = floats(unseen.feedback(discount))
    roots, vectors = np.linalg.eig(floats(unseen.kernel) @ follow)
    fastest, size = np.abs(roots).argmax(), unseen.size
    direction = (floats(unseen.motions.rows.T) @ follow @ vectors[:, fastest])[:size]
    direction = (direction / direction[np.abs(direction).argmax()]).real.round(3) + 0.0
    along = f" along ({', '.join(f'{entry:g}' for entry in direction)})" if size > 1 else ""
    speed = f" by a factor of {abs(roots[fastest]):.6g} each period"
    return TwoAnswersError(f"{states} grow{along}", speed)
