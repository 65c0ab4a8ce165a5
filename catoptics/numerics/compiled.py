"""Compiling kernels with Numba, and running them on several cores.

Kernels release the interpreter lock and run on plain threads. Numba's own pools are either not safe
across `fork` or not safe to enter from two threads, and `ThreadPoolExecutor` refuses all work once
the main thread has ended.
"""

import os
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache, cached_property, partial, wraps
from queue import SimpleQueue
from threading import Thread
from typing import Any, Generic, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from catoptics.core.scalars import Positions
from catoptics.numerics.cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
U = TypeVar("U")

CALL = 20_000
"""The cost of a few calls from Python, in matrix entries."""

_WORK_FOR_A_THREAD = 100_000
"""Matrix entries that repay waking a thread."""

_SETTINGS = vars(numba.config)


def inner(function: F) -> F:
    """A kernel for the inside of a loop. It makes no arrays, so it need not count references."""
    return kernel(function, _nrt=False, forceinline=True)


def kernel(function: F, **extra: bool) -> F:
    """Compile on first use, and cache the code between runs."""
    if _SETTINGS["DISABLE_JIT"]:
        return cast(F, _interpreted(function))
    # Sums may be reordered and fused, which the error bounds allow; infinities and NaN are kept.
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}} | extra
    jit: Any = numba.njit
    compiled = jit(**options)(function)
    with suppress(RuntimeError, OSError):  # No folder can be written to.
        compiled._cache = KernelCache(function)
    return cast(F, compiled)


def _interpreted(function: Callable[..., T]) -> Callable[..., T]:
    """With the arithmetic of compiled code, where overflow and division by zero pass silently."""

    @wraps(function)
    def run(*arguments: object, **named: object) -> T:
        with np.errstate(all="ignore"):
            return function(*(np.float64(x) if type(x) is float else x for x in arguments), **named)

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


class Hosted(Generic[T]):
    """An object that is made, and in the end dropped, on a thread of its own.

    The caller only waits, so it hears Ctrl-C during a long call into a library. The thread stays
    because SciPy's SuperLU lists its allocations by thread: it ignores a `free` from any other, and
    some versions free them all when the thread ends.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        held: list[T] = []
        self._held, self._make, self._process = held, make, os.getpid()
        job = _Job(lambda: held.append(make()))
        dropped: SimpleQueue[None] = SimpleQueue()
        weakref.finalize(self, dropped.put, None).atexit = False

        def host() -> None:
            job.attempt()
            dropped.get()
            held.clear()

        if not _started(host):
            job.attempt()
        job.result()

    def use(self, read: Callable[[T], U]) -> U:
        """`read(the object)`, which must keep no reference to it."""
        return read(self._held[0]) if self._process == os.getpid() else self._remade.use(read)

    @cached_property
    def _remade(self) -> "Hosted[T]":
        """A forked child has lost the thread."""
        return Hosted(self._make)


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
