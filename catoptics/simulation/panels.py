"""Runs of a process on spaces. All move at once, and each draws from the laws themselves.

>>> from catoptics import Euc, R, simulate, stage
>>> walk = stage(Euc.affine(R @ R, R, 1, 1), reward=lambda xa: xa[0], discount=0.5)
>>> run = simulate(walk, lambda x: x, start=1, steps=3)
>>> run.states, run.total
([1.0, 2.0, 4.0, 8.0], 3.0)
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, Protocol, TypeAlias, TypeVar, runtime_checkable

import numpy as np

from catoptics.categories.euc.category import Euclidean
from catoptics.categories.euc.coordinates import (
    columns_of,
    elements,
)
from catoptics.categories.euc.reading import run
from catoptics.categories.euc.values import as_arrow
from catoptics.categories.gauss import GaussCat
from catoptics.categories.mark import listed
from catoptics.categories.stoch import Stoch, StochCat, running
from catoptics.categories.stochastic import distributions
from catoptics.core import limits
from catoptics.core.alignment import is_labelled
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import I, Unit
from catoptics.core.objects import Ob, R, SomeOb
from catoptics.core.scalars import Mask, Numbers, Positions, Real, require_count
from catoptics.models.continuous import rule_of
from catoptics.models.loops import check_periods
from catoptics.models.pairs import check_model, is_model, pair_name
from catoptics.models.sampling import require_finite
from catoptics.models.stages import stage
from catoptics.models.transitions import Transitions
from catoptics.numerics.sparse import Sparse
from catoptics.optics.construction import Optic, Optics
from catoptics.optics.stages import require_one_payoff
from catoptics.simulation.cohorts import Cohort, drawn
from catoptics.simulation.legs import require_numbers
from catoptics.simulation.mass import Start
from catoptics.simulation.periods import no_period, read_periods
from catoptics.simulation.trajectories import Runs

A = TypeVar("A")
C = TypeVar("C")
D = TypeVar("D")
X = TypeVar("X")
Chosen = TypeVar("Chosen", covariant=True)
Seen = TypeVar("Seen", contravariant=True)

SpatialLoop: TypeAlias = Optic[Optics[C, C, D], X, Real, X, Real] | Arrow[C, X, X]
SpatialPolicy: TypeAlias = Callable[[X], A] | Arrow[GaussCat, X, A] | Arrow[StochCat, X, A]
Starts: TypeAlias = Start[X] | list[X] | Arrow[GaussCat, Unit, X] | Arrow[StochCat, Unit, X]
"""Also a state for each run, or an arrow that draws one."""


@runtime_checkable
class Solved(Protocol[Seen, Chosen]):
    """A period of a plan on spaces. If it is the last, its future is the terminal value."""

    @property
    def policy(self) -> Callable[[Seen], Chosen]: ...
    @property
    def _step(self) -> SomeArrow: ...
    @property
    def _future(self) -> Callable[..., Real] | None: ...
    @property
    def _is_last(self) -> bool: ...


def is_on_spaces(process: object) -> bool:
    """Whether an arrow, an optic or the first of some periods is over Euc, Gauss or Stoch."""
    if isinstance(process, Sequence) and not isinstance(process, str):
        return len(process) > 0 and is_on_spaces(process[0])
    category = getattr(getattr(process, "_step", process), "category", None)
    forward = category.forward.category if isinstance(category, Optics) else category
    return isinstance(forward, Euclidean)


def panel(
    process: object,
    policy: object,
    start: object,
    steps: int | None,
    count: int,
    rng: np.random.Generator,
) -> Runs[X, object]:
    """`count` runs of a model under a policy, of a loop, or through a list of periods."""
    if isinstance(process, Sequence):
        periods = read_periods(process, policy, steps, _period)
    elif hasattr(process, "policy"):
        raise WiringError("a solution alone cannot be run. Pass step and best.policy")
    else:
        if isinstance(process, Arrow) and policy is not None:
            check_model(process)
        loop = _period(process if policy is None else (process, policy))
        if loop.states != loop.stage.cod.forward:
            raise WiringError(f"{loop.stage.signature} is no loop")
        steps = require_count(steps, "steps")
        limits.ELEMENTS.check(steps, "Recording this simulation")
        periods = [loop] * max(steps, 1)
    check_periods([each.stage for each in periods], [each.states for each in periods])
    limits.ELEMENTS.check(len(periods) * count, "Recording this simulation")
    states = periods[0].states
    return _Panel(states, _starts(states, start, count, rng), periods[:steps], rng).runs()


class _Period(NamedTuple):
    stage: SomeArrow
    moves: Transitions
    rule: SomeArrow
    """From the state to the action. That of a loop is `()`."""
    terminal: Callable[..., Real] | None = None

    @property
    def states(self) -> SomeOb:
        return self.rule.dom


def _period(given: object) -> _Period:
    match given:
        case Solved():
            terminal = given._future if given._is_last else None
            return _period((given._step, given.policy))._replace(terminal=terminal)
        case (Arrow() as step, policy) if policy is not None:
            require_one_payoff(step)
            require_numbers(rule := rule_of(step, policy, "the policy"), "a simulation")
            return _Period(step, step.view(Transitions), rule)
        case Arrow():
            loop: SomeArrow = given if isinstance(given.category, Optics) else stage(given)
            if is_model(loop):
                raise WiringError(f"{loop.signature} is a model, and needs a policy as well")
            return _Period(loop, loop.view(Transitions), Stoch.discard(loop.dom.forward))
    raise no_period(given)


def _starts(states: SomeOb, start: object, count: int, rng: np.random.Generator) -> Numbers:
    """The first state of each run, as a column."""
    if isinstance(start, Arrow):
        if (start.dom, start.cod) != (I, states):
            raise WiringError(f"the start must be an arrow I -> {states}, not {start.signature}")
        require_numbers(start, "a simulation")
        return _drawn(Stoch.embed(start), np.zeros((0, count)), rng, "the start")
    if is_labelled(start):
        raise WiringError(
            "a table could be the states of the runs, or their probabilities. Give start as "
            ".to_numpy().tolist() for the first, or .to_dict() for the second"
        )
    if hasattr(start, "items"):
        starts, labels, weights = listed([start], lambda _: "the start")
        row = Sparse(len(labels), np.arange(len(labels)), starts, weights)
        picks = drawn(distributions(row, lambda _: "the start"), np.zeros(count, int), rng)
        return columns_of(states, labels, "the start")[:, picks]
    if not isinstance(start, list | np.ndarray):
        return columns_of(states, [start], "the start").repeat(count, axis=1)
    with suppress(ModelError, TypeError):  # A list may be the coordinates of one state.
        return columns_of(states, [start], "the start").repeat(count, axis=1)
    points = columns_of(states, start, "the start")
    if len(start) != count:
        raise ModelError(f"the start lists a state for each run, so give episodes={len(start)}")
    return points


def _drawn(arrow: SomeArrow, points: Numbers, rng: np.random.Generator, what: str) -> Numbers:
    results = running.drawn(arrow, points, rng)
    if not (is_finite := np.isfinite(results).all(axis=0)).all():
        where = f" at state {elements(arrow.dom, points)[is_finite.argmin()]!r}" * len(points[:1])
        raise ModelError(f"{what} has no finite value{where}")
    return results


def _labels(ob: Ob[X], points: Numbers) -> Numbers:
    return np.fromiter(elements(ob, points), object, points.shape[1])


class _Panel(Cohort):
    """For each period it keeps the states and the actions of the runs that go on, as columns."""

    def __init__(
        self, states: Ob[X], first: Numbers, periods: Sequence[_Period], rng: np.random.Generator
    ) -> None:
        self._periods, self._points, self._actions = periods, [first], list[Numbers]()
        self._goes_on = np.ones(first.shape[1], bool)
        super().__init__(states, periods, first.shape[1], rng)

    def _moved(
        self, t: int, runs: Positions, rng: np.random.Generator
    ) -> tuple[Numbers, Numbers, Mask]:
        step, moves, rule, _ = self._periods[t]
        here = self._points[t].compress(self._goes_on, axis=1)
        actions = _drawn(rule, here, rng, f"in period {t}, the policy")
        steps = moves.drawn(points := np.concatenate([here, actions]), rng)

        def place(run: int) -> str:
            [element] = elements(step.dom.forward, points[:, [run]])
            return f"{pair_name(element) if is_model(step) else f'state {element!r}'} in period {t}"

        if len(steps.owners) < len(runs):
            run = int(np.isin(np.arange(len(runs)), steps.owners).argmin())
            raise ModelError(f"a run comes to {place(run)}, whose infinite payoff makes it illegal")
        require_finite(steps, step.sign, place)
        self._actions.append(actions)
        self._points.append(steps.results)
        self._goes_on = (steps.discounts != 0) | moves.is_myopic
        return steps.payoffs, steps.discounts, ~self._goes_on

    def _first(self, run: int) -> object:
        return elements(self._spaces[0], self._points[0])[run]

    def _worth(self, terminal: Callable[..., Real], is_paid: Mask) -> Numbers:
        points = self._points[-1][:, is_paid[self.lengths == len(self._periods)]]
        value = as_arrow(self._spaces[-1], R, terminal, "the terminal value")
        worths: Numbers = run(value, points)[0]
        if np.isnan(worths).any():
            state = elements(value.dom, points)[np.isnan(worths).argmax()]
            raise ModelError(f"the terminal value is no number at state {state!r}")
        return worths

    @property
    def positions(self) -> Positions:
        raise WiringError("only the states of a finite model have positions. Use .states")

    @cached_property
    def states(self) -> Numbers:
        return self._table(map(_labels, self._spaces, self._points), 1)

    @cached_property
    def actions(self) -> Numbers:
        return self._table(map(_labels, (p.rule.cod for p in self._periods), self._actions), 0)
