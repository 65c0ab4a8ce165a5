"""`co.solve` beside the fastest setting of QuantEcon and mdpsolver, on every family.

Run with `python -m tests.benchmarks.solvers`, or name some families after it.
"""

import sys
from functools import partial
from statistics import geometric_mean
from timeit import repeat

import numpy as np

import catoptics as co
from tests.benchmarks.peers import peer_timings, timed, tolerance
from tests.benchmarks.variations import FRESH, SMALL, VARIATIONS
from tests.benchmarks.workloads import FAMILIES


def built(table):
    return co.from_pairs(
        table.states, table.actions, table.transitions, table.rewards, table.discount
    )


def certified_values(table):
    """The optimal values, which SciPy confirms to 1e-9 by their Bellman residual."""
    values = co.solve(built(table)).values
    q = table.rewards + table.discount * (table.transitions @ values)
    best = np.maximum.reduceat(q, np.searchsorted(table.states, np.arange(len(values))))
    assert abs(best - values).max() / (1 - table.discount) <= 1e-9 * abs(values).max()
    return values


def our_timing(build, truth, tol):
    return timed("catoptics", build, lambda step: co.solve(step, tol=tol).values, truth)


def milliseconds(seconds):
    return f"{float(f'{1000 * seconds:.3g}'):,g}"


def row(name, table):
    """One line of the table, and how many times faster the solve was."""
    truth, build = certified_values(table), partial(built, table)
    ours, fullest = (our_timing(build, truth, tol) for tol in (tolerance(truth), None))
    peers = peer_timings(table, truth)
    peer = min(peers, key=lambda timing: timing.solve)
    peer_total = min(timing.build + timing.solve for timing in peers)
    product = min(repeat(lambda: table.transitions @ truth, number=1, repeat=5))
    cells = [
        name,
        peer.name,
        milliseconds(peer.solve),
        milliseconds(ours.solve),
        f"**{peer.solve / ours.solve:.1f}×**",
        f"{peer_total / (ours.build + ours.solve):.1f}×",
        milliseconds(ours.build),
        milliseconds(product),
        milliseconds(fullest.solve),
    ]
    return f"| {' | '.join(cells)} |", peer.solve / ours.solve


def main(wanted):
    print(
        "| Family | Best peer | Its solve | Our solve | Faster | With building "
        "| Our build | One product | Our solve, no `tol` |\n|---|---|" + "--:|" * 7
    )
    for group in FAMILIES, VARIATIONS, FRESH, SMALL:
        ratios = []
        for name, make in group.items():
            if name in wanted or not wanted:
                line, ratio = row(name, make())
                print(line, flush=True)
                ratios.append(ratio)
        if len(ratios) > 1:
            print(f"| *Geometric mean* | | | | **{geometric_mean(ratios):.1f}×** | | | | |")


if __name__ == "__main__":
    main(sys.argv[1:])
