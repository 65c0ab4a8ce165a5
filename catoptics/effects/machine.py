"""The one loop that runs a program under a handler's clauses.

Each clause resumes the program once, as its last act, so the loop keeps no continuation and runs in
constant stack and memory. A clause's own operations go outwards, to the handlers around this one.
"""

from collections.abc import Callable, Generator, Sequence
from inspect import GEN_CLOSED, GEN_CREATED, getgeneratorstate, isgenerator
from typing import Any, Final, TypeVar

from catoptics.effects.dispatch import Clause, Dispatch
from catoptics.effects.errors import EffectError

T = TypeVar("T")

# The forms of a clause, named after the methods of `Op` that make them.
ANSWER: Final = "answer"
AFTER: Final = "after"
TRANSLATE: Final = "translate"
GENERAL: Final = "clause"


def interpret(program: Generator[Any, Any, T], clauses: Sequence[Clause]) -> Generator[Any, Any, T]:
    """Answer the program's operations by `clauses`, and pass on those that have none."""
    _check_unstarted(program)
    dispatch = Dispatch(clauses)
    known: dict[type, tuple[Any, ...] | None] = {}
    send: Callable[[Any], Any] = program.send
    restart: tuple[Callable[[Any], Any], Any] = send, None
    while True:
        try:
            # Keep a statement here. CPython charges an interrupt at a loop's jump to the
            # instruction before the loop, which must be inside the `try`.
            resume, answer = restart
            while True:
                try:
                    op = resume(answer)
                except StopIteration as stop:
                    result: T = stop.value
                    return result
                resume = send
                try:
                    clause = known[type(op)]
                except KeyError:
                    found = dispatch.clause_for(type(op))
                    # A plain tuple unpacks faster than a named one.
                    clause = known[type(op)] = found and found[1:]
                if clause is None:
                    answer = yield op
                    continue
                form, function, request = clause
                if form is AFTER:
                    answer = function(op, (yield request))
                elif form is ANSWER:
                    answer = function(op)
                elif form is TRANSLATE:
                    answer = yield function(op)
                else:
                    answer = yield from function(op)
        except BaseException as error:
            if getgeneratorstate(program) == GEN_CLOSED:
                raise
            # Raised where the program waits: its line joins the traceback, and its `finally`
            # blocks run while their operations can still be handled.
            restart = program.throw, error


def _check_unstarted(program: object) -> None:
    if not isgenerator(program):
        hint = "; call the function to make one" if callable(program) else ""
        raise EffectError(f"a program is a generator, not {program!r}{hint}")
    if getgeneratorstate(program) != GEN_CREATED:
        raise EffectError(
            f"the program {program.__name__} has already been run; call its function again"
        )
