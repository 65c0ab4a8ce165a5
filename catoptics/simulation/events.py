"""Seeded runs of a flow on a finite set, from one jump to the next.

The jumps are a run of the jump chain. The wait in each state is then drawn apart: it is
exponential, at the sum of that state's rates.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar, cast

import numpy as np

from catoptics.core import limits
from catoptics.core.errors import WiringError
from catoptics.core.frames import Columns
from catoptics.core.progress import Progress
from catoptics.core.scalars import Numbers, Positions, Scalar, floats, require_count
from catoptics.dp.solution import Indices, Vector
from catoptics.models.flows import RateFlow
from catoptics.models.flows.jumps import Rates
from catoptics.models.outcomes import drawing
from catoptics.models.pairs import Pairs
from catoptics.numerics.sparse import Sparse
from catoptics.simulation.draws import Walker, overflow, thresholds
from catoptics.simulation.mass import Start, starting
from catoptics.simulation.trajectories import Runs, Trajectory

A = TypeVar("A")
D = TypeVar("D")
X = TypeVar("X")

_COMPILED_FROM = 2**14
"""Jumps in a batch below which it is not worth loading Numba for."""


class Events(Trajectory[X, A]):
    """One run of a flow. It is in `states[k]` from `times[k]` until `times[k + 1]`.

    If it stops between two jumps, its last step leads to the state that it was in.
    """

    def __init__(
        self,
        loop: RateFlow[X, X],
        acting: Callable[[Positions], Sequence[A]],
        visited: Positions,
        times: Numbers,
        lumps: Numbers,
        ended: bool,
    ) -> None:
        self._loop, self._acting, self._visited, self._times = loop, acting, visited, times
        paid, waits = floats(loop.payoffs[visited[:-1]]), np.diff(times)
        self._rewards: Vector = paid * waits + lumps
        rate = float(loop.discount_rate)
        worth, spans = np.exp(-rate * times), -np.expm1(-rate * waits) / rate if rate else waits
        total = worth[:-1] @ (paid * spans) + worth[1:] @ lumps
        super().__init__(float(total), ended, loop.sense)

    @property
    def positions(self) -> Indices:
        return self._visited

    @property
    def times(self) -> Vector:
        return self._times

    @cached_property
    def states(self) -> Sequence[X]:
        return self._loop.generator.cod.labels(self._visited)

    @cached_property
    def actions(self) -> Sequence[A]:
        """A policy that draws its actions does so at every instant, so each is then `()`."""
        return self._acting(self._visited[:-1])

    @property
    def rewards(self) -> Vector:
        """What each stay paid, with the lump sum of the jump that ended it, and no discount."""
        return self._rewards

    def columns(self) -> Columns:
        return {"time": self.times[:-1].tolist(), "wait": np.diff(self.times).tolist()} | dict(
            super().columns()
        )


def events(
    flow: RateFlow[D, X],
    policy: object,
    start: Start[X],
    time: Scalar | None,
    steps: int | None,
    count: int,
    rng: np.random.Generator,
) -> Runs[X, object]:
    """Each run stops at `time`, or after `steps` jumps, or when it ends or can never jump again."""
    if time is None and steps is None:
        raise WiringError("a flow runs for a time=, or for a number of jumps, steps=")
    loop = flow.closed(policy)
    horizon = loop.span(0 if time is None else time) + (math.inf if time is None else 0)
    most = math.inf if steps is None else require_count(steps, "steps")
    chain, first = _JumpChain(loop.generator), starting(loop.generator.cod, start)
    sums, acting, runs = (
        thresholds(first),
        _acting(flow, policy),
        Runs[X, object](),
    )
    with Progress("Simulating", count) as progress, np.errstate(over="ignore", invalid="ignore"):
        for _ in range(count):
            state = int(first.columns[sums.searchsorted(rng.random(), side="right")])
            runs.append(Events(loop, acting, *chain.run(state, horizon, most, rng)))
            if not math.isfinite(runs[-1].total):
                raise overflow(loop.generator.cod.label(state))
            progress.advance()
    return runs


def _acting(flow: RateFlow[D, X], policy: object) -> Callable[[Positions], Sequence[object]]:
    if policy is None or (picks := flow.picks(policy)).width > 1:
        return lambda visited: [()] * len(visited)
    pairs = Pairs(cast("Rates[tuple[X, object], X]", flow.generator).dom)
    return lambda visited: pairs.actions_at(picks.columns[visited])


class _JumpChain:
    """Where each jump leads, and the lump sum that it pays. A state with no jumps ends it."""

    def __init__(self, jumps: Rates[X, X]) -> None:
        states, matrix = jumps.cod, jumps.matrix
        self._exits = matrix.row_sums(floats(matrix.weights))
        stuck = Sparse.identity(len(states)).keeping(self._exits == 0).map(floats)
        jumps += Rates(states, states, stuck, 0 * stuck.weights, stuck.weights > 0)
        rates = jumps.matrix.map(floats)
        chances = rates.reweighted(rates.weights / rates.row_sums(rates.weights)[rates.rows])
        self._walker = Walker(
            drawing(states, states, chances, floats(jumps.lumps), jumps.ends, 1, None, "jump")
        )

    def run(
        self, state: int, horizon: float, most: float, rng: np.random.Generator
    ) -> tuple[Positions, Numbers, Numbers, bool]:
        """The states, the times, the lump sums and whether it ended. The batches grow."""
        visited, times, lumps = [np.array([state])], [np.zeros(1)], [np.zeros(0)]
        done, ended = 0, False
        while times[-1][-1] < horizon and done < most and not ended:
            limits.ELEMENTS.check(done, "Recording this simulation")
            size, here = int(min(max(done, 64), most - done)), visited[-1][-1]
            batch = self._walker.run(int(here), size, rng, size >= _COMPILED_FROM)
            results = batch.results()
            with np.errstate(divide="ignore"):
                waits = (
                    rng.exponential(size=len(results)) / self._exits[np.append(here, results[:-1])]
                )
            visited.append(results)
            times.append(times[-1][-1] + waits.cumsum())
            lumps.append(batch.rewards())
            done, ended = done + len(results), batch.ended
        path, clock, paid = map(np.concatenate, (visited, times, lumps))
        if not (is_late := (clock > horizon) | (clock == np.inf)).any():
            return path, clock, paid, ended
        last = int(is_late.argmax())  # The first jump that comes too late, or never.
        path[last], clock[last], paid[last - 1] = path[last - 1], horizon, 0
        last -= horizon == np.inf
        return path[: last + 1], clock[: last + 1], paid[:last], False
