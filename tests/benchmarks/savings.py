"""Continuous choice beside sequence-jacobian and HARK, at equal accuracy.

Run with `python -m tests.benchmarks.savings`. Each error is the largest in consumption, at the
states of the reference values. Models are built beforehand, for every library.
"""

import json
from pathlib import Path

import numpy as np
from HARK.ConsumptionSaving.ConsMarkovModel import MarkovConsumerType
from HARK.distributions import DiscreteDistributionLabeled
from sequence_jacobian.hetblocks.hh_sim import hh

import catoptics as co
from catoptics.examples import life_cycle as life
from catoptics.examples.income_fluctuation import LABOUR, household
from tests.benchmarks.continuous import fastest, show

CASES = json.loads((Path(__file__).parents[1] / "data/continuous_choice.json").read_text())
GRID = 200 * np.linspace(0, 1, 500) ** 3


def arrays(chain):
    return np.array(list(chain.dom)), co.Mark.matrix(chain).array()


def income_error(spent):
    case = CASES["income_fluctuation"]
    at = case["parameters"]
    found = [[spent(a, k) for a in at["at_assets"]] for k in at["at_income_index"]]
    return np.abs(np.array(found, float) / case["values"]["consumption"] - 1).max()


def loosest(solve, read):
    """Its time at the loosest tolerance that costs under a tenth of its accuracy."""
    least = income_error(read(solve(1e-9)))
    tol = next(t for t in 10.0 ** -np.arange(3, 10) if income_error(read(solve(t))) < 1.1 * least)
    seconds, result = fastest(lambda: solve(tol))
    return seconds, income_error(read(result)), tol


def income_rows():
    (step, budget), (labour, rows) = household(), arrays(LABOUR)

    def jacobian(tol):
        given = {"a_grid": GRID, "y": labour, "r": 0.02, "beta": 0.96, "eis": 0.5, "Pi": rows}
        hh.initialize_backward(given)
        return hh.backward_steady_state(given, tol=tol)["c"]

    agent = MarkovConsumerType(cycles=0, CRRA=2.0, DiscFac=0.96, BoroCnstArt=0.0, quiet=True)
    agent.Rfree, agent.LivPrb, agent.PermGroFac = ([np.full(7, x)] for x in (1.02, 1.0, 1.0))
    agent.MrkvArray, agent.aXtraGrid, names = [rows], GRID[1:], ["PermShk", "TranShk"]
    atoms = (np.array([[1.0], [y]]) for y in labour)
    agent.IncShkDstn = [
        [DiscreteDistributionLabeled(np.ones(1), x, var_names=names) for x in atoms]
    ]
    agent.assign_parameters(MrkvArray=[rows])
    agent.construct("solution_terminal")

    def hark(tol):
        agent.tolerance = tol
        agent.solve()
        return agent.solution[0].cFunc

    ours, best = fastest(lambda: co.solve(step, states=GRID, actions=budget))
    error = income_error(lambda a, k: best.policy((a, labour[k])))
    yield "income fluctuation", "catoptics", "default", f"{ours * 1e3:.1f}", f"{error:.1e}", ""
    for name, solve, read in (
        ("sequence-jacobian", jacobian, lambda c: lambda a, k: np.interp(a, GRID, c[k])),
        ("HARK", hark, lambda c: lambda a, k: c[k](1.02 * a + labour[k])),
    ):
        seconds, error, tol = loosest(solve, read)
        yield (
            "",
            name,
            f"{tol:.0e}",
            f"{seconds * 1e3:.1f}",
            f"{error:.1e}",
            f"{seconds / ours:.1f}×",
        )


def life_rows():
    (labour, rows), grid, case = arrays(life.LABOUR), 2 * GRID, CASES["life_cycle"]
    steps, budgets = life.years()

    def jacobian():
        spent = [np.add.outer(life.WAGES[-1] * labour, 1.03 * grid)]
        marginal = 1.03 * spent[0] ** -2.0
        for t in range(58, -1, -1):
            ahead = rows @ marginal if t < 39 else marginal
            y, discount = life.WAGES[t] * labour, 0.96 * life.SURVIVAL[t]
            marginal, _, c = hh.backward_fun.f(ahead, grid, y, 0.03, discount, 0.5)
            spent.append(c)
        return spent[::-1]

    def error(spent):
        at = case["parameters"]
        each = [
            spent(t, a, k) for t in at["at_t"] for k in at["at_z_index"] for a in at["at_assets"]
        ]
        return f"{np.abs(each / np.ravel(case['values']['consumption']) - 1).max():.1e}"

    ours, plan = fastest(lambda: co.solve_horizon(steps, states=grid, actions=budgets))
    theirs, spent = fastest(jacobian)
    mine = error(lambda t, a, k: plan[t].policy((a, labour[k])))
    peer = error(lambda t, a, k: np.interp(a, grid, spent[t][k]))
    yield "life cycle", "catoptics", "", f"{ours * 1e3:.1f}", mine, ""
    yield "", "sequence-jacobian", "", f"{theirs * 1e3:.1f}", peer, f"{theirs / ours:.2f}×"


def rebuilt():
    """The times with the model built anew, as for each calibration of an estimate."""
    rates = iter(np.linspace(0.01, 0.02, 10_000))

    def once():
        step, budget = household(next(rates))
        return co.solve(step, states=GRID, actions=budget)

    for name, job in ("income fluctuation", once), ("life cycle", life.life_cycle):
        print(f"A new calibration of {name}: {fastest(job)[0] * 1e3:.0f} ms")


if __name__ == "__main__":
    titles = "Model", "Library", "Tolerance", "ms", "Error", "catoptics is faster"
    show(titles, [*income_rows(), *life_rows()])
    rebuilt()
