"""Running an algorithm until its bound meets a tolerance."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Protocol, TypeVar

from catoptics.core.errors import ConvergenceError
from catoptics.core.progress import Progress
from catoptics.core.scalars import require_count, require_tolerance
from catoptics.dp import algorithms
from catoptics.dp.criteria.interface import Criterion, Estimate
from catoptics.dp.solution import Evaluation, Optimum, Result
from catoptics.semantics.interface import Semantics

P = TypeVar("P")
V = TypeVar("V")


class Algorithm(Protocol):
    def __call__(
        self, goal: Criterion[V, P], value: V, policy: P | None, /
    ) -> Iterator[Estimate[V, P]]: ...


@dataclass(frozen=True)
class Run:
    """What a user asked of a solver. With no `algorithm`, the criterion picks its quickest."""

    algorithm: Algorithm | None = None
    tol: float | None = None
    start: object = None
    policy: object = None
    max_iterations: int | None = None

    def __post_init__(self) -> None:
        if self.tol is not None:
            require_tolerance(self.tol, "tol")
        if self.max_iterations is not None:
            require_count(self.max_iterations, "max_iterations", 1)

    def __call__(self, goal: Criterion[V, P]) -> Result:
        """The first estimate within `tol`, or with no `tol` the best that the arithmetic allows."""
        tol, estimates = self.tol, self._estimates(goal)
        with Progress("Solving") as progress:
            for iteration in count(1):
                try:
                    estimate = next(estimates)
                except ConvergenceError as failure:
                    if failure.best is None and iteration > 1:
                        failure.best = goal.solution(estimate, iteration - 1)
                        failure.error_bound = estimate.error_bound
                    raise
                progress.advance(bound=estimate.error_bound)
                if tol is not None and estimate.high - estimate.low <= 2 * tol:
                    best = estimate if estimate.error_bound <= tol else goal.centred(estimate)
                    if best.error_bound <= tol:
                        return goal.solution(best, iteration)
                if estimate.is_final:
                    break
                if iteration == self.max_iterations:
                    last = goal.solution(estimate, iteration)
                    raise short_of(tol, f"{iteration} iterations", last)
        if tol is not None:
            raise short_of(tol, "floats", goal.solution(estimate, iteration))
        return goal.solution(estimate, iteration)

    def _estimates(self, goal: Criterion[V, P]) -> Iterator[Estimate[V, P]]:
        """Sweeps never reach the fixpoint, and at discount 1 they certify nothing. So once they
        make no more progress, policy iteration takes over."""
        met: set[Hashable] = set()
        narrowest, stalls = math.inf, 0
        for estimate in self._begun(goal):
            yield estimate
            width = estimate.high - estimate.low
            narrows, narrowest = width < narrowest * (1 - 1e-5), min(narrowest, width)
            if narrows and self.tol is not None:
                stalls = 0
            elif (fingerprint := goal.model.fingerprint(estimate.policy)) is None:
                stalls = 0 if narrows else stalls + 1
            else:
                is_lost = fingerprint in met or not (narrows or goal.model.is_convex)
                stalls = stalls + 1 if is_lost else 0
                met.add(fingerprint)
            if estimate.is_settled or stalls == algorithms.PATIENCE:
                break
        yield from algorithms.policy_iteration(goal, estimate.value, estimate.policy)

    def settled(self, goal: Criterion[V, P]) -> tuple[Estimate[V, P], int]:
        """For a criterion with no bound: the first estimate that moves by no more than `tol`, which
        is final, or else the last that is allowed. It comes with the number of iterations."""
        estimates = islice(self._begun(goal), self.max_iterations)
        with Progress("Solving") as progress:
            for iteration, estimate in enumerate(estimates, 1):
                progress.advance(change=estimate.change)
                if estimate.is_settled if self.tol is None else estimate.change <= self.tol:
                    return replace(estimate, is_final=True), iteration
        return estimate, iteration

    def _begun(self, goal: Criterion[V, P]) -> Iterator[Estimate[V, P]]:
        value, policy = starting(goal.model, self.start, self.policy)
        if self.algorithm is None:
            return goal.quickest(value, policy, self.tol or 0)
        return self.algorithm(goal, value, policy)

    def is_spent(self, failure: ConvergenceError) -> bool:
        """Whether it failed only for want of the iterations that it was allowed."""
        best = failure.best
        return isinstance(best, Optimum) and best.iterations == self.max_iterations


def starting(model: Semantics[V, P], start: object, policy: object) -> tuple[V, P | None]:
    """A user's first value and first policy, as the model holds them."""
    value = model.read(value_of(start), model.state_space)
    return value, None if policy is None else model.read_policy(policy)


def value_of(start: object) -> object:
    return start.value if isinstance(start, Evaluation) else start


class Bounded(Protocol):
    @property
    def error_bound(self) -> float: ...


def short_of(tol: float | None, means: str, best: Bounded) -> ConvergenceError:
    goal = "convergence" if tol is None else f"the tolerance {tol:.3g}"
    return ConvergenceError(
        f"{means} give an error bound of {best.error_bound:.3g}, short of {goal}. "
        "The best result is this error's .best",
        best,
        best.error_bound,
    )
