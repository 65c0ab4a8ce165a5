"""Running an algorithm until its bound meets a tolerance."""

import math
import numbers
from collections.abc import Iterator
from functools import singledispatch
from itertools import count
from typing import Any, TypeVar

from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import ConvergenceError, ModelError
from catoptics.core.progress import Progress
from catoptics.dp import algorithms
from catoptics.dp.representation import Estimate, Representation, Value, represent
from catoptics.dp.solution import Evaluation, Solution

A = TypeVar("A")
X = TypeVar("X")

_STABLE_STEPS = 20


def check_tolerance(tol: float | None) -> None:
    if tol is not None and not (isinstance(tol, numbers.Real) and tol >= 0):
        raise ModelError(f"tol bounds an error, so it must be a number of at least 0, not {tol!r}")


def starting_value(model: Representation[X, A], start: object) -> Value[X]:
    return model.value(start.value if isinstance(start, Evaluation) else start)


def converge(
    model: Representation[X, A],
    estimates: Iterator[Estimate[X, A]],
    tol: float | None,
    max_iterations: int | None = None,
    is_policy_iteration: bool = False,
) -> Solution[X, A]:
    """The first estimate within `tol`, or with no `tol` the best that the arithmetic allows.

    Sweeps alone never reach the fixpoint, and at discount 1 they certify nothing. So where that is
    needed, policy iteration confirms the policy that they have settled on.
    """
    check_tolerance(tol)
    stable_steps, policy, narrowest = 0, None, math.inf
    with Progress("Solving") as progress:
        for iteration in count(1):
            try:
                estimate = next(estimates)
            except ConvergenceError as failure:
                if failure.best is None and iteration > 1:
                    failure.best = model.solution(estimate, iteration - 1)
                    failure.error_bound = estimate.error_bound
                raise
            progress.advance(bound=estimate.error_bound)
            width = estimate.high - estimate.low
            if tol is not None and width <= 2 * tol:
                best = estimate if estimate.error_bound <= tol else model.centred(estimate)
                if best.error_bound <= tol:
                    return model.solution(best, iteration)
            if is_policy_iteration and estimate.is_settled:
                break
            if iteration == max_iterations:
                raise short_of(tol, f"{iteration} iterations", model.solution(estimate, iteration))
            if not is_policy_iteration and (tol is None or not width < narrowest):
                stable_steps = stable_steps + 1 if model.is_same(estimate.policy, policy) else 0
                policy = estimate.policy
            narrowest = min(narrowest, width)
            if not is_policy_iteration and (estimate.is_settled or stable_steps == _STABLE_STEPS):
                estimates = algorithms.policy_iteration(model, estimate.value, estimate.policy)
                is_policy_iteration = True
    if tol is not None:
        raise short_of(tol, "floats", model.solution(estimate, iteration))
    return model.solution(estimate, iteration)


def short_of(tol: float | None, means: str, best: Solution[X, A]) -> ConvergenceError:
    goal = "convergence" if tol is None else f"the tolerance {tol:.3g}"
    return ConvergenceError(
        f"{means} give an error bound of {best.error_bound:.3g}, short of {goal}. "
        "The best result is this error's .best",
        best,
        best.error_bound,
    )


def solve_as_given(step: SomeArrow, tol: float | None, start: object) -> Solution[Any, Any]:
    """The representation's quickest algorithm, in the model's own arithmetic."""
    model = represent(step)
    value = starting_value(model, start)
    if model.is_hasty:
        return converge(
            model, algorithms.inexact_policy_iteration(model, value, None, tol or 0), tol
        )
    return converge(model, algorithms.policy_iteration(model, value, None), tol, None, True)


@singledispatch
def solve_in(
    category: object, step: SomeArrow, tol: float | None, start: object
) -> Solution[Any, Any]:
    """`solve`, for a model whose forward pass lies in `category`."""
    return solve_as_given(step, tol, start)
