"""Linear-quadratic-Gaussian control: the steady Kalman filter, and a regulator of its estimate.

The filter's error does not depend on the actions. So the estimates form a linear-quadratic model of
their own, with the plant's matrices, and its regulator is the plant's: the separation principle.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from catoptics.categories.euc import Euc, EucCat, Quadratic
from catoptics.categories.euc.arrays import Floats, block_diagonal, identity, tidied
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.categories.gauss import Gauss, GaussCat
from catoptics.core.arrows import Arrow, Sense, difference
from catoptics.core.errors import ModelError, NoValueError, WiringError
from catoptics.core.finite import I, Unit
from catoptics.core.objects import Boundary, R
from catoptics.core.scalars import Numbers, Real
from catoptics.dp.continuous import Regulator
from catoptics.dp.methods import solve
from catoptics.hidden.inversion import invert
from catoptics.models.continuous import GaussModel
from catoptics.models.pairs import states_and_actions
from catoptics.models.stages import stage
from catoptics.optics.construction import Optic, optics_of
from catoptics.optics.continuous import Expected
from catoptics.optics.linear_quadratic import LinearQuadratic, linear_quadratic

A = TypeVar("A")
B = TypeVar("B")
O = TypeVar("O")
U = TypeVar("U")
X = TypeVar("X")


@dataclass(frozen=True, eq=False, repr=False)
class LQG(Generic[X, U, O]):
    """Act by `regulator.policy` on the estimate, observe the next state, and call `estimator`."""

    regulator: Regulator[X, U]
    estimator: Arrow[EucCat, tuple[tuple[X, U], O], X]
    """From an estimate, the action and the next observation, to the next estimate."""
    error_cov: Floats
    """The covariance of the state about its estimate, which the filter keeps steady."""
    loop: Optic[Expected, tuple[X, X], Real, tuple[X, X], Real]
    """The plant under this controller, on pairs of an estimate and a state."""
    _average: float | None

    @property
    def filter_gain(self) -> Floats:
        """How the next estimate moves with the observation."""
        matrix = Gauss.law(Gauss.embed(self.estimator)).matrix
        return matrix[:, sum(self.regulator.gain.shape) :].copy()

    @property
    def value(self) -> Quadratic[X]:
        """The expected discounted total from an estimate, whose error is the steady one."""
        if self._average is not None:
            raise NoValueError("at discount 1, noise adds to the total for ever. Use .average")
        return self.regulator.value

    @property
    def average(self) -> float:
        """The expected payoff of a step in the long run, for a model with discount 1."""
        if self._average is None:
            raise ModelError("this model discounts. Use .value, or build it with discount=1")
        return self._average

    def __repr__(self) -> str:
        return f"<LQG controller of {self.estimator.cod}>"


def lqg(
    step: GaussModel[X, U], sense: Arrow[GaussCat, X, O], *, stable: bool | None = None
) -> LQG[X, U, O]:
    """The best controller of a linear-quadratic model whose state is seen only through `sense`.

    `stable` is as for `solve`.

    >>> plant = stage(Gauss.affine(R @ R, R, 1, 1, var=1), cost=Euc.quadratic(R @ R, 1, 2))
    >>> best = lqg(plant, Gauss.affine(R, R, 1, var=2))
    >>> [round(x, 9) for x in (best.regulator.gain.item(), best.filter_gain.item(), best.average)]
    [0.5, 0.5, 3.0]
    """
    whole = _read(step, sense)
    if free := step.symbols | sense.symbols:
        raise ModelError(f"lqg needs numbers. Fix {sorted(map(str, free))} with subs")
    error = _steady_error(whole.in_floats.kernel, sense)
    model, estimator, _ = estimates(step, sense, error)
    average = None
    if whole.discount == 1:  # Noise changes no action, and adds the same to every step.
        seen, whole = _read(model, sense), whole.in_floats
        regulator, calm = _without_noise(whole, step, stable)
        spread = (regulator.value.matrix * seen.kernel.covariance).sum()
        average = float(calm + spread + seen.payoff.constant - whole.payoff.constant)
    else:
        regulator = solve(model, stable=stable)
    loop = closed_loop(step, sense, regulator.policy, estimator)
    return LQG(regulator, estimator, Gauss.law(error).covariance, loop, average)


class Estimates(NamedTuple, Generic[X, U, O]):
    model: GaussModel[X, U]
    """How the estimate moves, and what is paid on average."""
    estimator: Arrow[EucCat, tuple[tuple[X, U], O], X]
    next_error: Numbers
    """The covariance of the error one step later."""


def estimates(
    step: GaussModel[X, U], sense: Arrow[GaussCat, X, O], error: Arrow[GaussCat, Unit, X]
) -> Estimates[X, U, O]:
    """One step of the filter, when the state is its estimate plus `error`. Symbols may be free."""
    whole, pairs, noise = _read(step, sense), states_and_actions(step), Gauss.law(error)
    about = Gaussian(identity(len(noise.mean), noise.mean), noise.mean, noise.covariance)
    blur = Gauss.generator(sense.dom, sense.dom, about, "error") @ Gauss.id(pairs.right)
    ahead = blur >> Gauss.generator(pairs, sense.dom, whole.kernel, "plant")
    posterior = Gauss.conditional(ahead >> Gauss.graph(sense))
    estimator = Gauss.mean(posterior).named("estimator")
    move = Gauss.law(Gauss.graph(ahead >> sense) >> Gauss.embed(estimator)).map(tidied)
    payoff = whole.payoff.pulled(Gauss.law(blur))
    model = _staged(Gauss.generator(pairs, sense.dom, move, "estimate"), payoff, step)
    return Estimates(model, estimator, Gauss.law(posterior).covariance)


def closed_loop(
    step: GaussModel[X, U],
    sense: Arrow[GaussCat, X, O],
    policy: Arrow[EucCat, X, U],
    estimator: Arrow[EucCat, tuple[tuple[X, U], O], X],
) -> Optic[Expected, tuple[X, X], Real, tuple[X, X], Real]:
    """The plant under any affine estimator and policy, on pairs of an estimate and a state."""
    whole, pairs, states = _read(step, sense), states_and_actions(step), sense.dom
    plant = Gauss.generator(pairs, states, whole.kernel, "plant")
    act = Gauss.graph(Gauss.embed(policy)) @ Gauss.id(states)
    act_on_both = act >> Gauss.wire(act.cod, pairs @ pairs, lambda w: (w[0], (w[1], w[0][1])))
    run = act_on_both >> Gauss.id(pairs) @ (plant >> Gauss.graph(sense))
    tell = Gauss.wire(run.cod, estimator.dom @ states, lambda w: ((w[0], w[1][1]), w[1][0]))
    paid = Gauss.law(act_on_both >> Gauss.wire(pairs @ pairs, pairs, lambda w: w[1]))
    move = run >> tell >> Gauss.embed(estimator) @ Gauss.id(states)
    return _staged(move, whole.payoff.pulled(paid), step)


def _read(step: GaussModel[X, U], sense: Arrow[GaussCat, X, O]) -> LinearQuadratic:
    is_optic = isinstance(step, Arrow) and isinstance(step.dom, Boundary)
    is_euclidean = is_optic and optics_of(step).forward.category in (Euc, Gauss)
    if not is_euclidean or not (whole := linear_quadratic(step)):
        raise WiringError(
            f"lqg needs a stage with an affine move and a quadratic payoff: not {step!r}"
        )
    Gauss.require(sense, "The sense of lqg")
    for states in states_and_actions(step).left, step.cod.forward:
        if states != sense.dom:
            raise WiringError(
                f"the sense {sense.signature} must take the states of {step}: "
                f"{difference(sense.dom, states)}"
            )
    return whole


def _staged(
    move: Arrow[GaussCat, A, B], payoff: Form, like: GaussModel[X, U]
) -> Optic[Expected, A, Real, B, Real]:
    """A stage with the discount of `like`, whose payoff is a cost if that one's is."""
    whole, paid = linear_quadratic(like), Euc.generator(move.dom, R, payoff, "u")
    assert whole is not None
    if like.sense is Sense.COST:
        return stage(move, cost=paid, discount=whole.discount)
    return stage(move, paid, whole.discount)


def _without_noise(
    whole: LinearQuadratic, step: GaussModel[X, U], stable: bool | None
) -> tuple[Regulator[X, U], Real]:
    """The undiscounted regulator, and the payoff of each step once it has come to rest."""
    pairs, (motion, drift, _), payoff = states_and_actions(step), whole.kernel.arrays, whole.payoff

    def solved(kernel: Gaussian, paid: Form, stable: bool | None) -> Regulator[X, U]:
        move = Gauss.generator(pairs, pairs.left, kernel, "plant")
        return solve(_staged(move, paid, step), stable=stable)

    try:
        return solved(Gaussian(motion, drift), payoff, stable), 0
    except NoValueError:
        # Resting may cost something. Lagrange's conditions then give the best place to rest.
        size, width = motion.shape
        rests = motion - np.eye(size, width)
        system = np.block([[2 * payoff.matrix, rests.T], [rests, np.zeros((size, size))]])
        if stable is False or np.linalg.matrix_rank(system) < len(system):
            raise
    best, prices = np.split(np.linalg.solve(system, -np.append(payoff.vector, drift)), [width])
    about = solved(Gaussian(motion, 0 * drift), Form(payoff.matrix, 0 * best, 0.0), True)
    away = Gaussian(np.eye(size), -best[:size])
    rule = away.then(Gaussian(-about.gain, best[size:]))
    bias = Quadratic(pairs.left, Form(about.value.matrix, prices, 0.0).pulled(away))
    policy = Euc.generator(pairs.left, pairs.right, rule, "policy")
    return replace(about, value=bias, policy=policy), payoff.at(best[:, None]).item()


def _steady_error(plant: Gaussian, sense: Arrow[GaussCat, X, O]) -> Arrow[GaussCat, Unit, X]:
    """The filter's Riccati equation is that of the regulator for the transposed matrices."""
    states, seen = sense.dom, Gauss.law(sense).in_floats
    pairs, size = states @ sense.cod, len(plant.mean)
    move = Euc.affine(pairs, states, plant.matrix[:, :size].T, seen.matrix.T)
    noises = block_diagonal([plant.covariance, seen.covariance])
    dual = stage(move, cost=Euc.quadratic(pairs, noises))
    # A part that has no noise and cannot be steadied is one that the filter must know exactly.
    for is_stable in True, False:
        with suppress(ModelError):
            predicted = solve(dual, stable=is_stable).value.matrix
            prior = Gaussian(np.zeros((size, 0)), np.zeros(size), predicted)
            left = Gauss.law(invert(sense, Gauss.generator(I, states, prior, "prediction")))
            error = Gaussian(prior.matrix, prior.mean, left.covariance)
            return Gauss.generator(I, states, error, "error")
    raise NoValueError(
        f"no filter has a steady error: noise drives a part of {states} that does not die away, "
        f"and that {sense} never sees"
    )
