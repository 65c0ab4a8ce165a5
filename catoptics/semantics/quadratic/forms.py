"""The Bellman operator of a linear-quadratic model, on quadratic forms and affine policies."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np

from catoptics.categories.affine import check_discount
from catoptics.categories.euc import Euc, EucCat, Quadratic
from catoptics.categories.euc.arrays import tidied
from catoptics.categories.euc.coordinates import dimension
from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.categories.euc.reading import law
from catoptics.categories.euc.values import as_arrow
from catoptics.categories.gauss import Gauss
from catoptics.core.arrows import Arrow
from catoptics.core.objects import Ob, Product
from catoptics.core.scalars import floats
from catoptics.models import policies
from catoptics.models.pairs import Acting, states_and_actions
from catoptics.optics.linear_quadratic import (
    LinearQuadratic,
    along,
    arithmetic_of,
    linear_quadratic,
)
from catoptics.semantics.interface import Period, Semantics
from catoptics.semantics.quadratic import bounds, totals
from catoptics.semantics.quadratic.convergence import where_it_sums
from catoptics.semantics.quadratic.greedy import is_definite, minimiser, not_quadratic, quadratic
from catoptics.semantics.quadratic.subspaces import denoised

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
X = TypeVar("X")


def require_linear_quadratic(optic: Arrow[C, A, B], in_floats: bool = False) -> LinearQuadratic:
    if (found := linear_quadratic(optic, in_floats)) is None:
        fault = "is not linear-quadratic, with one discount"
        if arithmetic_of(optic).is_opaque:
            fault = "holds a function with no formula, such as one that uses if, max or math"
        raise not_quadratic(f"{optic.signature} {fault}")
    check_discount(found.discount)
    return found


def _has_free_action(model: LinearQuadratic) -> bool:
    effort = floats(model.payoff.matrix[model.size :, model.size :])
    return not is_definite(effort * np.sign(effort.trace()))


@dataclass(frozen=True)
class OnForms:
    """K of a linear-quadratic optic, which is affine in the form."""

    model: LinearQuadratic

    def __call__(self, value: Form, /) -> Form:
        """Where an action is free, rounding must not pass for its effect."""
        q = self.model(value)
        if not (q.is_float and _has_free_action(self.model)):
            return q
        with np.errstate(over="ignore", invalid="ignore"):
            return Form(*map(denoised, q.arrays, self.model.absolute(value.map(abs)).arrays))

    def linearised(self, at: Form, /) -> Self:
        return self

    def fixpoint(self, start: Form, /) -> Form:
        return where_it_sums(totals.total(self.model), self.model)


class Quadratics(Semantics[Form, Gaussian]):
    """Optimal values are irrational, so only single steps and a policy's total can be exact."""

    def __init__(self, step: Acting[C, X, A, B]) -> None:
        self.step = step
        self.pairs: Product[Any, Any] = states_and_actions(step)
        self.size, self.has_choice = dimension(self.pairs.left), dimension(self.pairs.right) > 0

    @cached_property
    def operator(self) -> OnForms:
        return OnForms(require_linear_quadratic(self.step, in_floats=not self.step.symbols))

    def following(self, policy: Gaussian) -> OnForms:
        category = Gauss if policy.is_noisy else Euc
        rule = category.generator(self.pairs.left, self.pairs.right, policy, "π")
        loop = policies.policy(self.step, rule) >> self.step
        return OnForms(
            require_linear_quadratic(loop, in_floats=self.has_choice and not loop.symbols)
        )

    def cost(self, payoff: Form) -> Form:
        """A payoff as a cost, or back again."""
        return payoff if self.step.sign < 0 else payoff.map(np.negative)

    def choose(self, q: Form, keep: Gaussian | None) -> tuple[Gaussian, Form]:
        rule = minimiser(self.cost(q), self.size, keep)
        return rule, along(q, rule)

    def period(self, future: object, keep: object, future_error: float) -> Period:
        ahead = self.read(future, self.step.cod.forward)
        whole = require_linear_quadratic(self.step, ahead.is_float)
        kept = None if keep is None else self.read_policy(keep)
        rule = minimiser(self.cost(OnForms(whole)(ahead)), self.size, kept)
        value, error = whole.under(rule)(ahead).map(tidied), None
        if value.is_float:
            noise = bounds.step_rounding(whole, rule, ahead.in_floats)
            if _has_free_action(whole):  # The period before would take rounding for a cost.
                value = Form(*map(partial(denoised, share=1), value.arrays, noise.arrays))
                noise = noise.plus(noise)
            later = future.rounding if isinstance(future, Quadratic) else None
            error = bounds.carried(whole.under(rule), noise, later)
        bound = 0.0 if error is None else bounds.norm(error)
        return Period(self.write_policy(rule), Quadratic(self.pairs.left, value, error), bound)

    def read(self, given: object, dom: Ob[X]) -> Form:
        if given is None:
            return Form.linear(np.zeros(dimension(dom), object))
        if isinstance(given, Quadratic) and given.dom == dom:
            return given.form
        return quadratic(dom, given, "the q-function" if dom == self.pairs else "the value")

    def write(self, value: Form, dom: Ob[X]) -> Quadratic[X]:
        return Quadratic(dom, value)

    def read_policy(self, given: object) -> Gaussian:
        is_gauss = isinstance(given, Arrow) and given.category == Gauss
        rule = given if is_gauss else as_arrow(self.pairs.left, self.pairs.right, given, "π")
        assert isinstance(rule, Arrow)
        if (found := law(rule)) is None:
            raise not_quadratic(f"the policy {rule} is not affine")
        return found

    def write_policy(self, policy: Gaussian) -> Arrow[EucCat, object, object]:
        mean = Gaussian(policy.matrix, policy.mean) if policy.is_noisy else policy
        return Euc.generator(self.pairs.left, self.pairs.right, mean, "π")
