"""A finite optic, read forwards: legs that each pay, perhaps end the process, and then move.

K reads the same stages backwards. The two agree, in that the expected payoff of a walk through the
legs is K of the optic.
"""

from typing import NamedTuple, TypeVar

import numpy as np

from catoptics.categories.affine import Affine
from catoptics.categories.mark import Mark, MarkCat
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ModelError
from catoptics.core.finite import Sub
from catoptics.core.scalars import Numbers, Positions, Real, is_float, numbers
from catoptics.models.lifting import over_mark
from catoptics.numerics.layers import Layer, Layers
from catoptics.numerics.risks import nominal
from catoptics.numerics.sparse import Matrix
from catoptics.optics.construction import Optic
from catoptics.optics.stages import pieces, stages_of_piece

O = TypeVar("O")
X = TypeVar("X")
Y = TypeVar("Y")


class Leg(NamedTuple):
    matrix: Matrix
    reward: Numbers | None = None
    discount: Numbers | None = None
    """Each row's discount, whether or not it ends. `None` stands for 1."""
    ends: Positions | None = None
    """A mask of the rows after whose reward nothing more is paid."""

    @property
    def is_float(self) -> bool:
        return any(map(is_float, (self.matrix.entries, self.reward, self.discount)))


def legs(optic: Optic[O, X, Real, Y, Real]) -> list[Leg]:
    return optic.view(_legs)


def _legs(optic: Optic[O, X, Real, Y, Real]) -> list[Leg]:
    """A model keeps its own legs, so closing it with another policy reads only the policy."""
    return [leg for piece in pieces(over_mark(optic)) for leg in piece.view(_legs_of_piece)]


def _legs_of_piece(piece: Optic[O, X, Real, Y, Real]) -> list[Leg]:
    found: list[Leg] = []
    for kernel, payoff in piece.view(stages_of_piece):
        first, *rest = kernel.view(_matrices)
        found += [Leg(first, payoff.reward, _discounts(payoff), payoff.endings), *map(Leg, rest)]
    return found


def _matrices(kernel: Arrow[MarkCat, X, Y]) -> list[Matrix]:
    """Its factors, multiplied out only as far as K finds worthwhile."""
    factors = nominal(Mark.factors(kernel))
    if len(factors) == 1:
        return factors
    return [layer.matrix for layer in Layers.of(map(Layer, factors)).layers]


def _discounts(payoff: Affine) -> Numbers | None:
    if isinstance(payoff.discount, np.ndarray):
        return payoff.discount
    if payoff.discount == 1:
        return None
    return np.broadcast_to(numbers([payoff.discount]), len(payoff.residual))


def pair_positions(step: Optic[O, X, Real, Y, Real]) -> Positions:
    """Where each of a model's legal pairs stands in `X @ A`."""
    legal = step.dom.forward
    return legal.kept if isinstance(legal, Sub) else np.arange(len(legal))


def require_numbers(optic: Arrow[O, X, Y], job: str) -> None:
    if free := optic.symbols:
        raise ModelError(
            f"{job} needs numbers, and {optic} has free symbols "
            f"({', '.join(sorted(map(str, free)))}). Fix them with subs"
        )
