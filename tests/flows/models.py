"""Flows for the tests, each beside its dense arrays."""

import json
from fractions import Fraction as F
from pathlib import Path
from typing import NamedTuple

import numpy as np

import catoptics as co

CASES = json.loads((Path(__file__).parents[1] / "data" / "rates.json").read_text())


def rounded(text):
    return float(F(text))


def stiff_repair(number, discount_rate=None):
    case = CASES["stiff_repair"]["parameters"]
    table = {(row["state"], row["action"]): row for row in case["table"]}
    Wear, Job = co.Finite("Wear", range(5)), co.Finite("Job", dict.fromkeys(a for _, a in table))

    def jumps(pair):
        listed = table[pair]["jumps"]
        return {co.Outcome(j["to"], number(j["lump"])): number(j["rate"]) for j in listed}

    return co.flow(
        co.rates((Wear @ Job).where(table.__contains__), Wear, jumps),
        lambda pair: number(table[pair]["reward_rate"]),
        number(case["discount_rate"] if discount_rate is None else discount_rate),
    )


class Drawn(NamedTuple):
    """A flow with two actions. Its arrays are indexed by state, action and next state."""

    flow: co.RateFlow
    rates: np.ndarray
    alive: np.ndarray
    pay: np.ndarray
    """The rate of reward, lump sums included."""

    def advantages(self, values):
        """`G_a v`, from its definition."""
        leaving = self.rates.sum(axis=2) + self.flow.discount_rate
        return self.pay + (self.rates * self.alive) @ values - leaving * values[:, None]

    def closed(self, chances):
        """The generator among the states that are alive, and the rate of reward, of a policy."""
        onward = np.einsum("xa,xay->xy", chances, self.rates * self.alive)
        leaving = (chances * self.rates.sum(axis=2)).sum(axis=1)
        return onward - np.diag(leaving), (chances * self.pay).sum(axis=1)


def drawn(seed, discount_rate, number=float, *, size=4, decades=1, ends=False):
    """Every state leads to the next one, and to some others."""
    rng, shape = np.random.default_rng(seed), (size, 2, size)
    has_jump = (rng.random(shape) < 0.4) | np.roll(np.eye(size, dtype=bool), 1, 1)[:, None]
    convert = np.vectorize(number, otypes=[float if number is float else object])
    rates = convert(has_jump * 10 ** rng.uniform(-decades, decades, shape))
    lumps, pay = convert(rng.integers(-2, 3, shape) / 1), convert(rng.normal(size=shape[:2]))
    alive = rng.random(shape) >= 0.2 * ends
    X, A = co.Finite("X", range(size)), co.Finite("A", range(2))

    def jumps(pair):
        return {co.Outcome(y, lumps[pair][y], not alive[pair][y]): rates[pair][y] for y in X}

    flow = co.flow(co.rates(X @ A, X, jumps), pay, number(discount_rate))
    return Drawn(flow, rates, alive, pay + (rates * lumps).sum(axis=2))


def mixed(flow, seed=0):
    """A policy that draws its actions, and its chances."""
    states = flow.generator.cod
    chances = np.random.default_rng(seed).dirichlet([1, 1], len(states))
    return co.Mark.from_matrix(states, co.Finite("A", range(2)), chances), chances
