"""The paper's deterministic λ, built in Optic(Set), as the finite model that it is."""

from functools import partial, reduce
from operator import rshift
from typing import Any

from catoptics.categories.mark import Mark
from catoptics.categories.sets import Set, SetCat
from catoptics.categories.unknowns import slope_and_intercept
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import UndecidedError
from catoptics.dp.representation import Representation, represent, representation_in
from catoptics.dp.solution import Solution
from catoptics.dp.solving import solve_as_given, solve_in
from catoptics.dp.tabular import Tabular
from catoptics.models.stages import stage
from catoptics.optics.construction import representative
from catoptics.optics.stages import pieces


def as_stages(lens: SomeArrow) -> SomeArrow | None:
    """The same optic over Mark and Conv, or `None` unless its backward pass is affine."""
    try:
        whole: SomeArrow = reduce(rshift, map(_as_stage, pieces(lens)))
    except UndecidedError:
        return None
    return whole


def _as_stage(piece: SomeArrow) -> SomeArrow:
    triple, dom, cod = representative(piece), piece.dom.forward, piece.cod.forward
    results, rewards, discounts = [], [], []
    for residual, result in map(triple.forward, dom):
        line = slope_and_intercept(partial(_paid, triple.backward, residual))
        if line is None:
            raise UndecidedError(f"the backward pass of {piece} is not affine")
        results.append(result)
        discounts.append(line[0])
        rewards.append(line[1])
    forward = Set.from_positions(dom, cod, cod.positions(results), str(piece))
    return stage(forward, rewards, discounts[0] if len(set(discounts)) == 1 else discounts)


def _paid(backward: SomeArrow, residual: object, future: object) -> object:
    return backward((residual, future))


@representation_in.register(SetCat)
def _(category: SetCat, step: SomeArrow) -> Representation[Any, Any]:
    finite = step.view(as_stages)
    return Tabular(step) if finite is None else represent(finite)


@solve_in.register(SetCat)
def _(category: SetCat, step: SomeArrow, tol: float | None, start: object) -> Solution[Any, Any]:
    finite = step.view(as_stages)
    if finite is None:
        return solve_as_given(step, tol, start)
    return solve_in(Mark, finite, tol, start)
