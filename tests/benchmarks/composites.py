"""Models written as stages, beside the best peer on the same model as a flat table.

Run with `python -m tests.benchmarks.composites`, or name some of: stages, tensor, aiyagari.
"""

import resource
import subprocess
import sys
from time import perf_counter
from timeit import repeat

import numpy as np

import catoptics as co
from catoptics import Finite, Mark, Set
from catoptics.examples.aiyagari import capital_demand, wage


def savings(n_assets=600, n_incomes=7, discount=0.96, seed=0):
    persistence = 0.85 + 0.1 * np.random.default_rng(seed).random()
    shock = (1 - persistence) ** abs(np.subtract.outer(range(n_incomes), range(n_incomes)))
    assets, incomes = np.linspace(0, 20, n_assets), np.linspace(0.5, 1.5, n_incomes)
    Assets, Income = Finite("Assets", assets), Finite("Income", incomes)
    X = Assets @ Income
    consumption = np.subtract.outer(np.add.outer(1.03 * assets, incomes), assets)
    affordable = (X @ Assets).where(is_legal := consumption > 1e-9)
    _, income, kept = np.nonzero(is_legal)
    save = Set.from_positions(affordable, X, kept * n_incomes + income)
    draw = Mark.id(Assets) @ Mark.from_matrix(Income, Income, shock / shock.sum(1, keepdims=True))
    return co.stage(save, np.log(consumption[is_legal])) >> co.stage(draw, discount=discount)


def inventory(capacity=400, max_demand=40, discount=0.995, seed=0):
    demand = np.random.default_rng(seed).dirichlet(np.full(max_demand + 1, 5.0))
    Stock, levels = Finite("Stock", range(capacity + 1)), np.arange(capacity + 1)
    orders = levels - levels[:, None]
    fill = Set.wire((Stock @ Stock).where(orders >= 0), Stock, lambda choice: choice[1])
    sold, left = np.minimum.outer(levels, range(max_demand + 1)), np.zeros(orders.shape)
    np.add.at(left, (levels[:, None], levels[:, None] - sold), demand)
    order = co.stage(fill, -2.0 * orders - 30.0 * (orders > 0))
    sell = co.stage(
        Mark.from_matrix(Stock, Stock, left), 4.0 * sold @ demand - 0.02 * levels, discount
    )
    return order >> sell


def tensor(size=100, seed=0):
    """Stay, or pay to swap the first two coordinates. Then each of the three moves by itself."""
    random, Level = np.random.default_rng(seed), Finite("Level", range(size))
    X = Level @ Level @ Level
    stay = np.arange(size**3).reshape(size, size, size)
    results = np.stack([stay, stay.swapaxes(0, 1)], axis=-1)
    choose = Set.from_positions(X @ Finite("Action", ["stay", "swap"]), X, results)
    one, two, three = (
        Mark.from_matrix(
            Level, Level, 0.7 * np.eye(size) + 0.3 * random.dirichlet([1] * size, size)
        )
        for _ in range(3)
    )
    rewards = random.random((size**3, 1)) - [0, 0.01]
    return co.stage(choose, rewards) >> co.stage(one @ two @ three, discount=0.95)


class Economy:
    """Aiyagari's, with the choice on the grid too, as QuantEcon needs it."""

    def __init__(
        self,
        n_assets=200,
        labour=(0.1, 1.0),
        persistence=((0.9, 0.1), (0.1, 0.9)),
        discount=0.96,
    ):
        self.assets, self.labour = np.linspace(0, 20, n_assets), np.array(labour)
        self.discount = discount
        Assets, Labour = co.Finite[float]("Assets", self.assets), co.Finite[float]("Labour", labour)
        X = Assets @ Labour
        self.save = co.Set.wire(X @ Assets, X, lambda choice: (choice[1], choice[0][1]))
        shock = co.Mark.id(Assets) @ co.Mark.from_matrix(Labour, Labour, persistence)
        self.wait = co.stage(shock, discount=discount)

    def household(self, rate):
        cash = np.add.outer((1 + rate) * self.assets, wage(rate) * self.labour)
        consumption = np.subtract.outer(cash, self.assets)
        utility = np.full(consumption.shape, -np.inf)  # Which marks a choice as not legal.
        np.log(consumption, out=utility, where=consumption > 0)
        return co.stage(self.save, reward=utility) >> self.wait

    def equilibrium_rate(self, rounds=30):
        """The rate at which households hold the capital that firms want."""
        low, high, best = 0.0, 1 / self.discount - 1, None
        for _ in range(rounds):
            rate = (low + high) / 2
            step = self.household(rate)
            best = co.solve(step, tol=1e-7, start=best)
            shares = co.stationary(step, best.policy).values.reshape(len(self.assets), -1)
            capital, labour = shares.sum(axis=1) @ self.assets, shares.sum(axis=0) @ self.labour
            low, high = (rate, high) if capital < capital_demand(rate) * labour else (low, rate)
        return (low + high) / 2


def quantecon_rate(economy, persistence, method, rounds=30):
    """The same bisection, on QuantEcon's quickest form: sparse pairs, built once, warm starts."""
    from quantecon.markov import DiscreteDP
    from scipy import sparse

    assets, labour = economy.assets, economy.labour
    states, actions = np.divmod(np.arange(len(assets) ** 2 * len(labour)), len(assets))
    moves = sparse.kron(sparse.eye_array(len(assets)), persistence, format="csr")
    moves = sparse.csr_matrix(moves[actions * len(labour) + states % len(labour)])
    low, high, values = 0.0, 1 / economy.discount - 1, None
    for _ in range(rounds):
        rate = (low + high) / 2
        cash = np.add.outer((1 + rate) * assets, wage(rate) * labour)
        consumption = np.subtract.outer(cash, assets).ravel()
        utility = np.log(consumption, out=np.full(len(states), -np.inf), where=consumption > 0)
        model = DiscreteDP(utility, moves, economy.discount, states, actions)
        result = model.solve(method, v_init=values, epsilon=2e-7, max_iter=10**6)
        values, shares = result.v, result.mc.stationary_distributions[0].reshape(len(assets), -1)
        is_short = shares.sum(1) @ assets < capital_demand(rate) * (shares.sum(0) @ labour)
        low, high = (rate, high) if is_short else (low, rate)
    return (low + high) / 2


def report(name, theirs, ours):
    print(f"| {name} | {1000 * theirs:,.1f} | {1000 * ours:,.1f} | **{theirs / ours:.1f}×** |")


def time_stages():
    from tests.benchmarks.peers import peer_timings, tolerance
    from tests.benchmarks.solvers import certified_values, our_timing
    from tests.benchmarks.workloads import FAMILIES

    for build in savings, inventory:
        truth = certified_values(table := FAMILIES[build.__name__]())
        ours = our_timing(build, truth, tolerance(truth))
        peer = min(timing.solve for timing in peer_timings(table, truth))
        report(
            f"{build.__name__} as two stages, built in {1000 * ours.build:.0f} ms", peer, ours.solve
        )


def time_aiyagari():
    for n_assets, n_shocks in (200, 2), (250, 4):
        persistence = 0.8 * np.eye(n_shocks) + 0.2 / n_shocks
        economy = Economy(n_assets, np.linspace(0.1, 1, n_shocks), persistence)
        rate, theirs = economy.equilibrium_rate(), []
        for method in "pi", "mpi":
            quantecon_rate(economy, persistence, method, rounds=1)
            started = perf_counter()
            assert abs(quantecon_rate(economy, persistence, method) - rate) < 1e-6
            theirs.append(perf_counter() - started)
        ours = min(repeat(economy.equilibrium_rate, number=1, repeat=3))
        report(f"Aiyagari, {n_assets} assets × {n_shocks} shocks", min(theirs), ours)


def time_tensor():
    subprocess.run([sys.executable, "-m", __spec__.name, "alone"], check=True)


def time_alone():
    co.solve(tensor(20))
    started = perf_counter()
    best = co.solve(tensor())
    seconds, peak = perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"A million states: {seconds:.1f} s, {peak / 1024:.0f} MB, bound {best.error_bound:.1g}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["tensor", "stages", "aiyagari"]:
        globals()[f"time_{part}"]()
