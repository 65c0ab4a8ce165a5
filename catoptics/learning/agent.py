"""A tabular learner's two passes, as an optic whose parameter is its memory.

    acting(exploration).reparametrised(averaging(step_size))

`acting` goes forward from a situation to an action, and back from a target to a correction of the
table. `averaging` is the lens that applies corrections, as an optimiser does in gradient descent.

>>> from random import Random
>>> from catoptics.learning import EpsilonGreedy
>>> both = passes(EpsilonGreedy(), step_size=0.25)
>>> table = QTable(prior=0, random=Random(0))
>>> residual, action = both.forward((table, ("here", ["wait"])))
>>> both.backward((residual, 8))[0].rows
{'here': <Row {'wait': 2.0}>}
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeAlias

from catoptics.categories.sets import Set
from catoptics.core.finite import I, Unit
from catoptics.core.objects import Ob, R
from catoptics.core.scalars import Real
from catoptics.learning.exploration import Exploration
from catoptics.learning.flattening import compiled
from catoptics.learning.samples import Lenses
from catoptics.learning.schedules import Rate, Schedule
from catoptics.learning.table import QTable, Row
from catoptics.optics.construction import Optic, optic, representative
from catoptics.optics.para import Para

Situation: TypeAlias = tuple[object, Sequence[object]]
Entry: TypeAlias = tuple[Row[object], object]
Correction: TypeAlias = tuple[Entry, Real]

STEP_SIZE = Rate("the step size", 1)
_EARLY = 512

_Tables, _Situations = Ob[QTable]("Table"), Ob[Situation]("Situation")
_Actions = Ob[object]("Action")
_Entries = Ob[Row[object]]("Row") @ _Actions


def acting(
    exploration: Exploration,
) -> Para[Lenses, QTable, Correction, Situation, Unit, object, Real]:
    """Picks an entry of the table, and pairs it with the target that comes back."""
    pick = exploration.pick

    def explore(wires: tuple[QTable, Situation]) -> Entry:
        table, (state, actions) = wires
        row, promised = table.row(state, actions), table.promised
        if promised and promised[0] is row and promised[1] in actions:
            action = promised[1]
        else:
            action = pick(row)
        table.step += 1
        row.picks[action] += 1
        return row, action

    remember = Set.wire(_Entries, _Entries @ _Actions, lambda entry: (entry, entry[1]))
    forward = Set.arrow(_Tables @ _Situations, _Entries, explore) >> remember
    backward = Set.wire(_Entries @ R, (_Entries @ R) @ I, lambda correction: (correction, ()))
    return Para(optic(forward, backward, "act"))


def averaging(step_size: Schedule) -> Optic[Lenses, QTable, QTable, QTable, Correction]:
    """Moves an entry part of the way to its target, in place.

    The entry is that of the state left, not of the state reached (erratum 1).
    """
    early = cache(partial(STEP_SIZE.at, step_size))  # In a large table, most counts are small.

    def update(wires: tuple[QTable, Correction]) -> QTable:
        table, ((row, action), target) = wires
        old, count = row.q[action], row.updates[action] + 1
        share = early(count) if count <= _EARLY else STEP_SIZE.at(step_size, count)
        row.q[action] = old + share * (target - old)
        row.updates[action], table.overwritten = count, (row, action, old)
        return table

    backward = Set.arrow(_Tables @ (_Entries @ R), _Tables, update)
    return optic(Set.copy(_Tables), backward, "average")


@dataclass(frozen=True, slots=True)
class Passes:
    forward: Callable[[tuple[QTable, Situation]], tuple[object, Any]]
    """`(table, (state, actions)) -> (residual, action)`. The action is one of those given."""
    backward: Callable[[tuple[object, Real]], tuple[QTable, Unit]]
    """`(residual, target) -> (table, ())`."""


def passes(exploration: Exploration, step_size: Schedule) -> Passes:
    whole = representative(acting(exploration).reparametrised(averaging(step_size)).optic)
    return Passes(compiled(whole.forward), compiled(whole.backward))
