"""Flows on spaces: their optics for a length of time, and the step that has their answers."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, Self, TypeAlias, TypeVar, cast, overload

import numpy as np

from catoptics.categories.euc import Euc, Quadratic
from catoptics.categories.euc.arrays import (
    has_entries,
    is_semidefinite,
    require_covariance,
    solve_exactly,
)
from catoptics.categories.euc.category import functions_on
from catoptics.categories.euc.coordinates import dimension
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.categories.euc.reading import arithmetic, form, law
from catoptics.categories.euc.values import as_arrow
from catoptics.categories.gauss import Gauss
from catoptics.core.arrows import Sense, SomeArrow
from catoptics.core.errors import ModelError, NoValueError, WiringError
from catoptics.core.objects import R, Space
from catoptics.core.parameters import bindings
from catoptics.core.scalars import (
    Real,
    Scalar,
    brief,
    floats,
    in_common,
    is_float,
    numbers,
    substituted,
    symbols,
)
from catoptics.core.tables import is_function
from catoptics.models.flows.diffusions import BrownianTerm, Diffusion
from catoptics.models.flows.integration import integrated
from catoptics.models.flows.interface import Flow, nonnegative
from catoptics.models.flows.jumps import one_sense
from catoptics.models.flows.linear import LinearFlow
from catoptics.models.stages import stage
from catoptics.optics.construction import Optic
from catoptics.optics.linear_quadratic import LinearQuadratic

A = TypeVar("A")
D = TypeVar("D")
O = TypeVar("O")
T = TypeVar("T")
X = TypeVar("X")

_EXACT = 16
"""Coordinates up to which the step of a rational flow is made in fractions."""

ON_A_GRID = "Use a grid, with states= and actions=, or check a formula with is_value or is_optimal"


@dataclass(frozen=True, eq=False, repr=False)
class DiffusionFlow(Flow[D, X], Generic[O, D, X]):
    """A flow whose generator is a `diffusion`."""

    generator: Diffusion[O, D, X]
    payoff: SomeArrow
    """What is paid for a unit of time."""
    sense: Sense | None
    discount_rate: Real
    name: str

    advice = (
        "To follow its best policy, solve it on a grid, with states=, and give best.loop. If it is "
        "linear-quadratic or has no noise, flow.hold(dt) is a model in discrete time, and "
        "flow.under(policy)(t) is a loop"
    )

    @staticmethod
    def of(
        generator: Diffusion[O, D, X],
        payoff: object,
        sense: Sense | None,
        discount_rate: Real,
        name: str,
    ) -> DiffusionFlow[O, D, X]:
        sense = one_sense(sense, generator.sense)
        what = "the cost" if sense is Sense.COST else "the reward"
        paid = as_arrow(generator.dom, R, 0 if payoff is None else payoff, what)
        return DiffusionFlow(generator, paid, sense, discount_rate, name)

    @property
    def sign(self) -> int:
        return (self.sense or Sense.REWARD).value

    @property
    def symbols(self) -> frozenset[Scalar]:
        parts = [arrow.symbols for arrow in (self.payoff, *self.generator.arrows)]
        parts += [symbols(noise.covariance) for noise in self.generator.noises]
        return frozenset(symbols(self.discount_rate)).union(*parts)

    @overload
    def subs(self, bindings: Mapping[T, Scalar], /) -> Self: ...
    @overload
    def subs(self, symbol: object, value: Scalar, /) -> Self: ...
    @overload
    def subs(self, /, **values: Scalar) -> Self: ...
    def subs(self, /, *given: object, **values: Scalar) -> Self:
        """Fix parameters, given as symbols or by name."""
        fixed, old = bindings(given, values, self.symbols, self.name), self.generator
        noises = tuple(
            BrownianTerm(
                std.subs(fixed), require_covariance(substituted(matrix, fixed), "the noise")
            )
            for std, matrix in old.noises
        )
        new = replace(old, drift=old.drift.subs(fixed), noises=noises)
        [rate] = substituted(numbers([self.discount_rate]), fixed)
        rate = nonnegative(rate, "the discount rate")
        return replace(self, generator=new, payoff=self.payoff.subs(fixed), discount_rate=rate)

    def under(
        self: DiffusionFlow[O, tuple[X, A], X], policy: Callable[[X], A]
    ) -> DiffusionFlow[O, X, X]:
        """The closed loop, in which the action follows the state at every instant."""
        return self.closed(policy)

    def closed(self, policy: object) -> DiffusionFlow[O, X, X]:
        return cast("DiffusionFlow[O, X, X]", super().closed(policy))

    def _under(self, policy: object) -> DiffusionFlow[O, X, X]:
        if not is_function(policy):
            raise WiringError(f"on spaces a policy is a function or an arrow, not {policy!r}")
        pairs = self.generator.pairs
        acted = functions_on(pairs).graph(as_arrow(pairs.left, pairs.right, policy, "the policy"))
        generator = self.generator.after(self.generator.cod, acted)
        paid = acted >> self.payoff
        return DiffusionFlow(generator, paid, self.sense, self.discount_rate, self.name)

    @cached_property
    def _linear(self) -> LinearFlow | str:
        """Its matrices, or the reason that it has none."""
        generator, rate = self.generator, self.discount_rate
        if not generator.is_pure:
            return "it jumps, or has a finite state or action"
        constants = [rate, *(noise.covariance for noise in generator.noises)]
        in_floats = arithmetic(self.payoff, *generator.arrows).is_float
        in_floats = in_floats or any(map(is_float, constants))
        if not (drift := law(generator.drift, in_floats)):
            return "its drift is not affine"
        if not (payoff := form(self.payoff, in_floats)):
            return "its payoff is not quadratic"
        covariance = drift.covariance
        for std, matrix in generator.noises:
            if not (scale := law(std, in_floats)) or has_entries(scale.matrix):
                return "its noise is not constant"
            covariance = covariance + np.multiply(
                *in_common(np.outer(scale.mean, scale.mean), matrix)
            )
        found = LinearFlow(Gaussian(drift.matrix, drift.mean, covariance), payoff, rate)
        return found._replace(discount_rate=floats(rate).item()) if in_floats else found

    @property
    def is_linear(self) -> bool:
        """Whether it is linear-quadratic."""
        return isinstance(self._linear, LinearFlow)

    # The regulator.

    @cached_property
    def step(self) -> SomeArrow:
        if isinstance(linear := self._linear, str):
            raise ModelError(f"{self} has no closed form, since {linear}. {ON_A_GRID}")
        if self.symbols and not self.is_closed:
            raise ModelError(
                f"{self} has the free symbols {sorted(map(str, self.symbols))}. Fix them with "
                "subs, or check a formula of your own with is_value and is_optimal"
            )
        if not self.is_closed:
            effort = -self.sign * floats(linear.payoff.matrix[linear.size :, linear.size :])
            if not is_semidefinite(effort - np.diag(1e-12 * effort.diagonal() + 1e-300)):
                raise NoValueError(
                    f"{self} has no best policy unless every action has a quadratic cost: in "
                    "continuous time a free one is taken without limit. Give it a cost, or bound "
                    "it with states= and actions=, or solve flow.hold(dt)"
                )
        is_large = linear.size > _EXACT and not self.symbols
        return self._stage((linear.in_floats if is_large else linear).midpoint())

    def read(self, result: T) -> T:
        """The step has the flow's value. The policy is the one that is greedy for it."""
        value, linear = getattr(result, "value"), self._linear  # noqa: B009
        assert isinstance(value, Quadratic) and isinstance(linear, LinearFlow)
        if self.is_closed:
            self._require_summable(linear.motion, linear.payoff)
            return result
        linear, size = linear.in_floats, linear.size
        matrix, vector, _ = linear.payoff.plus(linear.change(value.form.in_floats)).arrays
        pull = np.column_stack([matrix[size:, :size], vector[size:] / 2])
        best = 0.0 - np.linalg.solve(matrix[size:, size:], pull)
        rule = Gaussian(best[:, :size], best[:, size])
        self._require_summable(*LinearQuadratic(*linear).under(rule)[:2])
        pairs = self.generator.pairs
        policy = Euc.generator(pairs.left, pairs.right, rule, "π")
        return replace(result, policy=policy, _step=self)  # type: ignore[type-var]

    def _require_summable(self, motion: Gaussian, payoff: Form) -> None:
        """The step tells truly whether quadratic terms have a total, but not linear ones."""
        if not has_entries(payoff.vector):
            return
        if self.symbols:
            if solve_exactly(payoff.matrix, payoff.vector[:, None]) is None:
                raise ModelError(
                    f"the payoff of {self} is linear along some direction, so give its symbols "
                    "values, or check a formula of your own with is_value"
                )
            return
        from scipy.linalg import schur

        slope, rate = floats(payoff.vector), float(self.discount_rate)
        _, modes, count = schur(floats(motion.matrix), sort=lambda x, _: x >= rate * (1 - 1e-12))
        if rate and (abs(slope @ modes[:, :count]) > 1e-9 * np.linalg.norm(slope)).any():
            raise NoValueError(
                f"the total of {self} is infinite: its payoff grows at least as fast as the "
                f"discount rate {brief(self.discount_rate)} shrinks it"
            )

    def _stage(self, whole: LinearQuadratic) -> SomeArrow:
        dom, cod = self.generator.dom, self.generator.cod
        category = Gauss if self.generator.noises else Euc
        move = category.generator(dom, cod, whole.kernel, self.name)
        return self.paying(move, Euc.generator(dom, R, whole.payoff, "u"), whole.discount)

    def paying(self, move: SomeArrow, paid: SomeArrow, discount: Real) -> SomeArrow:
        """A stage whose payoff is a reward or a cost, as the flow's is."""
        if self.sense is Sense.COST:
            return stage(move, cost=paid, discount=discount, name=self.name)
        return stage(move, paid if self.sense else 0, discount, name=self.name)

    # Its optics.

    def hold(
        self: DiffusionFlow[O, tuple[X, A], X], dt: Scalar
    ) -> Optic[O, tuple[X, A], Real, X, Real]:
        """The model in which each action is held for a time `dt`."""
        if self.is_closed:
            raise WiringError(f"{self!r} has no actions to hold. Call it with a time")
        return self._over(dt, "dt")

    def __call__(self: DiffusionFlow[O, X, X], time: Scalar) -> Optic[O, X, Real, X, Real]:
        """The optic of a closed flow for a length of time: `f(s) >> f(t)` is `f(s + t)`."""
        if not self.is_closed:
            raise WiringError(f"{self!r} has actions to choose. {Flow.advice}")
        return self._over(time, "the time")

    def _over(self, given: Scalar, what: str) -> SomeArrow:
        time = nonnegative(given, what)
        if free := self.symbols | symbols(time):
            raise ModelError(
                f"{self} is integrated in floats, so fix {min(map(str, free))} with subs"
            )
        if isinstance(linear := self._linear, str):
            if self.generator.noises or not self.generator.is_pure:
                raise ModelError(
                    f"the law of {self} after a time has no closed form, since {linear}. "
                    + ON_A_GRID
                )
            return self._integrated(float(time))
        linear, dom = linear.in_floats, self.generator.dom
        with np.errstate(over="ignore", invalid="ignore"):
            whole = linear.holding().over(float(time))
        if not all(np.isfinite(x).all() for x in (*whole.kernel.arrays, *whole.payoff.arrays)):
            raise ModelError(f"in a time of {brief(time)}, {self} grows past the range of floats")
        if not (self.is_closed and linear.motion.is_noisy):
            return self._stage(whole._replace(kernel=whole.kernel.marginal(slice(linear.size))))
        # Optics are equal only if their payoffs agree given both ends, so the noise is drawn first.
        end, paid = linear.bridge(float(time))
        noise = Space[object]("noise", end.matrix.shape[1] - linear.size)
        draw = Gauss.graph(
            Gauss.affine(dom, noise, np.zeros((noise.dimension, linear.size)), var=1)
        )
        move = Gauss.generator(draw.cod, dom, end, self.name)
        rest = self.paying(move, Euc.generator(draw.cod, R, paid, "u"), whole.discount)
        return (stage(draw) >> rest).named(self.name)

    def _integrated(self, time: float) -> SomeArrow:
        cod, rate = self.generator.cod, float(self.discount_rate)
        reach = integrated(self.generator.drift, self.payoff, rate, time)
        rows, discount = np.eye(dimension(reach.cod)), math.exp(-rate * time)
        state = Euc.affine(reach.cod, cod, rows[: dimension(cod)])
        paid = Euc.affine(reach.cod, R, discount * rows[-1])
        return (stage(reach) >> self.paying(state, paid, discount)).named(self.name)


DiffusionModel: TypeAlias = DiffusionFlow[O, tuple[X, A], X]
"""A controlled diffusion with states `X` and actions `A`."""

SomeDiffusionFlow: TypeAlias = DiffusionFlow[Any, Any, Any]
