"""Ways to make a finite model. Each returns an optic `(X @ A, R) -> (X, R)`.

>>> from catoptics import solve
>>> rows = [(0, "beg", 0, 1, 1), (0, "work", 1, 1, 0), (1, "rest", 1, 1, 3)]
>>> solve(from_transitions(rows, discount=0.5)).policy(0)
'work'
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Sized
from functools import partial
from itertools import starmap
from operator import itemgetter
from typing import Any, TypeAlias, TypeVar

import numpy as np

from catoptics.categories.affine import check_discount, payoff_and_sense
from catoptics.categories.mark import Chances, Mark, Rows, hinting_at_equal_keys, listed
from catoptics.categories.stochastic import stored
from catoptics.core import alignment
from catoptics.core.arrows import Sense
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import Finite, restricted
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob
from catoptics.core.scalars import Numbers, Positions, Scalar, in_common, numbers
from catoptics.core.tables import Array, constant, is_function, tabulate
from catoptics.models.chance_limits import as_matrix
from catoptics.models.fields import role_of
from catoptics.models.outcomes import (
    Entries,
    Outcome,
    endings,
    from_entries,
    from_kernel,
    from_outcomes,
    pair_places,
    unpacked,
)
from catoptics.models.pairs import Pairs, pair_name
from catoptics.models.stages import Model, legal_positions
from catoptics.numerics.risks import Risk
from catoptics.numerics.sparse import Sparse, row_of

A = TypeVar("A")
X = TypeVar("X")
Action = TypeVar("Action", bound=Hashable)
State = TypeVar("State", bound=Hashable)

PairPayoff: TypeAlias = Callable[[X, A], Scalar] | Sequence[Sequence[Scalar]] | Array | Scalar

Transition: TypeAlias = tuple[X, A, X, Scalar, Scalar] | tuple[X, A, X, Scalar, Scalar, bool]
"""State, action, next state, probability, reward and, if given, whether the process ends."""

_PAIR = "a state", "an action"
_FOR_TABLES = "from_arrays and from_pairs take arrays, and from_transitions a list of rows"


def mdp(
    states: Ob[X],
    actions: Ob[A],
    transition: Callable[[X, A], Chances[X | Outcome[X]]],
    reward: PairPayoff[X, A] = 0,
    discount: Scalar = 1,
    *,
    legal: Callable[[X, A], bool] | None = None,
    cost: PairPayoff[X, A] | None = None,
    risk: Risk | None = None,
    normalise: bool = False,
    name: str = "step",
) -> Model[X, A]:
    """A model from functions, which are read once, now, and never on an illegal pair.

    `transition(x, a)` maps next states, or `Outcome`s, to their probabilities. With
    `normalise=True` those are weights, and are divided by their sum.
    """
    check_discount(constant(discount, "the discount"))
    Mark.check(states)
    Mark.check(actions)
    require_function(transition, "the transition", *_PAIR, otherwise=_FOR_TABLES)
    pairs = states @ actions
    if legal is not None:
        require_function(legal, "legal", *_PAIR)
        pairs = pairs.where(np.fromiter(map(bool, starmap(legal, pairs)), bool, len(pairs)))
    payoff, sense = payoff_and_sense(reward, cost)
    what = "the reward" if cost is None else "the cost"
    if is_function(payoff):
        require_function(payoff, what, *_PAIR)
        payoffs = numbers(starmap(payoff, pairs), pair_places(pairs))
    else:
        given: Any = 0 if payoff is None else payoff
        payoffs = tabulate(pairs, given, what, pair_places(pairs))
    kept = legal_positions(payoffs, sense or Sense.REWARD)
    pairs, payoffs = restricted(pairs, kept), payoffs[kept]
    place = pair_places(pairs)
    starts, outcomes, weights = listed(starmap(transition, pairs), place)
    results, extra, ends, sense = unpacked(outcomes, sense)
    columns = states.positions(results, lambda k: f", at {place(row_of(starts, k))}")
    moves = Sparse(len(states), columns, starts, weights)
    each = np.repeat(payoffs, moves.lengths)
    each = each if extra is None else np.add(*in_common(each, extra))
    with hinting_at_equal_keys():
        return from_outcomes(pairs, moves, each, ends, discount, sense, name, normalise, risk=risk)


def from_transitions(
    rows: Iterable[Transition[State, Action]],
    discount: Scalar = 1,
    *,
    cost: bool = False,
    risk: Risk | None = None,
    normalise: bool = False,
    name: str = "step",
) -> Model[State, Action]:
    """A model from rows `(state, action, next state, probability, reward[, terminated])`.

    Rows may come in any order, and repeated ones add. Integer labels are sorted, and others keep
    the order in which they appear. With `cost=True`, the fifth field is a cost. With
    `normalise=True`, the fourth is a weight, such as a count.
    """
    if isinstance(rows, Mapping):
        raise ModelError(f"the transitions are a list of rows, not a {type(rows).__name__}")
    if hasattr(rows, "itertuples"):
        raise ModelError("give a frame's rows, as frame.itertuples(index=False)")
    table: list[Any] = list(rows)
    kinds = set(map(type, table))
    odd = {k for k in kinds if issubclass(k, str) or hasattr(k, "keys") or not issubclass(k, Sized)}
    if odd or not (widths := set(map(len, table))) <= {5, 6}:
        k = next(k for k, row in enumerate(table) if type(row) in odd or len(row) not in (5, 6))
        raise ModelError(
            f"row {k}, {table[k]!r}, is not "
            "(state, action, next state, probability, reward[, terminated])"
        )
    check_discount(constant(discount, "the discount"))
    if not table:
        raise ModelError("there are no transitions")
    _require_usual_order(table[0], cost)
    states, actions, results, chances, payoffs = (list(map(itemgetter(k), table)) for k in range(5))
    ends = [len(row) == 6 and row[5] for row in table] if 6 in widths else [False]

    def place(k: int) -> str:
        return pair_name((states[k], actions[k]))

    labels, choices = _labelled("State", states, results), _labelled("Action", actions)
    entries = Entries(
        labels.positions(states),
        choices.positions(actions),
        labels.positions(results),
        numbers(chances, place),
        numbers(payoffs, place),
        np.broadcast_to(endings(ends, place), len(table)),
    )
    return from_entries(
        labels,
        choices,
        entries,
        discount,
        Sense.COST if cost else Sense.REWARD,
        name,
        normalise,
        risk=risk,
    )


def _require_usual_order(row: object, is_cost: bool) -> None:
    """Refuse a named tuple or a record whose names say that its fields stand elsewhere."""
    names = getattr(row, "_fields", None) or getattr(getattr(row, "dtype", None), "names", None)
    usual = "state", "action", "next state", "probability", "cost" if is_cost else "reward"
    for name, wanted in zip(names or (), (*usual, "terminated"), strict=False):
        if (role := role_of(name)) == "cost" and wanted == "reward":
            raise ModelError(f"the rows have the field {name!r}. To minimise it, pass cost=True")
        if role in usual and role != wanted:
            raise ModelError(
                f"the rows have the field {name!r} where the {wanted} belongs. "
                f"Give them as ({', '.join(usual)}[, terminated])"
            )


def _labelled(name: str, *columns: Sequence[State]) -> Finite[State]:
    found: dict[State, None] = {}
    try:
        for column in columns:
            found |= dict.fromkeys(column)
    except TypeError as fault:
        raise ModelError(f"a {name.lower()} must be hashable, such as a tuple: {fault}") from None
    labels: list[Any] = list(Finite(name, found))
    for label in labels:
        if (label == label) not in {True}:  # The answer of pandas' NA is neither true nor false.
            spelled = "NaN" if isinstance(label, float) else repr(label)
            raise ModelError(f"a {name.lower()} is {spelled}, which equals no other label")
    return Finite(name, sorted(labels) if set(map(type, labels)) == {int} else labels)


def from_pairs(
    states: Sequence[int] | Array,
    actions: Sequence[int] | Array,
    transitions: Rows,
    rewards: Sequence[Scalar] | Array | None = None,
    discount: Scalar = 1,
    *,
    cost: Sequence[Scalar] | Array | None = None,
    risk: Risk | None = None,
    normalise: bool = False,
    name: str = "step",
) -> Model[int, int]:
    """A model from arrays with one row for each legal pair `(states[k], actions[k])`.

    `transitions` is dense or sparse, with one column for each state. The arrays are copied, except
    a dense matrix of more than 8 MB: changing that one afterwards makes the model raise. With
    `normalise=True` its rows are weights, and are divided by their sums.
    """
    check_discount(constant(discount, "the discount"))
    payoff, sense = payoff_and_sense(rewards, cost)
    if payoff is None or sense is None:
        raise WiringError("from_pairs needs rewards, or cost=")
    sources = _indices(states.to_numpy() if alignment.is_labelled(states) else states, "states")
    chosen = _indices(_by_row(actions, "the actions", states), "actions")
    amounts = _by_row(payoff, f"the {sense.name.lower()}s", states, sources, chosen)
    matrix: Any = transitions
    if not hasattr(matrix, "tocsr"):
        matrix = _by_row(matrix, "the transitions", states, sources, chosen, has_columns=True)
    n_amounts = len(np.atleast_1d(amounts))
    if len(matrix.shape) != 2 or not len(sources) == len(chosen) == n_amounts == matrix.shape[0]:
        raise ModelError(
            f"there are {len(sources)} states, {len(chosen)} actions and {n_amounts} rewards, "
            f"and the transitions have shape {matrix.shape}. Each needs one row for each pair"
        )
    labels, choices = (
        Finite("State", range(matrix.shape[1])),
        Finite("Action", range(chosen.max() + 1)),
    )
    if sources.max() >= len(labels):
        raise ModelError(
            f"state {sources.max()} has no column among the {len(labels)} of the transitions"
        )
    whole, positions = labels @ choices, sources * choices.size + chosen
    payoffs = numbers(amounts, lambda k: pair_name(whole.label(positions[k])))
    if len(payoffs) != len(positions):
        raise ModelError(f"there are {len(payoffs)} rewards for {len(positions)} pairs")
    rows = legal_positions(payoffs, sense)
    is_as_given = len(rows) == len(positions) and (positions[1:] > positions[:-1]).all()
    if not is_as_given:
        rows = rows[np.argsort(positions[rows], kind="stable")]
        positions, payoffs = positions[rows], payoffs[rows]
        if (is_repeat := positions[1:] == positions[:-1]).any():
            raise ModelError(
                f"{pair_name(whole.label(positions[is_repeat.argmax()]))} has two rows"
            )
    pairs = restricted(whole, positions)
    Pairs(pairs)
    factors = stored(
        matrix, matrix.shape, pair_places(pairs), normalise, None if is_as_given else rows
    )
    kernel = Mark.from_factors(pairs, labels, factors, name)
    read = partial(as_matrix, pairs, labels, rows=(len(sources), rows), takes_pairs=True)
    return from_kernel(kernel, payoffs, discount, sense, risk, read)


def _by_row(
    given: object, what: str, states: object, *pairs: Positions, has_columns: bool = False
) -> Numbers:
    """An array in the order of `states`. Its labels are those of `states`, or else the pairs."""
    if not alignment.is_labelled(given):
        return alignment.plain(given, what)
    own, array = given.axes[0], given.to_numpy()
    if has_columns and array.ndim == 2:
        columns = Finite("State", range(array.shape[1]))
        array = array[:, alignment.order(given.axes[1], what, columns)]
    if own.equals(states.axes[0]) if alignment.is_labelled(states) else alignment.is_counting(own):
        return array
    rows: Iterable[Hashable]
    if pairs and (own.nlevels == 2 or not alignment.is_labelled(states)):
        name, rows = "the pairs", zip(*(column.tolist() for column in pairs), strict=False)
    elif alignment.is_labelled(states):
        name, rows = "the index of the states", states.axes[0].tolist()
    else:
        return alignment.plain(given, what)
    return array[alignment.order(own, what, Finite(name, rows))]


def _indices(given: object, what: str) -> Positions:
    array = alignment.plain(given, f"the {what}")
    if array.dtype == object and all(isinstance(x, int | np.integer) for x in array.flat):
        array = np.array(array.tolist())
    if array.ndim != 1 or array.dtype.kind not in "iu" or len(array) == 0 or array.min() < 0:
        raise ModelError(
            f"the {what} must be a flat array of integers from 0. "
            "For other labels, use from_transitions"
        )
    return np.asarray(array, dtype=np.int64)
