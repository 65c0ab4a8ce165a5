"""What the tabular learners share.

`choice` explores among the estimates. `reward` runs both passes of the learner's composite, whose
target is K of the sampled transitions, applied to the learner's `future`.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from numbers import Real as Number
from random import Random
from typing import Any

from typing_extensions import TypeVar

from catoptics.categories.sets import Set
from catoptics.core.finite import Unit
from catoptics.core.objects import R
from catoptics.core.scalars import Real
from catoptics.effects import Learner, OrderError
from catoptics.learning.errors import LearningError
from catoptics.learning.exploration import EpsilonGreedy, Exploration
from catoptics.learning.parts import Composite, bootstrapped, composite, squared_error, update
from catoptics.learning.samples import Sample, targets
from catoptics.learning.schedules import STEP_SIZE, Power, Rate, Schedule
from catoptics.learning.table import ROWS, Entry, QTable, Row, descent, lookup

A = TypeVar("A", default=object)
S = TypeVar("S", default=object)

_DEFAULT_EXPLORATION, _DEFAULT_STEP_SIZE = EpsilonGreedy(), Power(0.5)
_FUTURE = Set.arrow(ROWS, R, lambda _: 0, "future")
"""Stands for the value function, which each update supplies."""


@dataclass(frozen=True, kw_only=True, repr=False)
class TabularLearner(Learner[QTable, S, A]):
    """A `Learner` of a q-function. A subclass gives `future`, and perhaps `lookahead`."""

    discount: Real
    exploration: Exploration = _DEFAULT_EXPLORATION
    step_size: Schedule = _DEFAULT_STEP_SIZE
    prior: float = 0.0
    """The estimate of an action that has not been tried."""

    @abstractmethod
    def future(self, row: Row[A]) -> float:
        """What the state with this row is worth: the value function that K pulls back."""

    @property
    def lookahead(self) -> float:
        """How many sampled transitions a target composes, unless the episode stops first."""
        return 1

    def __post_init__(self) -> None:
        Rate("the discount", 1).constant(self.discount)
        if STEP_SIZE.first(self.step_size) == 0:
            raise LearningError("a step size of 0 learns nothing: start it in (0, 1]")
        if not isinstance(self.exploration, Exploration):
            raise LearningError(
                f"exploration must be such as EpsilonGreedy(0.1), not {self.exploration!r}"
            )
        if not isinstance(self.prior, Number) or not math.isfinite(self.prior):
            raise LearningError(f"the prior estimate must be a finite number, not {self.prior!r}")

    def initial(self, random: Random) -> QTable:
        return QTable(self.prior, random)

    def choice(self, table: QTable, state: S, actions: Sequence[A]) -> tuple[QTable, A]:
        row, promised = table.row(state, actions), table.promised
        if promised and promised[0] is row and promised[1] in actions:
            action = promised[1]
        else:
            action = self.exploration.pick(row)
        table.step += 1
        row.picks[action] += 1
        table.chosen = row, action
        return table, action

    def reward(self, table: QTable, reward: float, state: S, actions: Sequence[A]) -> QTable:
        chosen = table.chosen
        if chosen is None:
            raise OrderError(f"the reward {reward} follows no choice")
        table.chosen = table.promised = None
        if len(actions):
            sample: Any = (reward, self.discount), table.row(state, actions)
            future: Callable[[Any], float] = self.future
        else:
            sample, future = ((reward, 0), None), _nothing
        step = chosen, sample
        if not self._is_one_step:  # Most learners need no trail.
            table.trail.append(step)
            if len(table.trail) < self.lookahead:
                return table
            future = self._futures(table, terminated=False)[0]
            chosen, sample = step = table.trail.popleft()
        self._update(((table, sample), chosen), future)
        table.settled = step
        return table

    def end(self, table: QTable, terminated: bool, state: S, actions: Sequence[A]) -> QTable:
        if terminated and len(actions):
            table.reopen()  # The last reward could not know that this state has no future.
        found = self._futures(table, terminated) if table.trail else []
        table.chosen = table.promised = table.settled = None
        for future in found:  # One at a time, so that a second `end` finishes an interrupted one.
            chosen, sample = table.trail.popleft()
            self._update(((table, sample), chosen), future)
        return table

    def estimates(self, table: QTable, state: S, actions: Sequence[A]) -> list[float]:
        return table.estimates(state, actions)

    def _futures(self, table: QTable, terminated: bool) -> list[Callable[[object], Real]]:
        """For each step of the trail, K of the later ones applied to `future`: a constant."""
        samples: list[Any] = [sample for _, sample in table.trail]
        last = self.future(samples[-1][1]) if samples[-1][1] and not terminated else 0
        return list(map(_constant, [*targets(samples[1:], _constant(last)), last]))

    @cached_property
    def _is_one_step(self) -> bool:
        return self.lookahead == 1

    @property
    def composite(self) -> Composite[QTable, Sample[Row[Any]], Entry, Unit]:
        """The learner as a parametrised optic."""
        return composite(lookup, squared_error, descent(self.step_size), bootstrapped(_FUTURE))

    @cached_property
    def _update(self) -> Callable[[Any, Callable[[Any], Real]], QTable]:
        return update(self.composite, _FUTURE)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_update"}

    def __repr__(self) -> str:
        given = ((field, getattr(self, field.name)) for field in fields(self))
        changed = (f"{field.name}={value!r}" for field, value in given if value != field.default)
        return f"{type(self).__name__}({', '.join(changed)})"


def _constant(worth: Real) -> Callable[[object], Real]:
    return lambda _: worth


def _nothing(state: object) -> float:
    return 0
