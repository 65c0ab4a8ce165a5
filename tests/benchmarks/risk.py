"""Intervals beside Storm, and logit and entropic risk beside hand-written NumPy and SciPy.

Run with `python -m tests.benchmarks.risk`, or name `storm`, `logit`, `entropic` or `own` after it.
"""

import sys
from functools import partial
from statistics import geometric_mean
from time import perf_counter as clock

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

import catoptics as co
from catoptics import risk
from tests.benchmarks.peers import tolerance
from tests.benchmarks.workloads import garnet, grid, queue

WIDTH, SCALE, AVERSION = 0.2, 0.1, 0.5

FOR_STORM = {
    "garnet": partial(garnet, 5_000),
    "grid": partial(grid, 70),
    "queue": partial(queue, 5_000),
}
LARGER = {
    "garnet": partial(garnet, 20_000),
    "grid": partial(grid, 100),
    "queue": partial(queue, 10_000),
}


def ours(table, averse=None, choice=co.Best()):  # noqa: B008
    """The values, and the best of three times to a tolerance, each on a newly built model."""
    given = table.states, table.actions, table.transitions, table.rewards, table.discount
    best, times = co.solve(co.from_pairs(*given, risk=averse), choice=choice), []
    tol = tolerance(best.values)
    assert best.error_bound < tol / 10
    for _ in range(3):
        step, started = co.from_pairs(*given, risk=averse), clock()
        values = co.solve(step, choice=choice, tol=tol).values
        times.append(clock() - started)
        assert abs(values - best.values).max() <= 1.1 * tol
    return best.values, min(times)


def storm(table):
    """The discount is a chance of stopping, and the rewards are raised to be positive."""
    import stormpy
    from stormpy import Interval, models
    from stormpy.datastructures import SparseMatrixBuilder

    moves, beta, lift = table.transitions, table.discount, -min(table.rewards.min(), 0)
    size = moves.shape[1]
    builder = SparseMatrixBuilder[Interval](has_custom_row_grouping=True, force_dimensions=False)
    for row, action in enumerate(table.actions.tolist()):
        if action == 0:
            builder.new_row_group(row)
        own = slice(*moves.indptr[row : row + 2])
        for column, p in zip(moves.indices[own].tolist(), beta * moves.data[own], strict=True):
            builder.add_next_value(row, column, Interval(p * (1 - WIDTH), min(p * (1 + WIDTH), 1)))
        builder.add_next_value(row, size, Interval(1 - beta))
    builder.new_row_group(row + 1)
    builder.add_next_value(row + 1, size, Interval(1.0))
    labels = models.StateLabeling(size + 1)
    for label, state in ("init", 0), ("stop", size):
        labels.add_label(label)
        labels.add_label_to_state(label, state)
    rewards = list(map(Interval, [*(table.rewards + lift), 0.0]))
    paid = {"": models.SparseRewardModel[Interval](optional_state_action_reward_vector=rewards)}
    model = models.SparseMdp[Interval](
        models.SparseModelComponents[Interval](builder.build(), labels, paid)
    )
    [goal], started = stormpy.parse_properties('Rmax=? [F "stop"]'), clock()
    mode = stormpy.UncertaintyResolutionMode.ROBUST
    result = stormpy.model_checking(model, goal, uncertainty_resolution_mode=mode)
    seconds = clock() - started
    return np.array(list(map(result.get_value, range(size)))) - lift / (1 - beta), seconds


def logit_step(table, values, with_slope):
    q = (table.rewards + table.discount * (table.transitions @ values)).reshape(len(values), -1)
    best = q.max(axis=1)
    odds = np.exp((q - best[:, None]) / SCALE)
    improved = best + SCALE * np.log(total := odds.sum(axis=1))
    if not with_slope:
        return improved, None
    chances = (
        (odds / total[:, None]).ravel(),
        np.arange(q.size),
        np.arange(0, q.size + 1, q.shape[1]),
    )
    return improved, sparse.csr_matrix(chances) @ table.transitions


def entropic_step(table, values, with_slope):
    """One `exp` for each state where that cannot underflow, and otherwise one for each entry."""
    moves, g = table.transitions, AVERSION * table.discount
    if g * np.ptp(values) < 600:
        worst, odds = values.min(), np.exp(g * (values.min() - values))
        total = moves @ odds
    else:
        later = values[moves.indices]
        worst, odds = np.minimum.reduceat(later, moves.indptr[:-1]), None
        tilted = moves.data * np.exp(g * (np.repeat(worst, np.diff(moves.indptr)) - later))
        total = np.add.reduceat(tilted, moves.indptr[:-1])
    q = (table.rewards + table.discount * worst - np.log(total) / AVERSION).reshape(len(values), -1)
    if not with_slope:
        return q.max(axis=1), None
    rows = q.argmax(axis=1) + np.arange(0, q.size, q.shape[1])
    if odds is None:
        slope = sparse.csr_matrix((tilted, moves.indices, moves.indptr))[rows]
    else:
        slope = moves[rows] @ sparse.diags(odds)
    return q.ravel()[rows], sparse.diags(1 / total[rows]) @ slope


def bicgstab(matrix, residual):
    return linalg.bicgstab(matrix, residual, rtol=1e-3, maxiter=500)[0]


def by_hand(step, table, truth, linear, most):
    """Value iteration, or Newton's method with a linear solver, until MacQueen's bounds meet."""
    values, beta, started = np.zeros(len(truth)), table.discount, clock()
    while clock() - started < most:
        improved, slope = step(table, values, linear is not None)
        change = improved - values
        if np.ptp(change) * beta / (1 - beta) <= 2 * tolerance(truth):
            seconds = clock() - started
            centred = improved + (change.min() + change.max()) / 2 * beta / (1 - beta)
            assert abs(centred - truth).max() <= 1.1 * tolerance(truth)
            return seconds
        if linear is not None:
            improved = values + linear(
                sparse.identity(len(truth), format="csr") - beta * slope, change
            )
        values = improved
    return np.inf


def beside_numpy(title, step, **options):
    print(f"\n| {title} | Best peer | Its time, ms | Ours, ms | Faster |\n|---|---|--:|--:|--:|")
    ratios = []
    for name, make in LARGER.items():
        truth, seconds = ours(table := make(), **options)
        peers = {
            "Newton, LU": linalg.spsolve,
            "Newton, BiCGSTAB": bicgstab,
            "Value iteration": None,
        }
        if name == "garnet":  # Its LU factors fill in, and take minutes.
            del peers["Newton, LU"]
        times = {}
        for peer, linear in [*peers.items()] * (1 if seconds > 0.3 else 2):
            most = min([*times.values(), 3 if linear else 15])  # Newton's method may cycle.
            found = by_hand(step, table, truth, linear, most)
            times[peer] = min(found, times.get(peer, np.inf))
        peer = min(times, key=times.get)
        ratios.append(times[peer] / seconds)
        cells = f"{1e3 * times[peer]:,.0f} | {1e3 * seconds:,.0f} | {ratios[-1]:.1f}×"
        print(f"| {name} | {peer} | {cells} |")
    print(f"| *Geometric mean* | | | | **{geometric_mean(ratios):.1f}×** |")


def beside_storm():
    print("\n| Intervals | Storm, ms | Its error | Ours, ms | Faster |\n|---|--:|--:|--:|--:|")
    for name, make in FOR_STORM.items():
        truth, seconds = ours(table := make(), risk.Intervals(relative=WIDTH))
        values, theirs = storm(table)
        error = abs(values - truth).max() / abs(truth).max()
        cells = f"{1e3 * theirs:,.0f} | {error:.0e} | {1e3 * seconds:.1f}"
        print(f"| {name} | {cells} | **{theirs / seconds:.0f}×** |")


class OwnLogit(co.ChoiceRule):
    is_convex = True

    def weigh(self, q, states):
        best = states.max(q)
        odds = np.exp((q - states.spread(best)) / SCALE)
        total = states.sum(odds)
        return best + SCALE * np.log(total), odds / states.spread(total)


class OwnEntropic(co.Risk):
    def weigh(self, payoffs, chances, lotteries):
        worst = lotteries.min(payoffs)
        tilted = chances * np.exp(AVERSION * (lotteries.spread(worst) - payoffs))
        total = lotteries.sum(tilted)
        return worst - np.log(total) / AVERSION, tilted / lotteries.spread(total)


class OwnCVaR(co.Risk):
    def weigh(self, payoffs, chances, lotteries):
        order, weights = lotteries.argsort(payoffs), np.empty_like(chances)
        room = chances[order] / 0.5
        weights[order] = np.clip(1 - lotteries.sum_before(room), 0, room)
        return lotteries.sum(weights * payoffs), weights


def own_classes():
    print(
        "\n| A user's class, over the built-in one | Logit | Entropic | CVaR |\n|---|--:|--:|--:|"
    )
    twins = [
        ({"choice": OwnLogit()}, {"choice": co.Logit(SCALE)}),
        ({"averse": OwnEntropic()}, {"averse": risk.Entropic(AVERSION)}),
        ({"averse": OwnCVaR()}, {"averse": risk.CVaR(0.5)}),
    ]
    for name, make in LARGER.items():
        table = make()
        ratios = (ours(table, **own)[1] / ours(table, **built_in)[1] for own, built_in in twins)
        print(f"| {name} | {' | '.join(f'{ratio:.1f}×' for ratio in ratios)} |")


PARTS = {
    "storm": beside_storm,
    "logit": partial(beside_numpy, "Logit", logit_step, choice=co.Logit(SCALE)),
    "entropic": partial(beside_numpy, "Entropic", entropic_step, averse=risk.Entropic(AVERSION)),
    "own": own_classes,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
