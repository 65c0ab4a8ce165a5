"""The Kleisli category of a monad: arrows are functions with an effect, run element by element.

Set and Mark are two of these. To add another, subclass `Kleisli` and give its `unit` and `bind`;
with `expect` as well, its stages can be solved.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from catoptics.core import terms
from catoptics.core.arrows import Arrow
from catoptics.core.categories import Markov
from catoptics.core.errors import ModelError, UndecidedError, WiringError
from catoptics.core.scalars import Real, Scalar
from catoptics.core.terms import Event
from catoptics.core.wiring import Wiring

if TYPE_CHECKING:
    from catoptics.categories.sets import SetCat

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Pure(Generic[A, B]):
    """A generator with no effect."""

    function: Callable[[A], B]


class Kleisli(Markov[C], Generic[C, T]):
    """Functions into `T`, the monad's type. A generator's content is such a function."""

    @abstractmethod
    def unit(self, element: object) -> T:
        """`element`, with no effect."""

    @abstractmethod
    def bind(self, outcomes: T, follow: Callable[[object], T]) -> T:
        """`outcomes`, each followed by more."""

    def expect(self, payoffs: T) -> Real:
        """What an uncertain payoff is worth. `laws.check` tests what it must obey."""
        raise WiringError(f"{self} does not say how to value an uncertain payoff: define expect")

    def embed(self, arrow: "Arrow[SetCat, A, B]") -> Arrow[C, A, B]:
        """The functor from Set."""
        return self.generator(arrow.dom, arrow.cod, Pure(arrow), str(arrow), arrow.sense)

    def symbols(self, generator: Arrow[C, A, B]) -> frozenset[Scalar]:
        embedded = _embedded(generator)
        return frozenset() if embedded is None else embedded.symbols

    def substitute(
        self, generator: Arrow[C, A, B], bindings: Mapping[Scalar, Scalar]
    ) -> Arrow[C, A, B]:
        embedded = _embedded(generator)
        return generator if embedded is None else self.embed(embedded.subs(bindings))

    def apply(self, arrow: Arrow[C, A, B], element: A) -> T:
        if element not in arrow.dom:
            raise ModelError(f"{element!r} is not an element of {arrow.dom}, for {arrow}")
        states, bind = self.unit(element), self.bind
        for move in arrow.view(_moves):
            states = bind(states, move)
        return states

    def function(self, generator: Arrow[C, A, B]) -> Callable[[A], T]:
        """One generator, as a function."""
        content = generator.content
        if isinstance(content, Pure):
            return lambda element: self.unit(content.function(element))
        assert callable(content)
        return content

    def collapse(self, arrow: Arrow[C, A, B]) -> Arrow[C, A, B]:
        whole = partial(self.apply, arrow)
        return self.generator(arrow.dom, arrow.cod, whole, str(arrow), arrow.sense)

    def equal(self, f: Arrow[C, A, B], g: Arrow[C, A, B]) -> bool:
        if f.content is g.content:
            return True
        if f.dom.size is None:
            raise UndecidedError(f"{self} compares arrows on finite sets, and {f.dom} is not one")
        return all(self.apply(f, element) == self.apply(g, element) for element in f.dom)


def _embedded(generator: Arrow[C, A, B]) -> "Arrow[SetCat, A, B] | None":
    content = generator.content
    if isinstance(content, Pure) and isinstance(content.function, Arrow):
        return content.function
    return None


_Move: TypeAlias = Callable[[Any], object]
"""A step of the stack machine. Its states are nested pairs, whose shape the types do not follow."""

_OUTERMOST: dict[Event, _Move] = {
    Event.OPEN: lambda pair: (pair[0], (pair[1], None)),
    Event.CLOSE: lambda state: (state[1][0], state[0]),
}
_INNER: dict[Event, _Move] = {
    Event.OPEN: lambda state: (state[0][0], (state[0][1], state[1])),
    Event.SWITCH: lambda state: (state[1][0], (state[0], state[1][1])),
    Event.CLOSE: lambda state: ((state[1][0], state[0]), state[1][1]),
}


def _moves(arrow: Arrow[C, A, B]) -> list[Callable[[object], Any]]:
    """The arrow as a program for a stack machine.

    Inside a tensor, a state is the wire in hand and a stack of the wires that wait beside it.
    """
    monad = arrow.category
    assert isinstance(monad, Kleisli)
    unit, bind = monad.unit, monad.bind

    def beside(function: _Move, state: tuple[object, object]) -> object:
        return bind(function(state[0]), lambda wire: unit((wire, state[1])))

    def pure(function: _Move) -> _Move:
        return lambda element: unit(function(element))

    moves: list[_Move] = []
    depth = 0
    for event, part in terms.walk(arrow):
        if event is Event.GENERATOR:
            run = pure(part.content) if isinstance(part.content, Wiring) else monad.function(part)
            moves.append(partial(beside, run) if depth else run)
            continue
        depth -= event is Event.CLOSE
        moves.append(pure((_INNER if depth else _OUTERMOST)[event]))
        depth += event is Event.OPEN
    return moves
