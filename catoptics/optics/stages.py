"""Reading an optic `(X, R) -> (Y, R)` over Mark and Conv as a list of stages.

A stage is a kernel, with a reward and a discount that depend on the kernel's input. K, the normal
form and simulation all start from this list, so it is the one place that looks inside the passes.
"""

from collections.abc import Callable
from functools import reduce
from operator import rshift
from typing import TypeVar

import numpy as np

from catoptics.categories.affine import Affine
from catoptics.categories.conv import Conv
from catoptics.categories.mark import Mark
from catoptics.core import terms, wiring
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import WiringError
from catoptics.core.finite import Finite, I
from catoptics.core.objects import R, SomeOb
from catoptics.core.scalars import Positions
from catoptics.core.terms import Tensor
from catoptics.core.wiring import Wiring
from catoptics.numerics import algebra
from catoptics.numerics.layers import Layer
from catoptics.numerics.sparse import Matrix, Sparse
from catoptics.optics.construction import optics_of, representative
from catoptics.optics.representatives import Representative, acted_on
from catoptics.optics.sums import Move, in_turn, summands

A = TypeVar("A")
B = TypeVar("B")
O = TypeVar("O")


def pays_reals(optic: Arrow[O, A, B]) -> bool:
    """Whether it is an optic `(X, R) -> (Y, R)` over Mark and Conv."""
    optics = optics_of(optic)
    is_finite = (optics.forward.category, optics.backward.category) == (Mark, Conv)
    return is_finite and has_one_payoff(optic)


def has_one_payoff(optic: SomeArrow) -> bool:
    return optic.view(_has_one_payoff)


def _has_one_payoff(optic: SomeArrow) -> bool:
    return bool(optic.dom.backward == optic.cod.backward == R)


def require_one_payoff(optic: Arrow[O, A, B]) -> None:
    if not has_one_payoff(optic):
        raise WiringError(
            f"{optic.signature} does not carry one real payoff back. For two models side by side, "
            "whose rewards add, use product(s1, s2) in place of s1 @ s2"
        )


def pieces(optic: Arrow[O, A, B]) -> list[SomeArrow]:
    """The steps of an optic, as far as it can be cut at single real wires."""
    require_one_payoff(optic)
    found: list[SomeArrow] = []
    for step in terms.steps(optic):
        found.append(step if step.dom.backward == R else found.pop() >> step)
    return found or [optic]


def stages(optic: Arrow[O, A, B]) -> list[Move]:
    """Stages whose composite equals `optic`."""
    return [stage for piece in pieces(optic) for stage in piece.view(stages_of_piece)]


def stages_of_piece(piece: SomeArrow) -> list[Move]:
    if (
        (parts := summands(piece))
        and all(map(pays_reals, parts))
        and (both := in_turn(*map(stages, parts)))
    ):
        before, _, after = (representative(step) for step in terms.steps(piece))
        arrange, finish = (_without_residual(end.forward) for end in (before, after))
        last = [] if terms.is_identity(finish) else [Move(finish, Affine(finish.dom))]
        return [Move(arrange, Affine(arrange.dom)), *both, *last]
    triple = piece.content if isinstance(piece.content, Representative) else representative(piece)
    dom, cod = piece.dom.forward, piece.cod.forward
    payoff = _coefficients(triple.backward)
    steps = terms.steps(triple.forward)
    for cut in -2, -3:  # The residual is the input of a last kernel, which a draw may precede.
        if kernel := graphed(steps[cut:]):
            drawn = [Move(reduce(rshift, steps[:cut]), Affine(dom))] if steps[:cut] else []
            return [*drawn, Move(kernel, payoff(kernel.dom, None))]
    if triple.residual == I:
        kernel = _without_residual(triple.forward)
        return [Move(kernel, payoff(dom, np.broadcast_to(0, len(dom))))]
    # Draw the residual and the next state together. The payoff then depends on what was drawn.
    joint = Mark.matrix(triple.forward)
    draws = Finite[int]("draws", range(joint.count))
    residuals, results = np.divmod(joint.columns, len(cod))
    draw = Mark.generator(dom, draws, joint.recolumned(len(draws), np.arange(len(draws))), "draw")
    land = Mark.generator(draws, cod, Sparse(len(cod), results), "land")
    return [Move(draw, Affine(dom)), Move(land, payoff(draws, residuals))]


def _without_residual(forward: SomeArrow) -> SomeArrow:
    """The kernel `X -> Y` of a forward pass `X -> I @ Y`."""
    made = forward.content
    if isinstance(made, terms.Sequence) and made.second.content == wiring.ADD_UNIT:
        return made.first
    return forward >> Mark.generator(forward.cod, acted_on(forward.cod), Wiring("r"), "wire")


def discounting(payoff: Affine, matrix: Matrix) -> list[Layer]:
    """`v -> reward + discount * (matrix @ v)`."""
    if payoff.is_uniform:
        return [Layer(matrix, payoff.reward, payoff.discount)]
    discounts = payoff.discounts
    return [Layer(Sparse.diagonal(discounts), payoff.reward, 1, 1 - discounts), Layer(matrix)]


def graphed(steps: list[SomeArrow]) -> SomeArrow | None:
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
