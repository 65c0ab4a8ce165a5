"""Mis-wirings in Stoch, and between it and Euc, Gauss and Mark."""

from typing import NewType

import catoptics as co
from catoptics import Euc, Mark, Stoch

Wealth = NewType("Wealth", float)
Spending = NewType("Spending", float)
W, A = co.Space[Wealth]("Wealth"), co.Space[Spending]("Spending")
Job = co.Finite[str]("Job", ["idle", "employed"])
X = W @ Job


def spend(wealth: Wealth, shock: float) -> Spending:
    return Spending(wealth * shock)


def keep(state: tuple[Wealth, str]) -> Wealth:
    return state[0]


def halve(state: tuple[Wealth, str]) -> Spending:
    return Spending(state[0] / 2)


def enjoy(wealth: Wealth) -> co.Real:
    return wealth


coin = [0, 1], [0.5, 0.5]
hire = Mark.id(Job)
rule = Stoch.arrow(W, A, spend, noise=coin)
step = co.stage(Stoch.arrow(X @ A, X, lambda pair: pair[0]), discount=0.9)

rule >> rule  # rejected
Stoch.arrow(W, W, spend, noise=coin)  # rejected
Stoch.arrow(W, A, spend)  # rejected
Stoch.arrow(X, W, keep, noise=coin)  # rejected
Stoch.arrow(W, A, spend, noise=0.1)  # rejected
rule(Spending(1))  # rejected
rule(Wealth(1)).expect(enjoy)  # rejected
Stoch.id(W) @ hire  # rejected
rule >> Euc.id(A)  # rejected
Mark.embed(rule)  # rejected
step >> co.stage(Stoch.embed(hire) @ Stoch.id(W))  # rejected
step >> co.stage(Mark.id(X))  # rejected
co.policy(step, keep)  # rejected
co.simulate(step, keep, start=(Wealth(1), "idle"), steps=1)  # rejected
co.simulate(step, halve, start=Wealth(1), steps=1)  # rejected
