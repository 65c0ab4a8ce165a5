"""What one does with a model. Each function does it, and checks the answer."""

import inspect
import io
import math
from fractions import Fraction
from functools import partial

import pandas as pd
import sympy as sp
from pytest import approx

import catoptics as co
from catoptics import hidden
from tests.combinations.kinds import x

PERIODS = 14
"""At a discount of 1/2, later periods are worth under 1e-3 of the total."""


def is_near(kind, found, expected, accuracy=0):
    """A model's symbol is a factor on its payoffs."""
    return float(sp.S(found).subs(x, 1)) == approx(expected, rel=max(accuracy, kind.accuracy))


def on_grid(kind, function):
    """Given as much of the kind's grid as the function takes."""
    taken = inspect.signature(function).parameters
    grid = {name: part for name, part in kind.grid.items() if {name, "options"} & set(taken)}
    return partial(function, **grid)


def acting(kind, discounts=True):
    model = kind.build(1, discounts)
    return (model,) if kind.policy is None else (model, kind.policy)


def solved(kind, **options):
    if kind.is_hidden and not options:
        return hidden.solve(kind.model(), kind.start, tol=1e-9)
    return co.solve(kind.model(), **kind.grid, **options)


def solve(kind):
    assert is_near(kind, solved(kind).value(kind.start), kind.worth)


def named_algorithms(kind):
    for name in "value", "policy", "modified_policy", "q_value":
        best = getattr(co, f"{name}_iteration")(kind.model(), **kind.grid)
        assert is_near(kind, best.value(kind.start), kind.worth)


def logit(kind):
    """Each choice among n actions gains at most log n, and the discounted choices number 2."""
    soft = solved(kind, choice=co.Logit(1))
    most = 2 * math.log(len(soft.actions(kind.start)))
    assert kind.worth + 1e-3 < soft.value(kind.start) < kind.worth + most


def minimax(kind):
    """The opponent's best move in the target is never to mend."""
    played = solved(kind, choice=co.Minimax(kind.target))
    assert played.value(kind.start) < 0.9 * kind.worth
    assert co.evaluate(kind.model(), played.policy).value(kind.start) == approx(
        played.value(kind.start)
    )


def horizon(kind):
    solver = hidden.solve_horizon if kind.is_hidden else co.solve_horizon
    plan = solver([kind.model()] * PERIODS, **kind.grid)
    assert is_near(kind, plan[0].value(kind.start), kind.worth, 1e-3)


def average(kind):
    assert is_near(
        kind, on_grid(kind, co.solve_average)(kind.build(1, False)).gain(kind.start), kind.gain
    )


def budgets(kind):
    def within(limit):
        mending = co.Budget(lambda pair: "mend" in pair[1], at_most=limit)
        return co.solve_constrained(kind.model(), [mending], start=kind.start)

    loose, tight = within(2), within(0.1)
    assert is_near(kind, loose.total, kind.worth) and loose.multipliers == (0,)
    assert tight.total < kind.worth and tight.spent == approx([0.1])


def differentiate(kind):
    """The value is in proportion to a factor on every payoff."""
    slopes = co.differentiate(lambda scale: kind.build(scale[0], True), at=[Fraction(1)])
    assert is_near(kind, slopes.value(kind.start)[0], kind.worth)


def evaluate(kind):
    assert is_near(kind, on_grid(kind, co.evaluate)(*acting(kind)).value(kind.start), kind.worth)


def evaluate_average(kind):
    gains = on_grid(kind, co.evaluate_average)(*acting(kind, discounts=False))
    assert is_near(kind, gains.gain(kind.start), kind.gain)


def verify(kind):
    if kind.policy is None:
        assert co.is_value(kind.model(), kind.value or [0]).proved
        assert co.is_value(kind.model(), kind.value[::-1]).refuted
        return
    is_optimal = partial(co.is_optimal, kind.model(), **kind.domain)
    assert is_optimal(kind.policy, kind.value).proved
    assert is_optimal(kind.rival, kind.value).refuted


def simulate(kind):
    model, *policy = acting(kind)
    length = {"time": 10} if isinstance(model, co.Flow) else {"steps": PERIODS}
    totals = co.simulate(model, *policy, start=kind.start, episodes=900, seed=0, **length).totals
    assert totals.mean() == approx(kind.total or kind.worth, abs=4 * totals.std() / 30)


def stationary(kind):
    assert is_near(kind, co.stationary(*acting(kind)).total(kind.target), kind.share)


def hitting(kind):
    assert is_near(kind, co.hitting(*acting(kind), kind.target).steps(kind.start), kind.wait)


def draw(kind):
    picture = co.draw(kind.model()).tikz
    assert any(name in picture for name in ("Machine", "Place", "Output"))


def write_csv(kind):
    """A model reads back with its value, and a plan is a table of values."""
    co.write_csv(model := kind.model(), file := io.StringIO())
    file.seek(0)
    if isinstance(model, co.Plan):
        assert pd.read_csv(file).value[0] == approx(kind.worth)
        return
    discount = {"discount_rate": 1} if isinstance(model, co.Flow) else {"discount": 0.5}
    assert is_near(kind, co.solve(co.read_csv(file, **discount)).value(str(kind.start)), kind.worth)


def simulator(kind):
    env = co.simulator(kind.model(), start=kind.start)
    state, _ = env.reset(seed=0)
    total = 0
    for _ in range(2_000):
        label = env.states.label(state)
        action = kind.policy(label) if callable(kind.policy) else kind.policy[label]
        state, reward, *_ = env.step(env.actions.index(action))
        total += reward
    assert total / 2_000 == approx((kind.total or kind.worth) * 5 / 12.4, rel=0.1)


SOLVING = {
    "`solve`": solve,
    "Named algorithms": named_algorithms,
    "`Logit`": logit,
    "`Minimax`": minimax,
    "`solve_horizon`": horizon,
    "`solve_average`": average,
    "Budgets": budgets,
    "`differentiate`": differentiate,
}
USING = {
    "`evaluate`": evaluate,
    "`evaluate_average`": evaluate_average,
    "Verifier": verify,
    "`simulate`": simulate,
    "`stationary`": stationary,
    "`hitting`": hitting,
    "`draw`": draw,
    "`write_csv`": write_csv,
    "`simulator`": simulator,
}
