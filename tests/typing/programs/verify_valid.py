"""Questions whose policies and values fit their model."""

from fractions import Fraction
from typing import assert_type

import catoptics as co
from catoptics.examples.robot import Charge, Task, robot
from catoptics.verify import ParametricSolution, is_equal


def recharge(charge: Charge) -> Task:
    return "search" if charge == "high" else "recharge"


def worth(charge: Charge) -> Fraction:
    return Fraction(1000 if charge == "high" else 900, 59)


def questions(discount: co.Scalar) -> None:
    step = robot(discount=discount)
    assert_type(co.is_fixpoint(step, recharge, worth), co.Verdict)
    assert_type(co.is_value(co.policy(step, recharge) >> step, worth), co.Verdict)
    assert_type(co.is_optimal(step, recharge, co.evaluate(step, recharge)), co.Verdict)
    assert_type(is_equal(step, robot()), co.Verdict)
    assert_type(co.prove(co.optimal_when(step, recharge)), co.Verdict)
    whole = co.solve_parametric(step)
    assert_type(whole, ParametricSolution[Charge, Task])
    assert_type(whole.at(Fraction(1, 2)).policy("low"), Task)
    assert_type(float(whole.breakpoints[0]), float)
    float(co.evaluate(step, recharge).formula("low"))
    float(whole.pieces[0].formula("low"))
    float(co.stationary(step, recharge).formula("low"))
    float(co.hitting(step, recharge, {"low"}).formula("high", of="steps"))
