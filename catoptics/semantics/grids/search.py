"""The Bellman operator on a grid: K by quadrature, a global search, and then interpolation.

A value is a function of columns, and a policy is the action at each point of the grid.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Generic, Self, TypeVar

import numpy as np

from catoptics.categories.euc.coordinates import dimension
from catoptics.categories.euc.reading import run
from catoptics.categories.euc.values import as_arrow
from catoptics.core import limits
from catoptics.core.errors import ModelError, NoValueError
from catoptics.core.finite import I
from catoptics.core.objects import Ob, R
from catoptics.core.scalars import Mask, Numbers, Positions
from catoptics.models.ranges import ROUNDING
from catoptics.models.sampling import BATCH
from catoptics.models.transitions import Steps
from catoptics.numerics.maxima import maximise
from catoptics.semantics.grids.interface import GridSemantics
from catoptics.semantics.grids.interpolation import Interpolant
from catoptics.semantics.grids.problem import Function, GridAnswer, GridProblem, discounted_loop

A = TypeVar("A")
X = TypeVar("X")
Y = TypeVar("Y")

_SCANS = {0: (0, 0), 1: (33, 513), 2: (9, 33), 3: (5, 9)}
"""The first and the finest scan of each coordinate, by the number of continuous coordinates."""

_OPEN = 1e-12
"""The share of a range that is kept from each end, where rounding may cross a pole."""

_REDUCTION = 1e-3
"""What the evaluation of a policy leaves of the residual. The next policy would undo more."""

_MIXED = 8
"""The corrections that Anderson's method remembers."""

_AFFORDABLE = 1e8
"""The evaluations in one Bellman step, up to which a solution is checked by a finer one."""

_WORK = limits.Limit(10**9, "evaluations", "Use fewer points, or fewer nodes for the noise.")


class StuckError(ModelError):
    """Some points of the grid have no action with a finite value."""

    def __init__(self, message: str, is_stuck: Mask) -> None:
        super().__init__(message)
        self.is_stuck = is_stuck


@dataclass(eq=False)
class GlobalSearch(GridSemantics[X, A, Function, Numbers]):
    problem: GridProblem[X, A]
    reason: str
    """Why endogenous grids do not serve."""
    fineness: int = 0
    scan: int = 0

    def __post_init__(self) -> None:
        self.step, self._size = self.problem.step, dimension(self.problem.ends[0].cod)
        if self._size not in _SCANS:
            raise ModelError(
                f"the action has {self._size} continuous coordinates, and a search takes up to 3"
            )
        self.scan = self.scan or _SCANS[self._size][0]

    @cached_property
    def _outcomes(self) -> int:
        """About how many one pair has."""
        both, low, high = self.problem.ranges(self.problem.points[:, -1:])
        pairs = self.problem.paired(both, np.nan_to_num((low + high) / 2))
        owners = self.problem.transitions.at(pairs, self.fineness).owners
        return int(np.bincount(owners, minlength=1).max()) or 1

    @property
    def work(self) -> float:
        """The evaluations in one Bellman step. A refinement adds about twenty to each scan."""
        pairs = self.problem.grid.size * self.problem.options.shape[1]
        return float(pairs * self._outcomes * (self.scan + 20) ** self._size)

    @staticmethod
    def examining(answer: GridAnswer[X, A]) -> GlobalSearch[X, A]:
        """One that is finer than what gave the answer. A concave problem needs no scan."""
        scan = _SCANS[dimension(answer.problem.ends[0].cod)][1] // 4 + 1
        return GlobalSearch(
            answer.problem, "", answer.fineness + 1, 3 if answer.is_concave else scan
        )

    def later(self, answer: GridAnswer[X, A]) -> Function:
        """The value after an answer's period."""
        return answer.future.values if answer.future else self.read(None, R)

    @property
    def operator(self) -> Callable[[Function], Function]:
        return self._pulled

    def _pulled(self, future: Function) -> Function:
        """A last stage that only draws finite coordinates is taken once, and not for each pair."""
        parts = self.problem.transitions.parted
        if parts and isinstance(future, Interpolant):
            earlier = replace(self, problem=replace(self.problem, transitions=parts[0]))
            return earlier.operator(future.pulled(parts[1].at(future.grid.whole, self.fineness)))
        return partial(self._worth, future)

    def _worth(self, future: Function, pairs: Numbers) -> Numbers:
        """K at these columns, in batches that stay in the processor's cache."""
        stride, found = 1 + BATCH // self._outcomes, []
        for some in np.split(pairs, range(stride, pairs.shape[1], stride), axis=1):
            steps = self.problem.steps(some, self.fineness)
            is_legal = np.bincount(steps.owners, minlength=steps.n_points) > 0
            found.append(np.where(is_legal, _backup(steps, future), -self.step.sign * np.inf))
        return np.concatenate(found)

    def best(self, q: Function, states: Numbers) -> tuple[Numbers, Numbers]:
        """The best action in each of these states, and its q-value."""
        stride = 1 + 64 * BATCH // (self.problem.options.shape[1] * (self.scan + 2) ** self._size)
        batches = np.split(states, range(stride, states.shape[1], stride), axis=1)
        actions, values = zip(*(self._best(q, some) for some in batches), strict=True)
        return np.hstack(actions), np.hstack(values)

    def _best(self, q: Function, states: Numbers) -> tuple[Numbers, Numbers]:
        problem, sign = self.problem, self.step.sign
        both, low, high = problem.ranges(states)
        offered = np.flatnonzero(~np.isnan(high).any(axis=0))

        def pairs(which: Positions, shares: Numbers) -> Numbers:
            amounts = low[:, which] * (1 - shares) + high[:, which] * shares
            return problem.paired(both[:, which], amounts)

        def merit(which: Positions, shares: Numbers) -> Numbers:
            return sign * q(pairs(offered[which], shares.clip(_OPEN, 1 - _OPEN)))

        shares, merits = np.zeros(low.shape), np.full(both.shape[1], -np.inf)
        shares[:, offered], merits[offered] = maximise(
            merit, len(offered), [self.scan] * self._size
        )
        each = problem.options.shape[1]
        picks = merits.reshape(-1, each).argmax(axis=1) + each * np.arange(states.shape[1])
        chosen, inside = (pairs(picks, shares[:, picks].clip(k, 1 - k)) for k in (0, _OPEN))
        is_end = (chosen != inside).any(axis=0) & (merits[picks] > -np.inf)
        if is_end.any():  # An end stands only if it is as good as the point just inside it.
            is_end[is_end] = ~self._is_close(q, chosen[:, is_end], sign * merits[picks][is_end])
            chosen[:, is_end] = inside[:, is_end]
        return chosen[len(states) :], sign * merits[picks]

    @staticmethod
    def _is_close(q: Function, pairs: Numbers, values: Numbers) -> Mask:
        try:
            return np.isclose(q(pairs), values, rtol=1e-6, atol=1e-9 * abs(values).max())
        except ModelError:
            return np.zeros(len(values), bool)

    def choose(self, q: Function, keep: Numbers | None) -> tuple[Numbers, Function]:
        _WORK.check(self.work, "A search at each point of this grid")
        problem = self.problem
        actions, values = self.best(q, problem.points)
        if (is_stuck := ~np.isfinite(values)).any():
            state = problem.state(problem.points, int(is_stuck.argmax()))
            raise StuckError(f"no action in {state} has a finite value", is_stuck)
        return actions, Interpolant(problem.grid, values)

    def following(self, policy: Numbers) -> Following[X, A]:
        steps = self.problem.steps(np.vstack([self.problem.points, policy]), self.fineness)
        return Following(self.problem, steps)

    def change(self, old: Function, new: Function) -> float:
        return _change(old(self.problem.points), new(self.problem.points))

    def refinements(self, answer: GridAnswer[X, A]) -> list[Self]:
        scan, found = _SCANS[self._size][1], []
        while replace(self, scan=scan).work > _AFFORDABLE and scan > 2 * self.scan:
            scan = scan // 2 + 1
        if scan > self.scan:
            found.append(replace(self, scan=scan))
        finer = replace(self, fineness=self.fineness + 1)
        if self.problem.transitions.has_quadrature and finer._matters(answer):
            found.append(finer)
        return found

    def _matters(self, answer: GridAnswer[X, A]) -> bool:
        """Whether this quadrature changes the worth of a policy by enough to repay a search.

        The dearer the search, the more it must. Extrapolated values are no guide.
        """
        assert isinstance(answer, Searched)
        if self.work > _AFFORDABLE:
            return False
        points, held = self.problem.points, answer.values(self.problem.points)
        gaps = abs(self.operator(answer.later)(np.vstack([points, answer.choices])) - held)
        stays = answer.steps.mean(answer.is_out) < 1e-3 if answer.future else True
        return bool((stays * gaps > _sizes(held) * np.clip(1e-11 * self.work, 1e-5, 1e-4)).any())

    def read(self, given: object, dom: Ob[Y]) -> Function:
        if given is None:
            return Interpolant(self.problem.grid, np.zeros(self.problem.grid.size))
        if isinstance(given, GridAnswer | Interpolant):
            values = (given.values if isinstance(given, GridAnswer) else given)(self.problem.points)
        else:
            values = run(as_arrow(dom, R, given, "start"), self.problem.points)[0]
        return Interpolant(self.problem.grid, np.where(np.isfinite(values), values, 0))

    def read_policy(self, given: object) -> Numbers:
        pairs = self.problem.pairs
        return run(as_arrow(pairs.left, pairs.right, given, "policy"), self.problem.points)

    def lasting(self, value: Function) -> Searched[X, A]:
        answer = Searched(self, value, None)
        answer.future, steps, grid = answer, answer.steps, self.problem.grid
        if (
            steps.mean(steps.discounts) > 1 - ROUNDING
        ).all():  # Putting off for ever is a fixpoint.
            loop = discounted_loop(steps, grid, steps.discounts).paying(steps.mean(steps.payoffs))
            held = value(grid.whole)
            if (gaps := abs(loop.fixpoint(0 * held) - held)).max() > abs(held).max() / 2:
                raise NoValueError(
                    "at discount 1, no policy earns the best total from "
                    f"{self.problem.state(grid.whole, int(gaps.argmax()))}, since waiting is "
                    "always as good. Discount the model, or use solve_horizon"
                )
        return answer

    def before(self, future: GridAnswer[X, A] | None) -> tuple[Searched[X, A], Function]:
        later = self.read(None, self.problem.grid.space) if future is None else _held(future)
        answer = Searched(self, later, future)
        return answer, answer.value


def _held(answer: GridAnswer[X, A]) -> Function:
    """Its values, interpolated, which is quicker than endogenous grids' own way."""
    values = answer.values(answer.problem.points)
    return Interpolant(answer.problem.grid, values) if np.isfinite(values).all() else answer.values


def _backup(steps: Steps, future: Function) -> Numbers:
    if (is_read := steps.discounts != 0).all():
        return steps.worth(future(steps.results))
    futures = np.zeros(len(is_read))
    if is_read.any():
        futures[is_read] = future(steps.results[:, is_read])
    return steps.worth(futures)


def _sizes(values: Numbers) -> Numbers:
    """That of each value, or the usual one where that value is near 0."""
    return np.asarray(abs(values) + np.median(abs(values)) + 1e-300)


def _change(old: Numbers, new: Numbers) -> float:
    return float((abs(new - old) / _sizes(new)).max())


@dataclass(frozen=True, eq=False)
class Following(Generic[X, A]):
    """K of a policy's loop, and then interpolation."""

    problem: GridProblem[X, A]
    steps: Steps

    def __call__(self, value: Function, /) -> Function:
        return Interpolant(self.problem.grid, _backup(self.steps, value))

    def linearised(self, at: Function, /) -> Self:
        return self

    def fixpoint(self, start: Function, /) -> Function:
        """By defect correction: the chain of lotteries is this loop, but for the curvature and
        the extrapolation. Anderson's mixing of the last few corrections makes up for those."""
        grid, steps = self.problem.grid, self.steps
        loop = discounted_loop(steps, grid, steps.discounts)
        values, least, goal = start(self.problem.points), np.inf, 0.0
        ends, corrections = deque[Numbers](maxlen=_MIXED), deque[Numbers](maxlen=_MIXED)
        for turn in range(40):
            backup = _backup(steps, Interpolant(grid, values))
            change = _change(values, backup)
            goal = goal or max(_REDUCTION * min(change, 1), 1e-13)
            if turn < 2 or change < least:
                best, least = backup, change
            if change < goal or not change < 1e3 * least:
                break
            corrections.append(loop.paying(backup - values).fixpoint(0 * values))
            ends.append(values + corrections[-1])
            moves = np.array(corrections) / _sizes(ends[-1])
            weights = np.linalg.lstsq(np.diff(moves, axis=0).T, moves[-1])[0]
            values = ends[-1] - weights @ np.diff(ends, axis=0)
        return Interpolant(grid, best)


class Searched(GridAnswer[X, A]):
    """The action at any state is found by a search at that state, so jumps stay sharp."""

    def __init__(
        self, search: GlobalSearch[X, A], later: Function, future: GridAnswer[X, A] | None
    ) -> None:
        self.problem, self.fineness, self.future = search.problem, search.fineness, future
        self._search, self.later, self._q = search, later, search.operator(later)
        self._choices, self.value = search.choose(self._q, None)

    @property
    def method(self) -> str:
        if self.problem.pairs.right == I:
            return "interpolation, since there is nothing to choose"
        return f"global search, since {self._search.reason}"

    @property
    def choices(self) -> Numbers:
        return self._choices

    def actions(self, states: Numbers) -> Numbers:
        return self._search.best(self._q, states)[0]

    def values(self, states: Numbers) -> Numbers:
        return self.value(states)

    def backups(self, states: Numbers) -> Numbers:
        return self._search.best(self._q, states)[1]
