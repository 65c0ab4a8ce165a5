"""The verifier's questions, for a model on Euclidean spaces.

K runs on a symbolic state. The conditions that mention the action say which actions are legal, and
the others which states and parameters are meant.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import sympy

from catoptics.categories.euc.coordinates import dimension, flattened, nested
from catoptics.categories.euc.formulas import slope, unknowns
from catoptics.categories.euc.reading import is_noisy
from catoptics.categories.euc.values import Quadratic, as_arrow
from catoptics.categories.gauss import Gauss, Noisy
from catoptics.categories.gauss.noisy import retagged
from catoptics.core.arrows import Arrow, Sense, SomeArrow
from catoptics.core.errors import ClaimError, NoValueError, UndecidedError, WiringError
from catoptics.core.objects import R, SomeOb
from catoptics.core.scalars import is_symbolic
from catoptics.dp.continuous.regulators import plant_of
from catoptics.models import policies
from catoptics.models.pairs import states_and_actions
from catoptics.optics.construction import optics_of, representative
from catoptics.optics.costates import K
from catoptics.optics.stages import pieces
from catoptics.prover import Verdict
from catoptics.semantics.quadratic.totals import total
from catoptics.verify.deviations import no_better_action, no_gain_by_waiting
from catoptics.verify.domains import Domain, Obligation, conjuncts, equal, exact, first_failure
from catoptics.verify.equations import equations
from catoptics.verify.execution import definedness, fresh, require_formulas, results
from catoptics.verify.regions import is_plain
from catoptics.verify.transversality import tail_vanishes
from catoptics.verify.validity import domain_of


class ContinuousQuestion:
    """A loop, the model that it closes if that matters, and a claimed value."""

    def __init__(
        self, step: SomeArrow, policy: Any, value: Any, given: object, **named: object
    ) -> None:
        """`named` holds the caller's `state`, `action` and `bound`, each of which may be `None`."""
        self._step, self._space, self._bound = step, step.cod.forward, named.get("bound")
        self._state = _coordinates(self._space, named.get("state"), "state")
        if not self._state:
            _refuse_strays("the policy or the value", [policy, value], step.symbols)
        self._choose = None if policy is None else policies.policy(step, self._function(policy))
        self._loop = step if self._choose is None else self._choose >> step
        if value is None:
            value = Quadratic(self._space, total(plant_of(self._loop)))
        self._law = value if isinstance(value, Arrow) and value.category == Gauss else None
        if self._law is not None and optics_of(step).backward.category != Gauss:
            raise WiringError(f"the values of {step} are expectations, so give a function")
        mean = self._function(value) if self._law is None else Gauss.mean(value)
        self._claimed = claimed = as_arrow(self._space, R, mean, "the value")
        triple = representative(self._loop)
        require_formulas(claimed, triple.forward, triple.backward)

        taken = self._loop.symbols | (self._law or claimed).symbols
        self._state = self._state or fresh("x", dimension(self._space), taken)
        self._action: list[Any] = []
        if "action" in named:
            actions = states_and_actions(step).right
            self._action = _coordinates(actions, named["action"], "action")
            self._action = self._action or fresh("a", dimension(actions), taken | {*self._state})
        if len({*self._state, *self._action} - taken) < len(own := self._state + self._action):
            raise ClaimError(f"The state and the action need symbols of their own, not {own}.")
        facts = list(conjuncts(given))
        if None in (named.get("state"), named.get("action", ())):
            _refuse_strays("given", facts, taken | {*own})
        self._legal = [fact for fact in facts if is_symbolic(fact) and fact.has(*self._action)]
        self._domain = domain_of(
            [self._loop, self._law or claimed],
            None if given is None else [fact for fact in facts if fact not in self._legal],
            self._state,
            (rate for rate in map(_discount, pieces(self._loop)) if rate is not None),
        )
        self._value = self._at(claimed, self._state)

    def _function(self, given: Any) -> Any:
        """An expression in the state, as a function of it. Anything else is left as it is."""
        parts = given if isinstance(given, tuple) else (given,)
        if not self._state or not any(map(is_symbolic, parts)):
            return given

        def function(element: Any) -> Any:
            at = dict(zip(self._state, map(exact, flattened(self._space, element)), strict=True))
            outputs = tuple(exact(part).xreplace(at) for part in parts)
            return outputs if isinstance(given, tuple) else outputs[0]

        return function

    @staticmethod
    def _at(function: Any, coordinates: Sequence[Any]) -> Any:
        return exact(function(nested(function.dom, coordinates)))

    def _pulled(self, optic: SomeArrow, value: Any) -> Any:
        """K, on expressions."""
        return self._at(K(optic)(self._function(exact(value))), self._point(optic))

    def _shift(self, value: Any) -> Any:
        """The linear part of K: the expected value of the next state, discounted."""
        weight = sympy.Dummy("t", real=True)
        return self._pulled(self._loop, weight * value).diff(weight)

    def fixpoint(self) -> Iterator[Verdict]:
        if self._law is None:
            improved = self._pulled(self._loop, self._value)
            claims = [Obligation(equal(improved, self._value), "the Bellman equation fails")]
        else:
            claims = [
                Obligation(statement, f"between K of it and itself, {failure}")
                for statement, failure in equations(K(self._loop)(self._law), self._law)
            ]
        yield self._domain.judge([*self._definedness(self._loop), *claims])

    def convergence(self) -> Iterator[Verdict]:
        self._require_affine(self._loop, self._domain)
        self._require_staying(self._loop, self._domain, "the policy")
        if self._bound is not None:
            yield self._within_bound()
        else:
            yield tail_vanishes(self._value, self._shift, self._state, self._domain)
        if self._law is not None:
            # The variance of the tail must vanish as well. That is enough, and may be too much.
            square, rate = self._value**2 + Gauss.law(self._law).covariance.item(), self._shift(1)
            spread = tail_vanishes(
                square, lambda v: rate * self._shift(v), self._state, self._domain
            )
            if not spread.proved:
                yield Verdict("undecided", "its mean is the value's, but the variance may grow")

    def own_value(self) -> Iterator[Verdict]:
        """For the formula that was found here. Where it fails, the policy may have another."""
        [verdict] = self.fixpoint()
        if verdict.proved:
            verdict = first_failure(self.convergence(), "the policy has a value")
        yield self._at_witness(verdict) if verdict.refuted else verdict

    def _at_witness(self, verdict: Verdict) -> Verdict:
        """The generic formula may fail at a point where the totals still have a limit."""
        loop = self._loop.subs({symbol: verdict.witness[symbol] for symbol in self._loop.symbols})
        try:
            total(plant_of(loop))
        except NoValueError as fault:
            # That is so from some state, which a confined domain may not hold.
            if not _is_confined(self._state, self._domain.mentioning(self._state)):
                point = {s: x for s, x in verdict.witness.items() if s not in self._state}
                return Verdict("refuted", f"the policy has no value ({fault})", point)
        return Verdict("undecided", f"give the value. Of the usual formula, {verdict.explanation}")

    def _within_bound(self) -> Verdict:
        """If `|V| + L w <= w` and `w >= 0`, the sizes of the tail's terms sum to at most w."""
        bound = self._at(
            as_arrow(self._space, R, self._function(self._bound), "bound"), self._state
        )
        drift = sympy.Le(abs(self._value) + self._shift(bound), bound, evaluate=False)
        verdict = self._domain.prove([sympy.Ge(bound, 0, evaluate=False), drift])
        if verdict.proved:
            return verdict
        return Verdict("undecided", f"it is a fixpoint, but of the bound: {verdict.explanation}")

    def _require_affine(self, optic: SomeArrow, domain: Domain) -> None:
        future = sympy.Dummy("r", real=True)
        rate = slope(self._pulled(optic, future), future)
        if rate is None or not domain.shows(sympy.Ge(rate, 0, evaluate=False), share=1):
            raise UndecidedError(f"{optic} is not known to add a payoff to a discounted future")

    def _require_staying(self, optic: SomeArrow, domain: Domain, mover: str) -> None:
        """What is proved of the states of the domain says nothing once it is left."""
        conditions = self._domain.mentioning(self._state)
        if stays := self._lands(optic, self._state, conditions, mover):
            verdict = domain.prove(stays)
            if not verdict.proved:
                how = "leaves" if verdict.refuted else "may leave"
                raise UndecidedError(f"{mover} {how} the domain: {verdict.explanation}")

    def _lands(
        self, optic: SomeArrow, symbols: Sequence[Any], conditions: Sequence[Any], mover: str
    ) -> list[Any]:
        """That the forward pass's results, in place of `symbols`, meet their conditions."""
        if not _is_confined(symbols, conditions):
            return []
        if is_noisy(representative(optic).forward):
            raise UndecidedError(f"{mover} is noisy, and normal noise leaves any bounded side")
        outputs = dict(zip(symbols, self._forward(optic)[-len(symbols) :], strict=True))
        assumed = (fact for x, result in outputs.items() for fact in _assumed(x, result))
        return [*assumed, *(fact.xreplace(outputs) for fact in conditions)]

    def _forward(self, optic: SomeArrow) -> list[Any]:
        """The mean of the forward pass's result."""
        triple, point = representative(optic), self._point(optic)
        return results(triple.forward, point)[dimension(triple.residual) :]

    def _point(self, optic: SomeArrow) -> list[Any]:
        """The state for a loop or a policy, and the state and the action for a step."""
        return [*self._state, *self._action][: dimension(optic.dom.forward)]

    def _definedness(self, optic: SomeArrow) -> list[Obligation]:
        triple, value = representative(optic), Noisy.embed(self._claimed)
        ahead = Noisy.embed(triple.forward) >> Noisy.id(triple.residual) @ value
        return list(definedness(ahead >> retagged(triple.backward, Noisy), self._point(optic)))

    @cached_property
    def _pairs(self) -> Domain:
        symbols = self._domain.symbols | {*self._action}
        return Domain.of([*self._domain.facts, *self._legal], symbols)

    def optimality(self) -> Iterator[Verdict]:
        """To be asked once the value is known to be the policy's."""
        sign = -1 if self._step.sense is Sense.COST else 1
        choose = self._choose
        assert choose is not None
        legal = self._lands(choose, self._action, self._legal, "the policy")
        yield self._domain.judge(
            [Obligation(fact, "the policy's action is not legal") for fact in legal]
        )
        self._require_affine(self._step, self._pairs)
        self._require_staying(self._step, self._pairs, "a legal action")
        chosen = dict(zip(self._action, self._forward(choose)[len(self._state) :], strict=True))
        merit, value = sign * self._pulled(self._step, self._value), sign * self._value
        yield no_better_action(merit, value, chosen, self._legal, self._domain, self._pairs)
        payoff, rate = sign * self._pulled(self._step, 0), _discount(self._step)
        yield no_gain_by_waiting(value, payoff, rate, self._state, self._action, self._pairs)


def _discount(optic: SomeArrow) -> Any:
    """The factor by which K scales a constant, or `None` unless that is one number."""
    future, *point = unknowns(1 + dimension(optic.dom.forward))
    pulled: Callable[[Any], Any] = K(optic)(lambda _: future)
    rate = slope(exact(pulled(nested(optic.dom.forward, point))), future)
    return None if rate is None or rate.has(*point) else rate


def _refuse_strays(where: str, parts: Sequence[Any], known: frozenset[Any]) -> None:
    """A symbol that was meant as the state must not pass for a parameter."""
    expressions = [e for p in parts for e in (p if isinstance(p, tuple) else [p]) if is_symbolic(e)]
    if strays := {x for expression in expressions for x in expression.free_symbols} - known:
        raise ClaimError(
            f"{min(strays, key=str)}, in {where}, is no parameter of the model. "
            "If it is the state or the action, say so with state= or action=."
        )


def _coordinates(space: SomeOb, given: object, what: str) -> list[Any]:
    if given is None:
        return []
    symbols = flattened(space, given)
    if not all(is_symbolic(x) and is_plain(x) for x in symbols):
        raise ClaimError(f"{what}= takes symbols that assume at most a sign, not {given!r}.")
    return symbols


def _is_confined(symbols: Sequence[Any], conditions: Sequence[Any]) -> bool:
    return bool(conditions) or any(_assumed(x, sympy.Dummy()) for x in symbols)


def _assumed(symbol: Any, result: Any) -> list[Any]:
    """That `result` has the sign that `symbol` is assumed to have."""
    signs = {"positive": ">", "nonnegative": ">=", "negative": "<", "nonpositive": "<="}
    facts = (relation for sign, relation in signs.items() if getattr(symbol, f"is_{sign}"))
    return [sympy.Rel(result, 0, relation, evaluate=False) for relation in facts][:1]
