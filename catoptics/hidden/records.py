"""A hidden-state model beside its observations, checked and laid out in time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from catoptics.categories.euc.coordinates import dimension
from catoptics.categories.gauss import Gauss, GaussCat
from catoptics.categories.mark import Mark
from catoptics.core.arrows import Arrow, SomeArrow, difference
from catoptics.core.display import clipped
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import I, Unit
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob
from catoptics.core.scalars import Positions, in_common
from catoptics.core.tables import lookup
from catoptics.hidden import observations
from catoptics.hidden.observations import Observations

C = TypeVar("C")
O = TypeVar("O")
T = TypeVar("T")
X = TypeVar("X")

Normals: TypeAlias = Mapping[X, Arrow[GaussCat, Unit, O]] | Callable[[X], Arrow[GaussCat, Unit, O]]
"""For each state of a finite set, the normal distribution that it emits."""

BEGINS = -1
"""In place of a move: a sequence begins here, and the start is its prior."""


class Timeline(NamedTuple, Generic[T]):
    """Something for each time, of which few may differ."""

    distinct: list[T]
    at: Positions


class Emissions(NamedTuple, Generic[O]):
    """`Normals`, read once, in the order of the states."""

    cod: Ob[O]
    normals: list[Arrow[GaussCat, Unit, O]]


Sense: TypeAlias = Arrow[C, X, object] | Emissions[object]


@dataclass(frozen=True, eq=False)
class Record(Generic[C, X]):
    """One or more sequences, end to end. At each time the state moves, and is then observed."""

    start: Arrow[C, Unit, X]
    moves: Timeline[Arrow[C, X, X]]
    senses: Timeline[Sense[C, X]]
    seen: Observations[object]
    elapsed: int = 0
    """How many observations came before these."""

    def under(
        self, move: Arrow[C, X, X], sense: Sense[C, X], start: Arrow[C, Unit, X]
    ) -> "Record[C, X]":
        """The same sequences, with another model that does not vary in time."""
        moves, senses = Timeline([move], self.moves.at), Timeline([sense], self.senses.at)
        return Record(start, moves, senses, self.seen)

    def impossible(self, time: int) -> ModelError:
        [begins] = np.nonzero(self.moves.at == BEGINS)
        place = f"time {self.elapsed + time}"
        if len(begins) > 1:
            k = int(begins.searchsorted(time, side="right")) - 1
            place = _place(k, time - begins[k])
        return ModelError(
            f"the observation {clipped(repr(self.seen.at(time)))} at {place} is impossible, given "
            "the start and the observations before it, so there is no posterior"
        )


def of_series(move: object, sense: object, given: object, start: Arrow[C, Unit, X]) -> Record[C, X]:
    """One sequence. Its moves and its senses may vary in time."""
    require_start(start)
    senses = _timeline(sense, partial(read_sense, start))
    if not senses.distinct:
        raise WiringError("the list of senses is empty. Give one for each observation")
    for other in senses.distinct:
        require_same_space(senses.distinct[0], other)
    seen = observations.read(senses.distinct[0].cod, given, "time {}".format)
    moves, count = _timeline(move, partial(read_move, start)), len(seen)
    for listed, what, needed in (move, "move", count - 1), (sense, "sense", count):
        if isinstance(listed, Sequence) and len(listed) != needed:
            raise WiringError(
                f"{count:,} observations need one {what}, or a list of {needed:,}, not of "
                f"{len(listed):,}. The start is the prior of the state at the first observation"
            )
    moves = moves._replace(at=np.append(BEGINS, np.broadcast_to(moves.at, count - 1)))
    return Record(start, moves, senses._replace(at=senses.at + np.zeros(count, int)), seen)


def of_sequences(
    move: object, sense: object, sequences: object, start: Arrow[C, Unit, X]
) -> Record[C, X]:
    """Several sequences of one model."""
    require_start(start)
    moving, sensing = read_move(start, move), read_sense(start, sense)
    is_listed = isinstance(sequences, Iterable) and not isinstance(sequences, str | Mapping)
    listed = list(sequences) if is_listed and np.iterable(sequences) else []
    if not listed or hasattr(sequences, "columns") or not all(map(np.iterable, listed)):
        raise ModelError("fit takes a list of sequences. For just one, pass [observations]")
    if all(isinstance(each, str | tuple) and each in sensing.cod for each in listed) and (
        sensing.cod.size is not None
    ):
        raise ModelError(
            f"{listed[0]!r} may be an element of {sensing.cod} or a sequence of them. For one "
            "sequence pass [observations], and for several make each a list"
        )
    if isinstance(sequences, np.ndarray) and sequences.shape[1:] == (1,) and len(listed) > 1:
        raise ModelError(
            "an array with one column may be one sequence, or many of one observation each. For "
            "the first pass [observations], and for the second a list of lists"
        )
    listed = observations.in_order(sensing.cod, listed, axes=2)
    parts = [
        observations.read(sensing.cod, each, partial(_place, k)) for k, each in enumerate(listed)
    ]
    seen = Observations(
        sensing.cod,
        np.concatenate(in_common(*(part.values for part in parts))),
        np.concatenate([part.present for part in parts]),
    )
    at = np.zeros(len(seen), np.int64)
    at[np.cumsum([0, *map(len, parts[:-1])])] = BEGINS
    return Record(start, Timeline([moving], at), Timeline([sensing], np.zeros_like(at)), seen)


def _place(sequence: int, time: int) -> str:
    return f"time {time} of sequence {sequence}"


def _timeline(given: object, read: Callable[[object], T]) -> Timeline[T]:
    listed = list(given) if isinstance(given, Sequence) else [given]
    distinct = {id(each): each for each in listed}
    numbering = {key: k for k, key in enumerate(distinct)}
    at = np.fromiter((numbering[id(each)] for each in listed), np.int64, len(listed))
    return Timeline(list(map(read, distinct.values())), at)


def require_start(start: Arrow[C, Unit, X]) -> None:
    if not isinstance(start, Arrow) or start.dom != I or start.category not in (Mark, Gauss):
        raise WiringError(
            "the start must be an arrow I -> X of Mark or of Gauss, such as "
            f"Mark.from_matrix(I, X, [chances]) or Gauss.normal(X, ...), not {clipped(repr(start))}"
        )


def read_move(start: Arrow[C, Unit, X], given: object) -> Arrow[C, X, X]:
    move = _from_the_state(start, given, "move")
    if move.cod != start.cod:
        raise WiringError(
            f"the move {move.signature} must lead back to the states: "
            f"{difference(move.cod, start.cod)}"
        )
    return move


def read_sense(start: Arrow[C, Unit, X], given: object) -> Sense[C, X]:
    if isinstance(given, Arrow) or start.category != Mark:
        return _informative(_from_the_state(start, given, "sense"))
    emit = lookup(given, "the sense") if isinstance(given, Mapping) else given
    require_function(emit, "a sense that is no arrow", "the state")
    assert callable(emit)
    normals = list(map(emit, start.cod))
    for state, normal in zip(start.cod, normals, strict=True):
        if not isinstance(normal, Arrow) or (normal.category, normal.dom) != (Gauss, I):
            raise WiringError(
                f"state {state!r} must emit a Gauss.normal(...), not {clipped(repr(normal))}. "
                "For finite observations, the sense is an arrow of Mark"
            )
        require_same_space(normals[0], normal)
    return Emissions(_informative(normals[0]).cod, normals)


def _informative(sense: Arrow[C, X, O]) -> Arrow[C, X, O]:
    if sense.category == Gauss and not dimension(sense.cod):
        raise WiringError(
            f"the sense {sense.signature} gives no coordinate. To observe nothing at some time, "
            "give None as that observation"
        )
    return sense


def require_same_space(one: Sense[C, X], other: Sense[C, X]) -> None:
    if one.cod != other.cod:
        raise WiringError(f"all observations lie in one object: {difference(one.cod, other.cod)}")


def _from_the_state(start: Arrow[C, Unit, X], given: object, what: str) -> SomeArrow:
    if not isinstance(given, Arrow) or given.category != start.category:
        is_mixed = what == "sense" and getattr(given, "category", None) == Gauss
        raise WiringError(
            f"the {what} must be an arrow of {start.category}, as the start is, not "
            f"{clipped(repr(given))}"
            + ". For normal observations, map each state to a Gauss.normal(...)"
            * is_mixed
        )
    if given.dom != start.cod:
        raise WiringError(
            f"the {what} {given.signature} must take the states that the start draws: "
            f"{difference(given.dom, start.cod)}"
        )
    return given
