"""LSTD on a model: the weights that linear TD learning converges to.

They solve `Φᵀ D (K(Φ w) - Φ w) = 0`, where `Φ` has the features of each state as a row, and `D` is
how often each state is met.

>>> from catoptics.examples.walk import grouped, walk
>>> lstd(walk(), features=grouped, start=3).weights.tolist()
[Fraction(1, 2), Fraction(2, 3)]
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Generic, TypeVar, overload

import numpy as np

from catoptics.categories.exact import is_zero
from catoptics.categories.mark import MarkCat
from catoptics.core.arrows import SomeArrow
from catoptics.core.display import clipped
from catoptics.core.errors import ModelError, NoValueError
from catoptics.core.frames import Tabular
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob
from catoptics.core.scalars import (
    Mask,
    Numbers,
    Real,
    Scalar,
    brief,
    floats,
    in_common,
    is_float,
    is_symbolic,
    number,
    numbers,
    symbols,
)
from catoptics.core.tables import Payoff, Table, places, require_finite, tabulate
from catoptics.dp.solution import Vector
from catoptics.learning.errors import LearningError
from catoptics.learning.schedules import Rate
from catoptics.models.loops import Loop, closed
from catoptics.models.policies import Policy
from catoptics.models.stages import Model
from catoptics.numerics.layers import Layer
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import Backup
from catoptics.optics.costates import K
from catoptics.simulation.distributions import on_policy
from catoptics.simulation.mass import Start

A = TypeVar("A")
X = TypeVar("X")

_SINGULAR = 1e-12


class Projection(Tabular, Generic[X]):
    """A value function that is linear in features."""

    def __init__(self, states: Ob[X], weights: Numbers, values: Numbers, is_known: Mask) -> None:
        self._weights, self._table, self._is_known = weights, Table(states, values), is_known

    @property
    def weights(self) -> Vector:
        """One for each feature. If features depend on each other, it is one choice of many."""
        return self._weights.copy()

    def value(self, state: X, /) -> Real:
        if not self._is_known[self._table.dom.index(state)]:
            raise NoValueError(
                f"TD fixes no value in state {state!r}: it is not met in the long run, and its "
                "features are no combination of those that are. Give visits= that count it"
            )
        return self._table(state)

    def columns(self) -> dict[str, Sequence[object]]:
        """The result as a table, one row for each state that has a value."""
        [known] = self._is_known.nonzero()
        return {"state": self._table.dom.labels(known), "value": self._table.array[known].tolist()}

    def __repr__(self) -> str:
        weights = clipped(", ".join(map(brief, self._weights.tolist())))
        return f"<projected value on {self._table.dom}, with the weights {weights}>"


@overload
def lstd(
    loop: Loop[X],
    /,
    *,
    features: Callable[[X], Sequence[Scalar] | Numbers],
    start: Start[X] | None = None,
    visits: Payoff[X] | None = None,
    trace_decay: Scalar = 0,
) -> Projection[X]: ...
@overload
def lstd(
    step: Model[X, A],
    policy: Policy[MarkCat, X, A],
    /,
    *,
    features: Callable[[X], Sequence[Scalar] | Numbers],
    start: Start[X] | None = None,
    visits: Payoff[X] | None = None,
    trace_decay: Scalar = 0,
) -> Projection[X]: ...
def lstd(
    optic: SomeArrow,
    policy: object = None,
    /,
    *,
    features: Callable[[X], Sequence[Scalar] | Numbers],
    start: object = None,
    visits: Payoff[X] | None = None,
    trace_decay: Scalar = 0,
) -> Projection[X]:
    """The fixpoint of TD(λ) for a policy's value. It is exact if the model and the features are.

    States count as often as the policy meets them from `start`, or else as `visits` says.
    """
    loop = closed(optic, policy)
    states, operator = loop.dom.forward, K(loop).operator
    if not operator.is_linear:
        raise ModelError(f"TD learning averages its samples, and {loop} weighs them by a risk")
    if (start is None) == (visits is None):
        raise LearningError("give start=, where episodes begin, or else visits= for each state")
    if not is_symbolic(decay := number(trace_decay)):
        Rate("trace_decay", 1).constant(decay)
    shares = on_policy(loop, start) if visits is None else _given(states, visits)
    table, shares, [decay], zeros = in_common(
        _matrix(states, features), shares, numbers([decay]), operator.zeros()
    )
    operator = operator.in_floats if is_float(zeros) else operator
    conditions: set[object] = set()
    shares = _unguarded(shares, conditions)

    span, solution = (_float_span, _float_solution) if is_float(zeros) else (_span, _solution)
    basis, is_known = span(table, shares)
    phi, moved = table @ basis, operator.paying(None)
    sides = [*(column - moved(column) for column in phi.T), operator(zeros)]
    if decay != 0:  # T^λ v - v is the value of the reward K v - v, at λ times the discount.
        fading = Layer(Sparse.identity(len(states)), None, decay)
        traced: Backup = replace(operator, layers=[*operator.layers, fading])
        sides = [_unguarded(traced.paying(side).fixpoint(zeros), conditions) for side in sides]
    found = solution((phi.T * shares) @ np.array(sides).T)
    if (operator.reaches(~is_known) & (shares != 0)).any():
        raise NoValueError(
            "TD has no single fixpoint, since it bootstraps from a state whose value nothing "
            "fixes. Give visits= that count every state that may follow"
        )
    if found is None:
        raise NoValueError(
            "TD has no single fixpoint with these features and visits. At discount 1, the process "
            "must end, or else the features must be 0 where it stays for ever"
        )
    weights, values = (_tidied(matrix @ found, conditions) for matrix in (basis, phi))
    return Projection(states, weights, values, is_known)


def _given(states: Ob[X], visits: Payoff[X]) -> Numbers:
    shares = require_finite(tabulate(states, visits, "visits"), "visits", places(states))
    if all(x == 0 for x in shares) or any(
        x.is_negative if is_symbolic(x) else x < 0 for x in shares
    ):
        raise LearningError("visits= must be at least 0 in each state, and above 0 in one")
    return shares


def _matrix(states: Ob[X], features: Callable[[X], Sequence[Scalar] | Numbers]) -> Numbers:
    require_function(features, "features", "a state")
    rows = [_row(state, features(state)) for state in states]
    for state, row in zip(states, rows, strict=True):
        if len(row) != len(rows[0]):
            raise LearningError(
                f"the state {state!r} has {len(row)} features, and the first has {len(rows[0])}"
            )
    return np.array(in_common(*rows))


def _row(state: object, given: object) -> Numbers:
    if isinstance(given, Sequence | np.ndarray) and getattr(given, "ndim", 1) == 1:
        row = numbers(given, lambda _: f"the features of {state!r}")
        if len(row):
            return require_finite(row, "feature", lambda _: f"state {state!r}")
    raise LearningError(f"the features of {state!r} are {given!r}, not a flat list of numbers")


def _float_span(table: Numbers, shares: Numbers) -> tuple[Numbers, Mask]:
    """Combinations of the features that are independent on the states that count, and the states
    whose values those decide. They are orthonormal, so that no accuracy is squared away."""
    weighted = np.sqrt(shares)[:, None] * table
    scales = np.linalg.norm(weighted, axis=0)
    is_missed = (table[:, scales == 0] != 0).any(axis=1)
    scales[scales == 0] = 1
    _, sizes, directions = np.linalg.svd(weighted / scales, full_matrices=False)
    is_kept = sizes > _SINGULAR * sizes[0]
    rows, kept = table / scales, directions[is_kept]
    outside = np.linalg.norm(rows - rows @ kept.T @ kept, axis=1)
    is_missed |= outside > _SINGULAR**0.5 * np.linalg.norm(rows, axis=1)
    return floats((kept / scales).T / sizes[is_kept]), (shares > 0) | ~is_missed


def _float_solution(system: Numbers) -> Numbers | None:
    """The `u` with `system[:, :-1] @ u == system[:, -1]`, if there is just one."""
    if (np.linalg.svd(system[:, :-1], compute_uv=False) < _SINGULAR).any():
        return None
    return floats(np.linalg.solve(system[:, :-1], system[:, -1]))


def _span(table: Numbers, shares: Numbers) -> tuple[Numbers, Mask]:
    reduced, pivots = _reduced(table[shares != 0])
    outside = table - table[:, pivots] @ reduced[: len(pivots)]
    is_known = np.array([all(map(is_zero, numbers(row))) for row in outside])
    return np.eye(table.shape[1], dtype=object)[:, pivots], is_known


def _solution(system: Numbers) -> Numbers | None:
    reduced, pivots = _reduced(system)
    return numbers(reduced[:, -1]) if pivots == list(range(len(system))) else None


def _reduced(matrix: Numbers) -> tuple[Numbers, list[int]]:
    """The reduced row echelon form, and its pivots."""
    from sympy import Matrix
    from sympy.polys.matrices import DomainMatrix

    exact = DomainMatrix.from_Matrix(Matrix(*matrix.shape, matrix.ravel().tolist()))
    reduced, pivots = exact.to_field().rref()
    return np.array(reduced.to_Matrix().flat(), object).reshape(matrix.shape), list(pivots)


def _unguarded(values: Numbers, conditions: set[object]) -> Numbers:
    """A symbolic fixpoint names the points at which it fails. Those go to `conditions`."""
    if not symbols(values):
        return values
    from sympy import Matrix, Piecewise

    column = Matrix(values.tolist())
    guards = [each for each in column.atoms(Piecewise) if len(each.args) == 1]
    conditions.update(each.args[0].cond for each in guards)
    return numbers(column.xreplace({each: each.args[0].expr for each in guards}))


def _tidied(values: Numbers, conditions: set[object]) -> Numbers:
    if is_float(values):
        return values
    from sympy import And, Piecewise, factor

    tidy = numbers(Piecewise((factor(x), And(*conditions))) for x in values)
    return tidy if symbols(tidy) else np.asarray(tidy + Fraction(0))
