"""A machine whose wear is only heard. Its controller is found, simulated and verified."""

from fractions import Fraction
from typing import Literal

import numpy as np
import pytest
import sympy as sp

import catoptics as co
from catoptics import hidden

Condition = Literal["sound", "worn"]
Task = Literal["run", "mend"]
Noise = Literal["quiet", "rattle"]

Conditions = co.Finite[Condition]("Condition", ["sound", "worn"])
Tasks = co.Finite[Task]("Task", ["run", "mend"])
Noises = co.Finite[Noise]("Noise", ["quiet", "rattle"])
WEAR, DISCOUNT = Fraction(1, 10), Fraction(9, 10)
RATTLE: dict[Condition, Fraction] = {"sound": Fraction(1, 5), "worn": Fraction(7, 10)}


def machine(price: int | sp.Expr) -> hidden.Observed[Condition, Task, Noise]:
    def transition(condition: Condition, task: Task) -> dict[Condition, Fraction]:
        if task == "mend":
            return {"sound": Fraction(1)}
        return {"sound": 1 - WEAR, "worn": WEAR} if condition == "sound" else {"worn": Fraction(1)}

    def cost(condition: Condition, task: Task) -> int | sp.Expr:
        return price if task == "mend" else 3 if condition == "worn" else 0

    def listen(condition: Condition) -> dict[Noise, Fraction]:
        return {"rattle": RATTLE[condition], "quiet": 1 - RATTLE[condition]}

    seen = co.mdp(Conditions, Tasks, transition, cost=cost, discount=DISCOUNT, name="machine")
    return hidden.observed(seen, co.Mark.kernel(Conditions, Noises, listen))


def least_cost_on_a_grid_of_beliefs() -> float:
    worn = np.linspace(0, 1, 4001)
    value = np.zeros_like(worn)
    later = worn + 0.1 * (1 - worn)
    for _ in range(250):
        run = 3 * worn
        for if_sound, if_worn in [(0.2, 0.7), (0.8, 0.3)]:
            chance = if_sound * (1 - later) + if_worn * later
            run = run + 0.9 * chance * np.interp(if_worn * later / chance, worn, value)
        value = np.minimum(run, 4 + 0.9 * value[0])
    return float(value[0])


def test_the_controller_costs_what_the_bounds_say() -> None:
    step = machine(4)
    best = hidden.solve(step, "sound", tol=1e-4)
    assert best.upper == pytest.approx(least_cost_on_a_grid_of_beliefs(), abs=2e-4)
    assert best.policy({"sound": 0.1, "worn": 0.9}) == "mend"

    loop = hidden.closed(step, best.controller)
    first: tuple[int, Condition] = best.controller.start, "sound"
    assert best.lower <= co.evaluate(loop).value(first) <= best.upper

    runs = co.simulate(loop, start=first, steps=100, episodes=2_000, seed=0)
    assert abs(runs.totals.mean() - best.upper) < 4 * runs.totals.std() / np.sqrt(2_000)

    moves = best.to_frame().set_index(["node", "observation"])
    assert moves.next_node[0, "rattle"] == best.controller.follow((0, "rattle"))


def test_mending_does_not_pay_in_the_last_period() -> None:
    plan = hidden.solve_horizon([machine(4)] * 3).to_frame()
    last = plan[plan.period == 2]
    assert (list(last.action), list(last.value)) == (["run", "run"], [0, 3])


def test_mending_at_each_rattle_beats_never_mending_below_a_price() -> None:
    price = sp.Symbol("price", positive=True)
    Nodes = co.Finite[Task]("Node", ["run", "mend"])

    def follow(read: tuple[Task, Noise]) -> Task:
        return "mend" if read == ("run", "rattle") else "run"

    jumpy = hidden.Controller(
        co.Set.arrow(Nodes, Tasks, lambda node: node),
        co.Set.arrow(Nodes @ Noises, Nodes, follow),
        start="run",
    )
    cost = co.evaluate(hidden.closed(machine(price), jumpy)).formula(("run", "sound"))

    sound, worn = sp.symbols("sound worn")
    mend = price + DISCOUNT * sound
    if_sound, if_worn = (mend + 4 * sound) / 5, (7 * mend + 3 * worn) / 10
    equations = [
        sound - DISCOUNT * ((1 - WEAR) * if_sound + WEAR * if_worn),
        worn - 3 - DISCOUNT * if_worn,
    ]
    assert co.prove(sp.Eq(cost, sp.solve(equations, [sound, worn])[sound])).proved

    never = Fraction(270, 19)  # 0.9 * 0.1 * 30 / (1 - 0.9 * 0.9)
    assert co.prove(cost < never, given=price <= 5).proved
    assert co.prove(cost < never).refuted
