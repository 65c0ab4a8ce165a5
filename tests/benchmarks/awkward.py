"""What each solver does, under its default settings, on small awkward models.

Run with `python -m tests.benchmarks.awkward`. A value is right within 0.1% of the largest.
"""

import contextlib
import io
import multiprocessing
import os
import warnings
from fractions import Fraction

import numpy as np

import catoptics as co
from tests.reference import AWKWARD


def number(text):
    return float(text) if text in ("nan", "inf", "-inf") else float(Fraction(str(text)))


def pairs(rows):
    """The state, row of probabilities and expected reward of each pair, sorted by state."""
    states = list(dict.fromkeys([row[0] for row in rows] + [row[2] for row in rows]))
    found = {}
    for state, action, result, chance, reward in rows:
        row = found.setdefault((states.index(state), str(action)), np.zeros(len(states) + 1))
        row[states.index(result)] += chance
        row[-1] += chance * reward
    table = np.array([found[pair] for pair in sorted(found)])
    owners = np.array([state for state, _ in sorted(found)])
    return states, [table[owners == state] for state in range(len(states))]


def catoptics(rows, discount):
    best = co.solve(co.from_transitions(rows, discount))
    return {state: best.value(state) for state in best.states}


def quantecon(rows, discount, method):
    from quantecon.markov import DiscreteDP

    states, own = pairs(rows)
    sources, actions = np.array([(x, a) for x, some in enumerate(own) for a in range(len(some))]).T
    table = np.vstack(own)
    values = DiscreteDP(table[:, -1], table[:, :-1], discount, sources, actions).solve(method).v
    return dict(zip(states, values, strict=True))


def pymdptoolbox(rows, discount, method):
    from mdptoolbox import mdp

    states, own = pairs(rows)  # It needs as many actions in every state, so repeat the last.
    table = np.array(
        [[some[min(a, len(some) - 1)] for some in own] for a in range(max(map(len, own)))]
    )
    solver = getattr(mdp, method)(table[..., :-1], table[..., -1].T, discount)
    solver.run()
    return dict(zip(states, solver.V, strict=True))


def mdpsolver(rows, discount):
    import mdpsolver

    (states, own), model = pairs(rows), mdpsolver.model()
    rewards, chances = ([some[:, part].tolist() for some in own] for part in (-1, slice(-1)))
    model.mdp(discount=discount, rewards=rewards, tranMatWithZeros=chances)
    model.solve()
    return dict(zip(states, model.getValueVector(), strict=True))


def storm(rows, discount):
    import stormpy
    from stormpy import models
    from stormpy.datastructures import SparseMatrixBuilder

    (states, own), rewards = pairs(rows), []
    builder = SparseMatrixBuilder[float](has_custom_row_grouping=True, force_dimensions=False)
    for some in own:
        builder.new_row_group(len(rewards))
        for row in some:
            for column in np.flatnonzero(row[:-1]):
                builder.add_next_value(len(rewards), column, row[column])
            rewards.append(row[-1])
    labels = models.StateLabeling(len(states))
    labels.add_label("init")
    labels.add_label_to_state("init", 0)
    paid = {"": models.SparseRewardModel[float](optional_state_action_reward_vector=rewards)}
    matrix = builder.build(overridden_column_count=len(states))
    model = models.SparseMdp[float](models.SparseModelComponents[float](matrix, labels, paid))
    [goal] = stormpy.parse_properties(
        f"Rmax=? [{'C' if discount == 1 else f'Cdiscount={discount:f}'}]"
    )
    result = stormpy.model_checking(model, goal)
    return {state: result.get_value(position) for position, state in enumerate(states)}


SOLVERS = {
    "catoptics": (catoptics,),
    "QuantEcon PI": (quantecon, "pi"),
    "QuantEcon VI": (quantecon, "vi"),
    "pymdptoolbox PI": (pymdptoolbox, "PolicyIteration"),
    "pymdptoolbox VI": (pymdptoolbox, "ValueIteration"),
    "mdpsolver": (mdpsolver,),
    "Storm": (storm,),
}


def judged(case, solve, *options):
    rows = [(x, a, y, number(p), number(r)) for x, a, y, p, r in case["transitions"]]
    truth = {state: number(value) for state, value in case["expect"].get("values", {}).items()}
    for stream in 1, 2:  # Some of the peers print from C++.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            values = solve(rows, number(case["discount"]), *options)
    except (Exception, SystemExit):
        return "refuses" if truth else "ok"
    if not truth:
        return "ok" if np.inf in values.values() else "**accepts**"
    slack = 1e-3 * max(*map(abs, truth.values()), 1e-3)
    return "ok" if all(abs(values[x] - truth[str(x)]) <= slack for x in values) else "**wrong**"


def outcome(case, solver):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            return pool.apply_async(judged, (case, *solver)).get(10)
        except multiprocessing.TimeoutError:
            return "no answer"


def main():
    with warnings.catch_warnings(action="ignore"):
        for solve, *options in list(SOLVERS.values())[:3]:  # Compile before forking.
            solve([(0, 0, 0, 1.0, 1.0)], 0.5, *options)
    print(f"| Case | {' | '.join(SOLVERS)} |\n|---|" + "---|" * len(SOLVERS))
    for case in AWKWARD:
        cells = (outcome(case, solver) for solver in SOLVERS.values())
        print(f"| {case['name'].replace('_', ' ')} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
