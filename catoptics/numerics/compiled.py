"""Compiling kernels with Numba, and running them on several cores.

Kernels release the interpreter lock and run on a plain thread pool. Numba's own pools are either
not safe across `fork` or not safe to enter from two threads.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from threading import Thread
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba.extending import intrinsic

from catoptics.core.scalars import Positions

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

CALL = 20_000
"""The cost of a few calls from Python, in matrix entries."""

_WORK_FOR_A_THREAD = 100_000
"""Matrix entries that repay waking a thread."""


def inner(function: F) -> F:
    """A kernel for the inside of a loop. It makes no arrays, so it need not count references."""
    return kernel(function, _nrt=False, forceinline=True)


def kernel(function: F, **extra: bool) -> F:
    """Compile on first use, and cache the code between runs."""
    jit: Any = numba.njit
    # Sums may be reordered and fused, which the error bounds allow; infinities and NaN are kept.
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}} | extra
    try:
        compiled: F = jit(cache=True, **options)(function)
    except RuntimeError:  # No folder can be written to.
        compiled = jit(**options)(function)
    return compiled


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


prefetch: Callable[..., None] = _prefetch
"""In a kernel, `prefetch(array, index)` starts loading an element, which need not be in bounds."""


def is_for_one_core(work: float) -> bool:
    return work < 2 * _WORK_FOR_A_THREAD or _cores() == 1


def in_parallel(
    run: Callable[..., Any], items: int | Positions, work: float, *arguments: object
) -> list[Any]:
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
    others = [_pool().submit(run, *cuts[k : k + 2], *arguments) for k in range(1, slices)]
    return [run(0, cuts[1], *arguments), *(other.result() for other in others)]


def patiently(job: Callable[[], T]) -> T:
    """Wait for a long call into a library on another thread, so that Ctrl-C is still heard."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(job())
        except BaseException as fault:
            future.set_exception(fault)

    Thread(target=run, daemon=True).start()
    return future.result()


@cache
def _cores() -> int:
    return min(int(vars(numba.config)["NUMBA_NUM_THREADS"]), 8)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_cores() - 1, thread_name_prefix="catoptics")


if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)
