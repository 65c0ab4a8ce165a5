"""The verifier's questions, for a model on Euclidean spaces.

K runs on a symbolic state. The conditions that mention the action say which actions are legal, and
the others which states and parameters are meant. What is known of the state, by its conditions or
its symbols' assumptions, is used of the next state only once that is proved to meet them.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import sympy
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from catoptics.categories.affine import check_discount
from catoptics.categories.euc.category import retagged
from catoptics.categories.euc.coordinates import dimension, finite_rows
from catoptics.categories.euc.formulas import slope, unknowns
from catoptics.categories.euc.maps import Gaussian
from catoptics.categories.euc.reading import Shock, arithmetic
from catoptics.categories.euc.values import Quadratic, as_arrow
from catoptics.categories.gauss import Gauss
from catoptics.categories.stoch import Stoch
from catoptics.categories.stoch.category import NoClosedFormError
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import (
    ClaimError,
    LimitError,
    ModelError,
    NoValueError,
    UndecidedError,
    WiringError,
)
from catoptics.core.objects import R
from catoptics.core.scalars import number
from catoptics.models import policies
from catoptics.models.pairs import states_and_actions
from catoptics.optics.construction import optics_of, representative
from catoptics.optics.costates import K
from catoptics.optics.linear_quadratic import linear_quadratic
from catoptics.optics.stages import pieces
from catoptics.prover import Verdict
from catoptics.semantics.quadratic.forms import require_linear_quadratic
from catoptics.semantics.quadratic.totals import total
from catoptics.verify import variables
from catoptics.verify.deviations import no_better_action, no_ponzi_scheme
from catoptics.verify.domains import (
    Domain,
    Obligation,
    conjuncts,
    equal,
    exact,
    first_failure,
    in_turn,
    mentioning,
    replaced,
)
from catoptics.verify.execution import (
    among_labels,
    definedness,
    on_support,
    require_formulas,
    results,
)
from catoptics.verify.transversality import by_drift, transversality
from catoptics.verify.validity import domain_of, float_in


class Keywords(NamedTuple):
    """The caller's arguments that only a Euclidean model takes."""

    state: object = None
    action: object = None
    bound: object = None


class ContinuousQuestion:
    """A loop, the model that it closes if that matters, and a claimed value."""

    def __init__(
        self,
        step: SomeArrow,
        policy: Any,
        value: object,
        given: object,
        keywords: Keywords,
        any_action: bool,
        parts: Sequence[SomeArrow] = (),
    ) -> None:
        """`any_action` is whether the question is also about actions that the policy avoids.
        `parts` are any arrows of the model that `step` does not hold."""
        parameters = step.symbols.union(*(part.symbols for part in parts))
        self._step, self._space, self._bound = step, step.cod.forward, keywords.bound
        self._state = variables.named(self._space, keywords.state, "state")
        if not self._state:
            strays = [policy, value, self._bound]
            variables.refuse_strays("the policy, the value or the bound", strays, parameters)
        self._choose = None
        if policy is not None:
            actions = states_and_actions(step).right
            policy = variables.as_function(self._space, actions, self._state, policy)
            self._choose = policies.policy(step, policy)
        self._loop = step if self._choose is None else self._choose >> step
        triple = representative(self._loop)
        require_formulas(triple.forward, triple.backward)

        self._is_formula = variables.is_formula(value)
        value = own_value(self._loop) if value is None else value
        self._is_summable = value is not None
        self._law = value if isinstance(value, Arrow) and value.category == Gauss else None
        if self._law is not None and optics_of(step).backward.category != Gauss:
            raise WiringError(f"the values of {step} are expectations, so give a function")
        mean = value if self._law is None else Gauss.mean(self._law)
        self._claimed = self._function(mean if self._is_summable else 0, "the value")
        require_formulas(self._claimed)

        taken = parameters | self._loop.symbols | (self._law or self._claimed).symbols
        self._state = self._state or variables.fresh("x", self._space, taken)
        self._action: list[Symbol] = []
        if any_action:
            self._action = variables.named(actions, keywords.action, "action")
            self._action = self._action or variables.fresh("a", actions, taken | {*self._state})
        if len({*(own := self._state + self._action)} - taken) < len(own):
            raise ClaimError(
                f"The state and the action need symbols of their own, not {own}: each must differ "
                "from the others, and from those in the model and in any function that you give."
            )
        facts = list(conjuncts(given))
        if keywords.state is None or (any_action and keywords.action is None):
            variables.refuse_strays("given", facts, taken | {*own})
        self._legal = mentioning(facts, self._action)
        self._domain = domain_of(
            [self._loop, self._law or self._claimed, *parts],
            None if given is None else [fact for fact in facts if fact not in self._legal],
            self._state,
            (rate for rate in map(_discount, pieces(self._loop)) if rate is not None),
        )
        self._assumed = list(variables.assumptions(self._state))
        self._confines = [*self._assumed, *mentioning(self._domain.facts, self._state)]
        self._domain = self._domain.where(*among_labels(self._space, self._state))
        self._legal += among_labels(actions, self._action) if any_action else []

    @cached_property
    def _value(self) -> Expr:
        return results(self._claimed, self._state)[0]

    def _function(self, given: object, name: str) -> SomeArrow:
        function = variables.as_function(self._space, R, self._state, given)
        return as_arrow(self._space, R, function, name)

    def _point(self, optic: SomeArrow) -> list[Symbol]:
        """The state for a loop or a policy, and the state and the action for a step."""
        return [*self._state, *self._action][: dimension(optic.dom.forward)]

    def _backup(self, optic: SomeArrow, value: SomeArrow) -> Expr:
        return _backup(optic, value, self._point(optic))

    def _expected(self, value: Expr) -> Expr:
        """The linear part of K, `β E value(next)`, for a loop that stays in the domain."""
        weight = sympy.Dummy("t", real=True)
        return self._backup(self._loop, self._function(weight * value, "the value")).diff(weight)

    def fixpoint(self) -> Iterator[Verdict]:
        if self._is_formula and (exits := self._exits(self._loop, self._assumed, self._domain)):
            raise UndecidedError(
                f"the value is an expression that assumes {sympy.And(*self._assumed)}, and the "
                f"next state {exits}. Give the value as a function, or move the sign to given="
            )
        yield from in_turn(self._definedness, self._bellman_equation)

    def _bellman_equation(self) -> Iterator[Verdict]:
        improved = self._backup(self._loop, self._claimed)
        bellman = [Obligation(equal(improved, self._value), "the Bellman equation fails")]
        if self._law is not None:
            variances = map(_variance, (K(self._loop)(self._law), self._law))
            failure = "the covariances of the value and of K of it differ"
            bellman.append(Obligation(equal(*variances), failure))
        yield self._domain.judge(bellman)

    def _definedness(self) -> Iterator[Verdict]:
        """That each function in the Bellman equation is defined where it is called."""
        triple, state = representative(self._loop), self._state
        ahead = Stoch.id(triple.residual) @ Stoch.embed(self._claimed)
        whole = Stoch.embed(triple.forward) >> ahead >> retagged(triple.backward, Stoch)
        shocks = list[Shock]()
        claims = list(definedness(whole, state, shocks))
        doubts = [x for x in claims if any(x.statement.has(*s.variables) for s in shocks)]
        sure = [claim for claim in claims if claim not in doubts]
        if all(isinstance(shock.source, Gaussian) for shock in shocks):
            sure = list(definedness(whole, state))  # Normal noise may fall at its mean.
        yield self._domain.judge([*definedness(self._claimed, state), *sure])
        for statement, failure in doubts:
            if not on_support(self._domain, shocks).shows(statement, share=1):
                yield Verdict("undecided", f"it may be that {failure} for some of the noise")

    def convergence(self) -> Iterator[Verdict]:
        if (discount := _discount(self._loop)) is not None:
            check_discount(number(discount), most=1)
        self._require_monotone(self._loop, self._domain)
        self._require_staying(self._loop, self._domain, "the policy")
        value, domain = self._value, self._domain
        is_finite = dict(zip(self._state, finite_rows(self._space), strict=True))
        state = sorted(self._state, key=is_finite.__getitem__)  # Slopes are read along the first.
        if self._bound is None:
            yield transversality(value, self._expected, state, domain)
        else:
            require_formulas(bound := self._function(self._bound, "the bound"))
            if arithmetic(bound).is_float:
                raise float_in("the bound")
            yield by_drift(value, self._expected, results(bound, state)[0], domain)
        if self._law is not None:
            # The return is its first n payoffs plus βⁿ V(xₙ), whose second moment must vanish too.
            square, rate = value**2 + _variance(self._law), self._expected(sympy.S.One)
            if not transversality(square, lambda v: rate * self._expected(v), state, domain).proved:
                yield Verdict("undecided", "its mean is the value's, but the variance may grow")

    def own_value(self) -> Iterator[Verdict]:
        """That the formula which was found here is the policy's value."""
        if self._is_summable:
            verdict = first_failure(in_turn(self.fixpoint, self.convergence), "it has a value")
        else:
            verdict = self._domain.prove(False)  # Its witness is a point of the domain.
        yield self._at_witness(verdict) if verdict.refuted else verdict

    def _at_witness(self, verdict: Verdict) -> Verdict:
        """Where the generic formula fails, the totals may still have a limit. Sum them there."""
        loop = self._loop.subs({symbol: verdict.witness[symbol] for symbol in self._loop.symbols})
        try:
            total(require_linear_quadratic(loop))
        except NoValueError as fault:
            if not self._confines:  # Otherwise the totals may diverge only outside the domain.
                point = {s: x for s, x in verdict.witness.items() if s not in self._state}
                return Verdict("refuted", f"the policy has no value ({fault})", point)
        why = verdict.explanation if self._is_summable else "it diverges for some states or symbols"
        return Verdict("undecided", f"give the value, as the usual formula does not serve: {why}")

    def optimality(self) -> Iterator[Verdict]:
        """To be asked once the value is known to be the policy's."""
        step, state, action = self._step, self._state, self._action
        yield from self._legality()
        self._require_monotone(step, self._pairs)
        self._require_staying(step, self._pairs, "a legal action")
        sign = step.sign
        value, q_value = sign * self._value, sign * self._backup(step, self._claimed)
        yield no_better_action(q_value, value, self._chosen, self._legal, self._domain, self._pairs)
        reward = sign * self._backup(step, self._function(0, "zero"))
        yield no_ponzi_scheme(value, reward, _discount(step), state, action, self._pairs)

    @cached_property
    def _choice(self) -> tuple[dict[Symbol, Expr], list[Shock]]:
        """The policy's action, in terms of the state and of any shocks that it draws."""
        assert self._choose is not None
        pair, shocks = self._next(self._choose)
        return dict(zip(self._action, pair[len(self._state) :], strict=True)), shocks

    @property
    def _chosen(self) -> dict[Symbol, Expr]:
        return self._choice[0]

    def _legality(self) -> Iterator[Verdict]:
        if legal := [*variables.assumptions(self._action), *self._legal]:
            chosen, shocks = self._choice
            failure = "the policy's action is not legal"
            claims = [Obligation(replaced(fact, chosen), failure) for fact in legal]
            verdict = on_support(self._domain, shocks).judge(claims)
            if shocks and not verdict.proved:  # The witness may have no chance.
                raise UndecidedError("the policy is noisy, and may draw an illegal action")
            yield verdict

    @cached_property
    def _pairs(self) -> Domain:
        symbols = self._domain.symbols | {*self._action}
        return Domain.of([*self._domain.facts, *self._legal], symbols)

    def _require_monotone(self, optic: SomeArrow, domain: Domain) -> None:
        """That the backward pass is `r -> u + β r` with `β >= 0`, whatever the noise was."""
        triple, future = representative(optic), sympy.Dummy("r", real=True)
        shocks = list[Shock]()
        kept = results(triple.forward, self._point(optic), shocks)[: dimension(triple.residual)]
        rate = slope(results(triple.backward, [*kept, future], shocks)[0], future)
        domain = on_support(domain, shocks)
        if rate is None or not domain.shows(sympy.Ge(rate, 0, evaluate=False), share=1):
            raise UndecidedError(f"{optic} is not known to add a payoff to a discounted future")

    def _require_staying(self, optic: SomeArrow, domain: Domain, mover: str) -> None:
        """What is proved of the states of the domain says nothing once it is left."""
        if exits := self._exits(optic, self._confines, domain):
            raise UndecidedError(f"under {mover}, the next state {exits}")

    def _exits(self, optic: SomeArrow, conditions: Sequence[Boolean], domain: Domain) -> str | None:
        """How the next state may break these conditions on the state, unless it cannot."""
        if not conditions:
            return None
        state, shocks = self._next(optic)
        following = dict(zip(self._state, state, strict=True))
        verdict = on_support(domain, shocks).prove([replaced(f, following) for f in conditions])
        if verdict.refuted and shocks:
            return "may leave the domain, for some of the noise"
        if verdict.refuted:
            return f"leaves the domain{verdict.place}"
        return None if verdict.proved else f"may leave the domain ({verdict.reason})"

    def _next(self, optic: SomeArrow) -> tuple[list[Expr], list[Shock]]:
        """What the forward pass hands on, in terms of its shocks."""
        triple, shocks = representative(optic), list[Shock]()
        emitted = results(triple.forward, self._point(optic), shocks)
        return emitted[dimension(triple.residual) :], shocks


def _backup(
    optic: SomeArrow, value: SomeArrow | Callable[[object], Expr], point: Sequence[Expr]
) -> Expr:
    """`K(optic)(value)` at a point."""
    with suppress(NoClosedFormError):
        improved = as_arrow(optic.dom.forward, R, K(optic)(value), "K of the value")
        if not arithmetic(improved).is_opaque:
            return results(improved, point)[0]
    triple = representative(optic)
    require_formulas(triple.forward, triple.backward)
    raise UndecidedError(f"an expectation over the noise of {optic} has no known closed form")


def _variance(value: SomeArrow) -> Expr:
    return exact(Gauss.law(value).covariance.item())


def own_value(loop: SomeArrow) -> object:
    """A linear-quadratic loop's value for generic symbols, or `None` if its totals diverge."""
    advice = "so its value cannot be found here. Give it, as in is_optimal(step, policy, value)"
    if linear_quadratic(loop) is None:
        raise ModelError(f"{loop} is not linear-quadratic, {advice}")
    try:
        return Quadratic(loop.dom.forward, total(require_linear_quadratic(loop)))
    except NoValueError:
        return None
    except LimitError:
        raise LimitError(f"{loop} has too many coordinates, {advice}") from None


def _discount(optic: SomeArrow) -> Expr | None:
    """The factor by which K scales a constant, or `None` unless that is one number."""
    future, *point = unknowns(1 + dimension(optic.dom.forward))
    rate = slope(_backup(optic, lambda _: future, point), future)
    return None if rate is None or rate.has(*point) else rate
