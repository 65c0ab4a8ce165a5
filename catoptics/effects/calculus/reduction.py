"""Small-step reduction of closed computations (the paper's figure 4).

A primitive call and a projection each reduce to a `return` (erratum 26).

>>> from catoptics.effects.calculus import NOTHING, Var, show
>>> term = Let("x", Return(NOTHING), Project(1, Pair(Var("x"), NOTHING)))
>>> [show(reduct) for reduct in reductions(term)]
['let x = return () in\\nπ1 (x, ())', 'π1 ((), ())', 'return ()']
"""

from collections.abc import Callable, Iterator, Mapping

from catoptics.core.errors import LimitError
from catoptics.effects.calculus.printer import show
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
    With,
    substitute,
)
from catoptics.effects.calculus.type_syntax import BOOL, Operation
from catoptics.effects.errors import TermError, UnhandledEffectError


def step(term: Computation) -> Computation | None:
    """The reduct of a closed term, or `None` if it is a `return` or an unhandled operation."""
    if term.free:
        raise TermError(f"only closed terms reduce; unbound: {', '.join(sorted(term.free))}")
    return None if isinstance(term, Return | Perform) else _reduce(term)


def _reduce(term: Computation) -> Computation:
    # The term is closed, so moving its parts under an operation's binder captures nothing.
    match term:
        case Let(x, Return(value), body):
            return substitute(body, {x: value})
        case Let(x, Perform(operation, argument, y, rest), body):
            return Perform(operation, argument, y, Let(x, rest, body))
        case Let(x, bound, body):
            return Let(x, _reduce(bound), body)
        case With(Handler() as handler, Return(value)):
            return substitute(handler.body, {handler.variable: value})
        case With(Handler() as handler, Perform() as performed):
            return _handle(handler, performed)
        case With(Handler() as handler, handled):
            return With(handler, _reduce(handled))
        case Apply(Lambda(x, _, body), argument):
            return substitute(body, {x: argument})
        case Apply(Primitive() as primitive, argument):
            return Return(
                Const(primitive.function(*_spread(primitive, argument)), primitive.result)
            )
        case Project(index, Pair(left, right)):
            return Return(left if index == 1 else right)
        case If(Const(truth, type_), then, otherwise) if type_ == BOOL:
            return then if truth else otherwise
        case _:
            raise TermError(f"no rule reduces {show(term)}")


def _handle(handler: Handler, performed: Perform) -> Computation:
    operation, y = performed.operation, performed.variable
    rest = With(handler, performed.body)
    for clause in handler.clauses:
        if clause.operation == operation:
            k = Lambda(y, operation.answer, rest, handler.type.target_effects)
            values = {clause.variable: performed.argument, clause.continuation: k}
            return substitute(clause.body, values)
    return Perform(operation, performed.argument, y, rest)


def _spread(primitive: Primitive, argument: Value) -> Iterator[object]:
    """The Python values in `(a, (b, c))`."""
    for position, parameter in enumerate(primitive.parameters, start=1):
        head = argument
        if position < len(primitive.parameters) and isinstance(argument, Pair):
            head, argument = argument.left, argument.right
        elif position < len(primitive.parameters):
            raise TermError(f"{primitive.name} takes {len(primitive.parameters)} arguments")
        if not isinstance(head, Const) or head.type != parameter:
            raise TermError(f"{primitive.name} takes a {parameter.name}, not {show(head)}")
        yield head.value


def reductions(term: Computation) -> Iterator[Computation]:
    """The term and each of its reducts in turn."""
    reduct: Computation | None = term
    while reduct is not None:
        yield reduct
        reduct = step(reduct)


def evaluate(
    term: Computation,
    world: Mapping[Operation, Callable[[Value], Value]] | None = None,
    *,
    max_steps: int = 1_000_000,
) -> Value:
    """The value that a term returns. `world` answers operations left unhandled, such as a draw."""
    for _ in range(max_steps):
        match step(term) or term:
            case Return(value):
                return value
            case Perform(operation, argument, x, rest):
                if world is None or operation not in world:
                    raise UnhandledEffectError(f"no handler answers {operation.name}")
                term = Apply(Lambda(x, operation.answer, rest), world[operation](argument))
            case reduct:
                term = reduct
    raise LimitError(f"the term has not returned after {max_steps} steps; raise `max_steps`")
