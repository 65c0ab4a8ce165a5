"""QuantEcon and mdpsolver on a table, in each of their settings."""

import multiprocessing
from functools import cache, partial
from itertools import pairwise
from time import perf_counter
from typing import NamedTuple

import numpy as np


class Timing(NamedTuple):
    name: str
    build: float
    solve: float


def timed(name, build, solve, truth):
    """The best of a few runs, each on a newly built model. `None` if the values are wrong."""
    builds, solves, started = [], [], perf_counter()
    while len(solves) < 3 or (len(solves) < 40 and perf_counter() - started < 1):
        model = None
        before = perf_counter()
        model = build()
        between = perf_counter()
        values = solve(model)
        solves.append(perf_counter() - between)
        builds.append(between - before)
        if not abs(np.asarray(values) - truth).max() <= tolerance(truth):
            return None
    return Timing(name, min(builds), min(solves))


def tolerance(truth):
    return 1e-6 * abs(truth).max()


def quantecon_settings(table, tol):
    from quantecon.markov import DiscreteDP

    matrix = table.transitions
    if matrix.nnz > np.prod(matrix.shape) / 3:
        matrix = matrix.toarray()
    build = partial(DiscreteDP, table.rewards, matrix, table.discount, table.states, table.actions)

    def solve(method, k, model):
        return model.solve(method, epsilon=2 * tol, max_iter=10**6, k=k).v

    for name, method, k in ("MPI 20", "mpi", 20), ("MPI 100", "mpi", 100), ("PI", "pi", 0):
        yield f"QuantEcon {name}", build, partial(solve, method, k)


def mdpsolver_settings(table, tol):
    import mdpsolver

    def by_state(rows):
        bounds = np.searchsorted(table.states, np.arange(table.transitions.shape[1] + 1))
        return [rows[first:last] for first, last in pairwise(bounds)]

    def by_row(entries):
        flat = entries.tolist()
        return by_state([flat[i:j] for i, j in pairwise(table.transitions.indptr.tolist())])

    lists = {
        "rewards": by_state(table.rewards.tolist()),
        "tranMatProbs": by_row(table.transitions.data),
        "tranMatColumns": by_row(table.transitions.indices),
    }

    def build():
        model = mdpsolver.model()
        model.mdp(discount=table.discount, **lists)
        return model

    def solve(algorithm, update, parallel, model):
        model.solve(algorithm, tol, update, parallel=parallel, makeFinalCheck=False)
        return model.getValueVector()

    for algorithm in "mpi", "pi", "vi":
        for update, parallel in ("standard", True), ("standard", False), ("gs", False):
            name = f"mdpsolver {algorithm.upper()}" + " parallel" * parallel
            yield (
                name + " GS" * (update == "gs"),
                build,
                partial(solve, algorithm, update, parallel),
            )


@cache
def _compile_quantecon():
    from tests.benchmarks.workloads import FAMILIES

    for table in FAMILIES["small"](), FAMILIES["dense"](n=10):
        for _, build, solve in quantecon_settings(table, 1e-3):
            solve(build())


def peer_timings(table, truth):
    """Each setting's time. One that cannot be the fastest is stopped, in a process of its own."""
    _compile_quantecon()
    found, tol = [], tolerance(truth)
    for setting in *quantecon_settings(table, tol), *mdpsolver_settings(table, tol):
        patience = min((1.5 * timing.solve + 0.1 for timing in found), default=300)
        if timing := _in_a_process(setting, truth, patience):
            found.append(timing)
    return found


def _in_a_process(setting, truth, patience):
    name, build, solve = setting
    ours, theirs = multiprocessing.Pipe()

    def run():
        model = build()
        theirs.send("built")
        solve(model)
        theirs.send("solved")
        theirs.send(timed(name, build, solve, truth))

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    theirs.close()
    ours.recv()
    timing = ours.recv() and ours.recv() if ours.poll(patience) else None
    process.kill()
    process.join()
    return timing
