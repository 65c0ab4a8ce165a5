"""Values and computations (the paper's figure 2), with `if` added.

    V ::= x | λx:T. C | (V, V) | () | c | f | handler {return x ↦ C, op(x; k) ↦ C, ...}
    C ::= return V | πᵢ V | op(V; x. C) | let x = C in C | V V | with V handle C
        | if V then C else C

Functions and handlers carry their types, so that a term has one type, found without search.

>>> term = Let("y", Return(Var("x")), Return(Pair(Var("y"), Var("z"))))
>>> sorted(term.free), sorted(substitute(term, {"x": NOTHING, "y": NOTHING}).free)
(['x', 'z'], ['z'])
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from catoptics.core.errors import LimitError
from catoptics.effects.calculus.type_syntax import UNIT, Base, Effects, Handles, Operation, Type

MAX_DEPTH = 200


@dataclass(frozen=True)
class Term:
    """A node of syntax. Its fields `variable` and `continuation`, if any, bind in its `body`."""

    free: frozenset[str] = field(init=False, repr=False, compare=False)
    depth: int = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        fields = vars(self)
        free = frozenset([self.name] if type(self) is Var else ())
        depth = 0
        for name, part in (*fields.items(), *enumerate(fields.get("clauses", ()))):
            if isinstance(part, Term):
                if part.free:
                    free |= part.free.difference(_binders(self)) if name == "body" else part.free
                if part.depth > depth:
                    depth = part.depth
        if depth >= MAX_DEPTH:
            raise LimitError(f"a term may nest {MAX_DEPTH} deep; name its parts as functions")
        fields["free"], fields["depth"] = free, depth + 1


@dataclass(frozen=True)
class Var(Term):
    name: str


@dataclass(frozen=True)
class Const(Term):
    """A Python value, as a constant of a base type."""

    value: object
    type: Base


@dataclass(frozen=True)
class Primitive(Term):
    """A total Python function on base types. Several arguments are passed as `(a, (b, c))`."""

    name: str
    parameters: tuple[Base, ...]
    result: Base
    function: Callable[..., object]


@dataclass(frozen=True)
class Pair(Term):
    left: Value
    right: Value


@dataclass(frozen=True)
class Lambda(Term):
    variable: str
    parameter: Type
    body: Computation
    effects: Effects = frozenset()


@dataclass(frozen=True)
class Clause(Term):
    """`operation(variable; continuation) ↦ body`."""

    operation: Operation
    variable: str
    continuation: str
    body: Computation


@dataclass(frozen=True)
class Handler(Term):
    """`handler {return variable ↦ body, clauses}`."""

    type: Handles
    variable: str
    body: Computation
    clauses: tuple[Clause, ...] = ()


@dataclass(frozen=True)
class Return(Term):
    value: Value


@dataclass(frozen=True)
class Project(Term):
    index: Literal[1, 2]
    pair: Value


@dataclass(frozen=True)
class Perform(Term):
    """`operation(argument; variable. body)`."""

    operation: Operation
    argument: Value
    variable: str
    body: Computation


@dataclass(frozen=True)
class Let(Term):
    variable: str
    bound: Computation
    body: Computation


@dataclass(frozen=True)
class Apply(Term):
    function: Value
    argument: Value


@dataclass(frozen=True)
class With(Term):
    handler: Value
    handled: Computation


@dataclass(frozen=True)
class If(Term):
    condition: Value
    then: Computation
    otherwise: Computation


Value: TypeAlias = Var | Const | Primitive | Pair | Lambda | Handler
Computation: TypeAlias = Return | Project | Perform | Let | Apply | With | If


def _binders(term: Term) -> tuple[str | None, str | None]:
    return getattr(term, "variable", None), getattr(term, "continuation", None)


NOTHING = Const((), UNIT)


def substitute(term: Computation, values: Mapping[str, Value]) -> Computation:
    """Replace free variables by closed values, which no binder can capture."""
    result: Computation = _substitute(term, values)
    return result


def _substitute(term: Term, values: Mapping[str, Value]) -> Any:
    if term.free.isdisjoint(values):
        return term
    if isinstance(term, Var):
        return values[term.name]
    binders = _binders(term)
    unbound = {name: value for name, value in values.items() if name not in binders}
    parts = []
    for name, part in vars(term).items():
        if name in ("free", "depth"):
            continue
        if isinstance(part, Term):
            part = _substitute(part, unbound if name == "body" else values)
        elif name == "clauses":
            part = tuple(_substitute(clause, values) for clause in part)
        parts.append(part)
    return type(term)(*parts)


def call(function: Value, first: Value, *rest: Value) -> Apply:
    """`function (a, (b, c))`."""
    *front, argument = first, *rest
    for value in reversed(front):
        argument = Pair(value, argument)
    return Apply(function, argument)


def perform(operation: Operation, argument: Value = NOTHING) -> Perform:
    """The generic effect `operation(argument; x. return x)`."""
    return Perform(operation, argument, "x", Return(Var("x")))


def block(*bindings: tuple[str, Computation], result: Computation) -> Computation:
    """`let x = ... in let y = ... in result`."""
    for variable, bound in reversed(bindings):
        result = Let(variable, bound, result)
    return result
