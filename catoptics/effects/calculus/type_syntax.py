"""Types with effects: `T ::= B | Unit | T × T | T →{E} T | T!{E} ⇒ T!{E}`.

A simple type is the erasure of one of these.

>>> flip = Operation("flip", UNIT, BOOL)
>>> erase(Function(UNIT, BOOL, frozenset({flip}))) == Function(UNIT, BOOL)
True
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Base:
    """A type of constants."""

    name: str


@dataclass(frozen=True)
class Product:
    left: Type
    right: Type


@dataclass(frozen=True)
class Function:
    """The type of a function, which may perform `effects` when it is applied."""

    parameter: Type
    result: Type
    effects: Effects = frozenset()


@dataclass(frozen=True)
class Handles:
    """The type of a handler, from computations of `source` that may perform `source_effects`."""

    source: Type
    target: Type
    source_effects: Effects = frozenset()
    target_effects: Effects = frozenset()


@dataclass(frozen=True)
class Operation:
    """`name : parameter ⇝ answer`."""

    name: str
    parameter: Type
    answer: Type


Type: TypeAlias = Base | Product | Function | Handles
Effects: TypeAlias = frozenset[Operation]

UNIT, BOOL, REAL = Base("Unit"), Base("Bool"), Base("Real")


def erase(type_: Type) -> Type:
    """The simple type beneath a type with effects."""
    match type_:
        case Base():
            return type_
        case Product(left, right):
            return Product(erase(left), erase(right))
        case Function(parameter, result):
            return Function(erase(parameter), erase(result))
        case Handles(source, target):
            return Handles(erase(source), erase(target))


def state_monad(memory: Type, result: Type, effects: Effects = frozenset()) -> Function:
    """`S_M(T) = M →{E} M × T`, whose effects are latent (erratum 23)."""
    return Function(memory, Product(memory, result), effects)
