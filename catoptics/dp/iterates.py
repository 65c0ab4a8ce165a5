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
from typing import TypeAlias, TypeVar

from catoptics.core.scalars import Real, Scalar, require_count
from catoptics.core.tables import Payoff
from catoptics.dp import algorithms
from catoptics.dp.representation import Estimate, Representation, Value, represent
from catoptics.dp.solution import Evaluation
from catoptics.dp.solving import starting_value
from catoptics.models import policies
from catoptics.models.pairs import check_model
from catoptics.models.policies import Policy, Rule, Step
from catoptics.optics.costates import K

A = TypeVar("A")
C = TypeVar("C")
D = TypeVar("D")
X = TypeVar("X")

Start: TypeAlias = Evaluation[X] | Callable[[X], Scalar] | Payoff[X] | None
"""A warm start: an earlier result, or a value for each state.

The function is repeated from `Payoff`, where mypy would not find the type of a lambda's argument.
"""


def prepared(
    step: Step[C, D, X, A], start: Start[X], policy: Rule[X, A] | None = None
) -> tuple[Representation[X, A], Value[X], Callable[[X], A] | None]:
    """What each algorithm takes: the model, a first value and perhaps a first policy."""
    check_model(step)
    model = represent(step)
    return model, starting_value(model, start), policies.as_function(step, policy)


def policy_evaluation(
    step: Step[C, D, X, A], policy: Policy[C, X, A], *, start: Start[X] = None
) -> Iterator[Callable[[X], Real]]:
    """The values `λ(π) ; ... ; λ(π) ; V`."""
    improve_value = K(policies.policy(step, policy) >> step)

    def values(value: Value[X]) -> Iterator[Value[X]]:
        while True:
            yield (value := improve_value(value))

    return values(prepared(step, start)[1])


def value_iteration(
    step: Step[C, D, X, A], *, start: Start[X] = None, policy: Rule[X, A] | None = None
) -> Iterator[Estimate[X, A]]:
    """Each greedy policy, with the value after one step of it."""
    return algorithms.value_iteration(*prepared(step, start, policy))


def policy_iteration(
    step: Step[C, D, X, A], *, start: Start[X] = None, policy: Rule[X, A] | None = None
) -> Iterator[Estimate[X, A]]:
    """Each policy with its own value, up to an optimal one."""
    return algorithms.policy_iteration(*prepared(step, start, policy))


def modified_policy_iteration(
    step: Step[C, D, X, A],
    *,
    sweeps: int = 20,
    start: Start[X] = None,
    policy: Rule[X, A] | None = None,
) -> Iterator[Estimate[X, A]]:
    """As value iteration, with `sweeps` more steps of each policy before the next."""
    require_count(sweeps, "sweeps")
    return algorithms.modified_policy_iteration(*prepared(step, start, policy), sweeps)


def q_value_iteration(
    step: Step[C, D, X, A],
    *,
    start: Callable[[tuple[X, A]], Real] | None = None,
    policy: Rule[X, A] | None = None,
) -> Iterator[tuple[Callable[[X], A], Callable[[tuple[X, A]], Real]]]:
    """Each greedy policy, with the state-action values `step >> policy >> q`."""
    model, zero, first = prepared(step, None, policy)
    return algorithms.q_value_iteration(model, K(step)(zero) if start is None else start, first)
