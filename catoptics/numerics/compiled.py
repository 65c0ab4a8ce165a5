"""Compiling kernels with Numba, and running them on several cores.

Kernels release the interpreter lock and run on plain threads. Numba's own pools are either not safe
across `fork` or not safe to enter from two threads, and `ThreadPoolExecutor` refuses all work once
the main thread has ended.
"""

import math
import os
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache, partial, wraps
from queue import SimpleQueue
from threading import Thread
from types import FunctionType, SimpleNamespace
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from catoptics.core.scalars import Positions
from catoptics.numerics.cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

CALL = 20_000
"""The cost of a few calls from Python, in matrix entries."""

_WORK_FOR_A_THREAD = 100_000
"""Matrix entries that repay waking a thread."""

_SETTINGS = vars(numba.config)

_RAISING = "exp", "expm1", "ldexp", "log", "log1p", "log2", "log10", "pow", "sqrt"
_QUIET_MATH = SimpleNamespace(**vars(math) | {name: getattr(np, name) for name in _RAISING})
"""`math` as it is when compiled: it gives infinities and NaN, and takes NumPy's integers."""


def inner(function: F) -> F:
    """A kernel for the inside of a loop. It makes no arrays, so it need not count references."""
    return kernel(function, _nrt=False, forceinline=True)


def routine(function: F) -> F:
    """The same for a long kernel that several others call, which is compiled only once."""
    return kernel(function, _nrt=False)


def kernel(function: F, **extra: object) -> F:
    """Compile on first use, and cache the code between runs."""
    if _SETTINGS["DISABLE_JIT"] and isinstance(function, FunctionType):
        return cast(F, _interpreted(function))
    # Sums may be reordered and fused, which the error bounds allow; infinities and NaN are kept.
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}} | extra
    jit: Any = numba.njit
    compiled = jit(**options)(function)
    with suppress(RuntimeError, OSError):  # No folder can be written to.
        compiled._cache = KernelCache(function)
    return cast(F, compiled)


def _interpreted(function: FunctionType) -> Callable[..., object]:
    """With the arithmetic of compiled code, where overflow and division by zero pass silently."""

    @cache
    def rebound() -> FunctionType:
        """On the first call, when its module has been read to the end."""
        scope = function.__globals__ | {"math": _QUIET_MATH}
        return FunctionType(
            function.__code__, scope, None, function.__defaults__, function.__closure__
        )

    @wraps(function)
    def run(*arguments: object, **named: object) -> object:
        with np.errstate(all="ignore"):
            return rebound()(
                *(np.float64(x) if type(x) is float else x for x in arguments), **named
            )

    return run


@intrinsic
def _prefetch(context: Any, array: Any, index: Any) -> Any:
    def generate(target: Any, builder: Any, _: Any, arguments: Any) -> None:
        data = target.make_array(array)(target, builder, arguments[0]).data
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        address = builder.bitcast(builder.gep(data, [arguments[1]]), byte)
        hint = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        builder.call(hint, [address, word(0), word(3), word(1)])  # To read, keep, as data.

    return numba.void(array, index), generate


prefetch: Callable[..., None] = (lambda *_: None) if _SETTINGS["DISABLE_JIT"] else _prefetch
"""In a kernel, `prefetch(array, index)` starts loading an element, which need not be in bounds."""


def is_for_one_core(work: float) -> bool:
    return work < 2 * _WORK_FOR_A_THREAD or _cores() == 1


def in_parallel(
    run: Callable[..., T], items: int | Positions, work: float, *arguments: object
) -> list[T]:
    """`run(first, last, *arguments)` on slices that cover some items.

    These are given by their number, or by where each one's share of the work begins.
    """
    count = items if isinstance(items, int) else len(items) - 1
    if is_for_one_core(work):
        return [run(0, count, *arguments)]
    slices = min(_cores(), int(work // _WORK_FOR_A_THREAD))
    cuts = [count * k // slices for k in range(slices + 1)]
    if not isinstance(items, int):
        cuts[1:-1] = items.searchsorted(
            [items[-1] * k // slices for k in range(1, slices)]
        ).tolist()
    jobs = [_Job(partial(run, *cuts[k : k + 2], *arguments)) for k in range(slices)]
    for job in jobs[1:]:
        _pool(_cores() - 1)(job)
    for job in jobs:  # This thread takes whatever no other has, so it never waits in a queue.
        job.attempt()
    return [job.result() for job in jobs]


class _Job(Future[T]):
    """A call that is made by the first thread to attempt it."""

    def __init__(self, call: Callable[[], T]) -> None:
        super().__init__()
        self._calls = [call]

    def attempt(self) -> None:
        with suppress(IndexError):
            call = self._calls.pop()
            try:
                self.set_result(call())
            except Exception as fault:
                self.set_exception(fault)


def patiently(call: Callable[[], T]) -> T:
    """Wait for a long call into a library on another thread, so that Ctrl-C is still heard."""
    job = _Job(call)
    if not _started(job.attempt):
        job.attempt()
    return job.result()


def _started(run: Callable[[], None]) -> bool:
    try:
        Thread(target=run, name="catoptics", daemon=True).start()
    except RuntimeError:  # The system has no thread to spare, or Python is shutting down.
        return False
    return True


def _cores() -> int:
    return int(_SETTINGS["NUMBA_NUM_THREADS"])


@cache
def _pool(size: int) -> Callable[[_Job[Any]], None]:
    """Start some threads, and return the way to offer them a job."""
    jobs: SimpleQueue[_Job[Any]] = SimpleQueue()

    def serve() -> None:
        while True:
            jobs.get().attempt()

    return jobs.put if sum(_started(serve) for _ in range(size)) else lambda _: None


if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)
