"""Terms and types in the paper's notation.

>>> from catoptics.effects.calculus import BOOL, UNIT, Operation, perform
>>> flip = Operation("flip", UNIT, BOOL)
>>> print(show(Lambda("_", UNIT, Let("b", perform(flip), Return(Var("b"))), frozenset({flip}))))
λ{flip} _:Unit.
  let b = flip(()) in
  return b
>>> show(Function(Product(UNIT, BOOL), BOOL, frozenset({flip})))
'(Unit × Bool) →{flip} Bool'
"""

from textwrap import indent

from catoptics.effects.calculus.terms import (
    Apply,
    Clause,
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
from catoptics.effects.calculus.type_syntax import Base, Effects, Function, Handles, Product, Type
from catoptics.effects.errors import TermError


def show(item: Value | Computation | Clause | Type) -> str:
    """A term or a type as text. An empty set of effects is left out."""
    match item:
        case Var(name) | Primitive(name) | Base(name):
            return name
        case Const(value):
            return repr(value)
        case Pair(left, right):
            return f"({show(left)}, {show(right)})"
        case Lambda(x, parameter, body, effects):
            binder = f"λ{show_effects(effects)} {x}" if effects else f"λ{x}"
            return f"{binder}:{_atom(parameter)}.{_after(show(body))}"
        case Handler(_, x, body, clauses):
            cases = [f"return {x} ↦{_after(show(body))}", *map(show, clauses)]
            return "handler {\n" + indent(",\n".join(cases), "  ") + "\n}"
        case Clause(operation, x, k, body):
            return f"{operation.name}({x}; {k}) ↦{_after(show(body))}"
        case Return(value):
            return f"return {_atom(value)}"
        case Project(index, pair):
            return f"π{index} {_atom(pair)}"
        case Perform(operation, argument, x, Return(Var(y))) if x == y:
            return f"{operation.name}({show(argument)})"
        case Perform(operation, argument, x, body):
            return f"{operation.name}({show(argument)}; {x}.{_after(show(body))})"
        case Let(x, bound, body):
            return f"let {x} ={_after(show(bound))} in\n{show(body)}"
        case Apply(function, argument):
            return f"{_atom(function)} {_atom(argument)}"
        case With(handler, handled):
            return f"with {_atom(handler)} handle{_after(show(handled))}"
        case If(condition, then, otherwise):
            return f"if {_atom(condition)} then{_after(show(then))}\nelse{_after(show(otherwise))}"
        case Product(left, right):
            return f"{_atom(left)} × {_atom(right)}"
        case Function(parameter, result, effects):
            return f"{_atom(parameter)} →{show_effects(effects) if effects else ''} {_atom(result)}"
        case Handles(source, target, source_effects, target_effects):
            return f"{_dirty(source, source_effects)} ⇒ {_dirty(target, target_effects)}"
    raise TermError(f"{item!r} is neither a term nor a type")


def show_effects(effects: Effects) -> str:
    return "{" + ", ".join(sorted(operation.name for operation in effects)) + "}"


def _atom(item: Value | Type) -> str:
    text = show(item)
    return f"({text})" if isinstance(item, Lambda | Product | Function | Handles) else text


def _dirty(type_: Type, effects: Effects) -> str:
    return f"{_atom(type_)}!{show_effects(effects)}" if effects else _atom(type_)


def _after(text: str) -> str:
    """Text that continues a line if it is one line, and is an indented block if not."""
    return "\n" + indent(text, "  ") if "\n" in text else f" {text}"
