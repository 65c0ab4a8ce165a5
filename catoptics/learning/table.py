"""The memory of a tabular learner: a q-function, and the steps that it has yet to learn from."""

from collections import defaultdict, deque
from collections.abc import Sequence
from functools import partial
from random import Random
from typing import Generic, TypeAlias, TypeVar

from catoptics.learning.errors import LearningError
from catoptics.learning.samples import Sample

A = TypeVar("A")
S = TypeVar("S")


class Row(Generic[A]):
    """What is known of one state. `actions` are those that are legal now."""

    __slots__ = ("actions", "picks", "q", "updates")

    def __init__(self, prior: float) -> None:
        self.actions: Sequence[A] = ()
        self.q: dict[A, float] = defaultdict(partial(float, prior))
        self.picks: dict[A, int] = defaultdict(int)
        self.updates: dict[A, int] = defaultdict(int)

    def values(self) -> list[float]:
        """The estimate for each legal action."""
        q = self.q
        return [q[action] for action in self.actions]

    def __repr__(self) -> str:
        return f"<Row {dict(self.q)}>"


Step: TypeAlias = tuple[object, Sample[Row[A] | None]]
"""The residual of a choice, and the sample that followed. A state with no future has no row."""


class QTable(Generic[S, A]):
    """A row for each state met, made when it is first needed."""

    def __init__(self, prior: float, random: Random) -> None:
        self.prior, self.random = prior, random
        self.rows: dict[S, Row[A]] = {}
        self.steps = 0
        self.chosen: object = None
        """The residual of the forward pass that waits for its reward."""
        self.trail: deque[Step[A]] = deque()
        """The steps that have their reward and wait for their target."""
        self.promised: tuple[Row[A], A] | None = None
        """An action that a target has already counted on."""
        self.settled: Step[A] | None = None
        """The step of this episode that was last learned from."""
        self._before: tuple[Row[A], A, float] | None = None

    def row(self, state: S, actions: Sequence[A]) -> Row[A]:
        try:
            row = self.rows[state]
        except KeyError:
            row = self.rows[state] = Row(self.prior)
        except TypeError:
            raise unhashable(state) from None
        row.actions = actions
        return row

    def move(self, row: Row[A], action: A, target: float, share: float) -> None:
        """Erratum 1: the entry that moves is that of the state left, not of the state reached."""
        old = row.q[action]
        self._before = row, action, old
        row.q[action] = old + share * (target - old)
        row.updates[action] += 1

    def reopen(self) -> None:
        """Take back the last update of this episode, so that its step waits for a target again."""
        if self.settled and self._before:
            row, action, row.q[action] = self._before
            row.updates[action] -= 1
            self.trail.appendleft(self.settled)

    def __repr__(self) -> str:
        return f"<QTable of {len(self.rows):,} states, after {self.steps:,} steps>"


def unhashable(state: object) -> LearningError:
    return LearningError(
        f"a state must be hashable, and {state!r} is not. Make the abstraction return a tuple"
    )
