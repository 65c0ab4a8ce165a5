"""Reading how an arrow was built. Nothing here recurses, so depth costs only time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, TypeVar

from catoptics.core import limits
from catoptics.core.display import infix
from catoptics.core.wiring import IDENTITY, Wiring

if TYPE_CHECKING:
    from catoptics.core.arrows import Arrow, SomeArrow

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
T = TypeVar("T")


@dataclass(slots=True, eq=False)
class Composite:
    first: SomeArrow
    second: SomeArrow


class Sequence(Composite):
    """`first >> second`."""

    __slots__ = ()


class Tensor(Composite):
    """`first @ second`."""

    __slots__ = ()


class Event(Enum):
    """What a walk through an arrow meets."""

    GENERATOR = auto()
    OPEN = auto()
    """A tensor begins, with its left factor."""
    SWITCH = auto()
    """Its right factor begins."""
    CLOSE = auto()


def is_identity(arrow: Arrow[C, A, B]) -> bool:
    return isinstance(arrow.content, Wiring) and arrow.content == IDENTITY


def steps(arrow: Arrow[C, A, B]) -> list[SomeArrow]:
    """The generators and tensors that `arrow` runs in turn, without identities."""
    limits.GENERATORS.check(arrow.length, "Flattening this arrow")
    found, pending = [], [arrow]
    while pending:
        part = pending.pop()
        if isinstance(part.content, Sequence):
            pending += part.content.second, part.content.first
        elif not is_identity(part):
            found.append(part)
    return found


def walk(arrow: Arrow[C, A, B]) -> Iterator[tuple[Event, SomeArrow]]:
    """Each generator in the order that it runs, and the brackets of each tensor."""
    pending = [(Event.GENERATOR, step) for step in reversed(steps(arrow))]
    while pending:
        event, part = pending.pop()
        if event is Event.GENERATOR and isinstance(part.content, Tensor):
            pending.append((Event.CLOSE, part))
            pending += ((event, step) for step in reversed(steps(part.content.second)))
            pending.append((Event.SWITCH, part))
            pending += ((event, step) for step in reversed(steps(part.content.first)))
            event = Event.OPEN
        yield event, part


def parts(arrow: Arrow[C, A, B]) -> Iterator[SomeArrow]:
    """Every arrow that went into `arrow`, once each and before whatever it went into."""
    seen: set[int] = set()
    pending = [(arrow, False)]
    while pending:
        part, is_ready = pending.pop()
        if is_ready:
            yield part
        elif id(part) not in seen:
            seen.add(id(part))
            pending.append((part, True))
            if isinstance(part.content, Composite):
                pending += (part.content.second, False), (part.content.first, False)


def generators(arrow: Arrow[C, A, B]) -> Iterator[SomeArrow]:
    return (part for part in parts(arrow) if not isinstance(part.content, Composite))


def fold(
    arrow: Arrow[C, A, B],
    generator: Callable[[SomeArrow], T],
    sequence: Callable[[T, T], T],
    tensor: Callable[[T, T], T],
    each: Callable[[SomeArrow, T], T] = lambda _, meaning: meaning,
) -> T:
    """The meaning of `arrow`, from the meanings of its generators, of `>>` and of `@`."""
    meanings: dict[int, T] = {}
    for part in parts(arrow):
        if isinstance(made := part.content, Composite):
            combine = sequence if isinstance(made, Sequence) else tensor
            meaning = combine(meanings[id(made.first)], meanings[id(made.second)])
        else:
            meaning = generator(part)
        meanings[id(part)] = each(part, meaning)
    return meanings[id(arrow)]


def rebuilt(arrow: Arrow[C, A, B], image: Callable[[SomeArrow], SomeArrow]) -> SomeArrow:
    """An arrow of the same shape and names, with each generator replaced by its `image`."""

    def keep_name(old: Arrow[C, A, B], new: Arrow[D, A, B]) -> Arrow[D, A, B]:
        return new.named(old.name) if old.name and old.name != new.name else new

    return fold(arrow, image, lambda f, g: f >> g, lambda f, g: f @ g, keep_name)


def spelled(arrow: Arrow[C, A, B], depth: int = 4) -> str:
    """The arrow as it was written, with the depths of a long one left out."""
    made = arrow.content
    if arrow.name or not isinstance(made, Composite):
        return arrow.name or "?"
    if depth == 0:
        return "..."
    sign = ">>" if isinstance(made, Sequence) else "@"
    return infix(spelled(made.first, depth - 1), sign, spelled(made.second, depth - 1))


def reduced(arrow: Arrow[C, A, B]) -> tuple[object, ...]:
    """For `pickle`, which would recurse: the generators, and the order in which they combine."""
    if not isinstance(arrow.content, Composite):
        fields = arrow.category, arrow.dom, arrow.cod, arrow.content, arrow.name, arrow.sense
        return type(arrow), fields
    numbering: dict[int, int] = {}
    recipe: list[object] = []
    for part in parts(arrow):
        numbering[id(part)] = len(recipe)
        if isinstance(made := part.content, Composite):
            operands = numbering[id(made.first)], numbering[id(made.second)]
            recipe.append((isinstance(made, Sequence), *operands, part.name))
        else:
            recipe.append(part)
    return _assembled, (recipe,)


def _assembled(recipe: list[SomeArrow | tuple[bool, int, int, str | None]]) -> object:
    built: list[SomeArrow] = []
    for item in recipe:
        if isinstance(item, tuple):
            in_turn, first, second, name = item
            item = built[first] >> built[second] if in_turn else built[first] @ built[second]
            item = item.named(name) if name else item
        built.append(item)
    return built[-1]
