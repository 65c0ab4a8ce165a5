"""Time limits, and how a step of each kind is held to them.

Our own loops look at the clock. Python code that does not, such as SymPy's, is interrupted as
Ctrl-C would do it. Compiled code cannot be interrupted, so a proof takes only small steps of it in
the caller's process, and larger ones in a worker, which can be killed.
"""

import ctypes
import gc
import math
import sys
import time
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from numbers import Real
from threading import Lock, Thread, get_ident
from types import FrameType
from typing import TypeVar

from catoptics.core.errors import ClaimError, UndecidedError

T = TypeVar("T")

_GRACE = 0.1
"""Seconds for which work may notice the deadline by itself, and between interruptions."""

_FRAGILE = ("importlib", "threading", "sympy.core.parameters", "catoptics.prover.pool")
"""Modules that are never interrupted, since what they leave half done would outlast the work."""


class OutOfTime(BaseException):
    """The deadline has passed. Like `KeyboardInterrupt`, it passes through `except Exception`."""


class TooLarge(Exception):
    """The next step is more than this process may attempt."""


@dataclass(frozen=True)
class Allowance:
    deadline: float
    """On the clock of `time.monotonic`."""
    large_steps: bool


_UNTIMED = Allowance(math.inf, large_steps=True)

BUDGET: ContextVar[Allowance] = ContextVar("budget", default=_UNTIMED)
"""Outside `within`, arithmetic takes as long as it needs."""


def check_time_limit(seconds: float) -> None:
    if not isinstance(seconds, Real) or not seconds > 0:
        raise ClaimError(f"The time limit must be a positive number of seconds, not {seconds!r}.")


def within(
    seconds: float, work: Callable[[], T], advice: str = "", *, large_steps: bool = True
) -> T:
    """`work()`, or `UndecidedError` after `seconds`. An enclosing limit holds as well."""
    check_time_limit(seconds)
    enclosing = BUDGET.get().deadline
    deadline = min(time.monotonic() + seconds, enclosing)
    context = copy_context()
    context.run(BUDGET.set, Allowance(deadline, large_steps))
    try:
        if deadline == enclosing:
            return context.run(work)
        return context.run(_interruptibly, work, deadline)
    except OutOfTime:
        seconds_left()  # If the enclosing limit has run out, it is the one to report.
        raise UndecidedError(f"the time limit of {float(seconds):g} s ran out{advice}") from None


def is_timed() -> bool:
    """Whether this is inside a call of `within`."""
    return BUDGET.get() is not _UNTIMED


def seconds_left() -> float:
    left = BUDGET.get().deadline - time.monotonic()
    if left <= 0:
        raise OutOfTime
    return left


def afford(size: float, small: float, largest: float = math.inf) -> None:
    """Allow a step of this `size` if it is `small`, or up to `largest` where steps may be large."""
    seconds_left()
    if size > (largest if BUDGET.get().large_steps else small):
        raise TooLarge


def _interruptibly(work: Callable[[], T], deadline: float) -> T:
    """`work()`, in which another thread raises `OutOfTime` once the deadline has passed.

    A signal would serve only the main thread, and a trace function would slow all the work.
    """
    thread, base = get_ident(), sys._getframe()
    running, interrupting = Lock(), Lock()

    def watch() -> None:
        while not running.acquire(timeout=min(max(deadline - time.monotonic(), 0), 60) + _GRACE):
            with interrupting:
                is_late = running.locked() and time.monotonic() > deadline
                if is_late and not _is_fragile(sys._current_frames().get(thread), base):
                    raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
                    raise_in(ctypes.c_ulong(thread), ctypes.py_object(OutOfTime))

    try:
        with running:
            Thread(target=watch, name="catoptics: time limit", daemon=True).start()
            return work()
    finally:
        with interrupting:  # An interruption that is on its way arrives here, and no later.
            pass


def _is_fragile(frame: FrameType | None, base: FrameType) -> bool:
    """Whether a fragile module is at work in `frame` or in its callers, down to `base`.

    The garbage collector's hooks count too: Python would print the interruption and drop it.
    """
    hooks = {"__del__", *(getattr(hook, "__name__", None) for hook in gc.callbacks)}
    while frame is not None and frame is not base:
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(_FRAGILE) or frame.f_code.co_name in hooks:
            return True
        frame = frame.f_back
    return False
