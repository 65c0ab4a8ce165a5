"""Average reward beside mdpsolver, Storm and pymdptoolbox, and a budget beside HiGHS and Storm.

Run with `python -m tests.benchmarks.long_run average` or `budget`. Building a model is not timed.
"""

import multiprocessing
import sys
import warnings
from functools import partial
from time import perf_counter

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

import catoptics as co
from tests.benchmarks import workloads
from tests.benchmarks.peers import mdpsolver_settings

AVERAGE = {
    "Garnet, 20,000 states": partial(workloads.garnet, 20_000),
    "Grid, 150×150": partial(workloads.grid, 150),
    "Queue, 5,000 states": partial(workloads.queue, 5_000),
}
BUDGET = {
    "Garnet, 2,000 states": partial(workloads.garnet, 2_000),
    "Grid, 70×70": partial(workloads.grid, 70, discount=0.99),
    "Queue, 20,000 states": partial(workloads.queue, 20_000),
}
ACCURACY = 1e-6
LENIENCE = 1e-4
"""The relative error that is allowed to a peer, whose tolerance may mean something else."""
PATIENCE = 6


def model_of(table, discount):
    return co.from_pairs(table.states, table.actions, table.transitions, table.rewards, discount)


def storm(table, formula, costs=None):
    """With costs, the discount becomes a chance of stopping, and rewards are made positive."""
    import stormpy
    from stormpy import models
    from stormpy.datastructures import SparseMatrixBuilder

    matrix, states, paid = table.transitions, table.states, {"r": table.rewards}
    if costs is not None:
        stop = np.full((len(states), 1), 1 - table.discount)
        matrix = sparse.bmat([[table.discount * matrix, stop], [None, np.ones((1, 1))]], "csr")
        states = np.append(states, states[-1] + 1)
        paid = {"r": np.append(table.rewards - table.rewards.min(), 0), "c": np.append(costs, 0)}
    matrix.sum_duplicates()
    builder = SparseMatrixBuilder[float](has_custom_row_grouping=True, force_dimensions=False)
    columns, chances, ends = matrix.indices.tolist(), matrix.data.tolist(), matrix.indptr.tolist()
    for row, is_first in enumerate((np.diff(states, prepend=-1) > 0).tolist()):
        if is_first:
            builder.new_row_group(row)
        for k in range(ends[row], ends[row + 1]):
            builder.add_next_value(row, columns[k], chances[k])
    labels = models.StateLabeling(matrix.shape[1])
    labels.add_label("init")
    labels.add_label_to_state("init", 0)
    reward = models.SparseRewardModel[float]
    paid = {k: reward(optional_state_action_reward_vector=v.tolist()) for k, v in paid.items()}
    model = models.SparseMdp[float](
        models.SparseModelComponents[float](builder.build(), labels, paid)
    )
    [goal] = stormpy.parse_properties(formula)
    shift = 0 if costs is None else table.rewards.min() / (1 - table.discount)
    return lambda: float(stormpy.model_checking(model, goal)[0] + shift)


def mdpsolver(table, algorithm, parallel, tol):
    _, build, _ = next(mdpsolver_settings(table, tol))
    model = build()

    def solve():
        model.solve(algorithm, tol, criterion="average", parallel=parallel, makeFinalCheck=False)
        return lambda: gain_of(table, np.array(model.getValueVector()))

    return solve


def gain_of(table, values):
    """mdpsolver gives only relative values. The middle of their Bellman step is its estimate."""
    q = table.rewards + table.transitions @ values
    moves = q.reshape(len(values), -1).max(axis=1) - values
    return (moves.min() + moves.max()) / 2


def pymdptoolbox(table, tol):
    from mdptoolbox import mdp, util

    util.check = lambda *_: None  # Its check makes each matrix dense.
    count = table.actions.max() + 1
    moves = [table.transitions[a::count] for a in range(count)]
    solver = mdp.RelativeValueIteration(moves, table.rewards.reshape(-1, count), tol, 10**9)
    return lambda: solver.run() or solver.average_reward


def highs(table, costs, limit, method):
    pairs, size = table.transitions.shape
    own = sparse.csr_matrix((np.ones(pairs), (table.states, np.arange(pairs))))
    balance, start = own - table.discount * table.transitions.T, np.arange(size) == 0
    return lambda: -linprog(-table.rewards, [costs], [limit], balance, start, method=method).fun


def timed(prepare, patience):
    """The seconds of one solve and its answer, in a process that is stopped after `patience`."""
    ours, theirs = multiprocessing.Pipe()

    def run():
        warnings.simplefilter("ignore")
        solve = prepare()
        theirs.send("built")
        started = perf_counter()
        answer = solve()
        theirs.send((perf_counter() - started, answer() if callable(answer) else answer))

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    theirs.close()
    ours.recv()
    found = ours.recv() if ours.poll(patience) else None
    process.kill()
    process.join()
    return found


def report(name, build, solve, peers, truth):
    """Each peer's best setting. One that can no longer be its fastest is stopped."""
    seconds, cells = [], []
    for _ in range(3):
        step, started = build(), perf_counter()
        assert abs(solve(step) - truth) <= ACCURACY * abs(truth)
        seconds.append(perf_counter() - started)
    for settings in peers:
        best = PATIENCE
        for prepare in settings:
            found = timed(prepare, best)
            if found and abs(found[1] - truth) <= LENIENCE * abs(truth):
                best = min(best, found[0])
        cells.append(best)
    shown = [f"{each:.3g}" if each < PATIENCE else f"> {PATIENCE}" for each in cells]
    ratio = f"{'> ' * (min(cells) == PATIENCE)}{min(cells) / min(seconds):.1f}×"
    print(f"| {name} | {' | '.join(shown)} | {min(seconds):.3g} | {ratio} |", flush=True)


def average(name, table):
    build = partial(model_of, table, 1)
    truth = co.solve_average(build()).gain(0)
    tol = ACCURACY * abs(truth)
    ways = [
        partial(mdpsolver, table, *way, tol)
        for way in [("mpi", True), ("mpi", False), ("vi", True), ("pi", True)]
    ]
    others = [partial(storm, table, "Rmax=? [LRA]")], [partial(pymdptoolbox, table, tol)]
    report(
        name, build, lambda step: co.solve_average(step, tol=tol).gain(0), [ways, *others], truth
    )


def budget(name, table):
    costs, limit = np.random.default_rng(1).random(len(table.rewards)), 0.4 / (1 - table.discount)
    build = partial(model_of, table, table.discount)
    solve = partial(co.solve_constrained, budgets=[co.Budget(costs, limit)], start=0)
    truth = solve(build()).total
    ways = [partial(highs, table, costs, limit, method) for method in ("highs-ds", "highs-ipm")]
    formula = f'multi(R{{"r"}}max=? [C], R{{"c"}}<={limit:.9f} [C])'
    peers = ways, [partial(storm, table, formula, costs)]
    report(name, build, lambda step: solve(step, tol=ACCURACY * abs(truth)).total, peers, truth)


def main(kind, *only):
    """`only` picks models by the start of their names."""
    run, models, names = {
        "average": (average, AVERAGE, "mdpsolver, s | Storm, s | pymdptoolbox, s"),
        "budget": (budget, BUDGET, "HiGHS, s | Storm, s"),
    }[kind]
    print(f"| Model | {names} | catoptics, s | Faster |\n|---|" + "--:|" * (names.count("|") + 3))
    for name, make in models.items():
        if name.startswith(only or ""):
            run(name, make())


if __name__ == "__main__":
    main(*sys.argv[1:])
