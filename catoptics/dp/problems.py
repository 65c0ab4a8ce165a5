"""The semantics and the criterion that a model gets, by the kind of its value functions."""

from typing import Any

from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import WiringError
from catoptics.core.finite import I
from catoptics.core.wiring import KEEP_LEFT
from catoptics.dp import finite, flows
from catoptics.dp.continuous.regulators import least_cost
from catoptics.dp.criteria.interface import Criterion
from catoptics.dp.solution import Result
from catoptics.dp.solving import Run
from catoptics.models.flows.interface import Flow, SomeFlow
from catoptics.models.pairs import check_loop, check_model, states_and_actions
from catoptics.models.stages import backward_pass, forward_pass
from catoptics.optics.backup import is_tabular
from catoptics.optics.construction import optics_of
from catoptics.optics.continuous import EuclideanOptics
from catoptics.optics.stages import require_one_payoff
from catoptics.semantics.interface import Semantics
from catoptics.semantics.quadratic.forms import Quadratics
from catoptics.semantics.tables.choice import BEST, Best, ChoiceRule
from catoptics.semantics.tables.tables import Tables
from catoptics.semantics.tables.utilities import in_logs


def prepared(step: SomeArrow, choice: ChoiceRule = BEST) -> Semantics[Any, Any]:
    """Here the algorithms forget how values and policies are held."""
    states_and_actions(step)
    require_one_payoff(step)
    if is_tabular(step):
        return in_logs(Tables.of(step, choice))
    if not isinstance(optics_of(step), EuclideanOptics):
        raise WiringError(
            f"{step.signature} is neither finite nor Euclidean, so there is no way to choose its "
            "actions. Give it a Semantics and a Criterion of your own"
        )
    if type(choice) is not Best:
        raise WiringError(f"choice={choice!r} needs finitely many actions. Use discretise")
    return Quadratics(step)


def without_choice(loop: SomeArrow) -> SomeArrow:
    """A loop as a model with one action, so that it is solved with the same care."""
    optics = optics_of(loop)
    check_loop(loop)
    require_one_payoff(loop)
    category, states = optics.forward.category, loop.dom.forward
    no_choice = forward_pass(category.generator(states @ I, states, KEEP_LEFT, "wire"), False)
    step: SomeArrow = optics.optic(no_choice, backward_pass(category, I, None, 1, None)) >> loop
    return step


def posed(step: SomeArrow, choice: ChoiceRule, is_to_the_end: bool) -> Criterion[Any, Any]:
    """An iteration that is only stepped through need not have a limit."""
    check_model(step)
    if isinstance(model := prepared(step, choice), Tables):
        return finite.well_posed(model) if is_to_the_end else finite.criterion(model)
    assert isinstance(model, Quadratics)
    return least_cost(model, None if is_to_the_end else False)


def solved(
    step: SomeArrow | SomeFlow,
    run: Run,
    choice: ChoiceRule = BEST,
    *,
    stable: bool | None = None,
    may_gain: bool = False,
) -> Result:
    if isinstance(step, Flow):
        return flows.discounted(
            step, choice, lambda discrete, rule: solved(discrete, run, rule, stable=stable)
        )
    check_model(step)
    if isinstance(model := prepared(step, choice), Quadratics):
        return run(least_cost(model, stable))
    assert isinstance(model, Tables)
    if stable is not None:
        raise WiringError(f"stable= is for linear-quadratic models, and {step} is finite")
    return finite.solve_tables(model, run, may_gain)
