"""Seeded runs of a loop, a plan or a flow.

>>> from catoptics import solve
>>> from catoptics.examples.gridworld import gridworld
>>> run = simulate(gridworld(), solve(gridworld()).policy, start=(2, 0), steps=10, seed=0)
>>> run.states, run.actions, run.ended
([(2, 0), (1, 0), (0, 0), (0, 0)], ['L', 'L', 'L'], True)
"""

from collections.abc import Sequence
from typing import TypeAlias, TypeVar, overload

import numpy as np

from catoptics.categories.mark import MarkCat
from catoptics.core.arrows import SomeArrow
from catoptics.core.finite import Unit
from catoptics.core.scalars import Scalar, require_count
from catoptics.models.continuous import Spatial
from catoptics.models.flows import RateFlow, RateModel
from catoptics.models.flows.finite import SomeRateFlow
from catoptics.models.flows.interface import require_flow
from catoptics.models.loops import Loop
from catoptics.models.policies import Policy, Step
from catoptics.models.stages import Model
from catoptics.simulation.cohorts import through
from catoptics.simulation.events import events
from catoptics.simulation.mass import Start
from catoptics.simulation.panels import (
    Solved,
    SpatialLoop,
    SpatialPolicy,
    Starts,
    is_on_spaces,
    panel,
)
from catoptics.simulation.periods import Decided, periods
from catoptics.simulation.trajectories import Runs, Trajectory
from catoptics.simulation.walks import walks

A = TypeVar("A")
C = TypeVar("C", bound=Spatial)
D = TypeVar("D")
X = TypeVar("X")

Seed: TypeAlias = int | np.random.Generator | None


@overload
def simulate(
    loop: Loop[X], /, *, start: Start[X], steps: int, seed: Seed = None
) -> Trajectory[X, Unit]: ...
@overload
def simulate(
    loop: Loop[X], /, *, start: Start[X], steps: int, episodes: int, seed: Seed = None
) -> Runs[X, Unit]: ...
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
) -> Runs[X, A]: ...
@overload
def simulate(
    loop: RateFlow[X, X],
    /,
    *,
    start: Start[X],
    time: Scalar | None = None,
    steps: int | None = None,
    seed: Seed = None,
) -> Trajectory[X, Unit]: ...
@overload
def simulate(
    loop: RateFlow[X, X],
    /,
    *,
    start: Start[X],
    time: Scalar | None = None,
    steps: int | None = None,
    episodes: int,
    seed: Seed = None,
) -> Runs[X, Unit]: ...
@overload
def simulate(
    flow: RateModel[X, A],
    policy: Policy[MarkCat, X, A],
    /,
    *,
    start: Start[X],
    time: Scalar | None = None,
    steps: int | None = None,
    seed: Seed = None,
) -> Trajectory[X, A]: ...
@overload
def simulate(
    flow: RateModel[X, A],
    policy: Policy[MarkCat, X, A],
    /,
    *,
    start: Start[X],
    time: Scalar | None = None,
    steps: int | None = None,
    episodes: int,
    seed: Seed = None,
) -> Runs[X, A]: ...
@overload
def simulate(
    periods: Sequence[Loop[X]], /, *, start: Start[X], steps: int | None = None, seed: Seed = None
) -> Trajectory[X, Unit]: ...
@overload
def simulate(
    periods: Sequence[Loop[X]],
    /,
    *,
    start: Start[X],
    steps: int | None = None,
    episodes: int,
    seed: Seed = None,
) -> Runs[X, Unit]: ...
@overload
def simulate(
    periods: Sequence[Decided[X, A]],
    /,
    *,
    start: Start[X],
    steps: int | None = None,
    seed: Seed = None,
) -> Trajectory[X, A]: ...
@overload
def simulate(
    periods: Sequence[Decided[X, A]],
    /,
    *,
    start: Start[X],
    steps: int | None = None,
    episodes: int,
    seed: Seed = None,
) -> Runs[X, A]: ...
@overload
def simulate(
    loop: SpatialLoop[C, D, X], /, *, start: Starts[X], steps: int, seed: Seed = None
) -> Trajectory[X, Unit]: ...
@overload
def simulate(
    loop: SpatialLoop[C, D, X], /, *, start: Starts[X], steps: int, episodes: int, seed: Seed = None
) -> Runs[X, Unit]: ...
@overload
def simulate(
    step: Step[C, D, X, A],
    policy: SpatialPolicy[X, A],
    /,
    *,
    start: Starts[X],
    steps: int,
    seed: Seed = None,
) -> Trajectory[X, A]: ...
@overload
def simulate(
    step: Step[C, D, X, A],
    policy: SpatialPolicy[X, A],
    /,
    *,
    start: Starts[X],
    steps: int,
    episodes: int,
    seed: Seed = None,
) -> Runs[X, A]: ...
@overload
def simulate(
    periods: Sequence[SpatialLoop[C, D, X]],
    /,
    *,
    start: Starts[X],
    steps: int | None = None,
    seed: Seed = None,
) -> Trajectory[X, Unit]: ...
@overload
def simulate(
    periods: Sequence[SpatialLoop[C, D, X]],
    /,
    *,
    start: Starts[X],
    steps: int | None = None,
    episodes: int,
    seed: Seed = None,
) -> Runs[X, Unit]: ...
@overload
def simulate(
    periods: Sequence[Solved[X, A] | tuple[Step[C, D, X, A], SpatialPolicy[X, A]]],
    /,
    *,
    start: Starts[X],
    steps: int | None = None,
    seed: Seed = None,
) -> Trajectory[X, A]: ...
@overload
def simulate(
    periods: Sequence[Solved[X, A] | tuple[Step[C, D, X, A], SpatialPolicy[X, A]]],
    /,
    *,
    start: Starts[X],
    steps: int | None = None,
    episodes: int,
    seed: Seed = None,
) -> Runs[X, A]: ...
def simulate(
    process: SomeArrow | SomeRateFlow | Sequence[object],
    policy: object = None,
    /,
    *,
    start: object,
    time: Scalar | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    seed: Seed = None,
) -> object:
    """Run for `steps` steps, or until an ending. With `episodes`, a list of that many runs.

    A plan, or a list with one entry for each period, is run to its end unless `steps` is given.
    On spaces, `start` may also list a state for each run, or be an arrow from `I`.
    A flow is run for a `time`, or for `steps` jumps.
    """
    count = 1 if episodes is None else require_count(episodes, "episodes")
    if seed is not None and not isinstance(seed, np.random.Generator):
        require_count(seed, "the seed")
    rng = np.random.default_rng(seed)
    runs: Runs[object, object]
    require_flow(process, time)
    if isinstance(process, RateFlow):
        runs = events(process, policy, start, time, steps, count, rng)
    elif is_on_spaces(process):
        runs = panel(process, policy, start, steps, count, rng)
    elif isinstance(process, Sequence):
        runs = through(periods(process, policy, steps), start, steps, count, rng)
    else:
        runs = walks(process, policy, start, steps, count, rng)
    return runs[0] if episodes is None else runs
