"""Known answers, and a brute-force solver that shares no code with the library."""

import json
from collections import defaultdict
from fractions import Fraction
from itertools import product
from pathlib import Path

DATA = Path(__file__).parent / "data"
REFERENCE = json.loads((DATA / "reference.json").read_text())
AWKWARD = json.loads((DATA / "awkward.json").read_text())
LONG_RUN = json.loads((DATA / "long_run.json").read_text())


def exact(texts):
    return [Fraction(text) for text in texts]


def grouped(rows):
    """State -> action -> [(next state, probability, reward, ends)]."""
    table = defaultdict(lambda: defaultdict(list))
    for state, action, result, probability, reward, *ends in rows:
        table[state][action].append((result, Fraction(probability), Fraction(reward), any(ends)))
    return table


def policy_value(table, policy, discount):
    """Each state's total by Gaussian elimination; `None` where a loop that pays never ends."""
    moves = {x: [m for m in table[x][policy(x)] if m[1]] for x in table}
    reward = {x: sum(p * r for _, p, r, _ in moves[x]) for x in table}
    reach = {x: {x} | {y for y, _, _, ends in moves[x] if not ends} for x in table}
    for middle, x in product(table, repeat=2):
        if middle in reach[x]:
            reach[x] |= reach[middle]
    leaks = {x for x in table if discount < 1 or any(ends for *_, ends in moves[x])}
    endless = {x for x in table if all(x in reach[y] and y not in leaks for y in reach[x])}
    doomed = {x for x in table if any(reward[y] for y in reach[x] & endless)}
    unknowns = [x for x in table if x not in endless | doomed]
    system = [[Fraction(x == y) for y in unknowns] + [reward[x]] for x in unknowns]
    for row, x in zip(system, unknowns, strict=True):
        for y, p, _, ends in moves[x]:
            if not ends and y in unknowns:
                row[unknowns.index(y)] -= discount * p
    for k, pivot in enumerate(system):
        pivot[:] = [entry / pivot[k] for entry in pivot]
        for row in system:
            if row is not pivot:
                row[:] = [a - row[k] * b for a, b in zip(row, pivot, strict=True)]
    values = {x: row[-1] for x, row in zip(unknowns, system, strict=True)}
    return {x: None if x in doomed else values.get(x, Fraction(0)) for x in table}


def all_policy_values(table, discount):
    for actions in product(*table.values()):
        yield policy_value(table, dict(zip(table, actions, strict=True)).get, discount)


def optimal_values(table, discount):
    """The best over every deterministic policy that has a value; `None` where none has."""
    values = list(all_policy_values(table, discount))
    return {x: max((v[x] for v in values if v[x] is not None), default=None) for x in table}


NEARLY_ONE = 1 - Fraction(1, 10**80)


def gains_and_biases(values):
    """From values at the discounts `NEARLY_ONE` and its square, to about 40 digits."""
    (one, two), gaps = values, (1 - NEARLY_ONE, 1 - NEARLY_ONE**2)
    gains = {x: (one[x] - two[x]) / (1 / gaps[0] - 1 / gaps[1]) for x in one}
    return gains, {x: one[x] - gains[x] / gaps[0] for x in one}
