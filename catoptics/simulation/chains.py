"""Where a Markov chain goes: the chance and the time of hitting a set, and its classes of states.

Each function takes a kernel `X -> X`, or a loop `(X, R) -> (X, R)`, or a model and a policy.

>>> from catoptics.examples.forest import forest
>>> wait = dict.fromkeys(range(3), "wait")
>>> hitting(forest(), wait, {2}).steps(0)
Fraction(190, 81)
>>> classes(forest(), wait)
[Class(states=(0, 1, 2), is_closed=True, period=1)]
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Generic, Literal, TypeVar, cast, overload

import numpy as np

from catoptics.categories.mark import MarkCat
from catoptics.categories.unknowns import expression
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import WiringError
from catoptics.core.frames import Tabular
from catoptics.core.objects import Ob
from catoptics.core.scalars import Mask, Numbers, Real, is_float
from catoptics.core.tables import Table, preview
from catoptics.dp.solution import Vector
from catoptics.models.flows import RateFlow, RateModel
from catoptics.models.flows.finite import SomeRateFlow
from catoptics.models.loops import Loop, Test, passing
from catoptics.models.policies import Policy
from catoptics.models.stages import Model
from catoptics.numerics import graphs
from catoptics.numerics.sparse import Sparse, starts_of
from catoptics.optics.stopping import Stopped
from catoptics.simulation.distributions import ticking, written

if TYPE_CHECKING:
    from sympy import Expr

A = TypeVar("A")
X = TypeVar("X")


class Hitting(Tabular, Generic[X]):
    """The chain, run until it is in a target. Each answer is solved for when it is first asked."""

    def __init__(self, states: Ob[X], chain: Sparse, is_target: Mask, duration: Real = 1) -> None:
        self._states, self._chain, self._duration = states, chain, duration
        self._is_target = np.resize(is_target, chain.shape[0])  # A run may end in the target.
        free = self._stopped(~self._is_target)
        self._may_hit = self._is_target | free.may_reach(free.exits.lengths > 0)
        self._is_sure = ~free.may_reach(~self._may_hit)

    def chance(self, state: X, /) -> Real:
        """The chance of ever being in the target. It is 1 in the target itself."""
        return self._chances(state)

    def steps(self, state: X, /) -> Real:
        """The mean number of steps to the target: 0 in it, and infinite if it may be missed.

        For a flow it is the mean time.
        """
        return self._steps(state)

    def formula(self, state: X, /, of: Literal["chance", "steps"] = "chance") -> "Expr":
        """Either of those as a SymPy expression."""
        return expression(getattr(self, of)(state))

    @cached_property
    def states(self) -> Sequence[X]:
        """The chain's states, in order."""
        return tuple(self._states)

    @property
    def chances(self) -> Vector:
        """Each state's chance, as a new array: of `Fraction`s or expressions if it is exact."""
        return self._chances.array.copy()

    @property
    def times(self) -> Vector:
        """Each state's mean number of steps, likewise."""
        return self._steps.array.copy()

    @cached_property
    def _chances(self) -> Table[X]:
        # A formula must be solved for even where the graph is sure: a symbol may yet be 0.
        is_hit = self._is_sure if is_float(self._chain.weights) else self._is_target
        run = self._stopped(self._may_hit & ~is_hit)
        found = run.total(
            run.exits.row_sums(np.where(is_hit[run.exits.columns], run.exits.weights, 0))
        )
        return self._table(np.where(is_hit, 1, found.clip(0, 1) if is_float(found) else found))

    @cached_property
    def _steps(self) -> Table[X]:
        run = self._stopped(self._is_sure & ~self._is_target)
        found = run.total(
            (run.is_inside.astype(int) * np.asarray(self._duration)).astype(
                self._chain.weights.dtype
            )
        )
        return self._table(np.where(self._is_sure, found, np.inf))

    def _stopped(self, is_inside: Mask) -> Stopped:
        return Stopped(self._chain, is_inside, self._states.label)

    def _table(self, values: Numbers) -> Table[X]:
        values = values[: len(self._states)]
        return Table(self._states, values if is_float(values) else values + Fraction(0))

    def columns(self) -> dict[str, Sequence[object]]:
        """The result as a table, one row for each state."""
        return {"state": self.states, "chance": self.chances.tolist(), "steps": self.times.tolist()}

    def __repr__(self) -> str:
        return f"<hitting on {self._states}, with chances {preview(self._states, self.chance)}>"


@overload
def hitting(chain: Loop[X] | RateFlow[X, X], /, target: Test[X]) -> Hitting[X]: ...
@overload
def hitting(
    step: Model[X, A] | RateModel[X, A], policy: Policy[MarkCat, X, A], /, target: Test[X]
) -> Hitting[X]: ...
def hitting(  # type: ignore[misc]  # The target comes second or third.
    optic: SomeArrow | SomeRateFlow, policy: object = None, /, target: Test[X] | None = None
) -> Hitting[X]:
    """The chance of coming to a target, and the mean number of steps that it takes.

    Rewards and discounts play no part. A process that ends outside the target has missed it.
    """
    if target is None:
        policy, target = None, cast("Test[X] | None", policy)
    if target is None:
        raise WiringError("hitting needs a target: a test on states, or a set of them")
    loop, duration = ticking(optic, policy)
    states = loop.dom.forward
    return Hitting(states, written(loop), passing(states, target, "the target"), duration)


@dataclass(frozen=True)
class Class(Generic[X]):
    """States that all lead to each other."""

    states: tuple[X, ...]
    is_closed: bool
    """Whether the process stays in them for ever. Just then they are recurrent."""
    period: int
    """The greatest common divisor of the times at which it may return: 0 if it never does."""


@overload
def classes(chain: Loop[X] | RateFlow[X, X], /) -> list[Class[X]]: ...
@overload
def classes(
    step: Model[X, A] | RateModel[X, A], policy: Policy[MarkCat, X, A], /
) -> list[Class[X]]: ...
def classes(optic: SomeArrow | SomeRateFlow, policy: object = None, /) -> list[Class[X]]:
    """The communicating classes, in the order of their first states."""
    loop, _ = ticking(optic, policy)
    states, chain = loop.dom.forward, written(loop)
    labels = graphs.components(chain)
    is_closed = graphs.closed_classes(chain, np.zeros(len(labels), bool)) >= 0
    periods = graphs.periods(chain, labels)[labels]
    # A state that leads only to itself is absorbing, whether or not that is called an ending.
    is_final = chain.row_sums(chain.columns % len(states) != chain.rows) == 0
    is_closed[is_final], periods[is_final] = True, 1
    _, firsts, members = np.unique(labels[: len(states)], return_index=True, return_inverse=True)
    listed = states.labels(np.argsort(firsts[members], kind="stable"))
    ends = pairwise(starts_of(np.bincount(members)[np.argsort(firsts)]).tolist())
    firsts.sort()
    facts = zip(ends, is_closed[firsts].tolist(), periods[firsts].tolist(), strict=True)
    return [Class(tuple(listed[a:b]), is_shut, period) for (a, b), is_shut, period in facts]
