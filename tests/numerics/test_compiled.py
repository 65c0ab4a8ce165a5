"""Kernels and their threads, in the settings that a program may find itself in."""

import math
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from catoptics.numerics import compiled
from catoptics.numerics.compiled import in_parallel, patiently
from catoptics.numerics.solvers.superlu import SparseLU

ROOT = Path(__file__).parents[2]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and /proc")

# The moves are a symmetric walk round a ring, and the better action pays 1. So each value is
# 1 / (1 - discount), the long run is uniform, and each step of a run pays 1.
RING = """
def ring(size, discount):
    import numpy as np, scipy.sparse, catoptics as co
    states = np.repeat(np.arange(size), 2)
    targets = np.sort((states[:, None] + [-2, -1, 1, 2]) % size).ravel()
    moves = scipy.sparse.csr_array((np.full(8 * size, 0.25), targets, 4 * np.arange(2 * size + 1)))
    actions = np.tile([0, 1], size)
    step = co.from_pairs(states, actions, moves, actions * 1.0, discount)
    best = co.solve(step)
    assert abs(best.values * (1 - discount) - 1).max() < 1e-9
    assert abs(co.stationary(step, best.policy).values * size - 1).max() < 1e-9
    assert set(co.simulate(step, best.policy, start=0, steps=20_000, seed=0).rewards) == {1}
    print("right")
"""

FACTORS = """
import numpy as np, scipy.sparse
from catoptics.numerics.solvers.superlu import SparseLU
system = scipy.sparse.diags_array([-1.0, 3.0, -1.0], offsets=[-20, 0, 1], shape=(20_000, 20_000))
system, right = system.tocsr(), np.ones(20_000)
is_right = lambda factors: np.allclose(system @ factors.solve(right), right)
"""


def output_of(code, **environment):
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", code]
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=ROOT, env=os.environ | environment, timeout=300
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_in_a_thread_that_outlives_the_main_one():
    late = """
import threading
def late():
    threading.main_thread().join()
    ring(30_000, 0.9)
threading.Thread(target=late).start()"""
    assert output_of(RING + late, NUMBA_NUM_THREADS="2") == ["right"]


def test_without_the_compiler():
    assert output_of(RING + "ring(400, 0.999)", NUMBA_DISABLE_JIT="1") == ["right"]


@pytest.mark.parametrize("is_disabled", [False, True])
def test_a_kernel_overflows_and_divides_by_zero_in_silence(monkeypatch, is_disabled):
    def wild(above, below, word):
        return above / below, word * word, math.log(below), math.exp(1000 * above)

    monkeypatch.setitem(compiled._SETTINGS, "DISABLE_JIT", is_disabled)
    assert compiled.kernel(wild)(1.0, 0.0, np.uint64(2**63 + 1)) == (np.inf, 1, -np.inf, np.inf)


def test_every_thread_is_used(monkeypatch):
    monkeypatch.setattr(compiled, "_cores", lambda: 12)
    together = threading.Barrier(12, timeout=60)

    def meet(first, last):
        together.wait()
        return first, last

    assert in_parallel(meet, 24, 1e9) == [(k, k + 2) for k in range(0, 24, 2)]


def test_a_job_may_start_jobs_or_fail(monkeypatch):
    monkeypatch.setattr(compiled, "_cores", lambda: 2)
    assert in_parallel(lambda *_: in_parallel(max, 4, 1e9), 2, 1e9) == [[2, 4], [2, 4]]
    with pytest.raises(IndexError):
        in_parallel(lambda first, _: [0][first], 2, 1e9)


def test_where_no_thread_can_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    monkeypatch.setattr(compiled, "_cores", lambda: 3)
    monkeypatch.setattr(compiled, "_pool", compiled._pool.__wrapped__)
    assert in_parallel(max, 6, 1e9) == [2, 4, 6]
    assert patiently(lambda: 3) == 3


@settings(max_examples=20)
@given(st.integers(1, 30), st.integers(0, 1_000))
def test_sparse_factors_agree_with_lapack(size, seed):
    rng = np.random.default_rng(seed)
    dense = 2 * size * np.eye(size) + rng.random((size, size)) * (rng.random((size, size)) < 0.2)
    right = rng.random(size)
    dense = np.roll(np.triu(dense), 1, axis=0) if seed % 2 else dense  # Zeros on the diagonal.
    factors = SparseLU(csr_array(dense))
    assert factors.solve(right) == pytest.approx(np.linalg.solve(dense, right), abs=1e-6)


@linux_only
def test_factorising_keeps_no_memory():
    pages = output_of(
        FACTORS
        + """
for _ in range(20):
    assert is_right(SparseLU(system))
    print(open("/proc/self/statm").read().split()[1])"""
    )
    assert int(pages[-1]) - int(pages[4]) < 5_000  # Of 4 kB.


@linux_only
def test_factors_may_be_kept_through_a_fork_and_an_exit():
    fork = """
import math
import os
factors = SparseLU(system)
if os.fork():
    os.wait()
print(is_right(factors), flush=True)"""
    assert output_of(FACTORS + fork) == ["True", "True"]


@linux_only
def test_an_interrupt_is_heard_while_a_long_call_runs():
    heard = threading.Event()

    def make():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        heard.wait(60)
        done.append(True)

    done = []
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            patiently(make)
        assert not done
    finally:
        heard.set()
        signal.signal(signal.SIGINT, previous)
