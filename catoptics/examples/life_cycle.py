"""A life of 60 years: 40 of risky work on a hump-shaped wage, and then a pension.

`plot_profiles(life_cycle())` shows wealth peak at retirement.
"""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

import catoptics as co
from catoptics import Mark, shocks
from catoptics.dp.continuous import Between, StochModel
from catoptics.examples.income_fluctuation import State, household

if TYPE_CHECKING:
    from matplotlib.axes import Axes

AGES, RETIREMENT = np.arange(60), 40
WAGES = np.where(AGES < RETIREMENT, np.exp(0.05 * AGES - 0.001 * AGES**2), 0.7)
SURVIVAL = 1 - 0.0005 * np.exp(0.09 * AGES)
LABOUR = shocks.rouwenhorst(7, rho=0.95, std=0.15, of=np.exp, name="Labour")


def years() -> tuple[list[StochModel[State, float]], list[Between[State]]]:
    """The model of each year, and what may be spent in it."""
    moves = [LABOUR if age < RETIREMENT - 1 else Mark.id(LABOUR.dom) for age in AGES]
    each = [household(0.03, WAGES[t], 0.96 * SURVIVAL[t], moves[t]) for t in AGES]
    return [step for step, _ in each], [budget for _, budget in each]


def life_cycle() -> co.GridPlan[State, float]:
    steps, budgets = years()
    return co.solve_horizon(steps, states=400 * np.linspace(0, 1, 500) ** 3, actions=budgets)


def age_profiles(plan: co.GridPlan[State, float]) -> dict[str, NDArray[np.float64]]:
    """The means at each age, among 10,000 people who begin with nothing and live to the end."""
    people = co.simulate(plan, start=(0.0, 1.0), episodes=10_000, seed=0)
    assets, labour = np.mean([person.states[:-1] for person in people], axis=0).T
    spending = np.mean([person.actions for person in people], axis=0)
    return {"assets": assets, "income": WAGES * labour, "consumption": spending}


def plot_profiles(plan: co.GridPlan[State, float]) -> "Axes":
    from catoptics.pictures import plot_trajectory

    profiles = age_profiles(plan)
    ax = plot_trajectory(np.transpose(list(profiles.values())).tolist(), names=list(profiles))
    ax.set(xlabel="years since starting work", ylabel="mean, in starting wages")
    return ax
