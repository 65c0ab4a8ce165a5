"""The Bayes filter and smoother, in any Markov category with conditionals.

A belief is an arrow `I -> X`. In Mark these are the forward and backward passes of a hidden Markov
model, and in Gauss the Kalman filter and the Rauch-Tung-Striebel smoother. Exact models run them as
they stand, and the compiled loops for floats are tested against them.

>>> from catoptics import Gauss, R
>>> jitter = Gauss.affine(R, R, 1, var=1)
>>> steps = [Step(jitter, jitter, Gauss.normal(R, seen)) for seen in (3, 10)]
>>> beliefs = [belief for _, belief in filtered(Gauss.normal(R, 0, var=1), steps)]
>>> [belief(()) for belief in beliefs]
[Normal(mean=2, var=2/3), Normal(mean=7, var=5/8)]
>>> smoothed(beliefs, [jitter])[0](())
Normal(mean=4, var=1/2)
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from catoptics.core.arrows import Arrow
from catoptics.core.finite import Unit
from catoptics.hidden.inversion import invert

C = TypeVar("C")
O = TypeVar("O")
X = TypeVar("X")

Belief: TypeAlias = Arrow[C, Unit, X]


class Step(NamedTuple, Generic[C, X, O]):
    """The state moves, and is then observed. To miss an observation, let `sense` discard it."""

    move: Arrow[C, X, X]
    sense: Arrow[C, X, O]
    seen: Arrow[C, Unit, O]
    """The observation, as an arrow that is certain. It must be one that can occur."""


def filtered(
    belief: Belief[C, X], steps: Iterable[Step[C, X, O]]
) -> Iterator[tuple[Belief[C, O], Belief[C, X]]]:
    """Predict, then invert. Each step gives the forecast of its observation, and the new belief."""
    collapse = belief.category.collapse
    for move, sense, seen in steps:
        predicted = collapse(belief >> move)
        belief = collapse(seen >> invert(sense, predicted))
        yield predicted >> sense, belief


def smoothed(
    beliefs: Sequence[Belief[C, X]], moves: Sequence[Arrow[C, X, X]]
) -> list[Belief[C, X]]:
    """Carry the last filtered belief back, through the inversion of each move between them."""
    found = list(beliefs[-1:])
    for belief, move in zip(reversed(beliefs[:-1]), reversed(moves), strict=True):
        found.append(belief.category.collapse(found[-1] >> invert(move, belief)))
    return found[::-1]
