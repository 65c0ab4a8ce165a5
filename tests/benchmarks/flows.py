"""Flows on finite sets, each beside the discrete table that has the same values.

Run with `python -m tests.benchmarks.flows`.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

import catoptics as co
from tests.benchmarks import peers, workloads

DISCOUNT_RATE = 0.01

FAMILIES = {
    "Queue, 20,000 states": partial(workloads.queue, 20_000),
    "Grid, 150×150": partial(workloads.grid, 150),
    "Garnet, 20,000 states": partial(workloads.garnet, 20_000),
}


def discrete(table):
    parts = table.states, table.actions, table.transitions, table.rewards, table.discount
    return co.from_pairs(*parts)


def flow(table, rates):
    X, A = (
        co.Finite(n, range(k.max() + 1)) for n, k in (("X", table.states), ("A", table.actions))
    )
    is_legal = np.zeros(len(X) * len(A), bool)
    is_legal[table.states * len(A) + table.actions] = True
    return co.flow(co.rates((X @ A).where(is_legal), X, rates), table.rewards, DISCOUNT_RATE)


def uniformised(table, rates, exits):
    pace, rows = exits.max(), np.arange(len(exits))
    stays = sparse.csr_matrix((pace - exits, (rows, table.states)), rates.shape)
    return replace(
        table,
        transitions=(rates + stays) / pace,
        rewards=table.rewards / (pace + DISCOUNT_RATE),
        discount=pace / (pace + DISCOUNT_RATE),
    )


def timed(build, truth):
    tol = peers.tolerance(truth)
    return peers.timed("", build, lambda model: co.solve(model, tol=tol).values, truth)


def row(table, spread):
    """Each pair's chances become rates, at a total that is drawn between 1/spread and spread."""
    exits = spread ** np.random.default_rng(0).uniform(-1, 1, len(table.states))
    rates = sparse.csr_matrix(sparse.diags(exits) @ table.transitions)
    by_hand = uniformised(table, rates, exits)
    truth = co.solve(discrete(by_hand)).values
    timings = [timed(partial(flow, table, rates), truth), timed(partial(discrete, by_hand), truth)]
    if spread == 3:
        timings.append(min(peers.peer_timings(by_hand, truth), key=lambda each: each.solve))
    return [f"{1000 * each.build:.3g} + {1000 * each.solve:.3g} {each.name}" for each in timings]


if __name__ == "__main__":
    print("| Model | Spread | Flow | Discrete | Best peer, discrete |")
    for name, family in FAMILIES.items():
        for spread in 1, 3, 30:
            print("|", " | ".join([name, str(spread), *row(family(), spread)]), "|", flush=True)
