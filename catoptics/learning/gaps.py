"""How far a policy's exact value is from the optimum, averaged over the start states.

>>> import catoptics as co
>>> rows = [("ill", "rest", "well", 1, 0), ("ill", "work", "ill", 1, 0),
...         ("well", "work", "well", 1, 1)]
>>> judge = Judge(co.from_transitions(rows, discount=0.5), start="ill")
>>> round(judge.optimum, 9), round(judge.gap(("work", "work")), 9)
(1.0, 1.0)
"""

import math

import numpy as np

from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import NoValueError
from catoptics.core.scalars import floats
from catoptics.dp.methods import evaluate, solve
from catoptics.dp.solution import Evaluation
from catoptics.models.pairs import Pairs
from catoptics.models.policies import policy
from catoptics.numerics.solvers.chains import reached
from catoptics.optics.blocks import blocks
from catoptics.simulation.mass import starting


class Judge:
    """A model, solved once. A policy is given as its action in each state, in their order."""

    def __init__(self, model: SomeArrow, start: object) -> None:
        self._model, self._best = model, solve(model)
        self.pairs = Pairs.of(model)
        self._start = starting(self.pairs.states, start).canonical()
        self.optimum = self._from_start(self._best)
        self._known: dict[tuple[object, ...], float] = {}

    def gap(self, actions: tuple[object, ...]) -> float:
        """It is infinite if, with no discount, the policy may go on losing for ever."""
        if actions not in self._known:
            sign = self._model.sign
            try:
                value = self._value(dict(zip(self.pairs.states, actions, strict=True)))
            except NoValueError:
                value = -sign * math.inf
            is_rounding = math.isclose(value, self.optimum, rel_tol=1e-14)
            self._known[actions] = 0.0 if is_rounding else max(0.0, sign * (self.optimum - value))
        return self._known[actions]

    def _value(self, choices: dict[object, object]) -> float:
        try:
            return self._from_start(evaluate(self._model, choices))
        except NoValueError:  # The states with no value may be out of reach, and then do not count.
            met = {state: choices[state] for state in self._reached(choices)}
            mended = {state: self._best.policy(state) for state in choices} | met
            return self._from_start(evaluate(self._model, mended))

    def _reached(self, choices: dict[object, object]) -> list[object]:
        loop: SomeArrow = policy(self._model, choices) >> self._model
        moves = blocks(loop).W
        is_reached = reached(moves.keeping(floats(moves.weights) > 0), self._start.array()[0])
        return self.pairs.states.labels(np.flatnonzero(is_reached))

    def _from_start(self, result: Evaluation[object]) -> float:
        return float(floats(self._start.weights) @ floats(result.values[self._start.columns]))
