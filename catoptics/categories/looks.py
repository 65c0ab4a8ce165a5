"""Noticing that a user's function looks at a real number that is not yet known.

An unknown refuses most looks itself. But it is not told of `type(x)`, and what SymPy makes of it
refuses nothing. So the function runs under a tracer, which sees each call that it makes.
"""

from __future__ import annotations

import dis
import sys
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType, FrameType
from typing import TYPE_CHECKING, NoReturn

from catoptics.categories.probes import is_library
from catoptics.core.errors import UndecidedError

if TYPE_CHECKING:
    from sympy import Expr, Symbol

_REFUSAL = "a function looks at a real number, so it is no formula"

_BY_SPELLING = frozenset({"__eq__", "__ne__", "__hash__", "__bool__"})
"""SymPy answers these by how an expression is written, so `floor(x) == 3` would hide a branch."""

_CALLERS = frozenset({"catoptics", "numpy", "functools"})


@dataclass(eq=False)
class Conduct:
    """What a function has done with its unknowns."""

    has_looked: bool = False
    lent: set[Symbol] = field(default_factory=set)
    """The unknowns that it has given to SymPy."""
    ran: set[CodeType] = field(default_factory=set)
    """The user's code that has run."""

    def on_call(self, frame: FrameType, *_: object) -> None:
        if not is_library(frame.f_globals.get("__name__")):
            caller = frame.f_back  # What SymPy calls, or an import runs, is none of the user's.
            if caller and (caller.f_code in self.ran or _package(caller) in _CALLERS):
                self.ran.add(frame.f_code)
        elif self.lent and frame.f_code.co_name in _BY_SPELLING and is_users(frame.f_back):
            from sympy import Basic

            operands = frame.f_locals.values()
            self.has_looked |= any(isinstance(x, Basic) and x.has(*self.lent) for x in operands)

    @property
    def may_have_looked(self) -> bool:
        """`type` and attributes such as `is_Integer` make no call, so they are sought by name."""
        if self.has_looked or any("type" in _loaded(code, "LOAD_GLOBAL") for code in self.ran):
            return True
        names = (name for code in self.ran for name in _loaded(code, "LOAD_ATTR"))
        return any(name.startswith("is_") and hasattr(x, name) for name in names for x in self.lent)


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


@lru_cache(1024)
def _loaded(code: CodeType, operation: str) -> frozenset[str]:
    return frozenset(step.argval for step in dis.get_instructions(code) if step.opname == operation)


_RECORD: ContextVar[Conduct] = ContextVar("record")


@contextmanager
def unseen() -> Iterator[Conduct]:
    """Raise `UndecidedError` if the code inside looks at an unknown, whatever it does next."""
    token, tracer = _RECORD.set(record := Conduct()), sys.gettrace()
    sys.settrace(record.on_call)
    try:
        yield record
    except Exception:
        sys.settrace(tracer)
        if not record.may_have_looked:
            raise
    finally:
        sys.settrace(tracer)
        _RECORD.reset(token)
    if record.may_have_looked:
        raise UndecidedError(_REFUSAL)


@contextmanager
def untraced() -> Iterator[None]:
    """For work that runs none of the user's code, and that the tracer would only slow."""
    tracer = sys.gettrace()
    sys.settrace(None if _RECORD.get(None) else tracer)
    try:
        yield
    finally:
        sys.settrace(tracer)


def lend(expression: Expr) -> None:
    """Record that SymPy has been given this expression of unknowns."""
    import sympy

    if record := _RECORD.get(None):
        record.lent |= {symbol for symbol in expression.free_symbols if symbol.is_Dummy}
        if "__bool__" not in vars(sympy.Expr):
            sympy.Expr.__bool__ = __bool__


def __bool__(expression: Expr) -> bool:
    """What Python assumes of an expression anyway. As a method, it is a call to be traced."""
    return not isinstance(expression, Sized) or len(expression) > 0


def is_users(frame: FrameType | None) -> bool:
    if frame and frame.f_code.co_name == "__instancecheck__":
        frame = frame.f_back
    return frame is not None and not is_library(frame.f_globals.get("__name__"))


def refuse(*_: object) -> NoReturn:
    """Record a look at an unknown, and stop it."""
    _RECORD.get(Conduct()).has_looked = True
    raise UndecidedError(_REFUSAL)
