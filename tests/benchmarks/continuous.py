"""Linear-quadratic control beside QuantEcon's `LQ`, and barycentric discretisation.

Run with `python -m tests.benchmarks.continuous`. Each time includes building the model.
"""

import time

import numpy as np
from quantecon import LQ

import catoptics as co
from catoptics.examples.pendulum import pendulum
from catoptics.examples.savings import affordable, savings

DISCOUNT = 0.95


def fastest(job, seconds=2.0):
    """The least time over repeated runs, after one to warm up, and the result."""
    result, times = job(), []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times), result


def regulator_rows(states, actions, noises):
    random = np.random.default_rng(states)
    A = 1.1 * random.normal(size=(states, states)) / states**0.5
    B, C = random.normal(size=(states, actions)), random.normal(size=(states, noises))
    root = random.normal(size=(states, states))
    Q, S = root @ root.T / states + np.eye(states), np.eye(actions)

    def ours():
        X, U = co.Space("X", states), co.Space("U", actions)
        if noises:
            move = co.Gauss.affine(X @ U, X, A, B, cov=C @ C.T)
        else:
            move = co.Euc.affine(X @ U, X, A, B)
        return co.solve(co.stage(move, cost=co.Euc.quadratic(X @ U, Q, S), discount=DISCOUNT))

    def theirs():
        return LQ(S, Q, A, B, C if noises else None, beta=DISCOUNT).stationary_values()

    (mine, best), (peer, (P, _, _)) = fastest(ours), fastest(theirs)
    gap = np.abs(best.value.matrix - P).max() / np.abs(P).max()
    times = f"{mine * 1e3:.2f}", f"{peer * 1e3:.2f}", f"{peer / mine:.1f}"
    return states, actions, "yes" if noises else "no", *times, f"{gap:.0e}"


def grid_rows(name, step, states, actions, **options):
    built, finite = fastest(lambda: co.discretise(step, states, actions, **options), seconds=0)
    solved, _ = fastest(lambda: co.solve(finite, tol=1e-6), seconds=0)
    return name, f"{len(finite.cod.forward):,}", len(actions), f"{built:.2f}", f"{solved:.2f}"


def show(titles, rows):
    for row in [titles, ["---"] * len(titles), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def main():
    show(
        ["States", "Actions", "Noise", "catoptics, ms", "QuantEcon, ms", "Ratio", "Gap in P"],
        (regulator_rows(n, max(n // 4, 1), noises) for n in (4, 50, 200) for noises in (0, n)),
    )
    line = np.linspace(0, 10, 100_000), np.linspace(0.5, 3, 10)
    box = [np.linspace(-end, end, n) for end, n in ((2, 10), (2, 10), (0.3, 40), (2, 25))]
    show(
        ["Model", "Points", "Actions", "discretise, s", "solve, s"],
        [
            grid_rows("Log savings", savings(), *line, legal=affordable(), edge="clamp"),
            grid_rows("Pendulum (ODE)", pendulum(), box, np.linspace(-10, 10, 10), edge="clamp"),
        ],
    )


if __name__ == "__main__":
    main()
