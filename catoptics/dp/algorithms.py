"""The algorithms, each written once, for every category.

`model.improve` is the paper's policy improvement followed by its value improvement. The algorithms
differ only in how much more value improvement they do before the next one.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

from catoptics.core.errors import NoValueError
from catoptics.core.scalars import Real
from catoptics.dp.representation import Estimate, Representation, Value
from catoptics.models import policies
from catoptics.optics.costates import K

A = TypeVar("A")
X = TypeVar("X")


def _interleaved(
    model: Representation[X, A],
    value: Value[X],
    policy: Callable[[X], A] | None,
    further: Callable[[Estimate[X, A]], Value[X]],
) -> Iterator[Estimate[X, A]]:
    while True:
        estimate = model.improve(value, policy)
        yield estimate
        policy, value = estimate.policy, further(estimate)


def value_iteration(
    model: Representation[X, A], value: Value[X], policy: Callable[[X], A] | None
) -> Iterator[Estimate[X, A]]:
    """`... ; λ(π₂) ; λ(π₁) ; V`, each policy being greedy for the value to its right."""
    return _interleaved(model, value, policy, lambda estimate: estimate.value)


def modified_policy_iteration(
    model: Representation[X, A], value: Value[X], policy: Callable[[X], A] | None, sweeps: int
) -> Iterator[Estimate[X, A]]:
    """`sweeps` more steps of value improvement for each policy."""

    def swept(estimate: Estimate[X, A]) -> Value[X]:
        improve_value, value = K(model.loop(estimate.policy)), estimate.value
        for _ in range(sweeps):
            value = improve_value(value)
        return value

    return _interleaved(model, value, policy, swept)


def inexact_policy_iteration(
    model: Representation[X, A], value: Value[X], policy: Callable[[X], A] | None, tol: float
) -> Iterator[Estimate[X, A]]:
    """As much value improvement for each policy as repays the work."""
    return _interleaved(model, value, policy, lambda estimate: model.approach(estimate, tol))


def policy_iteration(
    model: Representation[X, A], value: Value[X], policy: Callable[[X], A] | None
) -> Iterator[Estimate[X, A]]:
    """Value improvement to its fixpoint for each policy, until no policy is better."""
    policy = model.opening(value, policy)
    model.is_repeated(policy)
    while True:
        try:
            value = model.fixpoint(model.loop(policy), value)
        except NoValueError:
            if not model.may_recover():
                raise
            better = model.improve(value, policy)  # A step of value iteration instead.
            yield better
            policy, value = better.policy, better.value
            continue
        better = model.improve(value, policy)
        slack = better.change
        own = replace(
            better, policy=policy, value=value, low=better.low - slack, high=better.high + slack
        )
        if model.is_repeated(better.policy):
            yield model.confirmed(replace(own, is_settled=True))
            return
        yield replace(own, is_settled=False)
        policy = better.policy


def q_value_iteration(
    model: Representation[X, A], q: Callable[[tuple[X, A]], Real], policy: Callable[[X], A] | None
) -> Iterator[tuple[Callable[[X], A], Callable[[tuple[X, A]], Real]]]:
    """`(π, q) -> (greedy for q, λ ; π ; q)`, backing up with the new policy."""
    step = model.step
    while True:
        policy = model.greedy(q, policy)
        q = K(step)(K(policies.policy(step, policy))(q))  # K(step >> policy), a factor at a time.
        yield policy, q
