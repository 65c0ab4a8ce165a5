"""Filtering and smoothing a whole sequence, or filtering one observation at a time."""

from collections.abc import Iterable, Sequence
from typing import Generic, TypeAlias, TypeVar, cast, overload

import numpy as np

from catoptics.categories.euc.arrays import Floats
from catoptics.categories.gauss import GaussCat, Normal
from catoptics.categories.mark import Mark, MarkCat
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import WiringError
from catoptics.core.finite import Unit
from catoptics.core.scalars import Real
from catoptics.core.tables import Array
from catoptics.hidden import observations, records
from catoptics.hidden.chains.inference import Chain, chain
from catoptics.hidden.kalman.inference import Kalman, Track, kalman
from catoptics.hidden.records import BEGINS, Normals, Record, Timeline
from catoptics.hidden.results import Inference
from catoptics.simulation.mass import Mass

B = TypeVar("B")
C = TypeVar("C")
O = TypeVar("O")
T = TypeVar("T")
X = TypeVar("X")

InTime: TypeAlias = T | Sequence[T]
"""One for all times, or a list with one for each."""

Series: TypeAlias = Iterable[O | None] | Array
"""Observations in the order of time. `None` marks a missing one."""


@overload
def infer(
    move: InTime[Arrow[MarkCat, X, X]],
    sense: InTime[Arrow[MarkCat, X, O]],
    observations: Series[O],
    *,
    start: Arrow[MarkCat, Unit, X],
) -> Inference[X, Floats]: ...
@overload
def infer(
    move: InTime[Arrow[GaussCat, X, X]],
    sense: InTime[Arrow[GaussCat, X, O]],
    observations: Series[O],
    *,
    start: Arrow[GaussCat, Unit, X],
) -> Inference[X, Track[X]]: ...
@overload
def infer(
    move: InTime[Arrow[MarkCat, X, X]],
    sense: InTime[Normals[X, O]],
    observations: Series[object],
    *,
    start: Arrow[MarkCat, Unit, X],
) -> Inference[X, Floats]: ...
def infer(move: object, sense: object, observations: object, *, start: SomeArrow) -> object:
    """What the observations say of a state that moves by `move` and is seen through `sense`.

    `start` is the prior of the state at the first observation, so n observations have n - 1 moves
    between them. An observation that cannot occur raises `ModelError`.

    >>> from catoptics import Gauss, R
    >>> jitter = Gauss.affine(R, R, 1, var=1)
    >>> infer(jitter, jitter, [3, None, 10], start=Gauss.normal(R, 0, var=2)).smoothed[1]
    Normal(mean=62/11, var=10/11)
    """
    record = records.of_series(move, sense, observations, start)
    return chain(record) if start.category == Mark else kalman(record)


class Filter(Generic[X, O, B]):
    """A filter that takes one observation at a time, and keeps only its latest belief.

    >>> from catoptics import Gauss, R
    >>> jitter = Gauss.affine(R, R, 1, var=1)
    >>> level = Filter(jitter, jitter, start=Gauss.normal(R, 0, var=2))
    >>> level.observe(3), level.observe(None)
    (Normal(mean=2, var=2/3), Normal(mean=2, var=5/3))
    """

    times: int
    """How many observations it has taken."""

    log_likelihood: Real
    """That of all of them."""

    @overload
    def __init__(
        self: "Filter[X, O, Mass[X]]",
        move: Arrow[MarkCat, X, X],
        sense: Arrow[MarkCat, X, O],
        *,
        start: Arrow[MarkCat, Unit, X],
    ) -> None: ...
    @overload
    def __init__(
        self: "Filter[X, O, Normal[X]]",
        move: Arrow[GaussCat, X, X],
        sense: Arrow[GaussCat, X, O],
        *,
        start: Arrow[GaussCat, Unit, X],
    ) -> None: ...
    @overload
    def __init__(
        self: "Filter[X, O, Mass[X]]",
        move: Arrow[MarkCat, X, X],
        sense: Normals[X, O],
        *,
        start: Arrow[MarkCat, Unit, X],
    ) -> None: ...
    def __init__(self, move: object, sense: object, *, start: SomeArrow) -> None:
        records.require_start(start)
        self._start, self.times, self.log_likelihood = start, 0, 0
        self._move, self._sense = records.read_move(start, move), records.read_sense(start, sense)
        self._last: Chain[X] | Kalman[X] | None = None

    def observe(
        self,
        observation: O | None,
        *,
        move: Arrow[C, X, X] | None = None,
        sense: Arrow[C, X, O] | Normals[X, O] | None = None,
    ) -> B:
        """Move, observe, and return the new belief. The first observation follows no move.

        `move` and `sense` replace the filter's own, this once. An error changes nothing.
        """
        if move is not None and not self.times:
            raise WiringError(
                "no move comes before the first observation, of whose state the start is the "
                "prior. To move first, begin with observe(None)"
            )
        start, last = self._start, self._last
        moving = self._move if move is None else records.read_move(start, move)
        sensing = self._sense if sense is None else records.read_sense(start, sense)
        record = Record(
            start,
            Timeline([moving], np.array([0 if self.times else BEGINS])),
            Timeline([sensing], np.array([0])),
            observations.read(sensing.cod, [observation], lambda _: f"time {self.times}"),
            self.times,
        )
        belief: object
        if start.category == Mark:
            assert not isinstance(last, Kalman)
            self._last = chain(record, last)
            belief = Mass(start.cod, self._last.filtered[0])
        else:
            assert not isinstance(last, Chain)
            self._last = kalman(record, last)
            belief = self._last.filtered[0]
        self.times += 1
        self.log_likelihood += self._last.log_likelihood
        return cast(B, belief)
