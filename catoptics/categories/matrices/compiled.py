"""Compiling kernels with Numba, and running them on several cores.

Kernels release the interpreter lock and run on a plain thread pool. Numba's own pools are either
not safe across `fork` or not safe to enter from two threads.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numba

F = TypeVar("F", bound=Callable[..., Any])

_WORK_FOR_A_THREAD = 150_000
"""Matrix entries that repay waking a thread."""


def kernel(function: F) -> F:
    """Compile on first use, and cache the code between runs."""
    jit: Any = numba.njit
    # Sums may be reordered and fused, which the error bounds allow; infinities and NaN are kept.
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    try:
        compiled: F = jit(cache=True, **options)(function)
    except RuntimeError:  # No folder can be written to.
        compiled = jit(**options)(function)
    return compiled


def in_parallel(run: Callable[..., Any], count: int, work: float, *arguments: object) -> list[Any]:
    """`run(first, last, *arguments)` on slices that cover `range(count)`."""
    slices = min(_cores(), int(work // _WORK_FOR_A_THREAD))
    if slices < 2:
        return [run(0, count, *arguments)]
    cuts = [count * k // slices for k in range(slices + 1)]
    others = [_pool().submit(run, *cuts[k : k + 2], *arguments) for k in range(1, slices)]
    return [run(0, cuts[1], *arguments), *(other.result() for other in others)]


@cache
def _cores() -> int:
    return min(int(vars(numba.config)["NUMBA_NUM_THREADS"]), 8)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_cores() - 1, thread_name_prefix="catoptics")


if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)
