"""Each way in, timed on a small and a large grid, and the time that a fresh process needs.

Run with `python -m tests.benchmarks.interfaces`.
"""

import compileall
import subprocess
import sys
from fractions import Fraction
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np

import catoptics as co
from tests.benchmarks.solvers import built, milliseconds
from tests.benchmarks.workloads import FAMILIES

QUANTECON_GRIDWORLD = """
import numpy as np
from quantecon.markov import DiscreteDP
rewards, moves = np.zeros((17, 4)), np.zeros((17, 4, 17))
rewards[0] = moves[[0, 16], :, 16] = 1
for x in range(1, 16):
    for a, way in enumerate([(0, -1), (0, 1), (-1, 0), (1, 0)]):
        moves[x, a, np.clip(np.add(divmod(x, 4), way), 0, 3) @ [4, 1]] = 1
DiscreteDP(rewards, moves, 0.9).solve()
"""
OUR_GRIDWORLD = """
import catoptics as co
from catoptics.examples.gridworld import gridworld
co.solve(gridworld(discount={}))
"""


def jobs(side):
    table = FAMILIES["grid"](side, discount=0.95, seed=3)
    step, entries = built(table), table.transitions.tocoo()
    best, states = co.solve(step), step.cod.forward
    pairs = table.states[entries.row], table.actions[entries.row]
    columns = *pairs, entries.col, entries.data, table.rewards[entries.row]
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    chances, rewards = {}, {}
    for state, action, result, chance, reward in rows:
        chances.setdefault((state, action), {})[result] = chance
        rewards[state, action] = reward
    functions = (lambda *pair: chances[pair]), (lambda *pair: rewards[pair])
    actions = co.Finite("Action", range(4))
    exact = [(x, a, y, Fraction(round(10 * p), 10), Fraction(r)) for x, a, y, p, r in rows]
    one, two = (co.from_transitions(exact, Fraction(19, 20)) for _ in range(2))
    tol, choices = 1e-6 * np.abs(best.values).max(), {x: best.policy(x) for x in states}
    return {
        "`mdp`": lambda: co.mdp(states, actions, *functions, discount=0.95),
        "`from_transitions`": lambda: co.from_transitions(rows, 0.95),
        "`from_pairs`": lambda: built(table),
        "`solve`": lambda: co.solve(step, tol=tol),
        "`evaluate`": lambda: co.evaluate(step, choices, tol=tol),
        **{
            f"`{method.__name__}`": partial(method, step, tol=tol)
            for method in (
                co.value_iteration,
                co.modified_policy_iteration,
                co.policy_iteration,
                co.q_value_iteration,
            )
        },
        "`solve_horizon`, 100 periods": lambda: co.solve_horizon([step] * 100),
        "`best.policy(x)` for every state": lambda: list(map(best.policy, states)),
        "`best.value(x)` for every state": lambda: list(map(best.value, states)),
        "`simulate`, 10,000 steps": lambda: co.simulate(step, best.policy, start=0, steps=10_000),
        "`stationary`": lambda: co.stationary(step, best.policy, start=0),
        "`==`, exact": lambda: one == two,
    }


def fastest(job, times=3):
    return milliseconds(min(repeat(job, number=1, repeat=times)))


def main():
    small, large = jobs(10), jobs(200)
    print("| Call | 100 states, ms | 40,000 states, ms |\n|---|--:|--:|")
    for name, job in small.items():
        print(f"| {name} | {fastest(job, 20)} | {fastest(large[name], 2)} |", flush=True)
    compileall.compile_dir(Path(co.__file__).parent, quiet=1)  # As installing it does.
    print("\n| A fresh process | ms |\n|---|--:|")
    for name, code in {
        "`import numpy`": "import numpy",
        "`import catoptics`": "import catoptics",
        "The gridworld, exactly": OUR_GRIDWORLD.format("__import__('fractions').Fraction(9, 10)"),
        "The gridworld, in floats": OUR_GRIDWORLD.format(0.9),
        "The gridworld in QuantEcon": QUANTECON_GRIDWORLD,
    }.items():
        run = partial(subprocess.run, [sys.executable, "-c", code], check=True)
        print(f"| {name} | {fastest(run, 5)} |")


if __name__ == "__main__":
    main()
