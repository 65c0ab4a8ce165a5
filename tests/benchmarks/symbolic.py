"""Times for symbolic values, proofs of optimality and solutions over a parameter.

Run `python -m tests.benchmarks.symbolic`. Each job is timed once on a model that is already built,
by the wall clock, since a proof may run in a worker process. SymPy's cache is emptied first.
"""

import time
from fractions import Fraction
from functools import partial
from random import Random

import sympy as sp
from sympy.core.cache import clear_cache

import catoptics as co
from catoptics.examples.gambler import gambler
from catoptics.examples.gridworld import windy_gridworld
from catoptics.examples.robot import robot
from catoptics.examples.sutton_barto import sutton_barto

beta, wind, alpha, p, search, wait = sp.symbols("beta epsilon alpha p r_s r_w", positive=True)


def homeward(cell):
    return "L" if cell[0] >= cell[1] else "U"


def wandering(step):
    return co.epsilon_greedy(step, homeward, 1)


def random_model(size, discount=beta, bonus=0):
    random, rows = Random(size), []
    for state in range(size):
        for action in range(3):
            reward = random.randint(0, 20) + (0 if action else bonus)
            counts = [random.randint(1, 5) for _ in range(3)]
            for result, count in zip(random.sample(range(size), 3), counts, strict=True):
                rows.append((state, action, result, Fraction(count, sum(counts)), reward))
    return co.from_transitions(rows, discount)


def jobs():
    for name, step in (
        ("10×10 in β", windy_gridworld(10, beta)),
        ("10×10 in ε", windy_gridworld(10, wind=wind)),
        ("5×5 in β and ε", windy_gridworld(5, beta, wind)),
    ):
        yield f"evaluate: windy {name}, uniform policy", partial(co.evaluate, step, wandering(step))
    for side in 10, 30:
        step = windy_gridworld(side, beta)
        yield f"evaluate: windy {side}×{side} in β, homeward", partial(co.evaluate, step, homeward)
    step = windy_gridworld(10, beta)
    value = co.evaluate(step, wandering(step))
    yield (
        "is_value: windy 10×10 in β, uniform policy",
        partial(co.is_value, step, wandering(step), value),
    )
    best = co.solve(windy_gridworld(10)).policy
    yield "is_optimal: windy 10×10 in β", partial(co.is_optimal, step, best)
    step, best = windy_gridworld(4, beta, wind), co.solve(windy_gridworld()).policy
    yield "is_optimal: windy 4×4 in β and ε", partial(co.is_optimal, step, best)
    step, recharge = robot(alpha, p, search, wait, beta), {"high": "search", "low": "recharge"}
    yield "optimal_when: robot, 5 symbols", partial(co.optimal_when, step, recharge)
    for name, step in (
        ("Sutton-Barto 5×5 in β", sutton_barto(beta)),
        ("windy 10×10 in β", windy_gridworld(10, beta)),
        ("gambler to 50 in p", gambler(p, 50)),
        *((f"random, {size} states, in β", random_model(size)) for size in (16, 32, 64)),
        ("random, 64 states, in a reward", random_model(64, Fraction(9, 10), wait)),
    ):
        yield f"solve_parametric: {name}", partial(co.solve_parametric, step)


def outcome(result):
    if isinstance(result, co.Verdict):
        return result.status
    return f"pieces: {len(result.pieces)}" if hasattr(result, "pieces") else ""


def main():
    # Loading the libraries and starting the prover's worker is paid once, and is not timed.
    co.prove(beta**2 + p**2 >= beta * p)
    co.solve(windy_gridworld(10))
    co.solve_parametric(gambler(p, 4))
    print("| Job | Seconds | Result |\n|---|--:|---|")
    for name, job in jobs():
        clear_cache()
        start = time.perf_counter()
        result = job()
        print(f"| {name} | {time.perf_counter() - start:.2f} | {outcome(result)} |", flush=True)


if __name__ == "__main__":
    main()
