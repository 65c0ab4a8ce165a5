"""Seeded runs of a loop: one draw for each of its legs, a step at a time.

>>> from catoptics import solve
>>> from catoptics.examples.gridworld import gridworld
>>> run = simulate(gridworld(), solve(gridworld()).policy, start=(2, 0), steps=10, seed=0)
>>> run.states, run.actions, run.ended
([(2, 0), (1, 0), (0, 0), (0, 0)], ['L', 'L', 'L'], True)
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Generic, TypeAlias, TypeVar, overload

import numpy as np

from catoptics.categories.mark import MarkCat
from catoptics.core import limits
from catoptics.core.arrows import SomeArrow
from catoptics.core.finite import Unit
from catoptics.core.objects import Ob
from catoptics.core.progress import Progress
from catoptics.core.scalars import Positions
from catoptics.dp.finite.forward.distributions import Loop
from catoptics.dp.finite.forward.draws import Record, Walker, thresholds
from catoptics.dp.finite.forward.legs import closed, require_count, require_numbers
from catoptics.dp.finite.forward.mass import Start, starting
from catoptics.dp.pairs import Pairs
from catoptics.dp.policies import Policy
from catoptics.dp.solution import Vector
from catoptics.dp.stages import Model

A = TypeVar("A")
X = TypeVar("X")

Seed: TypeAlias = int | np.random.Generator | None

_COMPILED_FROM = 20_000
"""Steps below which a job is not worth loading Numba for."""


class Trajectory(Generic[X, A]):
    """One run. It has one more state than it has actions and rewards."""

    def __init__(
        self,
        states: Ob[X],
        actions: Callable[[Positions], list[A]],
        record: Record,
        total: float,
        ended: bool,
    ) -> None:
        self._states, self._actions, self._choices = states, actions, record[1]
        self.positions: np.ndarray[tuple[int], np.dtype[np.int64]] = record[0]
        """Where each state of the run stands among the model's."""
        self.rewards: Vector = record[2]
        """What each step paid. A model with `cost=` reports costs."""
        self.total = total
        """The discounted sum of the rewards, whose mean over long runs is the policy's value."""
        self.ended = ended
        """Whether the last step was an ending, rather than the last that was asked for."""

    @cached_property
    def states(self) -> Sequence[X]:
        return self._states.labels(self.positions)

    @cached_property
    def actions(self) -> Sequence[A]:
        return self._actions(self._choices)

    def columns(self) -> dict[str, Sequence[object]]:
        """The run as a table, one row for each step."""
        return {
            "state": self.states[:-1],
            "action": self.actions,
            "next_state": self.states[1:],
            "reward": self.rewards.tolist(),
        }

    def __repr__(self) -> str:
        how = "ended after" if self.ended else "of"
        return f"<trajectory {how} {len(self.rewards):,} steps, with total {self.total:.6g}>"


@overload
def simulate(
    loop: Loop[X], /, *, start: Start[X], steps: int, seed: Seed = None
) -> Trajectory[X, Unit]: ...
@overload
def simulate(
    loop: Loop[X], /, *, start: Start[X], steps: int, episodes: int, seed: Seed = None
) -> list[Trajectory[X, Unit]]: ...
@overload
def simulate(
    step: Model[X, A],
    policy: Policy[MarkCat, X, A],
    /,
    *,
    start: Start[X],
    steps: int,
    seed: Seed = None,
) -> Trajectory[X, A]: ...
@overload
def simulate(
    step: Model[X, A],
    policy: Policy[MarkCat, X, A],
    /,
    *,
    start: Start[X],
    steps: int,
    episodes: int,
    seed: Seed = None,
) -> list[Trajectory[X, A]]: ...
def simulate(
    optic: SomeArrow,
    policy: object = None,
    /,
    *,
    start: Any,
    steps: int,
    episodes: int | None = None,
    seed: Seed = None,
) -> Trajectory[Any, Any] | list[Trajectory[Any, Any]]:
    """Run for `steps` steps, or until an ending. With `episodes`, a list of that many runs."""
    loop, steps = closed(optic, policy), require_count(steps, "steps")
    count = 1 if episodes is None else require_count(episodes, "episodes")
    if seed is not None and not isinstance(seed, np.random.Generator):
        require_count(seed, "the seed")
    require_numbers(loop, "a simulation")
    states, rng = loop.dom.forward, np.random.default_rng(seed)
    first, walker = starting(states, start), loop.view(Walker)
    if not walker.may_end:
        limits.ELEMENTS.check(steps * count, "Recording this simulation")

    def actions(nodes: Positions) -> list[Any]:
        if policy is None:
            return [()] * len(nodes)
        return Pairs.of(optic).actions_at(walker.rows[nodes])

    runs, sums, is_long = [], thresholds(first), steps * count >= _COMPILED_FROM
    with Progress("Simulating", count) as progress:
        for _ in range(count):
            state = int(first.columns[sums.searchsorted(rng.random(), side="right")])
            runs.append(Trajectory(states, actions, *walker.run(state, steps, rng, is_long)))
            progress.advance()
    return runs[0] if episodes is None else runs
