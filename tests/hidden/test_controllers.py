"""Observed models, the belief update, and the loops that controllers close."""

from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given

import catoptics as co
from catoptics import hidden
from catoptics.examples.robot import robot
from catoptics.examples.tiger import EVEN, Growls, Moves, Sides, counting, tiger
from catoptics.hidden.pomdp.controllers import Graph
from tests.hidden.pomdps import models

ANY = models(["9/10"], ["0", "1/2", "9/10"])


@given(ANY)
def test_k_of_an_observed_model_pulls_back_a_costate_of_state_and_observation(model):
    n_states, n_observations = model.sights.shape[1:]
    costate = np.arange(n_states * n_observations, dtype=object).reshape(n_states, -1) ** 2
    q = co.K(model.step())(costate)
    for state, action in np.ndindex(model.rewards.shape):
        later = (model.after(np.eye(n_states, dtype=object)[state], action).T * costate).sum()
        assert q((state, action)) == model.rewards[state, action] + later


def test_a_sensor_that_ignores_the_action_is_a_sensor_of_the_state():
    def transition(side, move):
        ending = co.Outcome("left", reward=3, ends=move == "open left")
        return {ending: Fraction(1, 3), co.Outcome(side, reward=-1): Fraction(2, 3)}

    step = co.mdp(Sides, Moves, transition, discount=Fraction(1, 2))
    sense = co.Mark.from_matrix(Sides, Growls, [[1, 0], [Fraction(1, 4), Fraction(3, 4)]])
    forget = co.Mark.wire(Moves @ Sides, Sides, lambda pair: pair[1])
    assert hidden.observed(step, forget >> sense) == hidden.observed(step, sense)


@given(models(["9/10"], ["1/2", "9/10"]))
def test_the_update_is_bayes_rule(model):
    step = model.step()
    for observation, mass in enumerate(model.after(model.start, 0)):
        if mass.any():
            posterior = hidden.update(step, model.start, 0, observation)
            assert [posterior[x] for x in range(len(mass))] == list(mass / mass.sum())
        else:
            with pytest.raises(co.ModelError, match=f"observation {observation} is impossible"):
                hidden.update(step, model.start, 0, observation)


@given(ANY)
def test_a_closed_loop_has_the_value_of_its_controller(model):
    step, rng = model.step(), np.random.default_rng(0)
    n_actions, _, n_observations = model.sights.shape
    graph = Graph(rng.integers(n_actions, size=3), rng.integers(3, size=(3, n_observations)))
    controller = graph.controller(step.dom.forward.right, step.cod.forward.right)
    wanted = model.in_floats().controlled(*graph).ravel()
    for each in step, model.in_floats().step():
        loop = hidden.closed(each, controller)
        assert loop.sense is step.sense
        assert co.evaluate(loop).values.astype(float) == pytest.approx(wanted, abs=1e-9)


def test_a_closed_loop_is_simulated_and_has_a_long_run():
    loop = hidden.closed(tiger(), counting())
    shares = co.stationary(loop)
    # Of the doors that are opened, p² in p² + q² are the right ones.
    right, wrong = shares((2, "right")), shares((2, "left"))
    assert right / wrong == Fraction(17, 3) ** 2
    runs = co.simulate(loop, start=(0, "left"), steps=150, episodes=2000, seed=0)
    assert np.mean([run.total for run in runs]) == pytest.approx(19.371368, abs=2.5)
    assert set(runs[0].rewards) <= {-1, 10, -100}


def test_a_closed_loop_takes_symbols():
    p = sympy.Symbol("p", positive=True)
    loop = hidden.closed(tiger(p, Fraction(1, 2)), counting(1))
    # Listen once, and open: v = -1 + (110p - 100) / 2 + v / 4.
    assert sympy.simplify(co.evaluate(loop).value((0, "left")) - (220 * p - 204) / 3) == 0
    assert sympy.simplify(co.stationary(loop)((1, "right")) - p / 4) == 0


def test_merging_keeps_one_of_the_nodes_that_behave_alike():
    graph = Graph(np.array([0, 0, 1, 1, 0]), np.array([[1, 2], [0, 3], [4, 4], [4, 4], [4, 4]]))
    merged, kept = graph.merged(np.zeros(5, np.int64))
    assert (kept.tolist(), merged.successors.tolist()) == ([0, 2, 4], [[0, 1], [2, 2], [2, 2]])


STAY = co.Mark.wire(Sides @ Moves, Sides, lambda pair: pair[0])
PLAIN = co.stage(STAY, 1, 0.5)
RISKY = co.stage(
    co.Mark.kernel(Sides @ Moves, Sides, lambda _: EVEN), 1, 0.5, risk=co.risk.CVaR(0.5)
)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hidden.observed(PLAIN, lambda side: side), "needs an arrow"),
        (lambda: hidden.observed(PLAIN, STAY), "the action and the next state, Move @ Side"),
        (lambda: hidden.observed(RISKY, co.Set.id(Sides)), "Leave out risk="),
        (lambda: hidden.observed(robot(), co.Set.id(robot().cod.forward)), "'high', action 'rech"),
        (lambda: hidden.closed(PLAIN, counting()), "emits no observation"),
        (lambda: hidden.closed(tiger(), lambda node: "listen"), "needs a Controller"),
        (lambda: hidden.closed(hidden.observed(PLAIN, co.Set.id(Sides)), counting()), "Growl"),
        (lambda: hidden.Controller(counting().act, counting(1).follow, 0), "Node @ O -> Node"),
        (lambda: hidden.Controller(counting().act, counting().follow, 7), "starts there"),
        (lambda: hidden.update(tiger(), EVEN, "listen", "roar"), "'roar' is not an element"),
        (lambda: hidden.update(tiger(), {"left": 0.4}, "listen", "left"), "sum to 0.4"),
    ],
)
def test_what_does_not_fit_is_named(call, message):
    with pytest.raises(co.CatopticsError, match=message):
        call()
