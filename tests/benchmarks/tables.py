"""Tables, Gymnasium and the forward pass: `python -m tests.benchmarks.tables [SECTION ...]`."""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from io import StringIO
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import gymnasium
import numpy as np
from scipy import sparse

import catoptics as co
from tests.benchmarks import workloads
from tests.benchmarks.solvers import built

TASKS = {
    "FrozenLake8x8-v1": {},
    "CliffWalking-v1": {"is_slippery": True},
    "Taxi-v4": {"is_rainy": True},
}


def timed(job, repeats=5):
    """The result, and the least time of several runs after one that warms up."""
    result, times = job(), []
    for _ in range(repeats):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return result, min(times)


def heading(*names):
    print("\n| " + " | ".join(names) + " |\n" + "|---" * len(names) + "|")


def row(*cells):
    print("| " + " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells) + " |")


def write_garnet(path, n_rows, line="{},{},{},{},{}\n"):
    """Five actions for each state, and four next states for each of those."""
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("state,action,next_state,probability,reward\n")
        for first in range(0, n_rows, 100_000):
            pairs = np.arange(first, min(first + 100_000, n_rows)) // 4
            chances = rng.dirichlet(np.ones(4), len(pairs) // 4).ravel().round(9)
            targets = rng.integers(n_rows // 20, size=len(pairs))
            columns = *np.divmod(pairs, 5), targets, chances, rng.random(len(pairs)).round(4)
            file.writelines(map(line.format, *(c.tolist() for c in columns)))


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def first_call(job):
    """The result, the seconds, and the growth of the process's peak in MB."""
    before, began = peak(), time.perf_counter()
    return job(), time.perf_counter() - began, round(peak() - before)


def read_and_solve(path):
    """The libraries load on a small table first, as pandas does before its clock starts."""
    co.read_csv(StringIO("s,a,s2,p,r\n0,0,0,0.5,0\n0,0,0,0.5,1\n"), 0.95)
    step, seconds, memory = first_call(lambda: co.read_csv(path, 0.95))
    return seconds, memory, first_call(lambda: co.solve(step))[1], round(peak())


def parse(path):
    import pandas

    return first_call(lambda: pandas.read_csv(path))[1:]


def afresh(job, path):
    """The best of three runs, each in a new process, so that the peak is this job's alone."""
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        return min(pool.map(job, [path] * 3))


def reading():
    heading(
        *("Rows", "Labels", "`read_csv`, s", "Its memory, MB", "pandas, s", "Its memory, MB"),
        *("Times pandas", "`solve`, cold, s", "Whole process, MB"),
    )
    lines = {"integers": "{},{},{},{},{}\n", "quoted text": '"s{}","a{}","s{}",{},{}\n'}
    with tempfile.TemporaryDirectory() as folder:
        for n_rows, labels in product((10**5, 10**6, 10**7), lines):
            write_garnet(path := Path(folder, "garnet.csv"), n_rows, lines[labels])
            ours, peer = afresh(read_and_solve, path), afresh(parse, path)
            row(f"{n_rows:,}", labels, *ours[:2], *peer, ours[0] / peer[0], *ours[2:])


def as_discrete_dp(table, discount):
    """Gymnasium's table for QuantEcon, with one more state for the endings."""
    from quantecon.markov import DiscreteDP

    end = len(table)
    pairs = [(x, a) for x in table for a in table[x]]
    entries = [
        (k, end if ends else y, p, p * reward)
        for k, (x, a) in enumerate(pairs)
        for p, y, reward, ends in table[x][a]
    ]
    rows, columns, chances, paid = map(
        np.array, zip(*entries, (len(pairs), end, 1, 0), strict=True)
    )
    states, actions = np.array([*pairs, (end, 0)]).T
    moves = sparse.csr_matrix((chances, (rows, columns)))
    return DiscreteDP(np.bincount(rows, paid), moves, discount, states, actions)


def gym():
    heading("Task at 0.99", "Build, ms", "Solve, ms", "QuantEcon build", "Its best solve", "Gap")
    for task, options in TASKS.items():
        row(task, *_task(gymnasium.make(task, **options)))


def _task(env):
    step, build = timed(lambda: co.from_gymnasium(env, 0.99))
    best, solve = timed(lambda: co.solve(step), 20)
    peer, peer_build = timed(lambda: as_discrete_dp(env.unwrapped.P, 0.99))
    results = [
        timed(lambda method=method: peer.solve(method, epsilon=1e-8, max_iter=5000).v[:-1])
        for method in ("pi", "mpi", "vi")
    ]
    values, peer_solve = min(results, key=lambda result: result[1])
    gap = float(abs(values - best.values).max())
    return build * 1e3, solve * 1e3, peer_build * 1e3, peer_solve * 1e3, gap


def optimal_chain(table):
    """A model, its best policy, and the matrix of the two."""
    step = built(table)
    best = co.solve(step)
    chosen = np.array(best.columns()["action"])[table.states] == table.actions
    return step, best.policy, table.transitions[chosen]


def forward():
    heading("Job", "States", "catoptics, ms", "QuantEcon's `MarkovChain`, ms")
    for name, table in {
        "savings": workloads.savings(200, 2),
        "larger savings": workloads.savings(),
        "garnet": workloads.garnet(2000),
        "queue": workloads.queue(2000),
    }.items():
        _chain(name, *optimal_chain(table))


def _chain(name, step, policy, matrix):
    from quantecon import MarkovChain

    size = matrix.shape[0]
    ours, seconds = timed(lambda: co.stationary(step, policy).values)
    theirs, peer = timed(lambda: MarkovChain(matrix).stationary_distributions[0], 1)
    gap = abs(ours - theirs).sum()
    row(
        f"`stationary`, {name}",
        size,
        seconds * 1e3,
        f"{peer * 1e3:.3g}" + " (differs)" * (not gap < 1e-8),
    )
    for n in 10**4, 10**6:
        _, ours = timed(lambda n=n: co.simulate(step, policy, start=0, steps=n, seed=0).positions)
        _, peer = timed(lambda n=n: MarkovChain(matrix).simulate(n, init=0, random_state=0))
        row(f"{n:,} steps, {name}", size, ours * 1e3, peer * 1e3)


def stepping():
    heading("Environment", "Steps a second")
    taxi = gymnasium.make("Taxi-v4", is_rainy=True).unwrapped
    ours = co.simulator(co.from_gymnasium(taxi), start=taxi.initial_state_distrib)
    actions = np.random.default_rng(0).integers(4, size=50_000).tolist()
    for name, env in {"Gymnasium's rainy Taxi": taxi, "Its `simulator`": ours}.items():
        env.reset(seed=0)
        _, seconds = timed(lambda env=env: sum(env.step(action)[1] for action in actions), 3)
        row(name, f"{len(actions) / seconds:,.0f}")


if __name__ == "__main__":
    sections = {section.__name__: section for section in (reading, gym, forward, stepping)}
    for name in sys.argv[1:] or sections:
        sections[name]()
