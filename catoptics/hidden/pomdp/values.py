"""A value of beliefs is the best of some α-vectors: linear functions, each that of one plan."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

from catoptics.core.frames import Tabular
from catoptics.core.objects import Ob
from catoptics.core.scalars import Numbers, Positions, Real, in_common, number
from catoptics.dp.solution import Grid
from catoptics.hidden.pomdp.models import chances_of
from catoptics.simulation.mass import Start

A = TypeVar("A")
X = TypeVar("X")


class BeliefValue(Tabular, Generic[X, A]):
    """A belief is a state, a mapping from states to chances, or an array of them."""

    def __init__(self, states: Ob[X], actions: Ob[A], choices: Positions, sign: int) -> None:
        self._states, self._actions, self.sign = states, actions, sign
        self.choices = choices
        """Where the first action of each α-vector's plan stands among the model's."""

    @property
    def states(self) -> Sequence[X]:
        return tuple(self._states)

    @property
    def actions(self) -> Sequence[A]:
        """The first action of each α-vector's plan."""
        return self._actions.labels(self.choices)

    @property
    def vectors(self) -> Grid:
        """The α-vectors as a new array, with a row for each, and a column for each state."""
        vectors: Grid = 0 + self.sign * self._vectors  # Adding 0 turns -0.0 into 0.0.
        return vectors

    def value(self, belief: Start[X], /) -> Real:
        """What `policy` earns from this belief. A model with `cost=` reports costs."""
        value: Real = number(0 + self.sign * self._best(chances_of(self._states, belief))[1])
        return value

    def policy(self, belief: Start[X], /) -> A:
        """The action of the best α-vector there."""
        best, _ = self._best(chances_of(self._states, belief))
        return self._actions.label(self.choices[best])

    @property
    @abstractmethod
    def _vectors(self) -> Numbers:
        """With costs negated."""

    def _best(self, chances: Numbers) -> tuple[int, Real]:
        vectors, chances = in_common(self._vectors, chances)
        scores = vectors @ chances
        return int(scores.argmax()), scores.max()
