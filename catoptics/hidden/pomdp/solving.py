"""Solving a partially observed model for ever, between a lower and an upper bound.

>>> from catoptics.examples.tiger import EVEN, tiger
>>> best = solve(tiger(), EVEN, tol=1e-6)
>>> round(best.lower, 6), best.policy(EVEN), len(best.controller.nodes)
(19.371368, 'listen', 5)
"""

import math
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from catoptics.core.errors import ConvergenceError
from catoptics.core.progress import Progress
from catoptics.core.scalars import Numbers, Real, floats, require_tolerance
from catoptics.dp.methods import evaluate
from catoptics.hidden.pomdp.controllers import Controller, closed
from catoptics.hidden.pomdp.models import Observed, chances_of, wires
from catoptics.hidden.pomdp.values import BeliefValue
from catoptics.simulation.mass import Start

if TYPE_CHECKING:
    from catoptics.hidden.pomdp.problem import Pomdp
    from catoptics.hidden.pomdp.search import BeliefSearch, Plans

A = TypeVar("A")
O = TypeVar("O")
X = TypeVar("X")

_SECONDS = 10
"""The time limit, where there is neither that nor a tolerance."""


class BeliefSolution(BeliefValue[X, A], Generic[X, A, O]):
    """Bounds on the optimal value of the start belief, and a policy that earns the worse one."""

    def __init__(
        self, step: Observed[X, A, O], problem: "Pomdp", plans: "Plans", low: float, high: float
    ) -> None:
        states, actions, observations = wires(step)
        super().__init__(states, actions, plans.graph.actions, step.sign)
        self._step, self._owners, self._parts = step, plans.owners, plans.vectors
        self._order, self._offsets = problem.order, problem.offsets
        self._blocks = np.full(len(states), -1)
        self._blocks[problem.order] = problem.blocks
        self.lower: float = 0.0 + low if step.sign > 0 else 0.0 - high
        """The optimal value is at least this, rounding included. The policy earns this reward."""
        self.upper: float = 0.0 + high if step.sign > 0 else 0.0 - low
        """It is at most this. With `cost=`, the policy costs no more."""
        self.controller: Controller[int, A, O] = plans.graph.controller(actions, observations)
        """A controller that does as well as the policy is sure to. Node k has the k-th α-vector."""

    @property
    def gap(self) -> float:
        return self.upper - self.lower

    def columns(self) -> dict[str, Sequence[object]]:
        """The controller as a table."""
        return self.controller.columns()

    @cached_property
    def _vectors(self) -> Numbers:
        """The search knows each only on its own block, so the rest takes the whole loop."""
        if self._parts.shape[1] == len(self._states):
            return self._parts
        from catoptics.hidden.pomdp.problem import as_near_as_possible

        loop = closed(self._step, self.controller)
        found = as_near_as_possible(lambda: evaluate(loop, tol=self.gap / 1000 or None))
        values = floats(self.sign * floats(found.values) - found.error_bound)
        return values.reshape(len(self._parts), -1)

    def _best(self, chances: Numbers) -> tuple[int, Real]:
        block, *others = np.unique(self._blocks[chances != 0])
        [nodes] = np.nonzero(self._owners == block)
        if others or not len(nodes):
            return super()._best(chances)
        chances = floats(chances[self._order[self._offsets[block] : self._offsets[block + 1]]])
        scores = self._parts[nodes, : len(chances)] @ chances
        return int(nodes[scores.argmax()]), scores.max()

    def __repr__(self) -> str:
        return f"<value in [{self.lower:.9g}, {self.upper:.9g}], by a {repr(self.controller)[1:]}"


def solve(
    step: Observed[X, A, O],
    belief: Start[X],
    *,
    tol: float | None = None,
    time_limit: float | None = None,
) -> BeliefSolution[X, A, O]:
    """Search from `belief` until `upper - lower <= tol`, or for `time_limit` seconds.

    With neither, the limit is 10 seconds. Ctrl-C ends the search as the time limit does: with no
    `tol` the best result is returned, and a missed `tol` raises `ConvergenceError` with `.best`.
    """
    from catoptics.hidden.pomdp.problem import Pomdp  # Here, since these load Numba.
    from catoptics.hidden.pomdp.search import BeliefSearch

    aim = 0.0 if tol is None else require_tolerance(tol, "tol")
    usual = _SECONDS if tol is None else math.inf
    seconds = usual if time_limit is None else require_tolerance(time_limit, "time_limit")
    problem = Pomdp(step, floats(chances_of(wires(step).states, belief)))
    search = BeliefSearch(problem, aim)
    cause = _run(search, seconds)
    plans, lower = search.best(is_hurried=cause is not None)
    best = BeliefSolution(step, problem, plans, lower, search.upper)
    if tol is not None and best.gap > aim:
        raise ConvergenceError(
            f"{cause or 'rounding'} stopped the search at a gap of {best.gap:.3g}, short of the "
            f"tolerance {aim:.3g}. The best result is this error's .best",
            best,
            best.gap,
        )
    return best


def _run(search: "BeliefSearch", seconds: float) -> str | None:
    """Returns what stopped the search before it settled, if anything did."""
    begun = time.monotonic()
    with _deferring_interrupts() as interrupt, Progress("Searching") as progress:
        while not search.is_settled:
            if interrupt.is_set():
                return "an interrupt"
            if (spent := time.monotonic() - begun) >= seconds:
                return "the time limit"
            if search.is_full:
                return "the limit on memory"
            # Closing loops can take as long as all that went before.
            search.advance(may_close_loops=2 * spent < seconds)
            progress.advance(gap=search.gap)
    return None


@contextmanager
def _deferring_interrupts() -> Iterator[threading.Event]:
    """The first Ctrl-C only sets an event, so that it breaks into no step. A second one raises."""
    event = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield event
        return

    def defer(*_: object) -> None:
        event.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, defer)
    try:
        yield event
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
