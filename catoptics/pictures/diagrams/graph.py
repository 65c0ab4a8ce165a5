"""A diagram before it has coordinates: columns of nodes, whose wires join neighbouring columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias, TypeVar

from catoptics.core.objects import Ob
from catoptics.pictures.diagrams.outline import strands

A = TypeVar("A")


class Role(Enum):
    FORWARD = auto()
    BACKWARD = auto()
    RESIDUAL = auto()


class Kind(Enum):
    BOX = auto()
    GAP = auto()
    """The steps of a chain that are left out."""
    DOT = auto()
    """A copy or a discard."""
    THROUGH = auto()
    """A wire that crosses the column."""
    TAG = auto()
    """The same, with its name and direction. Being a node, a name has room of its own."""
    BEND = auto()
    """Wires turning back, on either side: the first wire joins the last, and so on inwards."""


@dataclass(eq=False)
class Wire:
    name: str
    role: Role
    is_returning: bool = False
    """Whether it is the part of a feedback wire that runs against its usual direction."""

    @property
    def runs_left(self) -> bool:
        return (self.role is Role.BACKWARD) != self.is_returning


Wires: TypeAlias = tuple[Wire, ...]


class Band:
    """The optics of one chain, whose frames have one height."""


@dataclass(frozen=True, eq=False)
class Frame:
    """The panel behind one optic."""

    caption: str
    row: Band


@dataclass(frozen=True, eq=False)
class Node:
    """Something in a column, with its wires from top to bottom."""

    kind: Kind
    left: Wires
    right: Wires
    label: str = ""
    role: Role | None = None
    frame: Frame | None = None


Column: TypeAlias = list[Node]


def wires(ob: Ob[A], role: Role) -> Wires:
    return tuple(Wire(name, role) for name in strands(ob))


def through(crossing: Iterable[Wire]) -> Column:
    return [Node(Kind.THROUGH, (wire,), (wire,)) for wire in crossing]


def tags(crossing: Iterable[Wire]) -> Column:
    return [Node(Kind.TAG, (wire,), (wire,), wire.name, wire.role) for wire in crossing]


def entering(column: Column) -> list[Wire]:
    return [wire for node in column for wire in node.left]


def leaving(column: Column) -> list[Wire]:
    return [wire for node in column for wire in node.right]
