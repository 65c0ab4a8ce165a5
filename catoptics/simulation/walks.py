"""Runs of a finite loop, one after another: a draw for each of its legs, a step at a time."""

import math
import sys
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from catoptics.core import limits
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.progress import Progress
from catoptics.core.scalars import require_count
from catoptics.dp.solution import Indices, Vector
from catoptics.models.lifting import over_mark
from catoptics.models.loops import closed
from catoptics.models.pairs import Pairs
from catoptics.simulation.draws import Sampled, Walker, overflow, thresholds
from catoptics.simulation.legs import legs, require_numbers
from catoptics.simulation.mass import Start, starting
from catoptics.simulation.stepper import Stepper
from catoptics.simulation.trajectories import Runs, Trajectory

A = TypeVar("A")
X = TypeVar("X")

_LAID_OUT_FROM = 500
"""Steps below which a job is not worth laying out a graph for."""

_COMPILED_FROM = 50_000
"""Steps below which a job is not worth loading Numba for."""

_MOST_EDGES = 20_000_000
"""The largest graph that is laid out for the compiled walk."""


class _Walk(Trajectory[X, A]):
    def __init__(self, optic: SomeArrow, first: int, run: Sampled) -> None:
        super().__init__(run.total, run.ended, optic.sense)
        self._optic, self._first, self._run = optic, first, run

    @cached_property
    def positions(self) -> Indices:
        return np.append(self._first, self._run.results())

    @cached_property
    def states(self) -> Sequence[X]:
        return self._optic.cod.forward.labels(self.positions)

    @cached_property
    def actions(self) -> Sequence[A]:
        if self._optic.dom == self._optic.cod:
            nothing: Any = ()
            return [nothing] * len(self.rewards)
        rows = self._run.choices(self.positions[:-1])
        return Pairs.of(self._optic).actions_at(rows)

    @cached_property
    def rewards(self) -> Vector:
        return self._run.rewards()


def walks(
    optic: SomeArrow,
    policy: object,
    start: Start[X],
    steps: int | None,
    count: int,
    rng: np.random.Generator,
) -> Runs[X, object]:
    loop, steps = closed(optic, policy), require_count(steps, "steps")
    # A model remembers its symbols, and a loop that was just made would have to look for them.
    for part in [loop] if policy is None else [over_mark(optic), policy]:
        if isinstance(part, Arrow):
            require_numbers(part, "a simulation")
    states = loop.dom.forward
    first = starting(states, start)
    may_end = any(leg.ends is not None for leg in legs(loop))
    limits.ELEMENTS.check(count if may_end else max(steps, 1) * count, "Recording this simulation")
    work = steps * count
    if work >= _LAID_OUT_FROM and Walker.size(loop) <= min(30 * work, _MOST_EDGES):
        # Compiling changes no draw, so a seed means the same whatever is loaded.
        is_compiled = work >= _COMPILED_FROM or "numba" in sys.modules
        run: Callable[..., Sampled] = partial(loop.view(Walker).run, is_compiled=is_compiled)
    else:
        run = partial(_stepped, loop.view(Stepper))
    runs: Runs[X, object] = Runs()
    sums, source = thresholds(first), loop if policy is None else optic
    with Progress("Simulating", count) as progress:
        for _ in range(count):
            state = int(first.columns[sums.searchsorted(rng.random(), side="right")])
            runs.append(_Walk(source, state, run(state, steps, rng)))
            if not math.isfinite(runs[-1].total):
                raise overflow(states.label(state))
            progress.advance()
    return runs


def _stepped(stepper: Stepper, state: int, steps: int, rng: np.random.Generator) -> Sampled:
    results: list[int] = []
    choices, rewards = [], []
    total, worth, ended = 0.0, 1.0, False
    while len(results) < steps and not ended:
        choice, state, reward, discount, ended = stepper.step(state, rng.random)
        choices.append(choice)
        results.append(state)
        rewards.append(reward)
        total, worth = total + worth * reward, worth * discount
    states, paid = partial(np.array, results, np.int64), partial(np.array, rewards)
    return Sampled(states, paid, lambda _: np.array(choices, np.int64), total, ended)
