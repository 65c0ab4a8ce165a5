"""Is this a fixpoint of K? Is it the value? Is the policy optimal, and if not always, when?

>>> from sympy import Symbol
>>> from catoptics.examples.robot import robot
>>> step = robot(discount=Symbol("beta"))
>>> recharge = {"high": "search", "low": "recharge"}
>>> is_optimal(step, recharge)
refuted: in state 'low', 'wait' is better at beta = 1/2
>>> optimal_when(step, recharge)
beta >= 5/9
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol, TypeAlias, TypeVar, overload

from catoptics.categories.euc.category import Euclidean
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import WiringError
from catoptics.core.scalars import Real, Scalar
from catoptics.core.tables import Payoff
from catoptics.dp.choices import Minimax, Pure
from catoptics.dp.solution import Evaluation
from catoptics.models.flows import DiffusionFlow, DiffusionModel, RateFlow, RateModel
from catoptics.models.flows.interface import SomeFlow
from catoptics.models.lifting import over_mark
from catoptics.models.pairs import check_loop, check_model
from catoptics.models.policies import Policy, Step
from catoptics.optics.boundaries import has_risk
from catoptics.optics.construction import Optic, Optics, optics_of
from catoptics.optics.stages import require_one_payoff
from catoptics.prover import Verdict
from catoptics.semantics.tables.choice import BEST, Best, ChoiceRule
from catoptics.verify.continuous import ContinuousQuestion, Keywords
from catoptics.verify.diffusions import DiffusionQuestion
from catoptics.verify.domains import decided, first_failure, in_turn, time_limited
from catoptics.verify.finite import FOR_CONTINUOUS, FiniteQuestion
from catoptics.verify.flows import stepwise
from catoptics.verify.robust import RobustQuestion

A = TypeVar("A")
C = TypeVar("C")
D = TypeVar("D")
X = TypeVar("X")

ClosedLoop: TypeAlias = (
    Optic[Optics[C, C, D], X, Real, X, Real] | RateFlow[X, X] | DiffusionFlow[D, X, X]
)

ClaimedValue: TypeAlias = Callable[[X], Scalar] | Payoff[X] | Arrow[D, X, Real] | Evaluation[X]
"""A value function: a function, a table, an expression in `state`, or a Gauss arrow."""


class Condition(Protocol):
    """A SymPy Boolean. SymPy has no type annotations, so this names what a checker may rely on."""

    def subs(self, old: object, new: Scalar = ..., /) -> Condition: ...
    def __and__(self, other: object, /) -> Condition: ...
    def __or__(self, other: object, /) -> Condition: ...
    def __invert__(self) -> Condition: ...
    def __bool__(self) -> bool: ...


@overload
def is_fixpoint(
    loop: ClosedLoop[C, D, X],
    value: ClaimedValue[X, D],
    /,
    *,
    given: object = None,
    state: object = None,
    time_limit: float = 30.0,
) -> Verdict: ...
@overload
def is_fixpoint(
    step: Step[C, D, X, A] | RateModel[X, A] | DiffusionModel[D, X, A],
    policy: Policy[C, X, A],
    value: ClaimedValue[X, D],
    *,
    given: object = None,
    state: object = None,
    time_limit: float = 30.0,
) -> Verdict: ...
def is_fixpoint(
    step: SomeArrow | SomeFlow,
    policy: object,
    value: object = None,
    *,
    given: object = None,
    state: object = None,
    time_limit: float = 30.0,
) -> Verdict:
    """Is `K(policy >> step)(value)` equal to `value`, in every state and on the whole domain?

    On a Euclidean space, `state` is the symbol, or the tuple of them, by which `given` knows it.
    """

    def answer() -> Verdict:
        question = _question(step, *_policy_and_value(policy, value), given, Keywords(state))
        return first_failure(question.fixpoint(), "it is a fixpoint on the whole domain")

    return decided(answer, time_limit)


@overload
def is_value(
    loop: ClosedLoop[C, D, X],
    value: ClaimedValue[X, D],
    /,
    *,
    given: object = None,
    state: object = None,
    bound: Payoff[X] | None = None,
    time_limit: float = 30.0,
) -> Verdict: ...
@overload
def is_value(
    step: Step[C, D, X, A] | RateModel[X, A] | DiffusionModel[D, X, A],
    policy: Policy[C, X, A],
    value: ClaimedValue[X, D],
    *,
    given: object = None,
    state: object = None,
    bound: Payoff[X] | None = None,
    time_limit: float = 30.0,
) -> Verdict: ...
def is_value(
    step: SomeArrow | SomeFlow,
    policy: object,
    value: object = None,
    *,
    given: object = None,
    state: object = None,
    bound: object = None,
    time_limit: float = 30.0,
) -> Verdict:
    """Do the policy's totals tend to `value`? A fixpoint need not be that limit.

    On a Euclidean space, polynomials, logs and powers need no help. For other values give a
    `bound` w, with `|value(x)| + discount * E w(next) <= w(x)`.
    """

    def answer() -> Verdict:
        question = _question(
            step, *_policy_and_value(policy, value), given, Keywords(state, bound=bound)
        )
        verdicts = in_turn(question.fixpoint, question.convergence)
        return first_failure(verdicts, "it is the value on the whole domain")

    return decided(answer, time_limit)


def is_optimal(
    step: Step[C, D, X, A] | RateModel[X, A] | DiffusionModel[D, X, A],
    policy: Policy[C, X, A],
    value: ClaimedValue[X, D] | None = None,
    *,
    given: object = None,
    state: object = None,
    action: object = None,
    bound: Payoff[X] | None = None,
    choice: Pure[X] = BEST,
    time_limit: float = 30.0,
) -> Verdict:
    """Is the policy optimal from every state, on the whole domain, and worth `value` if given?

    On a Euclidean space, the conditions of `given` that mention `action` say what is legal. Only a
    linear-quadratic model finds the value for itself.
    """

    def answer() -> Verdict:
        question = _question(
            step,
            policy,
            value,
            given,
            Keywords(state, action, bound),
            any_action=True,
            choice=choice,
        )
        checks = [] if value is None else [question.fixpoint, question.convergence]
        if value is None and isinstance(question, ContinuousQuestion):
            checks = [question.own_value]
        verdicts = in_turn(*checks, question.optimality)
        return first_failure(verdicts, "the policy is optimal on the whole domain")

    return decided(answer, time_limit)


def optimal_when(
    step: Step[C, D, X, A] | RateModel[X, A],
    policy: Policy[C, X, A],
    *,
    given: object = None,
    choice: Pure[X] = BEST,
    time_limit: float = 30.0,
) -> Condition:
    """The condition on a finite model's symbols under which the policy is optimal.

    It is necessary and sufficient within the domain, and does not repeat the domain's own bounds.
    """

    def answer() -> Condition:
        model, domain = stepwise(step, given)
        check_model(model)
        condition: Condition = _finite(
            over_mark(model, FOR_CONTINUOUS), policy, None, domain, choice
        ).condition()
        return condition

    return time_limited(answer, time_limit)


def _policy_and_value(second: object, third: object) -> tuple[object, object]:
    if second is None and third is None:
        raise WiringError("give the value that is claimed, not None")
    return (None, second) if third is None else (second, third)


def _question(
    step: SomeArrow | SomeFlow,
    policy: object,
    value: object,
    given: object,
    keywords: Keywords,
    any_action: bool = False,
    choice: ChoiceRule = BEST,
) -> FiniteQuestion | ContinuousQuestion:
    value = value.value if isinstance(value, Evaluation) else value
    if isinstance(step, DiffusionFlow) and type(choice) is Best:
        return DiffusionQuestion(step, policy, value, given, keywords, any_action)
    step, given = stepwise(step, given)
    optics = optics_of(step)
    require_one_payoff(step)
    if policy is not None:
        check_model(step)
    elif any_action:
        raise WiringError("give the policy that is claimed to be optimal, not None")
    else:
        check_loop(step)
    if isinstance(optics.forward.category, Euclidean) and type(choice) is Best:
        return ContinuousQuestion(step, policy, value, given, keywords, any_action)
    if used := [name for name, setting in keywords._asdict().items() if setting is not None]:
        raise WiringError(
            f"{used[0]}= is for Euclidean spaces, and {step} is checked state by state"
        )
    return _finite(step, policy, value, given, choice)


def _finite(
    step: SomeArrow, policy: object, value: object, given: object, choice: ChoiceRule
) -> FiniteQuestion:
    if not isinstance(choice, Best | Minimax):
        raise WiringError(
            f"only under Best or Minimax is a policy optimal or not, unlike {choice!r}"
        )
    if type(choice) is Best and not has_risk(step):
        return FiniteQuestion(step, policy, value, given)
    question = RobustQuestion(over_mark(step), policy, value, given)
    question.choice = choice
    return question
