"""Processes that do the long searches, so that a time limit can end them.

A worker is a fresh interpreter that never imports the user's program. It starts when first needed,
serves one search at a time, and is kept for the next unless it had to be killed.
"""

import atexit
import contextlib
import faulthandler
import os
import pickle
import subprocess
import sys
import threading
import time
from queue import Empty, SimpleQueue

from catoptics.core.processes import interpreter
from catoptics.core.progress import Progress
from catoptics.prover.budget import BUDGET, Budget, TooLarge, seconds_left
from catoptics.prover.search import search
from catoptics.prover.terms import Finding, Problem

_GRACE = 2.0  # seconds after its deadline at which a worker ends itself, should its caller be gone


class Worker:
    def __init__(self) -> None:
        self.ready = False
        command, environment = interpreter(f"from {__name__} import serve; serve()")
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the caller, who then stops a busy worker.
        )
        self._replies: SimpleQueue[object] = SimpleQueue()
        threading.Thread(target=self._listen, name="catoptics prover", daemon=True).start()

    def _listen(self) -> None:
        assert self.process.stdout is not None
        # Unbuffered, since a lock held by this thread would stay held in a forked child.
        pipe = self.process.stdout.fileno()
        while body := _read(pipe, int.from_bytes(_read(pipe, 8))):
            self._replies.put(pickle.loads(body))
        self._replies.put(None)
        self.process.stdout.close()
        self.process.wait()

    def receive(self) -> object:
        with Progress("Proving, in seconds") as progress:
            while True:
                try:
                    return self._replies.get(timeout=min(seconds_left(), 1.0))
                except Empty:
                    progress.advance()

    def ask(self, problem: Problem) -> object:
        assert self.process.stdin is not None
        with contextlib.suppress(BrokenPipeError):  # `receive` reports a worker that has died.
            self.process.stdin.write(pickle.dumps((problem, seconds_left())))
            self.process.stdin.flush()
        return self.receive()

    def stop(self) -> None:
        assert self.process.stdin is not None
        self.process.kill()
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()


_idle: list[Worker] = []


def search_in_worker(problem: Problem) -> Finding:
    worker, reusable = _take_worker(), True
    try:
        if not worker.ready:  # One that is still starting at the deadline serves the next call.
            worker.ready = worker.receive() is True
        reusable = False
        reply = worker.ask(problem) if worker.ready else None
        reusable = reply is not None
    finally:
        if reusable:
            _idle.append(worker)
        else:
            worker.stop()
    if isinstance(reply, Exception):
        raise reply
    if isinstance(reply, Finding):
        return reply
    how = "stopped, perhaps for want of memory" if worker.ready else "could not start"
    return Finding("undecided", f"the process that runs the search {how}")


def serve() -> None:
    """The worker's side: answer problems until the caller's end of the pipe closes."""
    import catoptics.prover.smt  # noqa: F401

    sys.setrecursionlimit(20_000)
    reply: object = True
    while True:
        body = pickle.dumps(reply)
        sys.stdout.buffer.write(len(body).to_bytes(8) + body)
        sys.stdout.buffer.flush()
        problem, seconds = pickle.load(sys.stdin.buffer)
        BUDGET.set(Budget(time.monotonic() + seconds, in_worker=True))
        faulthandler.dump_traceback_later(min(seconds, 1e8) + _GRACE, exit=True)
        try:
            reply = search(problem)
        except TooLarge:
            reply = Finding("undecided", "the domain is too large to expand")
        except Exception as error:
            reply = error
        faulthandler.cancel_dump_traceback_later()


def _read(descriptor: int, size: int) -> bytes:
    """Exactly `size` bytes, or none if the pipe closes first."""
    data = b""
    while len(data) < size:
        if not (more := os.read(descriptor, size - len(data))):
            return b""
        data += more
    return data


def _take_worker() -> Worker:
    with contextlib.suppress(IndexError):
        while (worker := _idle.pop()).process.poll() is not None:
            worker.stop()
        return worker
    return Worker()


@atexit.register
def _stop_idle_workers() -> None:
    while _idle:
        _idle.pop().stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
