"""The paper's deterministic λ, built in Optic(Set), as the finite model that it is."""

from functools import partial, reduce
from operator import rshift
from typing import TypeVar

from catoptics.categories.sets import Set
from catoptics.categories.unknowns import slope_and_intercept
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import UndecidedError, WiringError
from catoptics.core.scalars import Real
from catoptics.models.stages import Stage, stage
from catoptics.optics.backup import is_tabular
from catoptics.optics.construction import Optic, optics_of, representative
from catoptics.optics.stages import pays_reals, pieces

A = TypeVar("A")
B = TypeVar("B")
O = TypeVar("O")
X = TypeVar("X")
Y = TypeVar("Y")

DISCRETISE = "A model on spaces becomes a finite one with discretise"


def lifted(optic: Optic[O, X, Real, Y, Real]) -> SomeArrow:
    """A finite lens with an affine backward pass, over Mark and Conv. Any other optic as it is."""
    is_lens = optics_of(optic).forward.category == Set and is_tabular(optic)
    return (is_lens and optic.view(_as_stages)) or optic


def over_mark(optic: Optic[O, X, Real, Y, Real], advice: str = "") -> Stage[X, Y]:
    """The same, where nothing else will do."""
    if not pays_reals(found := lifted(optic)):
        advice = advice or DISCRETISE * (optic.dom.forward.size is None)
        raise WiringError(
            f"this needs a finite model with affine payoffs, over Set or Mark, and "
            f"{optic.signature} is not one{advice and '. '}{advice}"
        )
    return found


def _as_stages(lens: Optic[O, X, Real, Y, Real]) -> Stage[X, Y] | None:
    """The same optic over Mark and Conv, or `None` unless its backward pass is affine."""
    try:
        whole: Stage[X, Y] = reduce(rshift, map(_as_stage, pieces(lens)))
    except UndecidedError:
        return None
    return whole


def _as_stage(piece: Optic[O, X, Real, Y, Real]) -> Stage[X, Y]:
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


def _paid(backward: Arrow[O, tuple[A, object], B], residual: A, future: object) -> object:
    return backward((residual, future))
