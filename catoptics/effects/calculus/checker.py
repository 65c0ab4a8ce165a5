"""The type and effect system (the paper's figure 5), and the simple one (figure 3) as its erasure.

`Γ ⊢_E C : T` says that `C` has type `T` and performs no operation outside `E`. A function or a
handler may be used wherever its effects are among those allowed.

>>> from catoptics.effects.calculus import UNIT, Operation, perform
>>> flip = Operation("flip", UNIT, BOOL)
>>> type_of(perform(flip), {flip}), simple_type_of(perform(flip))
(Base(name='Bool'), Base(name='Bool'))
>>> type_of(perform(flip))
Traceback (most recent call last):
catoptics.effects.errors.TermError: flip is not among the effects {} allowed in flip(())
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from textwrap import shorten
from typing import TypeAlias

from catoptics.effects.calculus.printer import show, show_effects
from catoptics.effects.calculus.terms import (
    Apply,
    Computation,
    Const,
    Handler,
    If,
    Lambda,
    Let,
    Pair,
    Perform,
    Primitive,
    Project,
    Return,
    Value,
    Var,
    With,
)
from catoptics.effects.calculus.type_syntax import (
    BOOL,
    Effects,
    Function,
    Handles,
    Operation,
    Product,
    Type,
    erase,
)
from catoptics.effects.errors import TermError

Context: TypeAlias = Mapping[str, Type]


def type_of(
    term: Value | Computation, effects: Iterable[Operation] = (), context: Context | None = None
) -> Type:
    """The type of a term that may perform `effects`, or a `TermError` that says why it has none."""
    return _Rules(erased=False).term(term, frozenset(effects), context or {})


def simple_type_of(term: Value | Computation, context: Context | None = None) -> Type:
    """The type of a term when effects are ignored. It may still stop at an unhandled operation."""
    return _Rules(erased=True).term(term, frozenset(), context or {})


@dataclass(frozen=True)
class _Rules:
    erased: bool

    def term(self, term: Value | Computation, effects: Effects, context: Context) -> Type:
        if isinstance(term, Value):
            return self.value(term, context)
        return self.computation(term, effects, context)

    def value(self, term: Value, context: Context) -> Type:
        match term:
            case Var(name):
                if name not in context:
                    raise TermError(f"the variable {name} is unbound")
                return self.read(context[name])
            case Const(_, type_):
                return type_
            case Primitive(_, (*front, last), result):
                parameter: Type = last
                parameter = reduce(lambda rest, base: Product(base, rest), front[::-1], parameter)
                return Function(parameter, result)
            case Pair(left, right):
                return Product(self.value(left, context), self.value(right, context))
            case Lambda(x, parameter, body, effects):
                returned = self.computation(body, effects, {**context, x: parameter})
                return self.read(Function(parameter, returned, effects))
            case Handler():
                return self.handler(term, context)
        raise TermError(f"expected a value, not {_sketch(term)}")

    def handler(self, term: Handler, context: Context) -> Type:
        type_, effects = term.type, term.type.target_effects
        handled = frozenset(clause.operation for clause in term.clauses)
        if len(handled) < len(term.clauses):
            raise TermError(f"a handler has two clauses for one of {show_effects(handled)}")
        self.allow(handled, type_.source_effects, term)
        self.allow(type_.source_effects - handled, effects, term)
        returned = self.computation(term.body, effects, {**context, term.variable: type_.source})
        self.expect(type_.target, returned, term.body)
        for clause in term.clauses:
            bound = {
                clause.variable: clause.operation.parameter,
                clause.continuation: Function(clause.operation.answer, type_.target, effects),
            }
            found = self.computation(clause.body, effects, {**context, **bound})
            self.expect(type_.target, found, clause.body)
        return self.read(type_)

    def computation(self, term: Computation, effects: Effects, context: Context) -> Type:
        match term:
            case Return(value):
                return self.value(value, context)
            case Project(index, pair):
                product = self.value(pair, context)
                if not isinstance(product, Product):
                    raise _not_a("pair", pair, product)
                return product.left if index == 1 else product.right
            case Perform(operation, argument, x, body):
                self.allow(frozenset({operation}), effects, term)
                self.expect(operation.parameter, self.value(argument, context), argument)
                return self.computation(body, effects, {**context, x: operation.answer})
            case Let(x, bound, body):
                first = self.computation(bound, effects, context)
                return self.computation(body, effects, {**context, x: first})
            case Apply(function, argument):
                arrow = self.value(function, context)
                if not isinstance(arrow, Function):
                    raise _not_a("function", function, arrow)
                self.allow(arrow.effects, effects, term)
                self.expect(arrow.parameter, self.value(argument, context), argument)
                return arrow.result
            case With(handler, handled):
                handles = self.value(handler, context)
                if not isinstance(handles, Handles):
                    raise _not_a("handler", handler, handles)
                self.allow(handles.target_effects, effects, term)
                source = self.computation(handled, handles.source_effects, context)
                self.expect(handles.source, source, handled)
                return handles.target
            case If(condition, then, otherwise):
                self.expect(BOOL, self.value(condition, context), condition)
                first = self.computation(then, effects, context)
                self.expect(first, self.computation(otherwise, effects, context), otherwise)
                return first
        raise TermError(f"expected a computation, not {_sketch(term)}; `return` makes one")

    def read(self, type_: Type) -> Type:
        return erase(type_) if self.erased else type_

    def expect(self, wanted: Type, found: Type, where: Value | Computation) -> None:
        if self.read(wanted) != found:
            raise TermError(
                f"{_sketch(where)} has type {show(found)}, not {show(self.read(wanted))}"
            )

    def allow(self, needed: Effects, allowed: Effects, where: Value | Computation) -> None:
        if not self.erased and not needed <= allowed:
            name = min(operation.name for operation in needed - allowed)
            raise TermError(
                f"{name} is not among the effects {show_effects(allowed)} "
                f"allowed in {_sketch(where)}"
            )


def _not_a(kind: str, term: Value, found: Type) -> TermError:
    return TermError(f"{_sketch(term)} is not a {kind}: it has type {show(found)}")


def _sketch(term: Value | Computation) -> str:
    return shorten(show(term), 80, placeholder=" ...")
