"""The Bellman operator of a reduced model, on which the named algorithms run.

Its values are costs, in the reduced coordinates. They become the user's only when written.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from catoptics.categories.euc import EucCat, Quadratic
from catoptics.categories.euc.arrays import largest, symmetrised
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ConvergenceError, NoValueError
from catoptics.core.objects import Ob
from catoptics.optics.linear_quadratic import LinearQuadratic, along
from catoptics.semantics.interface import Period, Semantics
from catoptics.semantics.quadratic.forms import OnForms, Quadratics
from catoptics.semantics.quadratic.greedy import minimiser
from catoptics.semantics.quadratic.optimum import Answer, homogeneous, inhomogeneous
from catoptics.semantics.quadratic.series import lyapunov_sum, squares

X = TypeVar("X")


@dataclass(frozen=True)
class Loop(OnForms):
    """The reduced model under a policy. Its cost sees all of the state, which must not grow."""

    def __call__(self, value: Form, /) -> Form:
        with np.errstate(over="ignore", invalid="ignore"):
            return self.model(value)

    def fixpoint(self, start: Form, /) -> Form:
        (kernel, cost, discount), equation = self.model, homogeneous(self.model)
        if (powers := squares(equation.kernel)) is None:
            raise NoValueError("the discounted payoffs of this policy do not sum")
        matrix, size = symmetrised(lyapunov_sum(powers, equation.cost)), self.model.size
        each = cost.constant + discount * (matrix[:size, :size] * kernel.covariance).sum()
        return inhomogeneous(matrix, size, each / (1 - discount) if discount < 1 else 0.0)


class Reduced(Semantics[Form, Gaussian]):
    def __init__(self, given: Quadratics, optimum: Answer) -> None:
        self.step, self.given, self.optimum = given.step, given, optimum
        self.model, self.target, self.level = optimum.model, optimum.value, 0.0
        if self.model.discount >= 1:
            # Sweeps do not contract the constant, which is known from the steady state.
            kernel, cost, discount = self.model
            self.model = LinearQuadratic(
                Gaussian(kernel.matrix, kernel.mean), _bare(cost), discount
            )
            self.target, self.level = _bare(optimum.value), optimum.value.constant
        self._restarts = 0

    @cached_property
    def operator(self) -> OnForms:
        return OnForms(self.model)

    def following(self, policy: Gaussian) -> Loop:
        return Loop(self.model.under(policy))

    def choose(self, q: Form, keep: Gaussian | None) -> tuple[Gaussian, Form]:
        """The optimum has no ties. A run that can go no further starts again from `safe_value`."""
        size = self.model.size
        if largest(q.matrix) <= self._ceiling and np.isfinite(q.vector.sum() + q.constant):
            with suppress(NoValueError):
                rule = minimiser(q, size)
                return rule, along(q, rule)
        rule = minimiser(q := self.operator(self.safe_value()), size)
        return rule, along(q, rule)

    @cached_property
    def _ceiling(self) -> float:
        """Sweeps of an unstable policy soon pass this, and the digits of the cost are then lost."""
        return 1e8 * largest(self.model(self.target).matrix)

    def safe_value(self) -> Form:
        """The cost of a stabilising policy, from which every algorithm falls to the optimum.

        If rounding has defeated that once, only doubling's own value is safe.
        """
        self._restarts += 1
        with suppress(ConvergenceError):
            if self._restarts == 1:
                matrix = self.optimum.equation.stable_start()
                return Form(matrix, np.zeros(len(matrix)), 0.0)
        return self.target

    def period(self, future: object, keep: object, future_error: float) -> Period:
        return self.given.period(future, keep, future_error)

    def read(self, given: object, dom: Ob[X]) -> Form:
        if given is None and not self.optimum.lifting.is_priced:
            return Form.linear(np.zeros(self.model.size), 0.0)
        value = self.optimum.lifting.reduced_value(self.given.cost(self.given.read(given, dom)))
        return value if self.model.discount < 1 else _bare(value)

    def write(self, value: Form, dom: Ob[X]) -> Quadratic[X]:
        value = Form(value.matrix, value.vector, self.level) if self.level else value
        return Quadratic(dom, self.optimum.lifting.value(value, -self.step.sign))

    def read_policy(self, given: object) -> Gaussian:
        rule = self.optimum.lifting.reduced_policy(self.given.read_policy(given))
        return rule if self.model.discount < 1 else Gaussian(rule.matrix, 0 * rule.mean)

    def write_policy(self, policy: Gaussian) -> Arrow[EucCat, object, object]:
        return self.given.write_policy(self.optimum.lifting.policy(policy))


def _bare(form: Form) -> Form:
    return Form(form.matrix, np.zeros_like(form.vector), 0.0)
