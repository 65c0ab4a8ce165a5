"""A model from whole arrays, as pymdptoolbox and QuantEcon hold one.

>>> from catoptics import solve
>>> stay, swap = [[1, 0], [0, 1]], [[0, 1], [1, 0]]
>>> step = from_arrays([stay, swap], [0, 1], 0.5, axes=("action", "state", "next_state"))
>>> solve(step).choices.tolist()
[1, 0]
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias, TypeGuard, get_args

import numpy as np

from catoptics.categories.affine import check_discount, payoff_and_sense
from catoptics.core import alignment
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import Finite, restricted
from catoptics.core.objects import Ob
from catoptics.core.scalars import Numbers, Scalar, numbers
from catoptics.core.tables import Array, constant
from catoptics.models.finite import from_pairs
from catoptics.models.outcomes import from_outcomes
from catoptics.models.stages import Model
from catoptics.numerics.risks import Risk
from catoptics.numerics.sparse import Sparse
from catoptics.risk import Intervals

if TYPE_CHECKING:
    from scipy.sparse import csr_array, sparray, spmatrix

Axis: TypeAlias = Literal["state", "action", "next_state"]
Arrays: TypeAlias = "Array | sparray | spmatrix | Sequence[object]"
"""An array, nested lists, or a list of matrices that may be sparse."""

_STATE_FIRST: tuple[Axis, ...] = get_args(Axis)
_ACTION_FIRST: tuple[Axis, ...] = "action", "state", "next_state"


def from_arrays(
    transitions: Arrays,
    rewards: Arrays | Scalar | None = None,
    discount: Scalar = 1,
    *,
    axes: Sequence[Axis] | None = None,
    reward_axes: Sequence[Axis] | None = None,
    cost: Arrays | Scalar | None = None,
    risk: Risk | None = None,
    normalise: bool = False,
    name: str = "step",
) -> Model[int, int]:
    """A model from QuantEcon's `Q[s, a, s']`, or from pymdptoolbox's `P[a, s, s']`.

    The rewards are `R[s]`, `R[s, a]`, `R[a, s]`, or shaped like the transitions. A reward of `-inf`
    marks an illegal pair. Where the shapes can be read in two ways, name the `axes` of the
    transitions, or the `reward_axes`, in their order: `("action", "state", "next_state")`.
    As in `from_pairs`, a dense array of more than 8 MB may be used without a copy.
    """
    payoff, sense = payoff_and_sense(rewards, cost)
    if payoff is None or sense is None:
        raise WiringError("from_arrays needs rewards, or cost=")
    is_matrix = getattr(transitions, "ndim", None) == 2  # A sparse one must not be written out.
    if is_matrix or len((chances := _Given.of(transitions, "the transitions")).shape) != 3:
        raise ModelError(
            "the transitions need three axes, for the state, the action and the next state. "
            "For a matrix with a row for each pair, use from_pairs"
        )
    layouts = [_STATE_FIRST, _ACTION_FIRST] if axes is None else [_named(axes, "axes", 3)]
    axes = chances.reading(layouts, "axes")
    sizes = dict(zip(axes, chances.shape, strict=True))
    if 0 in chances.shape:
        raise ModelError("there are no transitions")
    paid = _Given.of(payoff, f"the {sense.name.lower()}s")
    layouts = [(), ("state",), ("state", "action"), axes]
    # With the state first in the transitions, a square array of rewards has it first too.
    if axes != _STATE_FIRST or sizes["state"] != sizes["action"]:
        layouts.append(("action", "state"))
    if reward_axes is not None:
        layouts = [_named(reward_axes, "reward_axes")]
    reward_axes = paid.reading(layouts, "reward_axes", sizes)
    if isinstance(risk, Intervals) and risk.limits:
        lower, upper = (_limit(side, axes, sizes) for side in risk.limits)
        risk = Intervals(lower=lower, upper=upper)

    matrix, amounts = chances.by_pair(axes, sizes), paid.by_pair(reward_axes, sizes)
    if "next_state" not in reward_axes:
        states, actions = np.divmod(np.arange(matrix.shape[0]), sizes["action"])
        each = np.asarray(amounts)[:, 0]
        reward, cost = (each, None) if cost is None else (None, each)
        return from_pairs(
            states, actions, matrix, reward, discount,
            cost=cost, risk=risk, normalise=normalise, name=name,
        )  # fmt: skip
    # Each outcome keeps its own reward, since a simulation and a risk need more than their mean.
    check_discount(constant(discount, "the discount"))
    pairs: Ob[tuple[int, int]] = Finite("State", range(sizes["state"])) @ Finite(
        "Action", range(sizes["action"])
    )
    if isinstance(matrix, np.ndarray):
        moves = Sparse.of_array(matrix).map(numbers)
    else:
        moves = Sparse(matrix.shape[1], matrix.indices, matrix.indptr, numbers(matrix.data))
    if isinstance(amounts, np.ndarray):  # A pair that is illegal whatever follows needs no chances.
        legal = np.flatnonzero((amounts != -sense.value * np.inf).any(axis=1))
        pairs, moves, amounts = restricted(pairs, legal), moves.take(legal), amounts[legal]
    payoffs = numbers(amounts[moves.rows, moves.columns])
    return from_outcomes(pairs, moves, payoffs, None, discount, sense, name, normalise, risk=risk)


def _named(axes: Sequence[Axis], option: str, least: int = 0) -> tuple[Axis, ...]:
    if not isinstance(axes, Sequence) or not (
        least <= len(axes) == sum(axis in tuple(axes) for axis in _STATE_FIRST)
    ):
        raise ModelError(
            f"{option} must list {'all' if least else 'some'} of {_STATE_FIRST}, each once and in "
            f"the order of the array's axes, and is {axes!r}"
        )
    return tuple(axes)


def _limit(given: object, axes: Sequence[Axis], sizes: Mapping[Axis, int]) -> object:
    """A limit of `Intervals` is a function, or an array with the axes of the transitions."""
    if callable(given):
        return given
    limit = _Given.of(given, "the limits")
    if limit.shape != (needed := tuple(sizes.values())):
        raise ModelError(f"the limits have shape {limit.shape}, and the transitions {needed}")
    return limit.by_pair(axes, sizes)


def _is_listed(given: object) -> TypeGuard[Sequence[object]]:
    """Whether it is a list of arrays or of sparse matrices. NumPy's array of objects may be one."""
    is_objects = isinstance(given, np.ndarray) and given.dtype == object and given.ndim == 1
    if not (is_objects or isinstance(given, Sequence)):
        return False
    assert isinstance(given, Sequence | np.ndarray)
    return any(getattr(part, "ndim", 0) for part in given)


@dataclass(frozen=True)
class _Given:
    """An array whose axes have yet to be named."""

    entries: Numbers | csr_array[np.float64]
    """If it is a list of sparse matrices: those, one below another."""
    shape: tuple[int, ...]
    what: str

    @staticmethod
    def of(given: object, what: str) -> _Given:
        if not _is_listed(given):
            array = alignment.plain(given, what)
            return _Given(array, array.shape, what)
        is_sparse = any(hasattr(part, "tocsr") for part in given)
        parts = [x.tocsr() if hasattr(x, "tocsr") else alignment.plain(x, what) for x in given]
        if len(shapes := {part.shape for part in parts}) > 1:
            raise ModelError(f"{what} are a list of arrays of different shapes: {sorted(shapes)}")
        shape = len(parts), *parts[0].shape
        if not is_sparse or len(shape) != 3:
            return _Given(np.stack([alignment.plain(part, what) for part in parts]), shape, what)
        from scipy.sparse import csr_array, vstack

        rows = [csr_array(x.astype(float) if x.dtype == object else x) for x in parts]
        return _Given(vstack(rows, format="csr"), shape, what)

    def reading(
        self,
        layouts: Sequence[Sequence[Axis]],
        option: str,
        sizes: Mapping[Axis, int] | None = None,
    ) -> tuple[Axis, ...]:
        """The one layout that fits the shape. With no `sizes`, only the states must match."""

        def fits(axes: Sequence[Axis]) -> bool:
            if sizes is not None:
                return self.shape == tuple(sizes[axis] for axis in axes)
            return self.shape[axes.index("state")] == self.shape[axes.index("next_state")]

        fitting = [tuple(axes) for axes in layouts if fits(axes)]
        if len(fitting) > 1 and max(self.shape) > 1:
            raise ModelError(
                f"{self.what} have shape {self.shape}, which can be read in two ways, since there "
                f"are as many states as actions. Pass {option}={fitting[0]} "
                f"or {option}={fitting[1]}"
            )
        if not fitting:
            known = f" for {sizes['state']} states and {sizes['action']} actions" if sizes else ""
            raise ModelError(
                f"{self.what} have shape {self.shape}, which does not fit the axes "
                f"{' or '.join(str(tuple(axes)) for axes in layouts if axes)}"
                f"{known}. "
                f"If their axes are others, name them with {option}="
            )
        return fitting[0]

    def by_pair(
        self, axes: Sequence[Axis], sizes: Mapping[Axis, int]
    ) -> Numbers | csr_array[np.float64]:
        """With a row for each pair, and a column for each next state if that is among the axes."""
        n_states, n_actions = sizes["state"], sizes["action"]
        width = n_states if "next_state" in axes else 1
        if isinstance(self.entries, np.ndarray):
            ordered = self.entries.transpose([axes.index(x) for x in _STATE_FIRST if x in axes])
            spread = ordered.reshape([sizes[x] if x in axes else 1 for x in _STATE_FIRST])
            if len(axes) < 3:
                spread = np.broadcast_to(spread, (n_states, n_actions, width))
            return spread.reshape(-1, width)
        from scipy.sparse import csr_array

        listed = self.entries.tocoo()
        at = dict(zip(axes, (*np.divmod(listed.row, self.shape[1]), listed.col), strict=True))
        rows = at["state"].astype(np.int64) * n_actions + at["action"]
        return csr_array((listed.data, (rows, at["next_state"])), (n_states * n_actions, width))
