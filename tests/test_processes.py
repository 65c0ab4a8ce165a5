"""What only a process of its own can show: imports, memory, signals, forks and threads."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import catoptics as co
from tests.benchmarks.workloads import FAMILIES

ROOT = Path(__file__).parents[1]
posix_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and signals")


def output_of(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def garnet():
    """Large enough to use the thread pool."""
    table = FAMILIES["garnet"](10_000)
    return co.from_pairs(table.states, table.actions, table.transitions, table.rewards, 0.9)


def solved(step):
    return co.solve(step).values


def test_importing_and_solving_the_gridworld_load_nothing_heavy():
    loaded = output_of("""
import sys, catoptics
from catoptics.examples.gridworld import gridworld
catoptics.solve(gridworld())
print(*sys.modules)""")
    assert not {"sympy", "numba", "scipy", "z3", "matplotlib", "gymnasium"} & set(loaded.split())


def test_every_public_name_exists():
    assert all(getattr(co, name) is not None for name in co.__all__)
    assert set(co.__all__) <= set(dir(co))


@posix_only
def test_a_trillion_states_are_refused_within_a_gigabyte():
    refusals = output_of("""
import os, resource
os.environ["OPENBLAS_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
import catoptics as co
N = co.Finite("N", range(10**4))
X, A = N @ N @ N, co.Finite("A", "ab")
turn = co.Mark.embed(co.Set.arrow(N, N, lambda n: (n + 1) % 10**4))
keep = co.Set.wire(X @ A, X, lambda pair: pair[0])
for job in (
    lambda: co.mdp(X, A, lambda x, a: {x: 1}, discount=0.9),
    lambda: co.mdp(co.Finite("X", range(10**12)), A, lambda x, a: {x: 1}, lambda x, a: 1),
    lambda: co.solve(co.stage(keep) >> co.stage(turn @ turn @ turn, discount=0.9)),
    lambda: co.solve(co.stage(keep, reward=1, discount=0.9)),
    lambda: turn @ turn @ turn == co.Mark.id(X),
    lambda: X.where(lambda x: True),
):
    try:
        job()
    except co.LimitError as refusal:
        print(refusal)""")
    assert refusals.count("the limit is") == 6


@posix_only
def test_an_interrupt_stops_a_solve_that_would_take_hours():
    code = """
import signal
import catoptics as co
from tests.benchmarks.solvers import FAMILIES, built
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
co.value_iteration(built(FAMILIES["queue"](30_000, discount=0.5)))
step = built(FAMILIES["queue"](1_000_000, discount=1 - 1e-7))
print("solving", flush=True)
co.value_iteration(step, tol=1)"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=ROOT
    ) as process:
        process.stdout.readline()
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()


@posix_only
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_solves_after_its_parent_has(method):
    assert (
        output_of(f"""
import multiprocessing
from tests.test_processes import garnet, solved
step = garnet()
ours = solved(step)
with multiprocessing.get_context("{method}").Pool(1) as pool:
    print((pool.apply_async(solved, [step]).get(120) == ours).all())""")
        == "True"
    )


def test_threads_solve_one_model_at_once():
    step = garnet()
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(solved, [step] * 8))
    assert all(np.array_equal(values, solved(garnet())) for values in results[::4])


def test_a_long_exact_solve_ignores_output_at_interpreter_start(monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('Welcome', flush=True)")
    monkeypatch.syspath_prepend(tmp_path)
    ring = co.Finite("Ring", range(800))
    turn = co.Set.arrow(ring, ring, lambda n: (n + 1) % 800)
    value = co.evaluate(co.stage(turn, lambda n: n % 2, Fraction(1, 2))).value
    assert (value(0), value(1)) == (Fraction(2, 3), Fraction(4, 3))
