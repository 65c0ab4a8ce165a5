"""What the learners of a q-function share, whether it is a table or linear in features.

`choice` explores among the estimates. `reward` runs both passes of the learner's composite, whose
target is K of the sampled transitions, applied to the learner's `future`.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from numbers import Real as Number
from random import Random
from typing import Any, NamedTuple, Self

from typing_extensions import TypeVar

from catoptics.categories.sets import Set
from catoptics.core.finite import Unit
from catoptics.core.inputs import require_function
from catoptics.core.objects import R
from catoptics.core.scalars import Real
from catoptics.effects import Learner, OrderError
from catoptics.learning.errors import LearningError
from catoptics.learning.exploration import EpsilonGreedy, Exploration
from catoptics.learning.features import Features, Floats, Tiles
from catoptics.learning.optimisers import descent
from catoptics.learning.parts import Composite, Loss, bootstrapped, composite, squared_error, update
from catoptics.learning.protocols import Saved, Task
from catoptics.learning.samples import Lenses, Sample, targets
from catoptics.learning.schedules import STEP_SIZE, Exponential, Power, Rate, Schedule
from catoptics.learning.settings import Settings
from catoptics.learning.table import ROWS, Approximator, Entry, Gradient, QTable, Row, lookup
from catoptics.learning.weights import Weights, checked_weights, linear
from catoptics.optics.construction import Optic

A = TypeVar("A", default=object)
S = TypeVar("S", default=object)

_DEFAULT_EXPLORATION, _DEFAULT_STEP_SIZE = EpsilonGreedy(), Power(0.5)
_FOR_TILES = {"exploration": EpsilonGreedy(Exponential(0.1, 0.99995, 0.01)), "step_size": 0.5}
"""A tile stands for many states, so its weight must keep moving as the policy changes."""
_FUTURE = Set.arrow(ROWS, R, lambda _: 0, "future")
"""Stands for the value function, which each update supplies."""


class Parts(NamedTuple):
    """The arguments of `composite`. `_replace` changes one."""

    approximator: Approximator
    loss: Loss
    optimiser: Optic[Lenses, QTable, QTable, QTable, Gradient]
    target: Optic[Lenses, Sample[Row[Any]], Unit, Real, Real]


@dataclass(frozen=True, kw_only=True, repr=False)
class TabularLearner(Settings, Learner[QTable, S, A]):
    """A `Learner` of a q-function. A subclass gives `future`, and perhaps `lookahead`."""

    discount: Real
    exploration: Exploration = _DEFAULT_EXPLORATION
    step_size: Schedule = _DEFAULT_STEP_SIZE
    prior: float = 0.0
    """The estimate of an action that has not been tried."""
    features: Features | None = None
    """With these, the q-function is linear in them, and not a table."""
    initial_weights: Sequence[float] | Floats = ()
    """One for each feature, which every action starts with. By default they are zero."""
    trace_decay: float = 0.0
    """The λ of eligibility traces."""

    @abstractmethod
    def future(self, row: Row[A]) -> float:
        """What the state with this row is worth: the value function that K pulls back."""

    @property
    def lookahead(self) -> float:
        """How many sampled transitions a target composes, unless the episode stops first."""
        return 1

    def keeps_trace(self, row: Row[A], action: A) -> bool:
        """Whether earlier steps may learn from what follows this choice."""
        return True

    @property
    def parts(self) -> Parts:
        """A subclass may replace any of them."""
        optimiser = descent(self.step_size, float(self.discount * self.trace_decay))
        approximator = lookup if self.features is None else linear
        return Parts(approximator, squared_error, optimiser, bootstrapped(_FUTURE))

    @property
    def composite(self) -> Composite[QTable, Sample[Row[Any]], Entry, Unit]:
        """The learner as a parametrised optic, which `draw` takes."""
        return composite(*self.parts)

    def __post_init__(self) -> None:
        if isinstance(self.features, Tiles):
            for name, default in _FOR_TILES.items():
                if getattr(self, name) is getattr(TabularLearner, name):
                    object.__setattr__(self, name, default)
        Rate("the discount", 1).constant(self.discount)
        if STEP_SIZE.first(self.step_size) == 0:
            raise LearningError("a step size of 0 learns nothing: start it in (0, 1]")
        if not isinstance(self.exploration, Exploration):
            raise LearningError(
                f"exploration must be such as EpsilonGreedy(0.1), not {self.exploration!r}"
            )
        if not isinstance(self.prior, Number) or not math.isfinite(self.prior):
            raise LearningError(f"the prior estimate must be a finite number, not {self.prior!r}")
        if self.features is not None:
            if not callable(self.features) or isinstance(self.features, type):
                raise LearningError(
                    "features must be Tiles(env.observation_space), or a function from a state to "
                    f"a list of numbers, not {self.features!r}"
                )
            require_function(self.features, "features", "a state")
        object.__setattr__(self, "initial_weights", checked_weights(self.initial_weights))
        if len(self.initial_weights) and self.features is None:
            raise LearningError("initial_weights go with features=. For a table, give prior=")
        if Rate("trace_decay", 1).constant(self.trace_decay) and self.lookahead != 1:
            raise LearningError(
                f"{type(self).__name__} already looks several steps ahead, so it takes no "
                "trace_decay. For eligibility traces, use Sarsa, ExpectedSarsa or QLearning"
            )

    def initial(self, random: Random) -> QTable:
        if self.features is None:
            return QTable(self.prior, random)
        initial = tuple(self.initial_weights)
        return Weights(self.prior, random, self.features, float(self.discount), initial)

    def choice(self, table: QTable, state: S, actions: Sequence[A]) -> tuple[QTable, A]:
        row, promised = table.row(state, actions), table.promised
        if promised and promised[0] is row and promised[1] in actions:
            action = promised[1]
        else:
            action = self.exploration.pick(row)
        if type(row) is Row:
            row.picks[action] += 1
        if table.trace and not self.keeps_trace(row, action):
            table.trace = None
        table.step += 1
        table.chosen = row, action
        return table, action

    def reward(self, table: QTable, reward: float, state: S, actions: Sequence[A]) -> QTable:
        chosen = table.chosen
        if chosen is None:
            raise OrderError(f"the reward {reward} follows no choice")
        table.chosen = table.promised = None
        if table.guard:
            table.guard.paid(reward)
        if len(actions):
            sample: Any = (reward, self.discount), table.row(state, actions)
            future: Callable[[Any], Real] = self.future
        else:
            sample, future = ((reward, 0), None), _nothing
        step = chosen, sample
        if not self._is_one_step:  # Most learners need no trail.
            table.trail.append(step)
            if len(table.trail) < self.lookahead:
                return table
            later = [each for _, each in islice(table.trail, 1, None)]
            future = partial(_first_target, later, future)
            chosen, sample = step = table.trail.popleft()
        self._update(((table, sample), chosen), future)
        table.settled, table.read = step, None
        return table

    def end(self, table: QTable, terminated: bool, state: S, actions: Sequence[A]) -> QTable:
        if terminated and len(actions):
            table.reopen()  # The last reward could not know that this state has no future.
        found = self._futures(table, terminated) if table.trail else []
        table.chosen = table.promised = table.settled = None
        for worth in found:  # One at a time, so that a second `end` finishes an interrupted one.
            chosen, sample = table.trail.popleft()
            self._update(((table, sample), chosen), lambda _: worth)  # noqa: B023
        table.trace = table.retraced = table.read = None
        return table

    def estimates(self, table: QTable, state: S, actions: Sequence[A]) -> list[float]:
        return table.estimates(state, actions)

    @property
    def generalises(self) -> bool:
        return self.features is not None

    def prepared(self, task: Task[S, A]) -> Self:
        """Weights are made as features and actions are met, so nothing needs preparing."""
        return self

    def resumed(self, table: QTable) -> QTable:
        if isinstance(table, Weights) and self.features is not None:
            table.adopt(self.features, float(self.discount))
        return table

    def saved(self, table: QTable) -> Saved:
        return table.saved()

    def restored(self, saved: Saved, random: Random) -> QTable:
        table = self.initial(random)
        table.restore(saved)
        return table

    def _futures(self, table: QTable, terminated: bool) -> list[Real]:
        """What follows each step of the trail: K of the later steps, applied to `future`."""
        samples: list[Any] = [sample for _, sample in table.trail]
        last = self.future(samples[-1][1]) if samples[-1][1] and not terminated else 0
        return [*targets(samples[1:], lambda _: last), last]

    @cached_property
    def _is_one_step(self) -> bool:
        return self.lookahead <= 1

    @cached_property
    def _update(self) -> Callable[[Any, Callable[[Any], Real]], QTable]:
        return update(self.composite, _FUTURE)


def _first_target(samples: list[Sample[S]], value: Callable[[S], Real], _: object) -> Real:
    return targets(samples, value)[0]


def _nothing(state: object) -> float:
    return 0
