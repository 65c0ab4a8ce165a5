"""A queue in continuous time, whose server may hurry for only a share of the time."""

from typing import Literal

import numpy as np
import pytest
from scipy.optimize import linprog

import catoptics as co

Speed = Literal["slow", "fast"]

ROOM, ARRIVALS, HURRY = 8, 3.0, 0.25
SERVICE: dict[Speed, float] = {"slow": 2.5, "fast": 6.0}
Length = co.Finite[int]("Length", range(ROOM + 1))
Speeds = co.Finite[Speed]("Speed", SERVICE)


def jumps(pair: tuple[int, Speed]) -> dict[int, float]:
    length, speed = pair
    rates = {length + 1: ARRIVALS, length - 1: SERVICE[speed]}
    return {to: rate for to, rate in rates.items() if to in Length}


def queue() -> co.RateModel[int, Speed]:
    return co.flow(co.rates(Length @ Speeds, Length, jumps), cost=lambda pair: pair[0])


def test_the_budgeted_queue_is_the_optimum_of_its_linear_program() -> None:
    energy = co.Budget[int, Speed](lambda pair: pair[1] == "fast", at_most=HURRY, name="energy")
    kept = co.solve_constrained(queue(), [energy], start=0, average=True)

    pairs = [(length, speed) for length in Length for speed in Speeds]
    balance = np.zeros((ROOM + 1, len(pairs)))
    for column, pair in enumerate(pairs):
        for to, rate in jumps(pair).items():
            balance[[to, pair[0]], column] += rate, -rate
    program = linprog(
        [length for length, _ in pairs],
        A_ub=[[float(speed == "fast") for _, speed in pairs]],
        b_ub=[HURRY],
        A_eq=np.vstack([balance, np.ones(len(pairs))]),
        b_eq=[0] * (ROOM + 1) + [1],
    )
    assert kept.total == pytest.approx(program.fun)
    assert kept.multipliers[0] == pytest.approx(-program.ineqlin.marginals[0])

    shares = co.stationary(queue(), kept.policy)
    assert shares.total(lambda length: kept.policy(length)["fast"]) == pytest.approx(HURRY)
    assert co.evaluate_average(queue(), kept.policy).gain(0) == pytest.approx(program.fun)

    run = co.simulate(queue(), kept.policy, start=0, time=5_000, seed=0)
    assert run.total / 5_000 == pytest.approx(program.fun, rel=0.1)

    hurries = kept.to_frame().query("action == 'fast'")
    assert hurries.chance @ hurries.state.map(shares) == pytest.approx(HURRY)
