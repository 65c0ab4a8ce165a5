"""A model, solved for the command line: a line of summary, some facts, and a table."""

from collections.abc import Callable, Iterable, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import partial
from typing import NamedTuple, TypeVar

from catoptics.core.arrows import Sense
from catoptics.dp.average import solve_average
from catoptics.dp.methods import solve
from catoptics.interop import results
from catoptics.interop.pomdp import PomdpFile
from catoptics.models.flows import RateModel
from catoptics.models.stages import Model
from catoptics.semantics.tables.choice import ChoiceRule

A = TypeVar("A")
X = TypeVar("X")

_SHOWN = 60
"""Rows up to which a controller, or some α-vectors, are worth reading."""


class Report(NamedTuple):
    summary: str
    facts: Mapping[str, object]
    result: results.Result
    noun: str
    """What the rows of the table are."""
    readable: Callable[[], Iterable[str]]


def of_states(
    step: Model[X, A] | RateModel[X, A], tol: float | None, choice: ChoiceRule, is_average: bool
) -> Report:
    best = (solve_average if is_average else solve)(step, tol=tol, choice=choice)
    summary = (
        f"{_goal(step.sense)}s of {len(best.states):,} states, "
        f"error bound {results.rounded_up(best.error_bound)}"
    )
    facts = {"error_bound": best.error_bound}
    return Report(summary, facts, best, "states", partial(results.readable, best))


def of_controller(file: PomdpFile, tol: float | None, time_limit: float | None) -> Report:
    from catoptics import hidden  # Here, since it loads Numba.

    best = hidden.solve(file.step, file.start, tol=tol, time_limit=time_limit)
    lower = Context(10, ROUND_FLOOR).create_decimal(best.lower)
    upper = Context(10, ROUND_CEILING).create_decimal(best.upper)
    summary = (
        f"{_goal(file.step.sense)} between {lower:g} and {upper:g}, "
        f"by a controller of {len(best.controller.nodes):,} nodes that starts at node 0"
    )
    facts = {"lower": best.lower, "upper": best.upper}
    return Report(summary, facts, best, "controller", partial(_if_short, best))


def of_horizon(file: PomdpFile, periods: int) -> Report:
    from catoptics import hidden  # Here, since it loads Numba.

    first = hidden.solve_horizon([file.step] * periods)[0]
    value, action = first.value(file.start), first.policy(file.start)
    summary = (
        f"{_goal(file.step.sense)} {value:.10g} over {periods:,} periods, "
        f"first action {action!r}, error bound {results.rounded_up(first.error_bound)}"
    )
    facts = {"horizon": periods, "value": value, "action": action, "error_bound": first.error_bound}
    return Report(summary, facts, first, "vectors", partial(_if_short, first))


def _goal(sense: Sense | None) -> str:
    return "least cost" if sense is Sense.COST else "optimal value"


def _if_short(result: results.Result) -> Iterable[str]:
    columns = result.columns()
    if (rows := len(columns["action"])) > _SHOWN:
        return [f"The table has {rows:,} rows. To see them, use --format csv"]
    return results.aligned(columns)
