"""Algebraic operations and their handlers.

An operation `Op[T]` is a request with an answer of type `T`. A `Program[Row, T]` is a generator
that performs the operations of the union `Row` by `yield from`, and returns a `T`. A
`Handler[In, Out]` answers the operations `In`, and may perform `Out` to do so. `run` takes a
program whose row is empty, so an unhandled operation is a type error.

>>> class Ask(Op[int]): ...
>>> def double() -> Program[Ask, int]:
...     return 2 * (yield from Ask())
>>> handler = Ask.answer(lambda ask: 21)
>>> run(handler(double()))
42
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from inspect import isgeneratorfunction
from typing import Any, ClassVar, Generic, Never, Protocol, Self, TypeAlias

from typing_extensions import TypeVar

from catoptics.core.inputs import require_function
from catoptics.effects.dispatch import Clause, Reified
from catoptics.effects.errors import EffectError, LocalityError, UnhandledEffectError
from catoptics.effects.machine import AFTER, ANSWER, GENERAL, TRANSLATE, interpret

T = TypeVar("T")
U = TypeVar("U")
T_co = TypeVar("T_co", covariant=True)
Row = TypeVar("Row")
In = TypeVar("In")
Out = TypeVar("Out")
In_contra = TypeVar("In_contra", contravariant=True)
Out_co = TypeVar("Out_co", covariant=True)
Rest = TypeVar("Rest", default=Never)

Program: TypeAlias = Generator[Row, Any, T]


class Performs(Protocol[Out_co, T_co]):
    """An operation, seen as its own type and the type of its answer."""

    def __iter__(self) -> Program[Out_co, T_co]: ...


class Op(Reified, Generic[T]):
    """An operation with an answer of type `T`. Subclass it, with any parameters as fields.

    The class methods each make a handler of one clause, and `|` joins them. `clause` is the general
    form; the others are its common cases, which run without a generator of their own.
    """

    __slots__ = ()

    clauses_may_perform: ClassVar[type] = object
    """The base class of the operations that a clause for this one may perform."""

    def __iter__(self) -> Program[Self, T]:
        answer: T = yield self
        return answer

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    @classmethod
    def clause(cls, body: Callable[[Self], Program[Out, T]]) -> Handler[Self, Out]:
        """Answer with the result of a program, whose operations go to the outer handlers."""
        require_function(body, f"a clause for {cls.__name__}", "the operation")
        if cls.clauses_may_perform is object:
            return _single(Clause(cls, GENERAL, body))
        guard = [Clause(object, TRANSLATE, cls._permitted)]
        return _single(Clause(cls, GENERAL, lambda op: interpret(body(op), guard)))

    @classmethod
    def answer(cls, function: Callable[[Self], T]) -> Handler[Self, Never]:
        """Answer with `function(op)`, performing nothing."""
        return _single(Clause(cls, ANSWER, _plain(function, "the operation")))

    @classmethod
    def after(cls, request: Performs[Out, U], reply: Callable[[Self, U], T]) -> Handler[Self, Out]:
        """Perform the operation `request`, and answer with `reply(op, its answer)`."""
        return _single(
            Clause(
                cls, AFTER, _plain(reply, "the operation", "the answer"), cls._permitted(request)
            )
        )

    @classmethod
    def translate(cls, function: Callable[[Self], Performs[Out, T]]) -> Handler[Self, Out]:
        """Perform the operation `function(op)` instead."""
        _plain(function, "the operation")
        if cls.clauses_may_perform is object:
            return _single(Clause(cls, TRANSLATE, function))
        return _single(Clause(cls, TRANSLATE, lambda op: cls._permitted(function(op))))

    @classmethod
    def _permitted(cls, op: U) -> U:
        if not isinstance(op, cls.clauses_may_perform):
            raise LocalityError(
                f"a clause for {cls.__name__} performed {op!r}, but may perform only "
                f"operations derived from {cls.clauses_may_perform.__name__}"
            )
        return op


class Handler(Generic[In_contra, Out_co]):
    """A deep handler: it answers every `In` of a program, and leaves the rest to those outside."""

    def __init__(self, clauses: Callable[[], Sequence[Clause]]) -> None:
        self._clauses = clauses

    @staticmethod
    def fresh(make: Callable[[], Handler[In, Out]]) -> Handler[In, Out]:
        """A handler that is made anew for each program, so that no two share its state."""
        return Handler(lambda: make()._clauses())

    def __or__(self, other: Handler[In, Out]) -> Handler[In_contra | In, Out_co | Out]:
        """One handler with the clauses of both. Neither sees what the other performs."""
        require_handler(other, "|")
        return Handler(lambda: [*self._clauses(), *other._clauses()])

    def __call__(self, program: Program[In_contra | Rest, T]) -> Program[Out_co | Rest, T]:
        """`with self handle program`."""
        return interpret(program, self._clauses())


def run(program: Program[Never, T]) -> T:
    """The result of a program whose operations are all handled."""
    try:
        op = next(interpret(program, [Clause(object, ANSWER, _refuse)]))
    except StopIteration as stop:
        result: T = stop.value
        return result
    raise AssertionError(f"{op!r} passed a clause for every operation")


def require_handler(given: object, user: str) -> None:
    if not isinstance(given, Handler):
        raise EffectError(
            f"{user} needs a Handler, not {given!r}. learner_handler makes a StateHandler of a "
            "learner, and hide makes a Handler of that"
        )


def _refuse(op: object) -> Never:
    if isinstance(op, Op):
        raise UnhandledEffectError(f"no handler answers {op!r}")
    raise EffectError(f"the program yielded {op!r}; write `yield from` and an operation or program")


def _single(clause: Clause) -> Handler[In, Out]:
    return Handler(lambda: [clause])


def _plain(function: U, *arguments: str) -> U:
    require_function(function, "a clause", *arguments)
    if isgeneratorfunction(function):
        raise EffectError(f"{function!r} performs operations, so it must be given to `clause`")
    return function
