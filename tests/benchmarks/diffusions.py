"""The continuous Riccati equation beside SciPy's, and Huggett's household beside SciPy's sparse LU.

Run with `python -m tests.benchmarks.diffusions`.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import solve_continuous_are
from scipy.sparse.linalg import spsolve

import catoptics as co
from catoptics.examples.huggett import household
from tests.benchmarks.continuous import fastest, show


def riccati_row(states):
    random, actions = np.random.default_rng(states), max(states // 4, 1)
    A = random.normal(size=(states, states)) / states**0.5
    B, root = random.normal(size=(states, actions)), random.normal(size=(states, states))
    Q, S = root @ root.T / states + np.eye(states), np.eye(actions)

    def ours():
        X, U = co.Space("X", states), co.Space("U", actions)
        motion = co.diffusion(co.Euc.affine(X @ U, X, A, B))
        return co.solve(co.flow(motion, cost=co.Euc.quadratic(X @ U, Q, S)))

    (mine, best), (peer, P) = fastest(ours, 1), fastest(lambda: solve_continuous_are(A, B, Q, S), 1)
    gap = abs(best.value.matrix - P).max() / abs(P).max()
    return states, f"{mine * 1e3:.1f}", f"{peer * 1e3:.1f}", f"{peer / mine:.1f}", f"{gap:.0e}"


def upwind(assets, step=1000):
    """The usual implicit scheme, with the first-order condition solved by hand."""
    gaps, income = np.diff(assets), np.array([[0.1], [0.2]]) + 0.03 * assets
    value = -1 / income / 0.05
    switches = sparse.kron([[-1.2, 1.2], [0.8, -0.8]], sparse.eye(len(assets)))
    fixed = (0.05 + 1 / step) * sparse.eye(value.size) - switches
    while True:
        spending = np.maximum(np.diff(value) / gaps, 1e-10) ** -0.5
        rise = np.pad(np.maximum(income[:, :-1] - spending, 0), ((0, 0), (0, 1)))
        fall = np.pad(np.maximum(spending - income[:, 1:], 0), ((0, 0), (1, 0))) * (rise == 0)
        up, down = (rise / np.append(gaps, 1)).ravel(), (fall / np.append(1, gaps)).ravel()
        system = fixed - sparse.diags([down[1:], -up - down, up[:-1]], [-1, 0, 1])
        paid = -1 / (income - rise + fall) + value / step
        last, value = value, spsolve(system.tocsc(), paid.ravel()).reshape(2, -1)
        if abs(value - last).max() < 1e-6:
            return value


def huggett_row(points):
    assets, model, choices = np.linspace(-0.15, 4, points), household(), co.between(0, 2)
    mine, best = fastest(lambda: co.solve(model, states=assets, actions=choices), 1)
    whole, _ = fastest(lambda: co.solve(household(), states=assets, actions=choices), 1)
    peer, value = fastest(lambda: upwind(assets), 1)
    times = (f"{seconds * 1e3:.1f}" for seconds in (mine, whole, peer))
    gap = abs(best.value((-0.15, 0.1)) / value[0, 0] - 1)
    return f"{points:,}", *times, f"{peer / mine:.1f}", f"{gap:.0e}"


def main():
    titles = ["States", "catoptics, ms", "SciPy, ms", "Ratio", "Gap in P"]
    show(titles, map(riccati_row, (4, 30, 100, 300)))
    titles = ["Points", "Solving, ms", "With building, ms", "SciPy, ms", "Ratio", "Gap in V"]
    show(titles, map(huggett_row, (500, 1000, 2000, 4000, 16_000)))


if __name__ == "__main__":
    main()
