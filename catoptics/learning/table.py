"""The memory of a tabular learner: a q-function, and the steps that it has yet to learn from."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from random import Random
from typing import Any, Generic, TypeAlias, TypeVar

from catoptics.learning.errors import LearningError
from catoptics.learning.samples import Sample

A = TypeVar("A")


class Row(Generic[A]):
    """What is known of one state."""

    __slots__ = ("actions", "picks", "q", "table", "updates", "values")

    def __init__(self, table: "QTable") -> None:
        self.table = table
        self.actions: tuple[A, ...] = ()
        """Those that are legal now."""
        self.q: dict[A, float] = {}
        self.picks: dict[A, int] = {}
        self.updates: dict[A, int] = {}
        self.values: Callable[[], tuple[float, ...]] = tuple
        """The estimate for each legal action."""

    def offer(self, actions: tuple[A, ...]) -> None:
        """Make these the legal actions. Any that is new starts at the prior."""
        for action in actions:
            if action not in self.q:
                self.picks[action] = self.updates[action] = 0
                self.q[action] = self.table.prior
        read = itemgetter(*actions) if len(actions) > 1 else partial(_each, actions)
        self.values, self.actions = partial(read, self.q), actions

    def __repr__(self) -> str:
        return f"<Row {self.q}>"


def _each(actions: tuple[A, ...], q: dict[A, float]) -> tuple[float, ...]:
    return tuple(map(q.__getitem__, actions))


Step: TypeAlias = tuple[object, Sample[Row[Any] | None]]
"""The residual of a choice, and the sample that followed. A state with no future has no row."""


class QTable:
    """A row for each state met, made when it is first needed."""

    def __init__(self, prior: float, random: Random) -> None:
        self.prior, self.random = float(prior), random
        self.rows: dict[object, Row[Any]] = {}
        self.step = 1
        """The number of the next choice."""
        self.chosen: object = None
        """The residual of the forward pass that waits for its reward."""
        self.trail: deque[Step] = deque()
        """The steps that have their reward and wait for their target."""
        self.promised: tuple[object, Any] | None = None
        """A row, and the action in it that a target has already counted on."""
        self.settled: Step | None = None
        """The step of this episode that was last learned from."""
        self.overwritten: tuple[Row[object], object, float] | None = None
        """The entry that it changed, and the estimate before."""

    def row(self, state: object, actions: Sequence[A]) -> Row[A]:
        try:
            row = self.rows[state]
        except KeyError:
            row = self.rows[state] = Row(self)
        except TypeError:
            raise unhashable(state) from None
        if row.actions is not actions and row.actions != (legal := tuple(actions)):
            row.offer(legal)
        return row

    def estimates(self, state: object, actions: Sequence[A]) -> list[float]:
        """Read the table without changing it."""
        known = self.rows[state].q if state in self.rows else {}
        return [known.get(action, self.prior) for action in actions]

    def reopen(self) -> None:
        """Take back the last update of this episode, so that its step waits for a target again."""
        if self.settled and self.overwritten:
            row, action, row.q[action] = self.overwritten
            row.updates[action] -= 1
            self.trail.appendleft(self.settled)

    def __repr__(self) -> str:
        return f"<QTable of {len(self.rows):,} states, after {self.step - 1:,} choices>"


def unhashable(state: object) -> LearningError:
    return LearningError(
        f"a state must be hashable, and {state!r} is not. Make the abstraction return a tuple"
    )
