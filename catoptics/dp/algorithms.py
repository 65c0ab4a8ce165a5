"""The algorithms, each written once, for every model and criterion.

`improve` is the paper's policy improvement followed by its value improvement. The algorithms
differ only in how much more value improvement they do before the next one.
"""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from catoptics.core.errors import ConvergenceError
from catoptics.dp.criteria.interface import Criterion, Estimate
from catoptics.semantics.interface import Semantics

P = TypeVar("P")
V = TypeVar("V")

PATIENCE = 20
"""Steps without progress, after which an algorithm is taken to make no more."""


def generalised_policy_iteration(
    goal: Criterion[V, P], value: V, policy: P | None, further: Callable[[Estimate[V, P]], V]
) -> Iterator[Estimate[V, P]]:
    """`further` does as much value improvement as it likes for each policy."""
    while True:
        estimate = goal.improve(value, policy)
        yield estimate
        policy, value = estimate.policy, further(estimate)


def value_iteration(goal: Criterion[V, P], value: V, policy: P | None) -> Iterator[Estimate[V, P]]:
    """`... ; λ(π₂) ; λ(π₁) ; V`, each policy being greedy for the value to its right."""
    return generalised_policy_iteration(goal, value, policy, lambda estimate: estimate.value)


def modified_policy_iteration(
    goal: Criterion[V, P], value: V, policy: P | None, sweeps: int
) -> Iterator[Estimate[V, P]]:
    """`sweeps` more steps of value improvement for each policy."""

    def swept(estimate: Estimate[V, P]) -> V:
        improve_value, value = goal.model.following(estimate.policy), estimate.value
        for _ in range(sweeps):
            value = improve_value(value)
        return value

    return generalised_policy_iteration(goal, value, policy, swept)


def policy_iteration(goal: Criterion[V, P], value: V, policy: P | None) -> Iterator[Estimate[V, P]]:
    """Value improvement to its fixpoint for each policy, until no policy is better.

    This is Newton's method. It can cycle if the choice is not convex, and value iteration
    then halves the least residual so far.
    """
    model, policy = goal.model, goal.opening(value, policy)
    met: set[Hashable] = set()
    least, stalls = math.inf, 0
    while True:
        value = goal.evaluate(policy, value)
        better = goal.improve(value, policy)
        low, high = better.low - better.change, better.high + better.change
        own = replace(better, policy=policy, value=value, low=low, high=high, is_settled=False)
        least, stalls = min(least, better.change), 0 if better.change < least else stalls + 1
        met.add(ours := model.fingerprint(policy))
        policy = model.next_policy(policy, better.policy)
        if (theirs := model.fingerprint(policy)) is None:
            is_stuck = better.is_settled or stalls == PATIENCE
        else:
            is_stuck = theirs in met
        is_cycle = is_stuck and not (
            model.is_convex or better.is_settled or ours == theirs is not None
        )
        if is_stuck and not is_cycle:
            yield goal.confirmed(replace(own, is_settled=True, is_final=True))
            return
        yield own
        if is_cycle:
            better = _swept_to(least / 2, goal, own)
            if not better.change < least / 2 and better.is_settled:  # Only rounding is left.
                yield goal.confirmed(replace(better, is_final=True))
                return
            met, least, stalls, policy = set(), better.change, 0, better.policy
        else:
            policy, value = goal.bolder(own.policy, value, policy)


def _swept_to(change: float, goal: Criterion[V, P], start: Estimate[V, P]) -> Estimate[V, P]:
    """Value iteration down to this residual. With no contraction, it may drift for ever."""
    most = None if start.error_bound < math.inf else 100 * PATIENCE
    for step in islice(value_iteration(goal, start.value, start.policy), most):
        if step.change <= change or step.is_settled:
            return step
    raise ConvergenceError(
        "the values of this model do not settle. Discount it, or use solve_horizon"
    )


def q_values(model: Semantics[V, P], q: V, policy: P | None) -> Iterator[tuple[P, V, V]]:
    """`(π, q) -> (greedy for q, λ ; π ; q)`, with the values `π ; q` between the two."""
    while True:
        policy, value = model.choose(q, policy)
        q = model.operator(value)
        yield policy, value, q


def q_value_iteration(
    goal: Criterion[V, P], value: V, policy: P | None
) -> Iterator[Estimate[V, P]]:
    """Value iteration, which holds the values of pairs between its steps."""
    for greedy, improved, _ in q_values(goal.model, goal.model.operator(value), policy):
        yield goal.judge(greedy, value, improved)
        value = improved
