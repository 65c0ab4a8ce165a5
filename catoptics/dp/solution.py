"""What solving returns: values that come with a bound on their error."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

import numpy as np

from catoptics.core.arrows import SomeArrow
from catoptics.core.display import clipped, html_table, short
from catoptics.core.errors import WiringError
from catoptics.core.scalars import Numbers, Real, floats
from catoptics.core.tables import Table
from catoptics.models.pairs import Choice, Pairs
from catoptics.optics.costates import K
from catoptics.semantics.tables.advantages import shortfalls
from catoptics.semantics.tables.choice import BEST
from catoptics.semantics.tables.tables import Tables

if TYPE_CHECKING:
    from typing import Protocol

    class Frame(Protocol):
        """A pandas frame."""

        def __getitem__(self, column: str, /) -> Sequence[object]: ...


A = TypeVar("A")
X = TypeVar("X")

_SHOWN = 20

Vector: TypeAlias = np.ndarray[tuple[int], np.dtype[np.float64]]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Generic[X]):
    """The value of a loop. A model with `cost=` reports costs."""

    value: Callable[[X], Real]
    error_bound: float
    """No value is further than this from the true one, rounding included. It is 0 if exact."""

    @cached_property
    def states(self) -> Sequence[X]:
        """The states of a finite model, in order."""
        return tuple(self._table.dom)

    @property
    def values(self) -> Vector:
        """Their values, as a new array: of `Fraction`s or expressions if the model is exact."""
        return self._table.array.copy()

    @property
    def _table(self) -> Table[X]:
        if not isinstance(self.value, Table):
            raise WiringError("only a finite model has a list of states. Call value(x) instead")
        return self.value

    def columns(self) -> dict[str, Sequence[object]]:
        """The result as a table, one row for each state."""
        return {"state": self.states, "value": self._table.array.tolist()}

    def to_frame(self) -> Frame:
        """The table as a pandas frame. Nothing else needs pandas."""
        import pandas

        frame: Frame = pandas.DataFrame(self.columns())
        return frame

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, {self._accuracy}: {self.value!r}>"

    @property
    def _accuracy(self) -> str:
        return f"error bound {self.error_bound:.2g}" if self.error_bound else "exact"

    def _row(self, state: X) -> dict[str, str]:
        return {"state": clipped(str(state)), "value": short(self.value(state))}

    def _repr_html_(self) -> str | None:
        if not isinstance(self.value, Table):
            return None
        count = len(states := self.value.dom)
        rows = list(map(self._row, states.labels(np.arange(min(count, _SHOWN)))))
        note = f"{f'The first {_SHOWN} of ' * (count > _SHOWN)}{count:,} states, {self._accuracy}"
        return html_table(list(rows[0]), (list(row.values()) for row in rows), [note])


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Evaluation[X], Generic[X, A]):
    """The optimal value, and a policy that earns it to within twice the error bound."""

    _step: SomeArrow
    policy: Callable[[X], A]
    iterations: int
    _future: Callable[[X], Real] | None = None
    """The value after the step, where that is another period's."""

    def q(self, state: X, action: A) -> Real:
        """The value of taking `action` once, and the best actions from then on."""
        return self._q((state, action))

    @cached_property
    def _q(self) -> Callable[[tuple[X, A]], Real]:
        return K(self._step)(self._future or self.value)

    def actions(self, state: X) -> list[A]:
        """Every action of a finite model that is optimal, as far as its accuracy can tell."""
        pairs, q = Pairs[X, A].of(self._step), self._q
        assert isinstance(q, Table)
        position = pairs.states.index(state)
        rows = np.arange(*pairs.starts[position : position + 2])
        merits = q.array[rows] * self._step.sign
        is_best = merits >= merits.max() - (2 * self.error_bound or 0)
        if is_best.sum() > 1 and merits.max() > -np.inf and self._shortfalls:
            gains, slack = (each[rows] for each in self._shortfalls)
            is_best &= gains + slack >= (gains - slack)[is_best].max()
        if isinstance(self.policy, Choice):
            is_best |= rows == self.policy.rows[position]
        return pairs.actions_at(rows[is_best])

    @cached_property
    def _shortfalls(self) -> tuple[Numbers, Numbers] | None:
        """One state's ties can be judged far more finely than the bound, which is on all values."""
        if self._future or not self.error_bound or not isinstance(self.policy, Choice):
            return None
        model = Tables.of(self._step, BEST)
        if not model.is_standard:
            return None
        values = floats(model.read(self.value, model.pairs.states))
        return shortfalls(model.backup.in_floats, model.states, self.policy.rows, values)

    def _row(self, state: X) -> dict[str, str]:
        return super()._row(state) | {"action": clipped(str(self.policy(state)))}

    def columns(self) -> dict[str, Sequence[object]]:
        table = super().columns()
        if not isinstance(self.policy, Choice):
            return table | {"action": list(map(self.policy, self.states))}
        return table | {"action": self.policy.pairs.actions_at(self.policy.rows)}
