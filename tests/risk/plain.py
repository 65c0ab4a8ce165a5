"""Risks and choices by their definitions, on lists, in 40 digits. Nothing of the library's."""

import itertools
from fractions import Fraction as F

import numpy as np
from mpmath import mp

import catoptics as co
from catoptics import risk

mp = mp.clone()
mp.dps = 40


def real(x):
    return mp.mpf(F(x).numerator) / F(x).denominator


def mean(lottery):
    return sum(p * x for p, x in lottery)


def entropic(aversion):
    g = real(aversion)
    return lambda lottery: -mp.log(sum(p * mp.exp(-g * x) for p, x in lottery)) / g


def cvar(level):
    """The formula of Rockafellar and Uryasev, which sorts nothing."""
    return lambda lottery: max(
        t - sum(p * max(t - x, 0) for p, x in lottery) / real(level) for _, t in lottery
    )


def intervals(width):
    """By duality: the best price for the constraint that the chances sum to 1."""
    w = real(width)
    return lambda lottery: max(
        t + sum(p * (x - t) * (1 - w if x > t else 1 + w) for p, x in lottery) for _, t in lottery
    )


def l1(radius):
    """By duality: cap the payoffs, and pay for the spread that is left."""

    def worth(lottery):
        least = min(x for _, x in lottery)
        return max(
            sum(p * min(x, cap) for p, x in lottery) - real(radius) / 2 * (cap - least)
            for _, cap in lottery
        )

    return worth


RISKS = {
    "mean": (None, mean),
    "entropic": (risk.Entropic(F(1, 2)), entropic(F(1, 2))),
    "seeking": (risk.Entropic(F(-1, 3)), entropic(F(-1, 3))),
    "cvar": (risk.CVaR(F(2, 5)), cvar(F(2, 5))),
    "l1": (risk.L1Ball(F(3, 5)), l1(F(3, 5))),
    "intervals": (risk.Intervals(relative=F(1, 4)), intervals(F(1, 4))),
}

CHOICES = {
    "best": (co.Best(), lambda _, q: max(q)),
    "logit": (co.Logit(0.5), lambda _, q: mp.log(sum(mp.exp(2 * x) for x in q)) / 2),
    "game": (co.Minimax(lambda x: x % 2), lambda x, q: min(q) if x % 2 else max(q)),
}


def table(seed, size=4, number=F, drawn=True, ending=0):
    """Rows with repeated next states, and with an ending of this many twelfths in each pair."""
    random, rows = np.random.default_rng(seed), []
    for x in range(size):
        for a in range(random.integers(1, 4)):
            count, paid = random.integers(1, 4), int(random.integers(-9, 10))
            for twelfths in random.multinomial(12 - ending - count, [1 / count] * count) + 1:
                reward = int(random.integers(-9, 10)) if drawn else paid
                y = int(random.integers(size))
                rows.append((x, a, y, number(F(int(twelfths), 12)), number(reward), False))
            rows += [(x, a, x, number(F(ending, 12)), number(paid), True)] * bool(ending)
    return rows


def backup(rows, discount, weigh, choose):
    pairs = [list(own) for _, own in itertools.groupby(rows, lambda row: row[:2])]
    pairs = [
        [(x, y, real(p), real(r), 0 if ends else real(discount)) for x, _, y, p, r, ends in own]
        for own in pairs
    ]

    def improved(values):
        q = [[] for _ in values]
        for own in pairs:
            q[own[0][0]].append(weigh([(p, r + b * values[y]) for _, y, p, r, b in own]))
        return [choose(x, each) for x, each in enumerate(q)]

    return improved


def iterated(improved, values, times):
    for _ in range(times):
        values = improved(values)
    return values


def distance(values, true):
    return max(abs(real(x) - y) for x, y in zip(values, true, strict=True))
