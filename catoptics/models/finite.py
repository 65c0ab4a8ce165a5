"""Ways to make a finite model. Each returns an optic `(X @ A, R) -> (X, R)`.

>>> from catoptics import solve
>>> rows = [(0, "beg", 0, 1, 1), (0, "work", 1, 1, 0), (1, "rest", 1, 1, 3)]
>>> solve(from_transitions(rows, discount=0.5)).policy(0)
'work'
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Sized
from itertools import starmap
from operator import itemgetter
from typing import Any, TypeAlias, TypeVar

import numpy as np

from catoptics.categories.affine import check_discount, payoff_and_sense
from catoptics.categories.mark import Chances, Mark, Rows, listed, noting_equal_keys
from catoptics.categories.stochastic import stored
from catoptics.core.arrows import Sense
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import Finite, restricted
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob
from catoptics.core.scalars import Scalar, in_common, numbers
from catoptics.core.tables import Array, constant, is_function, tabulate
from catoptics.models.outcomes import (
    Entries,
    Outcome,
    from_entries,
    from_kernel,
    from_outcomes,
    pair_places,
    unpacked,
)
from catoptics.models.pairs import Pairs, pair_name
from catoptics.models.stages import Model, legal_positions
from catoptics.numerics.sparse import Sparse, row_of

A = TypeVar("A")
X = TypeVar("X")
Action = TypeVar("Action", bound=Hashable)
State = TypeVar("State", bound=Hashable)

PairPayoff: TypeAlias = Callable[[X, A], Scalar] | Sequence[Sequence[Scalar]] | Array | Scalar

Transition: TypeAlias = tuple[X, A, X, Scalar, Scalar] | tuple[X, A, X, Scalar, Scalar, bool]
"""State, action, next state, probability, reward and, if given, whether the process ends."""

_PAIR = "a state", "an action"
_FOR_TABLES = "from_pairs takes arrays, and from_transitions a list of rows"


def mdp(
    states: Ob[X],
    actions: Ob[A],
    transition: Callable[[X, A], Chances[X | Outcome[X]]],
    reward: PairPayoff[X, A] = 0,
    discount: Scalar = 1,
    *,
    legal: Callable[[X, A], bool] | None = None,
    cost: PairPayoff[X, A] | None = None,
    name: str = "step",
) -> Model[X, A]:
    """A model from functions, which are read once, now, and never on an illegal pair.

    `transition(x, a)` maps next states, or `Outcome`s, to their probabilities.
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
    with noting_equal_keys():
        return from_outcomes(pairs, moves, each, ends, discount, sense, name)


def from_transitions(
    rows: Iterable[Transition[State, Action]],
    discount: Scalar = 1,
    *,
    cost: bool = False,
    name: str = "step",
) -> Model[State, Action]:
    """A model from rows `(state, action, next state, probability, reward[, terminated])`.

    Rows may come in any order, and repeated ones add. Integer labels are sorted, and others keep
    the order in which they appear. With `cost=True`, the fifth field is a cost.
    """
    if hasattr(rows, "itertuples"):
        raise ModelError("give a frame's rows, as frame.itertuples(index=False)")
    table: list[Any] = list(rows)
    kinds = set(map(type, table))
    odd = {k for k in kinds if issubclass(k, Mapping | str) or not issubclass(k, Sized)}
    if odd or not (widths := set(map(len, table))) <= {5, 6}:
        k = next(k for k, row in enumerate(table) if type(row) in odd or len(row) not in (5, 6))
        raise ModelError(
            f"row {k}, {table[k]!r}, is not "
            "(state, action, next state, probability, reward[, terminated])"
        )
    check_discount(constant(discount, "the discount"))
    if not table:
        raise ModelError("there are no transitions")
    states, actions, results, chances, payoffs = (list(map(itemgetter(k), table)) for k in range(5))
    ends = [len(row) == 6 and row[5] for row in table] if 6 in widths else [False]

    def place(k: int) -> str:
        return pair_name((states[k], actions[k]))

    if not set(ends) <= {False, True}:
        k = next(k for k, flag in enumerate(ends) if flag not in (False, True))
        raise ModelError(f"terminated is {ends[k]!r} at {place(k)}, not True or False")
    labels, choices = _labelled("State", states, results), _labelled("Action", actions)
    entries = Entries(
        labels.positions(states),
        choices.positions(actions),
        labels.positions(results),
        numbers(chances, place),
        numbers(payoffs, place),
        np.broadcast_to(np.array(ends, bool), len(table)),
    )
    return from_entries(
        labels, choices, entries, discount, Sense.COST if cost else Sense.REWARD, name
    )


def _labelled(name: str, *columns: Sequence[State]) -> Finite[State]:
    found: dict[Any, None] = {}
    try:
        for column in columns:
            found |= dict.fromkeys(column)
    except TypeError as fault:
        raise ModelError(f"a {name.lower()} must be hashable, such as a tuple: {fault}") from None
    labels = list(Finite(name, found))
    if any(label != label for label in labels):
        raise ModelError(f"a {name.lower()} is NaN, which equals no other label")
    return Finite(name, sorted(labels) if set(map(type, labels)) == {int} else labels)


def from_pairs(
    states: Sequence[int] | Array,
    actions: Sequence[int] | Array,
    transitions: Rows,
    rewards: Sequence[Scalar] | Array | None = None,
    discount: Scalar = 1,
    *,
    cost: Sequence[Scalar] | Array | None = None,
    name: str = "step",
) -> Model[int, int]:
    """A model from arrays with one row for each legal pair `(states[k], actions[k])`.

    `transitions` is dense or sparse, with one column for each state. The arrays are copied, except
    a dense matrix of more than 8 MB: changing that one afterwards makes the model raise.
    """
    check_discount(constant(discount, "the discount"))
    payoff, sense = payoff_and_sense(rewards, cost)
    if payoff is None or sense is None:
        raise WiringError("from_pairs needs rewards, or cost=")
    sources, chosen = _indices(states, "states"), _indices(actions, "actions")
    matrix: Any = transitions if hasattr(transitions, "shape") else np.array(transitions, object)
    if len(matrix.shape) != 2 or not len(sources) == len(chosen) == len(payoff) == matrix.shape[0]:
        raise ModelError(
            f"there are {len(sources)} states, {len(chosen)} actions and {len(payoff)} rewards, "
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
    payoffs = numbers(payoff, lambda k: pair_name(whole.label(positions[k])))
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
    factors = stored(matrix, matrix.shape, pair_places(pairs), None if is_as_given else rows)
    return from_kernel(Mark.from_factors(pairs, labels, factors, name), payoffs, discount, sense)


def _indices(given: Sequence[int] | Array, what: str) -> np.ndarray[tuple[int], np.dtype[np.int64]]:
    array: Any = np.asarray(given)
    if array.ndim != 1 or array.dtype.kind not in "iu" or len(array) == 0 or array.min() < 0:
        raise ModelError(
            f"the {what} must be a flat array of integers from 0. "
            "For other labels, use from_transitions"
        )
    return np.asarray(array, dtype=np.int64)
