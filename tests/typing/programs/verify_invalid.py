"""Questions whose policies and values belong to another model."""

import catoptics as co
from catoptics.examples.gridworld import Cell, Move, gridworld
from catoptics.examples.robot import Charge, Task, robot
from catoptics.verify import is_equal


def recharge(charge: Charge) -> Task:
    return "recharge"


def upward(cell: Cell) -> Move:
    return "U"


def distance(cell: Cell) -> int:
    return sum(cell)


co.is_optimal(robot(), upward)  # rejected
co.optimal_when(gridworld(), recharge)  # rejected
co.is_value(robot(), recharge, distance)  # rejected
is_equal(robot(), gridworld())  # rejected
co.solve_parametric(robot()).pieces[0].policy((0, 0))  # rejected
co.evaluate(robot(), recharge).formula((0, 0))  # rejected
co.evaluate(robot(), recharge).value("low").diff()  # rejected
co.hitting(robot(), recharge, {"low"}).formula("high", of="bias")  # rejected
