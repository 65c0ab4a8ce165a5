"""Posing a flow's problem as that of a discrete model, and reading the answer back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

import numpy as np

from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import ConvergenceError, ModelError, NoValueError, WiringError
from catoptics.core.objects import Ob
from catoptics.core.scalars import (
    Numbers,
    brief,
    floats,
    in_common,
    is_float,
    is_symbolic,
    numbers,
    symbols,
)
from catoptics.core.tables import Table, tabulate
from catoptics.dp.choices import Logit, Minimax
from catoptics.dp.long_run import Gains, LongRun
from catoptics.dp.solution import Optimum, Result
from catoptics.models.flows import RateFlow
from catoptics.models.flows.interface import SomeFlow
from catoptics.models.pairs import Pairs
from catoptics.numerics.groups import Groups
from catoptics.numerics.layers import Layer
from catoptics.numerics.sparse import row_of
from catoptics.semantics.quadratic.optimum import TwoAnswersError
from catoptics.semantics.tables.choice import Best, ChoiceRule

D = TypeVar("D")
X = TypeVar("X")


class PerTime(ChoiceRule):
    """A rule, applied to rates of payoff. The HJB equation is then `rule(G_a v) = 0`.

    A q-value is `v + G_a v / pace`, and the rule commutes with adding a constant. So it is given
    the q-values times their state's pace.
    """

    def __init__(self, rule: ChoiceRule, paces: Numbers) -> None:
        self.rule, self._paces = rule, paces
        self.is_exact, self.is_convex = rule.is_exact, rule.is_convex
        self.is_lawful, self.is_pure = rule.is_lawful, rule.is_pure

    def _like(self, q: Numbers) -> Numbers:
        return floats(self._paces) if is_float(q) else self._paces

    def weigh(self, q: Numbers, states: Groups) -> tuple[Numbers, Numbers]:
        values, chances = self.rule.weigh(q * states.spread(paces := self._like(q)), states)
        return values / paces, chances

    def choose(
        self, q: Numbers, states: Groups, keep: Layer | None, margin: float
    ) -> tuple[Layer, Numbers]:
        paces = self._like(q)
        policy, values = self.rule.choose(q * states.spread(paces), states, keep, margin)
        bonuses = None if policy.reward is None else policy.reward / paces
        return policy.paying(bonuses), values / paces

    def next_policy(self, present: Layer, greedy: Layer) -> Layer:
        return self.rule.next_policy(present, greedy)

    def merits(self, q: Numbers, states: Groups) -> Numbers:
        return self.rule.merits(q, states)

    def log_chances(self, q: Numbers, states: Groups) -> Numbers:
        return self.rule.log_chances(q * states.spread(self._like(q)), states)

    def reach(self, states: Groups) -> float:
        return self.rule.reach(states) / float(self._paces.min())

    def __repr__(self) -> str:
        return repr(self.rule)


def _is_scale_free(choice: object) -> bool:
    """Whether only the sign of each action's advantage matters. A slip is left to `Tables`."""
    return type(choice) in (Best, Minimax) or not isinstance(choice, ChoiceRule)


def per_time(choice: ChoiceRule, states: Ob[X], paces: Numbers) -> ChoiceRule:
    """The rule for a flow's step, given the pace of each state, or one for all."""
    if type(choice) is Logit and len(paces) == 1:
        return Logit(choice.scale / float(paces[0]))
    if _is_scale_free(choice):
        return choice
    return PerTime(choice.on(states), np.resize(paces, len(states)))


def discounted(
    flow: SomeFlow, choice: ChoiceRule, solver: Callable[[SomeArrow, ChoiceRule], Result]
) -> Result:
    """What a solver finds for the model and the rule whose Bellman equation is the HJB equation."""
    require_actions(flow, "evaluate")
    paces = None
    if not isinstance(flow, RateFlow):
        step = flow.step
    elif _is_scale_free(choice):
        step, paces = flow.step, flow.paces
    else:
        pairs = Pairs.of(step := flow.at(paces := flow.state_paces))
        choice = per_time(choice, pairs.states, paces[pairs.starts[:-1]])
    try:
        with totalling(flow):
            found = solver(step, choice)
    except ConvergenceError as failure:
        if isinstance(failure.best, Optimum):
            failure.best = replace(failure.best, _paces=paces)
        raise
    return flow.read(replace(found, _paces=paces))


def require_actions(flow: SomeFlow, instead: str) -> None:
    if flow.is_closed:
        raise WiringError(f"{flow!r} has no actions to choose. Use {instead}")


@contextmanager
def totalling(flow: SomeFlow) -> Iterator[None]:
    """Say what to do about a total that is not finite."""
    try:
        yield
    except TwoAnswersError as fault:
        raise TwoAnswersError(fault.args[0]) from None
    except ConvergenceError as failure:
        failure.best = failure.best and flow.read(failure.best)
        raise
    except NoValueError as fault:
        if not isinstance(flow, RateFlow):  # The fault is worded for a step that no user wrote.
            cause = "a part of the state grows too fast for the discount rate, or growth pays"
            if flow.discount_rate == 0:
                cause = "noise or a constant may be paid for ever. Give a positive discount_rate"
            raise NoValueError(f"{flow} has no finite value: {cause}") from fault
        if flow.discount_rate != 0:
            raise
        raise NoValueError(
            f"{fault}. A discount rate of 0 means the total. Give a positive discount_rate, or for "
            "the payoff per unit of time, use solve_average or evaluate_average"
        ) from None


def averaged(flow: RateFlow[D, X]) -> SomeArrow:
    """The model whose gain per step is the flow's per unit of time: a tick pays the whole rate."""
    if flow.discount_rate != 0:
        raise ModelError(
            f"the average is for a flow that does not discount, and {flow} has a discount rate of "
            f"{brief(flow.discount_rate)}. Leave it at 0. For the discounted total, use solve"
        )
    if (ends := flow.generator.ends).any():
        place = flow.generator.place(row_of(flow.generator.matrix.starts, int(np.argmax(ends))))
        raise ModelError(
            f"the average is for a flow that never ends, and {flow} may end at {place}. Lead that "
            "jump to a state that stays put and pays 0, or to the start. For the total, use solve"
        )
    return flow.uniformised(flow.pace, pays_rates=True)


def on_average(flow: RateFlow[D, X], solver: Callable[[SomeArrow], Gains[X]]) -> Gains[X]:
    """What a solver finds for `averaged(flow)`, with the bias summed over time and not ticks."""

    def timed(found: Gains[X]) -> Gains[X]:
        def bias() -> Table[X]:
            ticks = tabulate(states := flow.generator.cod, found.bias, "the bias")
            times = np.divide(*in_common(ticks, numbers([flow.pace])))
            if symbols(times):  # The pace cancels.
                times = numbers(x.factor() if is_symbolic(x) else x for x in times.tolist())
            return Table(states, times)

        if isinstance(found, LongRun):  # Its q-values come from a step that pays for one tick.
            step, paces = flow.uniformised(flow.pace), numbers([flow.pace])
            return replace(found, _find_bias=bias, _step=step, _relative=None, _paces=paces)
        return replace(found, _find_bias=bias)

    try:
        return timed(solver(averaged(flow)))
    except ConvergenceError as failure:
        failure.best = timed(failure.best) if isinstance(failure.best, Gains) else failure.best
        raise
