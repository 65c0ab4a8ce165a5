"""What the tabular learners share.

`choice` runs the forward pass of the learner's optic. `reward` makes a target, which is K of the
sampled transitions applied to the learner's `future`, and runs the backward pass on it.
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

from catoptics.core.scalars import Real
from catoptics.effects import Learner, OrderError
from catoptics.learning.agent import STEP_SIZE, Passes, passes
from catoptics.learning.errors import LearningError
from catoptics.learning.exploration import EpsilonGreedy, Exploration
from catoptics.learning.samples import target, targets
from catoptics.learning.schedules import Power, Rate, Schedule
from catoptics.learning.table import QTable, Row

A = TypeVar("A", default=object)
S = TypeVar("S", default=object)

_DEFAULT_EXPLORATION, _DEFAULT_STEP_SIZE = EpsilonGreedy(), Power(0.5)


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
        table.chosen, action = self._passes.forward((table, (state, actions)))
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
        if self._is_one_step:  # Most learners, which need no trail.
            worth = target(sample, future)
        else:
            table.trail.append(step)
            if len(table.trail) < self.lookahead:
                return table
            worth = self._targets(table, terminated=False)[0]
            step = table.trail.popleft()
        self._passes.backward((step[0], worth))
        table.settled = step
        return table

    def end(self, table: QTable, terminated: bool, state: S, actions: Sequence[A]) -> QTable:
        if terminated and len(actions):
            table.reopen()  # The last reward could not know that this state has no future.
        found = self._targets(table, terminated) if table.trail else []
        table.chosen = table.promised = table.settled = None
        for worth in found:  # One at a time, so that a second `end` finishes an interrupted one.
            self._passes.backward((table.trail.popleft()[0], worth))
        return table

    def estimates(self, table: QTable, state: S, actions: Sequence[A]) -> list[float]:
        return table.estimates(state, actions)

    def _targets(self, table: QTable, terminated: bool) -> list[Real]:
        samples: list[Any] = [sample for _, sample in table.trail]
        return targets(samples, self.future if samples[-1][1] and not terminated else _nothing)

    @cached_property
    def _is_one_step(self) -> bool:
        return self.lookahead == 1

    @cached_property
    def _passes(self) -> Passes:
        return passes(self.exploration, self.step_size)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_passes"}

    def __repr__(self) -> str:
        given = ((field, getattr(self, field.name)) for field in fields(self))
        changed = (f"{field.name}={value!r}" for field, value in given if value != field.default)
        return f"{type(self).__name__}({', '.join(changed)})"


def _nothing(state: object) -> float:
    return 0
