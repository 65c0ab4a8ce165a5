"""Reading an optic `(X, R) -> (Y, R)` over Mark and Conv as a list of stages.

A stage is a kernel, with a reward and a discount that depend on the kernel's input. K, the normal
form and simulation all start from this list, so it is the one place that looks inside the passes.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from catoptics.categories.affine import Affine
from catoptics.categories.conv import Conv
from catoptics.categories.mark import Mark
from catoptics.core import terms, wiring
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import WiringError
from catoptics.core.finite import Finite, I
from catoptics.core.objects import R, SomeOb
from catoptics.core.scalars import Positions
from catoptics.core.terms import Tensor
from catoptics.core.wiring import Wiring
from catoptics.numerics import algebra
from catoptics.numerics.sparse import Sparse
from catoptics.optics.construction import representative
from catoptics.optics.representatives import Representative


class Stage(NamedTuple):
    kernel: SomeArrow
    payoff: Affine
    """Its residual is the kernel's domain."""


def require_one_payoff(optic: SomeArrow) -> None:
    if optic.dom.backward != R or optic.cod.backward != R:
        raise WiringError(
            f"{optic.signature} does not carry one real payoff back. For two models side by side, "
            "whose rewards add, use product(s1, s2) in place of s1 @ s2"
        )


def pieces(optic: SomeArrow) -> list[SomeArrow]:
    """The steps of an optic, as far as it can be cut at single real wires."""
    require_one_payoff(optic)
    found: list[SomeArrow] = []
    for step in terms.steps(optic):
        found.append(step if step.dom.backward == R else found.pop() >> step)
    return found or [optic]


def stages(optic: SomeArrow) -> list[Stage]:
    """Stages whose composite equals `optic`."""
    return [stage for piece in pieces(optic) for stage in piece.view(stages_of_piece)]


def stages_of_piece(piece: SomeArrow) -> list[Stage]:
    triple = piece.content if isinstance(piece.content, Representative) else representative(piece)
    dom, cod = piece.dom.forward, piece.cod.forward
    payoff = _coefficients(triple.backward)
    if kernel := _graphed(terms.steps(triple.forward)):
        return [Stage(kernel, payoff(dom, None))]
    if triple.residual == I:
        kernel = triple.forward >> Mark.generator(I @ cod, cod, Wiring("r"), "wire")
        if isinstance(made := triple.forward.content, terms.Sequence):
            kernel = made.first if made.second.content == wiring.ADD_UNIT else kernel
        return [Stage(kernel, payoff(dom, np.broadcast_to(0, len(dom))))]
    # Draw the residual and the next state together. The payoff then depends on what was drawn.
    joint = Mark.matrix(triple.forward)
    draws = Finite[int]("draws", range(joint.count))
    residuals, results = np.divmod(joint.columns, len(cod))
    draw = Mark.generator(dom, draws, joint.recolumned(len(draws), np.arange(len(draws))), "draw")
    land = Mark.generator(draws, cod, Sparse(len(cod), results), "land")
    return [Stage(draw, Affine(dom)), Stage(land, payoff(draws, residuals))]


def _graphed(steps: list[SomeArrow]) -> SomeArrow | None:
    """The kernel f, if these steps are `copy >> id @ f` or `copy >> f @ id >> swap`."""
    match [step.content for step in steps]:
        case [wiring.COPY, Tensor(kept, kernel)] if terms.is_identity(kept):
            return kernel
        case [wiring.COPY, Tensor(kernel, kept), wiring.SWAP] if terms.is_identity(kept):
            return kernel
    return None


def _coefficients(backward: SomeArrow) -> Callable[[SomeOb, Positions | None], Affine]:
    """The reward and discount of a backward pass, at some or all positions of its residual."""

    def at(ob: SomeOb, positions: Positions | None) -> Affine:
        if isinstance(given := backward.content, Affine):
            return given if positions is None else given.at(ob, positions)
        chosen = (np.arange(len(ob)) if positions is None else positions).astype(np.int64)
        rows = Sparse(2 * int(chosen.max()) + 2, (2 * chosen[:, None] + [0, 1]).ravel())
        blocks = algebra.product([rows, *Conv.factors(backward)]).array()
        rewards, discounts = blocks[::2, 1].copy(), blocks[1::2, 1].copy()
        return Affine(ob, rewards, discounts.item(0) if len(set(discounts)) == 1 else discounts)

    return at
