"""The memory of a tabular learner: a q-function, and the steps that it has yet to learn from."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import itemgetter
from random import Random
from typing import Any, Generic, TypeAlias, TypeVar

from catoptics.categories.sets import Set
from catoptics.core.finite import I, Unit
from catoptics.core.objects import Ob, R
from catoptics.core.scalars import Real
from catoptics.learning.errors import LearningError
from catoptics.learning.samples import Lenses, Sample
from catoptics.learning.schedules import STEP_SIZE, Schedule
from catoptics.optics.construction import Optic, optic
from catoptics.optics.para import Para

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


Entry: TypeAlias = tuple[Row[Any], object]
"""A state's row, and an action."""
Gradient: TypeAlias = tuple[Entry, Real]
"""A multiple of the gradient of one entry's estimate."""
Step: TypeAlias = tuple[Entry, Sample[Row[Any] | None]]
"""A choice, and the sample that followed. A state with no future has no row."""


class QTable:
    """A row for each state met, made when it is first needed."""

    def __init__(self, prior: float, random: Random) -> None:
        self.prior, self.random = float(prior), random
        self.rows: dict[object, Row[Any]] = {}
        self.step = 1
        """The number of the next choice."""
        self.chosen: Entry | None = None
        """The choice that waits for its reward."""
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


TABLES, ROWS = Ob[QTable]("Q"), Ob[Row[Any]]("State")
ENTRIES = ROWS @ Ob[object]("Action")
_EARLY = 512


def _lookup() -> Para[Lenses, QTable, Gradient, Entry, Unit, Real, Real]:
    keep = Set.wire(TABLES @ ENTRIES, ENTRIES @ (TABLES @ ENTRIES), lambda w: (w[1], w))
    read = Set.arrow(TABLES @ ENTRIES, R, lambda w: w[1][0].q[w[1][1]], "look up")
    backward = Set.wire(ENTRIES @ R, (ENTRIES @ R) @ I, lambda gradient: (gradient, ()))
    return Para(optic(keep >> Set.id(ENTRIES) @ read, backward, "table"))


lookup = _lookup()
"""The approximator that is a table."""


def descent(step_size: Schedule) -> Optic[Lenses, QTable, QTable, QTable, Gradient]:
    """Gradient descent, in place. It changes the state left, not the state reached (erratum 1)."""
    early = cache(partial(STEP_SIZE.at, step_size))  # In a large table, most counts are small.

    def descend(wires: tuple[QTable, Gradient]) -> QTable:
        table, ((row, action), slope) = wires
        old, count = row.q[action], row.updates[action] + 1
        share = early(count) if count <= _EARLY else STEP_SIZE.at(step_size, count)
        row.q[action] = old - share * slope
        row.updates[action], table.overwritten = count, (row, action, old)
        return table

    backward = Set.arrow(TABLES @ (ENTRIES @ R), TABLES, descend, "descend")
    return optic(Set.copy(TABLES), backward, "descent")


def unhashable(state: object) -> LearningError:
    return LearningError(
        f"a state must be hashable, and {state!r} is not. Make the abstraction return a tuple"
    )
