"""The one loop that runs a program under a handler's clauses.

Each clause resumes the program once, as its last act, so the loop keeps no continuation and runs in
constant stack and memory. A clause's own operations go outwards, to the handlers around this one.
Handlers that are applied directly to one another share the loop, so an operation goes straight to
its clause and not through each handler between.
"""

from collections.abc import Callable, Generator, Sequence
from inspect import GEN_CLOSED, GEN_CREATED, getgeneratorlocals, getgeneratorstate, isgenerator
from typing import Any, Final, TypeAlias, TypeVar

from catoptics.effects.dispatch import Clause, Dispatch
from catoptics.effects.errors import EffectError

T = TypeVar("T")

# `Handler` checks the rows of operations. Here they are erased, and classes pick the clauses.
Running: TypeAlias = Generator[Any, Any, T]
Function: TypeAlias = Callable[..., object]
Found: TypeAlias = "tuple[str | None, Function, Any, _Scope]"
"""A clause's form, its function and its request, and the scope of its own operations."""

# The forms of a clause, named after the methods of `Op` that make them.
ANSWER: Final = "answer"
AFTER: Final = "after"
TRANSLATE: Final = "translate"
GENERAL: Final = "clause"


class _Scope:
    """One handler, and those of the same stack around it."""

    __slots__ = ("dispatch", "known", "outer", "plain")

    def __init__(self, clauses: Sequence[Clause], outer: "_Scope | None") -> None:
        self.dispatch, self.outer = Dispatch(clauses), outer
        self.known: dict[type, Found] = {}
        self.plain: dict[type, Function] = {}
        """The known operations that one call answers, which are most."""

    def find(self, op: object) -> Found:
        """The nearest clause. It has no form if the operation leaves this stack of handlers."""
        kind, scope = type(op), self
        while scope.outer:
            if clause := scope.dispatch.clause_for(kind):
                found = self.known[kind] = scope.outer._shortened(*clause[1:])
                if found[0] is ANSWER:
                    self.plain[kind] = found[1]
                return found
            scope = scope.outer
        return self.known.setdefault(kind, (None, _no_clause, None, scope))

    def _shortened(self, form: str, function: Function, request: object) -> Found:
        """A request that a plain function will answer needs no turn of the loop.

        The clause becomes such a function itself, and holds its parts in place of the request.
        """
        if form is AFTER:
            outer_form, reply, inner, _ = self.find(request)
            if outer_form is ANSWER:
                parts = *(inner or (reply,)), request, function
                return ANSWER, _chain(*parts), parts, self
        return form, function, request, self


def _no_clause(op: object) -> object:
    raise AssertionError(f"{op!r} goes to an outer handler, and is not answered here")


def _chain(*parts: Any) -> Function:
    """`(f0, r0, f1, r1, last) -> op -> last(op, f1(r1, f0(r0)))`, for any number of requests."""
    match parts:  # Each is one call, for speed. The paper's stack makes up to three requests.
        case f0, r0, last:
            return lambda op: last(op, f0(r0))
        case f0, r0, f1, r1, last:
            return lambda op: last(op, f1(r1, f0(r0)))
        case f0, r0, f1, r1, f2, r2, last:
            return lambda op: last(op, f2(r2, f1(r1, f0(r0))))
    return _chain(_chain(*parts[:7]), *parts[7:])


def interpret(program: Running[T], clauses: Sequence[Clause]) -> Running[T]:
    """Answer the program's operations by `clauses`, and pass on those that have none."""
    scope = _Scope(clauses, _Scope((), None))
    _check_unstarted(program)
    while isgenerator(program) and program.gi_code is interpret.__code__:
        handled, inner = program, getgeneratorlocals(program)
        program, scope = inner["program"], _Scope(inner["clauses"], scope)
        handled.close()
        _check_unstarted(program)
    return (yield from _run(program, scope))


def _run(program: Running[T], innermost: _Scope) -> Running[T]:
    send: Function = program.send
    restart: tuple[Function, object] = send, None
    plain = innermost.plain
    while True:
        try:
            # Keep a statement here. CPython charges an interrupt at a loop's jump to the
            # instruction before the loop, which must be inside the `try`.
            resume, answer = restart
            op = resume(answer)
            while True:
                while (kind := type(op)) in plain:
                    op = send(plain[kind](op))
                scope = innermost
                waiting: Any = None
                while True:
                    form, function, request, scope = scope.known.get(type(op)) or scope.find(op)
                    if form is TRANSLATE:
                        op = function(op)
                    elif form is AFTER:
                        waiting, op = (function, op, waiting), request
                    else:
                        break
                if form is ANSWER:
                    answer = function(op)
                elif form is GENERAL:
                    answer = yield from _run(_body(function, op), scope)
                else:
                    answer = yield op
                while waiting:
                    function, op, waiting = waiting
                    answer = function(op, answer)
                op = send(answer)
        except BaseException as error:
            if getgeneratorstate(program) == GEN_CLOSED:
                if not isinstance(error, StopIteration):  # Which only a return raises.
                    raise
                result: T = error.value
                return result
            # Raised where the program waits: its line joins the traceback, and its `finally`
            # blocks run while their operations can still be handled.
            restart = program.throw, error


def _body(clause: Function, op: object) -> Running[object]:
    program: Any = clause(op)
    if not hasattr(program, "__iter__"):
        raise EffectError(
            f"the clause for {op!r} gave {program!r}, not a program. "
            "Give a function that performs nothing to `answer`"
        )
    return (yield from program)


def _check_unstarted(program: object) -> None:
    if not isgenerator(program):
        hint = "; call the function to make one" if callable(program) else ""
        raise EffectError(f"a program is a generator, not {program!r}{hint}")
    if getgeneratorstate(program) != GEN_CREATED:
        raise EffectError(
            f"the program {program.__name__} has already been run; call its function again"
        )
