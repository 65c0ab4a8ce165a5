"""Mis-wirings between Euclidean spaces, between categories and between residuals."""

from typing import NewType

import catoptics as co
from catoptics import Euc, Gauss, K, Mark, R, Set
from catoptics.dp.continuous import euler, extend, linearise, return_of
from catoptics.optics.equivalence import slide

Wealth = NewType("Wealth", float)
Spending = NewType("Spending", float)
Point = NewType("Point", tuple[float, float])
X = co.Space[Wealth]("Wealth")
A = co.Space[Spending]("Spending")
Plane = co.Space[Point]("Plane", 2)
Bit = co.Finite[int]("Bit", [0, 1])


def spend(wealth: Wealth) -> Spending:
    return Spending(wealth / 2)


def keep(wealth: Wealth) -> Wealth:
    return wealth


def enjoy(spending: Spending) -> co.Real:
    return spending


move = Euc.affine(X @ A, X, 1, -1)
noisy_move = Gauss.affine(X @ A, X, 1, -1, var=1)
rule = Euc.arrow(X, A, spend)
shock = Gauss.affine(X, X, 1, var=1)
step, noisy_step = co.stage(move, discount=0.9), co.stage(noisy_move, discount=0.9)
pay = Euc.affine((X @ A) @ R, R, 0, 1, 0.9)
noisy_pay = Gauss.affine((X @ A) @ R, R, 0, 1, 0.9)
swapped_pay = Euc.affine((A @ X) @ R, R, 1, 0, 0.9)
short_pay = Gauss.affine(X @ R, R, 1, 0.9)
result_first = Euc.graph(move) >> Euc.swap(X @ A, X)

# Between spaces, even of one dimension.
rule >> rule  # rejected
move >> Euc.id(Plane)  # rejected
Euc.swap(X, A) >> move  # rejected
shock >> Gauss.id(A)  # rejected
Euc.arrow(X, A, keep)  # rejected
Gauss.arrow(X, X, spend, var=1)  # rejected
rule(Spending(1))  # rejected
shock(Point((0, 0)))  # rejected
step >> step  # rejected
co.stage(shock, reward=enjoy)  # rejected
co.policy(step, keep)  # rejected
co.evaluate(noisy_step, keep)  # rejected
K(step)(enjoy)  # rejected
co.solve(co.stage(rule))  # rejected
co.solve(step).policy(Spending(1))  # rejected
extend(co.solve(co.discretise(step, [0], [0]))).value(Spending(0))  # rejected
linearise(rule, at=Point((0, 0)))  # rejected
euler(rule, 0.1)  # rejected

# Between categories.
move >> shock  # rejected
shock @ rule  # rejected
rule >> Set.id(A)  # rejected
step >> co.stage(shock)  # rejected
co.stage(Mark.id(Bit)) @ co.stage(shock)  # rejected
co.optic(Gauss.graph(noisy_move), noisy_pay) >> co.stage(shock)  # rejected
Gauss.embed(shock)  # rejected
Mark.embed(rule)  # rejected
co.policy(step, Gauss.embed(rule))  # rejected
co.discretise(co.stage(Mark.discard(Bit @ Bit)), [0], [0])  # rejected
return_of(step, spend)  # rejected
linearise(shock, at=Wealth(0))  # rejected

# Between residuals.
co.optic(Euc.graph(move), swapped_pay)  # rejected
co.optic(Gauss.graph(noisy_move), short_pay)  # rejected
co.optic(result_first, pay)  # rejected
slide(Gauss.graph(noisy_move), shock, short_pay)  # rejected
