"""`hitting`, `until` and `classes`, beside Storm, SciPy and QuantEcon.

Run with `python -m tests.benchmarks.chains`. Each time but Storm's is the least of two runs.
"""

import warnings
from multiprocessing import get_context
from time import perf_counter

import numpy as np
import quantecon
import stormpy
from scipy import sparse
from scipy.sparse.linalg import splu
from stormpy import models
from stormpy.datastructures import SparseMatrixBuilder

import catoptics as co

PATIENCE = 8
"""Seconds that Storm gets."""


def line(size, up):
    ends = np.zeros(size)
    ends[[0, -1]] = 1 - up, up
    return sparse.diags_array(
        [[1 - up] * (size - 1), ends, [up] * (size - 1)], offsets=[-1, 0, 1]
    ).tocsr()


def grid(side):
    walk, still = line(side, 0.5), sparse.eye_array(side)
    return ((sparse.kron(walk, still) + sparse.kron(still, walk)) / 2).tocsr()


def scattered(size):
    columns = np.random.default_rng(0).integers(size, size=4 * size)
    rows = np.repeat(np.arange(size), 4)
    return sparse.csr_array((np.full(4 * size, 0.25), (rows, columns)), shape=(size, size))


def kernel(matrix):
    states = co.Finite("State", range(matrix.shape[0]))
    return co.Mark.from_matrix(states, states, matrix)


def timed(job, runs=2):
    times = []
    for _ in range(runs):
        started = perf_counter()
        result = job()
        times.append(perf_counter() - started)
    return min(times), result


def storm_steps(matrix, target):
    builder, entries = SparseMatrixBuilder[float](force_dimensions=False), matrix.tocoo()
    for entry in zip(
        entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), strict=True
    ):
        builder.add_next_value(*entry)
    labels = models.StateLabeling(matrix.shape[0])
    for name, states in ("init", [0]), ("target", target):
        labels.add_label(name)
        for state in states:
            labels.add_label_to_state(name, state)
    chain = models.SparseDtmc[float](models.SparseModelComponents[float](builder.build(), labels))
    [steps] = stormpy.parse_properties('T=? [F "target"]')
    return timed(lambda: float(stormpy.model_checking(chain, steps)[0]), 1)


def lu(matrix, target):
    inside = np.setdiff1d(np.arange(matrix.shape[0]), list(target))
    rows = matrix[inside]
    return splu((sparse.eye_array(len(inside)) - rows[:, inside]).tocsc()), rows


def hitting(name, matrix, target, exact=None, may_factorise=True):
    seconds, ours = timed(lambda: co.hitting(kernel(matrix), target).steps(0))
    with get_context("fork").Pool(1) as pool:  # Storm may iterate for ever.
        job = pool.apply_async(storm_steps, (matrix, target))
        job.wait(PATIENCE)
        others = [job.get() if job.ready() else None]
    if may_factorise:
        ones = np.ones(matrix.shape[0] - len(target))
        others.append(timed(lambda: lu(matrix, target)[0].solve(ones)[0]))
    cells = [
        f"{1000 * run[0]:,.1f} ({abs(run[1] / (exact or ours) - 1):.0e})" if run else "stopped"
        for run in [(seconds, ours), *others]
    ]
    print(f"| `hitting`, {name} | {' | '.join(cells)} |", flush=True)


def exits(side):
    matrix, edge = grid(side), set(range(side * (side - 1), side * side))

    def by_lu():
        factors, rows = lu(matrix, edge)
        return factors.solve(rows[:, sorted(edge)].toarray())[0, 0]

    ours, trace = timed(lambda: co.until(kernel(matrix), edge))
    theirs, chance = timed(by_lu)
    assert np.isclose(co.K(trace)(lambda x: x == min(edge))(0), chance)
    print(f"| `until`, {side}×{side} grid to an edge | {1000 * ours:.3g} | | {1000 * theirs:.3g} |")


def classes(matrix):
    def by_quantecon():
        chain = quantecon.MarkovChain(matrix)
        return len(chain.communication_classes), len(chain.recurrent_classes), chain.period

    ours, found = timed(lambda: co.classes(kernel(matrix)))
    theirs, facts = timed(by_quantecon)
    assert facts[:2] == (len(found), sum(each.is_closed for each in found))
    print(f"\n`classes`: {1000 * ours:.3g} ms, and QuantEcon {1000 * theirs:.3g} ms")


def main():
    warnings.simplefilter("ignore")
    print("| Job | catoptics | Storm | SciPy's LU |\n|---|--:|--:|--:|")
    hitting("queue of 50 that overflows", line(51, 0.25), {50}, 3**51 - 3 - 2 * 50)
    hitting("fair walk on 2,000", line(2001, 0.5), {2000}, 2000 * 2001)
    hitting("200×200 grid to a corner", grid(200), {200 * 200 - 1})
    hitting("100,000 scattered states to 100", scattered(100_000), set(range(1, 101)), None, False)
    exits(100)
    classes(scattered(100_000))


if __name__ == "__main__":
    main()
