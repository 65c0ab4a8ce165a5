"""The memory of a tabular learner: a q-function, and the steps that it has yet to learn from."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from random import Random
from typing import Any, Generic, TypeAlias, TypeVar

from catoptics.categories.sets import Set
from catoptics.core.finite import I, Unit
from catoptics.core.objects import Ob, R
from catoptics.core.scalars import Real
from catoptics.learning.errors import LearningError
from catoptics.learning.guard import Guard
from catoptics.learning.protocols import Loaded
from catoptics.learning.samples import Lenses, Sample
from catoptics.optics.construction import optic
from catoptics.optics.para import Para

A = TypeVar("A")

FADED = 1e-10
"""An eligibility below this is dropped."""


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


class Uncounted(dict[A, int]):
    """A row that is computed is not kept, so it has no counts to read."""

    def __missing__(self, action: A) -> int:
        raise LearningError(
            "this exploration counts the visits to each state, and this learner keeps no states. "
            "Use EpsilonGreedy or Softmax"
        )


class ComputedRow(Row[A]):
    """The estimates that an approximator gave for one state."""

    def __init__(self, table: "QTable", q: dict[A, float], picks: dict[A, int]) -> None:
        self.table, self.q, self.picks = table, q, picks
        self.actions, self.values = tuple(q), partial(tuple, q.values())


SomeRow: TypeAlias = Row[Any]
"""A table does not know the type of its actions."""
Entry: TypeAlias = tuple[SomeRow, object]
"""A state's row, and an action."""
Direction: TypeAlias = tuple[Any, Any, Any]
"""The gradient of an estimate, as `(block, index, features)`: it is `features` at the weights
`block.q[index]`, and zero elsewhere. For a table, these are a row, an action and 1. For a linear
model, they are the memory and two arrays. One optimiser serves both, so the types are erased."""
Gradient: TypeAlias = tuple[Direction, Real]
"""A multiple of it."""
Trace: TypeAlias = Sequence[Direction]
"""A sum of them: the eligibility of each weight, times its step size."""
Step: TypeAlias = tuple[Entry, Sample[SomeRow | None]]
"""A choice, and the sample that followed. A state with no future has no row."""


class QTable:
    """A row for each state met, made when it is first needed."""

    squared_length = 1.0
    """That of the longest vector of features so far, or 1. Step sizes are divided by it."""
    guard: Guard | None = None
    """A table needs none, since it only ever averages its targets."""
    trace: Trace = ()
    retraced: tuple[Trace, Trace, Real] | None = None
    """The trace before and after the last update, and that update's slope."""

    def __init__(self, prior: float, random: Random) -> None:
        self.prior, self.random = float(prior), random
        self.rows: dict[object, SomeRow] = {}
        self.step = 1
        """The number of the next choice."""
        self.chosen: Entry | None = None
        """The choice that waits for its reward."""
        self.trail: deque[Step] = deque()
        """The steps that have their reward and wait for their target."""
        self.promised: tuple[object, object] | None = None
        """A row, and the action in it that a target has already counted on."""
        self.settled: Step | None = None
        """The step of this episode that was last learned from."""
        self.overwritten: Direction | None = None
        """The weights that it changed, with their earlier values in place of the features."""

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

    def peek(self, state: object, actions: Sequence[A]) -> Row[A]:
        """A copy of that row, which leaves the table as it is."""
        row = Row[A](self)
        row.offer(tuple(actions))
        row.q.update(self.rows[state].q if state in self.rows else {})
        return row

    def estimates(self, state: object, actions: Sequence[A]) -> list[float]:
        return list(self.peek(state, actions).values())

    def paid(self, reward: float) -> None:
        if self.guard:
            self.guard.paid(reward)

    def follow(self, direction: Direction, share: float, slope: Real, decay: float) -> None:
        """Add a direction to the trace, and descend along that."""
        before, self.trace = self.trace, self.traced(direction, share, decay)
        _move(self.trace, slope)
        self.retraced = before, self.trace, slope

    def traced(self, direction: Direction, share: float, decay: float) -> Trace:
        """The next dutch trace: `z = decay * z`, then `z += share * (1 - z @ x) * x`.

        Unlike an accumulating trace, it does not overshoot where a state recurs.
        """
        row, action, _ = direction
        trace, before = [], 0.0
        for other, taken, z in self.trace:
            if other is row and taken == action:
                before = decay * z
            elif decay * z > FADED:
                trace.append((other, taken, decay * z))
        return [*trace, (row, action, before + share * (1 - before))]

    def reopen(self) -> None:
        """Take back the last update of this episode, so that its step waits for a target again."""
        if self.settled and self.overwritten:
            if self.retraced:
                self.trace, after, slope = self.retraced
                _move(after, -slope)
            row, action, row.q[action] = self.overwritten
            row.updates[action] -= 1
            self.trail.appendleft(self.settled)

    def saved(self) -> dict[str, object]:
        rows = {
            state: [(a, q, row.picks[a], row.updates[a]) for a, q in row.q.items()]
            for state, row in self.rows.items()
        }
        return {"prior": self.prior, "step": self.step, "rows": rows}

    def restore(self, saved: Loaded) -> None:
        self.prior, self.step = float(saved["prior"]), int(saved["step"])
        for state, entries in saved["rows"].items():
            row = self.row(state, [entry[0] for entry in entries])
            for action, q, picks, updates in entries:
                row.q[action], row.picks[action], row.updates[action] = float(q), picks, updates

    def __repr__(self) -> str:
        return f"<QTable of {len(self.rows):,} states, after {self.step - 1:,} choices>"


def _move(trace: Trace, slope: Real) -> None:
    for block, index, eligibility in trace:
        block.q[index] -= slope * eligibility


TABLES, DIRECTIONS = Ob[QTable]("Q"), Ob[Direction]("∇q")
_ENTRIES = Ob[SomeRow]("State") @ Ob[object]("Action")
Approximator: TypeAlias = Para[Lenses, QTable, Gradient, Entry, Unit, Real, Real]


def approximator(
    estimate: Callable[[tuple[QTable, Entry]], tuple[Direction, Real]], name: str
) -> Approximator:
    """The lens of `estimate((memory, (row, action))) -> (gradient, value)`.

    Its residual is that gradient, which its backward pass scales.
    """
    forward = Set.arrow(TABLES @ _ENTRIES, DIRECTIONS @ R, estimate, name)
    backward = Set.wire(DIRECTIONS @ R, (DIRECTIONS @ R) @ I, lambda gradient: (gradient, ()))
    return Para(optic(forward, backward, name))


def _look_up(wires: tuple[QTable, Entry]) -> tuple[Direction, Real]:
    row, action = wires[1]
    return (row, action, 1.0), row.q[action]


lookup = approximator(_look_up, "table")
"""The approximator that is a table."""


def unhashable(state: object) -> LearningError:
    return LearningError(
        f"a state must be hashable, and {state!r} is not. Make the abstraction return a tuple"
    )
