"""What the learners of a q-function share, whether it is a table or linear in features.

`choice` explores among the estimates. `reward` runs both passes of the learner's composite, whose
target is K of a sampled transition. The next state is given by what it is worth: the learner's
`future`, pulled back along any later samples.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real as Number
from random import Random
from typing import NamedTuple, Self

from typing_extensions import TypeVar

from catoptics.core.finite import Unit
from catoptics.core.inputs import require_function
from catoptics.core.scalars import Real
from catoptics.effects import Learner, OrderError
from catoptics.learning.errors import LearningError
from catoptics.learning.exploration import EpsilonGreedy, Exploration
from catoptics.learning.features import Features, Floats, Tiles
from catoptics.learning.flattening import compiled
from catoptics.learning.optimisers import descent
from catoptics.learning.parts import (
    Composite,
    Loss,
    Target,
    backed_up,
    composite,
    squared_error,
    update,
)  # fmt: skip
from catoptics.learning.protocols import Saved, Task
from catoptics.learning.samples import Lenses, Sample, targets
from catoptics.learning.schedules import STEP_SIZE, Exponential, Power, Rate, Schedule
from catoptics.learning.settings import Settings
from catoptics.learning.table import (
    Approximator,
    ComputedRow,
    Entry,
    Gradient,
    QTable,
    Row,
    Step,
    lookup,
)  # fmt: skip
from catoptics.learning.weights import Weights, checked_weights, linear
from catoptics.optics.construction import Optic, representative

A = TypeVar("A", default=object)
S = TypeVar("S", default=object)

_DEFAULT_EXPLORATION, _DEFAULT_STEP_SIZE = EpsilonGreedy(), Power(0.5)
_FOR_TILES = {"exploration": EpsilonGreedy(Exponential(0.1, 0.99995, 0.01)), "step_size": 0.5}
"""A tile stands for many states, so its weight must keep moving as the policy changes."""


class Parts(NamedTuple):
    """The arguments of `composite`. `_replace` changes one."""

    approximator: Approximator
    loss: Loss
    optimiser: Optic[Lenses, QTable, QTable, QTable, Gradient]
    target: Target[Sample[Real]]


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
        return Parts(approximator, squared_error, optimiser, backed_up)

    @property
    def composite(self) -> Composite[QTable, Sample[Real], Entry, Unit]:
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
        shown = row = table.row(state, actions)
        if self._approximate:
            shown = self._approximate(row)
        promised = table.promised
        if promised and promised[0] is row and promised[1] in actions:
            action: A = promised[1]  # type: ignore[assignment]
        else:
            action = self.exploration.pick(shown)
        if type(row) is Row:
            row.picks[action] += 1
        if table.trace and not self.keeps_trace(shown, action):
            table.trace = ()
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
        row = table.row(state, actions) if len(actions) else None
        payoff: tuple[Real, Real] = reward, self.discount if row else 0
        step: Step = chosen, (payoff, row)
        if self._is_one_step:  # Most learners, which need no trail.
            worth: Real = self._future(row) if row else 0
        else:
            table.trail.append(step)
            if len(table.trail) < self.lookahead:
                return table
            worth = self._worths(table, terminated=False)[0]
            chosen, (payoff, _) = step = table.trail.popleft()
        self._update(((table, (payoff, worth)), chosen))
        table.settled = step
        return table

    def end(self, table: QTable, terminated: bool, state: S, actions: Sequence[A]) -> QTable:
        if terminated and len(actions):
            table.reopen()  # The last reward could not know that this state has no future.
        worths = self._worths(table, terminated) if table.trail else []
        table.chosen = table.promised = table.settled = None
        for worth in worths:  # One at a time, so that a second `end` finishes an interrupted one.
            chosen, (payoff, _) = table.trail.popleft()
            self._update(((table, (payoff, worth)), chosen))
        table.trace, table.retraced = (), None
        return table

    def estimates(self, table: QTable, state: S, actions: Sequence[A]) -> list[float]:
        row = table.peek(state, actions)
        return list((self._approximate(row) if self._approximate else row).values())

    @property
    def generalises(self) -> bool:
        return self.features is not None

    def prepared(self, task: Task[S, A]) -> Self:
        """Weights are made as features and actions are met, so nothing needs preparing."""
        return self

    def saved(self, table: QTable) -> Saved:
        return table.saved()

    def restored(self, saved: Saved, random: Random) -> QTable:
        table = self.initial(random)
        table.restore(saved)
        return table

    def _worths(self, table: QTable, terminated: bool) -> list[Real]:
        """What follows each step of the trail: K of the later steps, applied to `future`."""
        samples = [sample for _, sample in table.trail]
        row = samples[-1][1]
        last = self._future(row) if row and not terminated else 0
        return [*targets(samples[1:], lambda _: last), last]

    @cached_property
    def _is_one_step(self) -> bool:
        return self.lookahead <= 1

    @cached_property
    def _update(self) -> Callable[[tuple[tuple[QTable, Sample[Real]], Entry]], QTable]:
        return update(self.composite)

    @cached_property
    def _approximate(self) -> Callable[[Row[A]], Row[A]] | None:
        """A row as a replaced approximator values it. The usual ones need no such pass."""
        approximator = self.parts.approximator
        if approximator is (lookup if self.features is None else linear):
            return None
        if approximator in (lookup, linear):
            raise LearningError("the approximator linear goes with features=, and lookup without")
        forward = compiled(representative(approximator.optic).forward)
        return lambda row: ComputedRow(
            row.table, {a: float(forward((row.table, (row, a)))[1]) for a in row.actions}, row.picks
        )

    @cached_property
    def _future(self) -> Callable[[Row[A]], float]:
        if (approximate := self._approximate) is None:
            return self.future

        def future(row: Row[A]) -> float:
            worth, table = self.future(approximate(row)), row.table
            table.promised = table.promised and (row, table.promised[1])
            return worth

        return future
