"""Processes that do the long steps, so that a time limit can end them.

A worker starts when first needed, and is kept for the next step unless it had to be killed.
"""

import atexit
import contextlib
import os
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from catoptics.core.processes import Child
from catoptics.prover.budget import seconds_left

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_idle: list[Child] = []


def in_worker(function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """`function(*arguments)`, or `OutOfTime` at the deadline."""
    worker = _take_worker()
    try:
        return worker.call(function, *arguments, seconds_left=seconds_left)
    finally:
        if worker.is_busy:
            worker.close()
        else:  # So one that is still starting at the deadline serves the next call.
            _idle.append(worker)


def _take_worker() -> Child:
    with contextlib.suppress(IndexError):
        while (worker := _idle.pop()).process.poll() is not None:
            worker.close()
        return worker
    return Child("Proving", "catoptics.prover.search", "catoptics.prover.smt")


@atexit.register
def _stop_idle_workers() -> None:
    while _idle:
        _idle.pop().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
