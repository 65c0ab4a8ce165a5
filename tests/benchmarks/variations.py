"""More families of models, and the standard ones at other sizes, seeds and numberings."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from tests.benchmarks.workloads import FAMILIES, Table, _all_pairs, _table


def replacement(n=20_000, jumps=12, discount=0.999, seed=0):
    """Keep an engine, whose mileage grows by a random step, or replace it."""
    chances = np.random.default_rng(seed).dirichlet(np.full(jumps, 4.0))
    states, renews = _all_pairs(n, 2)
    mileage = states * (1 - renews)
    targets = np.minimum(mileage[:, None] + np.arange(jumps), n - 1)
    rewards = -40 * mileage / n - 900.0 * renews
    return _table(states, renews, targets, np.tile(chances, (len(states), 1)), rewards, discount)


def tandem(room=150, discount=0.998, seed=0):
    """Two queues in a row, each with a slow and a fast server."""
    arrival = 0.2 + 0.03 * np.random.default_rng(seed).random()
    states, actions = _all_pairs(room * room, 4)
    first, second = np.divmod(states, room)
    rates = np.array([0.15, 0.35])[np.column_stack(np.divmod(actions, 2))]
    passes = (first > 0) & (second < room - 1)
    moves = [room * (first < room - 1), (1 - room) * passes, -1 * (second > 0), 0 * states]
    weights = np.column_stack([np.full(len(states), arrival), rates, 1 - arrival - rates.sum(1)])
    rewards = -first - 2.0 * second - 80 * (rates**2).sum(1)
    targets = states[:, None] + np.column_stack(moves)
    return _table(states, actions, targets, weights, rewards, discount)


def many_actions(n=2_000, n_actions=400, seed=0):
    return FAMILIES["garnet"](n, n_actions, branching=5, discount=0.98, seed=seed)


def routes(n=60_000, discount=0.99, seed=0):
    """Deterministic moves on a random graph: every policy is periodic."""
    return FAMILIES["garnet"](n, 6, branching=1, discount=discount, seed=seed)


def fishery(n=1_500, n_quotas=60, discount=0.97, seed=0):
    """Harvest a share of a stock, whose rest grows logistically under noise."""
    chances = np.random.default_rng(seed).dirichlet(np.full(9, 6.0))
    states, quotas = _all_pairs(n, n_quotas)
    left = states * (1 - quotas / n_quotas)
    grown = (left + 0.6 * left * (1 - left / n))[:, None] * np.linspace(0.8, 1.2, 9)
    targets = np.clip(np.rint(grown), 0, n - 1).astype(int)
    weights = np.tile(chances, (len(states), 1))
    return _table(states, quotas, targets, weights, np.sqrt(states - left), discount)


def many_goals(side=200, discount=0.999, seed=0):
    """A grid with 25 paying cells, whose basins compete."""
    table, random = FAMILIES["grid"](side, discount=discount), np.random.default_rng(seed)
    pays = -0.05 * random.random(side * side)
    pays[random.integers(side * side, size=25)] = random.uniform(0.3, 1, 25)
    return replace(table, rewards=pays[table.states])


def two_by_two(seed=0):
    """Two actions with two successors each: there is little to skip, and sweeps are best."""
    return FAMILIES["garnet"](50_000, 2, branching=2, seed=seed)


def tiny(seed=0):
    """Twenty states, where only Python's own overhead counts."""
    return FAMILIES["garnet"](20, 3, branching=4, discount=0.9, seed=seed)


def fifty(seed=0):
    return FAMILIES["garnet"](50, 4, branching=5, discount=0.95, seed=seed)


def hundred(seed=0):
    return FAMILIES["grid"](10, discount=0.95, seed=seed)


def ageing(n=200_000, discount=0.999):
    """A machine that ages a day at a time. Any day may renew it, and upkeep makes that likelier."""
    states, actions = _all_pairs(n, 3)
    renews = np.array([0.001, 0.02, 0.9])[actions] + 0.01 * states / n
    targets = np.column_stack([np.minimum(states + 1, n - 1), 0 * states])
    rewards = -np.sqrt(states / 100) - np.array([0, 0.5, 30])[actions]
    return _table(
        states, actions, targets, np.column_stack([1 - renews, renews]), rewards, discount
    )


def corridor(n=100_000, discount=0.99999, slip=0.0):
    """Walk left or right. Only the step into the far end pays, and there the walk stops."""
    states, actions = _all_pairs(n, 2)
    targets = np.clip(states[:, None] + np.outer(2 * actions - 1, [1, -1]), 0, n - 1)
    targets[states == n - 1] = n - 1
    weights = np.tile([1 - slip, slip], (2 * n, 1))
    rewards = (weights * (targets == n - 1)).sum(axis=1) * (states < n - 1)
    return _table(states, actions, targets, weights, rewards, discount)


def stopping(n=100_000, discount=0.99999, payoff=lambda x: 0.01 + (x == 1)):
    """Stop a fair random walk on [0, 1] and take its payoff. The last state is the end."""
    states, goes_on = _all_pairs(n + 1, 2)
    targets = np.clip(states[:, None] + np.array([1, -1]), 0, n - 1)
    targets[(goes_on == 0) | (states == n)] = n
    rewards = payoff(states / (n - 1)) * (goes_on == 0) * (states < n)
    return _table(states, goes_on, targets, np.full(targets.shape, 0.5), rewards, discount)


def routing(room=28, discount=0.995):
    """Send each arrival to one of three queues, whose servers differ."""
    states, chosen = _all_pairs(room**3, 3)
    lengths = np.column_stack(np.unravel_index(states, (room,) * 3))
    strides, has_room = (
        room ** np.arange(2, -1, -1),
        lengths[np.arange(len(states)), chosen] < room - 1,
    )
    targets = states[:, None] + np.column_stack(
        [strides[chosen] * has_room, -strides * (lengths > 0)]
    )
    weights = np.tile([0.45, 0.1, 0.2, 0.25], (len(states), 1))
    return _table(states, chosen, targets, weights, -lengths.sum(1) - 200.0 * ~has_room, discount)


def battery(levels=300, prices=60, discount=0.999):
    """Charge or discharge, under a price that wanders."""
    states, actions = _all_pairs(levels * prices, 11)
    charge, price = np.divmod(states, prices)
    after = np.clip(charge + actions - 5, 0, levels - 1)
    targets = after[:, None] * prices + np.clip(price[:, None] + np.arange(-2, 3), 0, prices - 1)
    weights = np.tile([0.1, 0.2, 0.4, 0.2, 0.1], (len(states), 1))
    rewards = (charge - after) * (10.0 + price) - 0.3 * (after - charge) ** 2
    return _table(states, actions, targets, weights, rewards, discount)


def swing(side=180, discount=0.995):
    """A pendulum with a weak motor, interpolated on a grid of angles and speeds."""
    states, actions = _all_pairs(side * side, 3)
    angle, speed = states // side * 2 * np.pi / side, (states % side / (side - 1) - 0.5) * 16
    faster = np.clip(speed + 0.05 * (15 * np.sin(angle) + 4 * (actions - 1)), -8, 8)
    row, down = np.divmod((angle + 0.05 * faster) / (2 * np.pi) * side, 1)
    column, across = np.divmod((faster / 16 + 0.5) * (side - 1), 1)
    corners = [(i, j) for i in (0, 1) for j in (0, 1)]
    targets = [(row + i) % side * side + np.minimum(column + j, side - 1) for i, j in corners]
    weights = [abs(1 - i - down) * abs(1 - j - across) for i, j in corners]
    targets, weights = np.column_stack(targets).astype(int), np.column_stack(weights)
    return _table(states, actions, targets, weights, np.cos(angle) - 0.01 * speed**2, discount)


def job_search(n=1_000, discount=0.99):
    """Accept a wage offer or wait for the next, which is near the last. Jobs end at random."""
    logs = np.linspace(-1.5, 1.5, n)
    offers = np.exp(-(np.subtract.outer(0.9 * logs, logs) ** 2) / (2 * 0.2**2))
    offers = sparse.csr_matrix(offers / offers.sum(axis=1, keepdims=True))
    works = sparse.hstack([0.05 * offers, 0.95 * sparse.eye(n)])
    waits = sparse.hstack([offers, sparse.csr_matrix((n, n))])
    states, actions = np.r_[np.repeat(range(n), 2), n : 2 * n], np.r_[[0, 1] * n, [1] * n]
    moves = sparse.vstack([waits, works], format="csr")[actions * n + states % n]
    return Table(states, actions, moves, np.where(actions, np.exp(logs[states % n]), 1.0), discount)


def epidemic(people=300, discount=0.9995):
    """Choose how far to cut contacts, knowing how many are susceptible and how many ill."""
    well, ill = np.nonzero(np.add.outer(range(people + 1), range(people + 1)) <= people)
    number = np.zeros((people + 1, people + 2), int)
    number[well, ill] = range(len(well))
    states, actions = _all_pairs(len(well), 4)
    well, ill = well[states], ill[states]
    catches, recovers = 0.6 * (1 - actions / 4) * well * ill / people**2, 0.2 * ill / people
    targets = np.column_stack([number[well - 1, ill + 1], number[well, ill - 1], states])
    weights = np.column_stack([catches, recovers, 1 - catches - recovers])
    rewards = -ill - 4.0 * (ill - people / 10).clip(0) - 3.0 * actions**2
    return _table(states, actions, targets, weights, rewards, discount)


def maintenance(parts=4, levels=10, discount=0.99):
    """Renew any set of a machine's parts. They wear independently, and share a set-up cost."""
    states, actions = _all_pairs(levels**parts, 2**parts)
    subsets = np.indices((2,) * parts).reshape(parts, -1).T
    wear = np.column_stack(np.unravel_index(states, (levels,) * parts)) * (1 - subsets[actions])
    targets = np.minimum(wear[:, None] + subsets, levels - 1) @ levels ** np.arange(parts)[::-1]
    wears = np.linspace(0.1, 0.4, parts)
    weights = np.tile(np.where(subsets, wears, 1 - wears).prod(axis=1), (len(states), 1))
    costs = 8.0 * (actions > 0) + 3.0 * subsets[actions].sum(1) + 50.0 * (wear == levels - 1).any(1)
    return _table(states, actions, targets, weights, -costs - 0.1 * wear.sum(1), discount)


def reservoir(levels=400, seasons=12, releases=40, discount=0.995):
    """Release water for a price that follows the seasons, as the random inflow does."""
    states, actions = _all_pairs(levels * seasons, releases)
    level, season = np.divmod(states, seasons)
    released, wet = np.minimum(actions, level), np.sin(2 * np.pi * season / seasons)
    inflows = np.rint(np.outer(18 + 12 * wet, np.linspace(0.4, 1.6, 7))).astype(int)
    after = np.minimum((level - released)[:, None] + inflows, levels - 1)
    targets = after * seasons + (season[:, None] + 1) % seasons
    weights = np.tile(np.array([1, 6, 15, 20, 15, 6, 1]) / 64, (len(states), 1))
    return _table(states, actions, targets, weights, (2 - wet) * np.sqrt(released), discount)


def renumbered(table, seed=0):
    """The same model with its states in a random order."""
    old = np.random.default_rng(seed).permutation(table.transitions.shape[1])
    states = np.argsort(old)[table.states]
    rows = np.argsort(states, kind="stable")
    transitions = table.transitions[rows][:, old]
    transitions.sum_duplicates()
    return replace(
        table,
        states=states[rows],
        actions=table.actions[rows],
        transitions=transitions,
        rewards=table.rewards[rows],
    )


_OTHER_SIZES = {
    "small": lambda: FAMILIES["grid"](side=27, discount=0.93, seed=5),
    "garnet": lambda: FAMILIES["garnet"](n=30_000, n_actions=12, branching=5, seed=5),
    "dense": lambda: FAMILIES["dense"](n=700, n_actions=12, seed=5),
    "grid": lambda: FAMILIES["grid"](side=190, slip=0.3, seed=5),
    "queue": lambda: FAMILIES["queue"](n=17_000, n_actions=7, seed=5),
    "savings": lambda: FAMILIES["savings"](n_assets=350, n_incomes=9, seed=5),
    "inventory": lambda: FAMILIES["inventory"](capacity=650, max_demand=55, seed=5),
}

VARIATIONS = {
    **{
        f"{name}-other": lambda make=make: renumbered(make()) for name, make in _OTHER_SIZES.items()
    },
    **{family.__name__: family for family in (replacement, tandem, many_actions, routes, fishery)},
    **{
        family.__name__: family
        for family in (many_goals, two_by_two, routing, battery, swing, ageing, epidemic)
    },
}

SMALL = {family.__name__: family for family in (tiny, fifty, hundred)}

FRESH = {family.__name__: family for family in (job_search, maintenance, reservoir)}
