"""Calling functions in another interpreter, for work that compiled code would not let us interrupt.

The child never imports the user's program. Requests and replies are pickles on its standard input
and output, each after its length.
"""

import contextlib
import faulthandler
import importlib
import math
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import IO, TypeVar, TypeVarTuple

from catoptics.core.progress import Progress

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_GREETING = b"\0catoptics\0"
"""The child's first words. What comes before them was printed as its interpreter started."""

_GRACE = 2.0
"""Seconds after its deadline at which a child ends itself, should its caller be gone."""


class ChildStopped(Exception):
    """The child ended with no reply. The message says how, and follows "the process"."""


class Child:
    """An interpreter that imports `modules`, and then serves one call at a time until stopped.

    >>> with contextlib.closing(Child("Adding")) as child:
    ...     child.call(sum, [1, 2, 3])
    6
    """

    def __init__(self, title: str, *modules: str) -> None:
        self.is_busy = False
        """Whether a call is unanswered. A child that was left so is of no more use."""
        self._title, self._is_ready = title, False
        self._replies: SimpleQueue[bytes] = SimpleQueue()
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve(*{modules})"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,  # A buffer's lock, held by the listening thread, would stay held in a fork.
            env=os.environ | {"PYTHONPATH": path},
            start_new_session=True,  # Ctrl-C is for the caller, who then stops the child.
        )
        threading.Thread(target=self._listen, name=f"catoptics: {title}", daemon=True).start()

    def call(
        self,
        function: Callable[[*Arguments], T],
        *arguments: *Arguments,
        seconds_left: Callable[[], float] = lambda: math.inf,
    ) -> T:
        """What `function` returns or raises in the child. `seconds_left` raises to end the wait.

        Only the caller keeps time. If the child did too, they would race to notice the deadline.
        """
        if not self._is_ready:
            self._receive(seconds_left)
            self._is_ready = True
        request = pickle.dumps((function, arguments, seconds_left()))
        self.is_busy = True
        assert self.process.stdin is not None
        with contextlib.suppress(OSError):  # `_receive` reports a child that has died.
            _write(self.process.stdin, request)
        reply: T | Exception = pickle.loads(self._receive(seconds_left))
        self.is_busy = False
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        assert self.process.stdin is not None
        self.process.kill()
        self.process.stdin.close()

    def _receive(self, seconds_left: Callable[[], float]) -> bytes:
        with Progress(f"{self._title}, in seconds") as progress:
            while True:
                try:
                    reply = self._replies.get(timeout=min(seconds_left(), 1.0))
                    break
                except Empty:
                    progress.advance()
        if not reply:
            self.is_busy = True
            seconds_left()  # Past the deadline, it was the child that ended itself.
            stopped = "stopped, perhaps for want of memory"
            raise ChildStopped(stopped if self._is_ready else "could not start")
        return reply

    def _listen(self) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as pipe:
            heard = b""
            while heard != _GREETING and (byte := pipe.read(1)):
                heard = (heard + byte)[-len(_GREETING) :]
            while reply := _read(pipe):
                self._replies.put(reply)
        self._replies.put(b"")
        self.process.wait()


def _serve(*modules: str) -> None:
    """The child's side: answer calls until the caller's end of the pipe closes."""
    requests, replies = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # Whatever is printed from here on, or is still in a buffer, goes nowhere.
    sys.setrecursionlimit(20_000)
    for module in modules:
        importlib.import_module(module)
    replies.write(_GREETING)
    _write(replies, b"ready")
    while request := _read(requests):
        try:
            function, arguments, seconds = pickle.loads(request)
            faulthandler.dump_traceback_later(min(seconds, 1e8) + _GRACE, file=2, exit=True)
            reply = function(*arguments)
        except MemoryError:
            return
        except Exception as error:
            reply = error
        faulthandler.cancel_dump_traceback_later()
        _write(replies, pickle.dumps(reply))


def _write(pipe: IO[bytes], message: bytes) -> None:
    rest = memoryview(len(message).to_bytes(8) + message)
    while rest:
        rest = rest[pipe.write(rest) :]


def _read(pipe: IO[bytes]) -> bytes:
    """The next message, or nothing if the pipe closes first."""

    def exactly(size: int) -> bytes:
        data = bytearray()
        while len(data) < size and (more := pipe.read(min(size - len(data), 1 << 16))):
            data += more
        return bytes(data) if len(data) == size else b""

    return exactly(int.from_bytes(exactly(8)))
