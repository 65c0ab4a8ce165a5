"""The time limit holds from any thread, and leaves no work behind."""

import math
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import sympy as sp

from catoptics.core.processes import ChildStopped
from catoptics.prover import budget, pool, prove

x, y, z = sp.symbols("x y z", real=True)
NEEDS_Z3 = x**2 + y**2 + z**2 >= x * y + y * z + z * x
i, j, k = sp.symbols("i j k", integer=True)
OUT_OF_REACH = sp.Ne(i**3 + j**3 + k**3, 33)  # The least counterexample has 16 digits.


@pytest.fixture
def started(monkeypatch):
    """The workers that a test starts, given that none is idle before it."""
    pool._stop_idle_workers()
    seen = []

    class Recorded(pool.Child):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            seen.append(self)

    monkeypatch.setattr(pool, "Child", Recorded)
    return seen


def test_small_claims_start_no_process(started):
    assert prove(x**2 + 1 > x).proved and prove(x**2 > y).refuted
    assert not started


def test_one_worker_serves_call_after_call(started):
    assert prove(NEEDS_Z3, time_limit=float("inf")).proved and prove(NEEDS_Z3).proved
    assert len(started) == 1


def test_a_search_past_its_limit_is_killed_and_other_threads_go_on(started, monkeypatch):
    assert prove(NEEDS_Z3).proved
    # The clock stands until the worker has the problem, and then jumps past any deadline.
    clock = SimpleNamespace(monotonic=lambda: math.inf if started[0].is_busy else 0)
    with monkeypatch.context() as patch, ThreadPoolExecutor(1) as threads:
        patch.setattr(budget, "time", clock)
        verdict = threads.submit(prove, OUT_OF_REACH, time_limit=500).result()
    assert verdict.undecided and "time limit of 500 s" in verdict.reason
    assert started[0].process.wait(timeout=30) == -signal.SIGKILL
    with ThreadPoolExecutor(2) as threads:
        verdicts = threads.map(prove, [NEEDS_Z3, sp.Ne(x * y * z, 1234567)] * 3)
        assert [verdict.status for verdict in verdicts] == ["proved", "refuted"] * 3


def test_the_limit_also_ends_a_search_in_the_callers_process():
    assert prove(x**2 + 1 > x, time_limit=1e-9).undecided


def test_a_worker_that_died_while_idle_is_replaced(started):
    assert prove(NEEDS_Z3).proved
    started[0].process.kill()
    started[0].process.wait()
    assert prove(NEEDS_Z3).proved


def test_a_script_needs_no_main_guard_and_exits_cleanly(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from sympy.abc import x, y\n"
        "from catoptics.prover import prove\n"
        "print(prove(x**2 + y**2 >= x * y).status)\n"
    )
    run = subprocess.run([sys.executable, "-W", "error", script], capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, "proved\n", "")


def test_a_worker_that_cannot_start_is_reported(started, monkeypatch, tmp_path):
    (tmp_path / "z3.py").write_text("raise ImportError")
    monkeypatch.syspath_prepend(tmp_path)
    verdict = prove(NEEDS_Z3)
    assert verdict.undecided and "could not start" in verdict.reason


def test_a_worker_that_dies_at_work_is_reported_and_replaced(started):
    with pytest.raises(ChildStopped, match="stopped"):
        pool.in_worker(os._exit, 1)
    assert prove(NEEDS_Z3).proved and len(started) == 2


def test_an_error_in_a_worker_reaches_the_caller_and_long_messages_arrive_whole(started):
    with pytest.raises(ZeroDivisionError):
        pool.in_worker(divmod, 1, 0)
    assert pool.in_worker(bytes.upper, b"a" * 10**6) == b"A" * 10**6 and len(started) == 1


def test_output_in_a_worker_is_no_reply(started, monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os; os.write(1, bytes(range(256)) * 400); print('still in the buffer')"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert pool.in_worker(os.write, 1, b"at work") == 7
    assert prove(NEEDS_Z3).proved and len(started) == 1


def test_proving_in_a_thread_that_outlives_the_main_one():
    code = """
import threading
def late():
    threading.main_thread().join()
    import catoptics as co
    from sympy.abc import x, y
    print(co.prove(x**2 + y**2 >= x * y).status)
threading.Thread(target=late).start()"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, "proved\n", "")
