"""The algorithms as iterators, to be stepped through.

An `Estimate` is a policy, a value and a bound on that value's error. Only policy iteration
ends by itself.

>>> from fractions import Fraction
>>> from catoptics.examples.gridworld import gridworld
>>> run = value_iteration(gridworld(discount=Fraction(1, 2)))
>>> [str(next(run).value((1, 0))) for _ in range(3)]
['0', '1/2', '1/2']
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias, TypeVar, cast

from catoptics.core.scalars import Real, Scalar, require_count
from catoptics.core.tables import Payoff
from catoptics.dp import algorithms
from catoptics.dp.criteria.interface import Estimate
from catoptics.dp.problems import posed, prepared
from catoptics.dp.solution import Evaluation
from catoptics.dp.solving import Algorithm, starting, value_of
from catoptics.models import policies
from catoptics.models.pairs import check_model
from catoptics.models.policies import Policy, Rule, Step
from catoptics.optics.costates import K
from catoptics.semantics.tables.choice import BEST, ChoiceRule

A = TypeVar("A")
C = TypeVar("C")
D = TypeVar("D")
X = TypeVar("X")

Start: TypeAlias = Evaluation[X] | Callable[[X], Scalar] | Payoff[X] | None
"""A warm start: an earlier result, or a value for each state.

The function is repeated from `Payoff`, where mypy would not find the type of a lambda's argument.
"""


Estimates: TypeAlias = Iterator[Estimate[Callable[[X], Real], Callable[[X], A]]]


def _estimates(
    algorithm: Algorithm,
    step: Step[C, D, X, A],
    start: Start[X],
    policy: Rule[X, A] | None,
    choice: ChoiceRule,
) -> Estimates[X, A]:
    goal = posed(step, choice, is_to_the_end=algorithm is algorithms.policy_iteration)
    model = goal.model

    def written(
        estimate: Estimate[object, object],
    ) -> Estimate[Callable[[X], Real], Callable[[X], A]]:
        value = model.write(estimate.value, step.cod.forward)
        rule = model.write_policy(estimate.policy)
        low, high = sorted((step.sign * estimate.low, step.sign * estimate.high))
        return Estimate(
            rule, value, low, high, estimate.change, estimate.is_settled, estimate.is_final
        )

    return map(written, algorithm(goal, *starting(model, start, policy)))


def policy_evaluation(
    step: Step[C, D, X, A], policy: Policy[C, X, A], *, start: Start[X] = None
) -> Iterator[Callable[[X], Real]]:
    """The values `λ(π) ; ... ; λ(π) ; V`."""
    improve_value = K(policies.policy(step, policy) >> step)

    def values(value: Callable[[X], Real]) -> Iterator[Callable[[X], Real]]:
        while True:
            yield value
            value = improve_value(value)

    return values(
        improve_value(cast("Callable[[X], Real]", 0 if start is None else value_of(start)))
    )


def value_iteration(
    step: Step[C, D, X, A],
    *,
    start: Start[X] = None,
    policy: Rule[X, A] | None = None,
    choice: ChoiceRule = BEST,
) -> Estimates[X, A]:
    """Each greedy policy, with the value after one step of it."""
    return _estimates(algorithms.value_iteration, step, start, policy, choice)


def policy_iteration(
    step: Step[C, D, X, A],
    *,
    start: Start[X] = None,
    policy: Rule[X, A] | None = None,
    choice: ChoiceRule = BEST,
) -> Estimates[X, A]:
    """Each policy with its own value, up to an optimal one."""
    return _estimates(algorithms.policy_iteration, step, start, policy, choice)


def modified_policy_iteration(
    step: Step[C, D, X, A],
    *,
    sweeps: int = 20,
    start: Start[X] = None,
    policy: Rule[X, A] | None = None,
    choice: ChoiceRule = BEST,
) -> Estimates[X, A]:
    """As value iteration, with `sweeps` more steps of each policy before the next."""
    algorithm = partial(
        algorithms.modified_policy_iteration, sweeps=require_count(sweeps, "sweeps")
    )
    return _estimates(algorithm, step, start, policy, choice)


def q_value_iteration(
    step: Step[C, D, X, A],
    *,
    start: Callable[[tuple[X, A]], Real] | None = None,
    policy: Rule[X, A] | None = None,
    choice: ChoiceRule = BEST,
) -> Iterator[tuple[Callable[[X], A], Callable[[tuple[X, A]], Real]]]:
    """Each greedy policy, with the state-action values `step >> policy >> q`."""
    check_model(step)
    model = prepared(step, choice)
    (zero, first), pairs = starting(model, None, policy), model.step.dom.forward
    initial = model.operator(zero) if start is None else model.read(start, pairs)
    return (
        (model.write_policy(greedy), model.write(q, pairs))
        for greedy, _, q in algorithms.q_values(model, initial, first)
    )
