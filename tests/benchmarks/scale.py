"""Models of a million states or more: a composite, long corridors, and the gain from threads.

Run with `python -m tests.benchmarks.scale`, or name some of: perishable, corridors, threads.
"""

import multiprocessing
import os
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from time import perf_counter
from timeit import repeat

import numpy as np

import catoptics as co
from catoptics.examples.perishable import ORDER, day, in_stages
from tests.benchmarks.solvers import built
from tests.benchmarks.variations import corridor, stopping
from tests.benchmarks.workloads import grid, queue

DISCOUNT, TOL = 0.99, 1e-3


def alone(job, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(job, *arguments).result()


def scipy_loop(left, cost):
    """Value iteration on the same stages, stopped by the span of a step."""
    orders = left.shape[0] // left.shape[1]
    values, ahead = np.zeros((orders, len(cost))), DISCOUNT / (1 - DISCOUNT)
    while True:
        expected = left @ values.reshape(orders**2, -1).T
        q = DISCOUNT * expected.reshape(-1, orders, orders) + ORDER * np.arange(orders)[:, None]
        step = q.min(axis=1).T + cost - values
        values += step
        if ahead * np.ptp(step) / 2 <= TOL:
            return values.ravel() + ahead * (step.max() + step.min()) / 2


def our_solve(left, cost):
    return co.solve(in_stages(left, cost, DISCOUNT), tol=TOL).values


def measured(solve):
    """Seconds, the process's peak in MB, and the value of an empty shop."""
    solve(*day(3, 10))
    parts, started = day(5, 10), perf_counter()
    first = solve(*parts)[0]
    return perf_counter() - started, resource.getrusage(0).ru_maxrss / 1024, first


def time_perishable():
    print("| Built and solved by | Seconds | Peak MB | V(0) |\n|---|--:|--:|--:|")
    for name, solve in ("A SciPy loop", scipy_loop), ("catoptics", our_solve):
        seconds, peak, first = alone(measured, solve)
        print(f"| {name} | {seconds:.2f} | {peak:,.0f} | {first:.3f} |", flush=True)


def seconds_to_solve(build, tol=None, runs=2):
    steps = [build() for _ in range(runs)]
    return min(repeat(lambda: co.solve(steps.pop(), tol=tol), number=1, repeat=runs))


def time_corridors():
    sizes = 10**4, 10**5, 10**6
    print(f"| Model | Discount | {' | '.join(f'{n:,}' for n in sizes)} |\n|---|---|--:|--:|--:|")
    models = {"corridor": corridor, "slippery": partial(corridor, slip=0.2), "stopping": stopping}
    for name, make in models.items():
        for discount in 0.99999, 1:
            times = (seconds_to_solve(partial(built, make(n, discount))) for n in sizes)
            print(f"| {name} | {discount} | {' | '.join(f'{t:.3g}' for t in times)} |", flush=True)


def large(name):
    build = {
        "grid": lambda: built(grid(1000)),
        "queue": lambda: built(queue(10**6)),
        "perishable": lambda: in_stages(*day(5, 10), DISCOUNT),
    }
    return seconds_to_solve(build[name], TOL)


def time_threads():
    most = os.cpu_count()
    print(f"| Model | One thread, s | {most} threads, s | Faster |\n|---|--:|--:|--:|")
    for name in "grid", "queue", "perishable":
        times = []
        for threads in 1, most:
            os.environ["NUMBA_NUM_THREADS"] = str(threads)
            times.append(alone(large, name))
        print(f"| {name} | {times[0]:.2f} | {times[1]:.2f} | {times[0] / times[1]:.2f}× |")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["perishable", "corridors", "threads"]:
        globals()[f"time_{part}"]()
