"""K, and its fixpoint, over the rational functions of a model's symbols.

The fixpoint is the value wherever the loop contracts. Where it stops doing so, the formula has a
pole, or had one before it was put in lowest terms. Such a point is then ruled out by name.

>>> from sympy.abc import p
>>> from catoptics import evaluate, from_transitions
>>> retry = from_transitions([(0, 0, 0, 1 - p, 0, False), (0, 0, 0, p, 1, True)])
>>> evaluate(retry, {0: 0}).value(0)
Piecewise((1, Ne(p, 0)))
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from catoptics.core.scalars import Numbers, is_rational, is_symbolic
from catoptics.numerics.layers import Layer
from catoptics.numerics.solvers.components import as_rows, classes
from catoptics.numerics.solvers.rational import rational_fixpoint

if TYPE_CHECKING:
    from flint import fmpq_mpoly

    from catoptics.prover.function_fields import Field
    from catoptics.prover.ratios import Ratio


def exact_fixpoint(layer: Layer, marks_poles: bool = True) -> Numbers:
    """The `v` with `v == layer(v)`, in fractions or in symbols."""
    parts = layer.matrix.entries, layer.discount, 0 if layer.reward is None else layer.reward
    if all(map(is_rational, parts)):
        return rational_fixpoint(layer)
    from catoptics.prover.function_fields import Field  # Here, since it loads SymPy.

    field = Field(coefficients(layer))
    loop = RationalLayer.of(layer, field)
    values = loop.fixpoint()
    poles = _poles_of_stays(loop) if marks_poles and layer.discount == 1 else ()
    return _formulas(values, poles, [w for row in loop.rows for w in row.values()], field)


def guarded(values: Numbers, witnesses: Numbers, chances: Numbers) -> Numbers:
    """The values in lowest terms, each ruled out where its witness has a pole."""
    from catoptics.prover.function_fields import Field, factors

    field = Field([*values, *witnesses, *chances])
    poles = ([f for f, _ in factors(field.read(each).bottom)[1]] for each in witnesses)
    return _formulas(
        [*map(field.read, values)], enumerate(poles), [*map(field.read, chances)], field
    )


def _formulas(
    values: list[Ratio],
    poles: Iterable[tuple[int, Iterable[fmpq_mpoly]]],
    chances: list[Ratio],
    field: Field,
) -> Numbers:
    """Each value names the poles that it does not show, unless valid chances keep clear of them."""
    import sympy

    from catoptics.prover.proving import always

    @cache
    def may_vanish(pole: Any) -> bool:
        weights = set(map(field.expression, chances))
        valid = [(w >= 0) & (w <= 1) for w in weights if is_symbolic(w)]
        return not always(sympy.Ne(pole, 0, evaluate=False), valid)

    formulas = np.fromiter(map(field.expression, values), object, len(values))
    for x, theirs in poles:
        hidden = (field.polynomial(f) for f in theirs if values[x].bottom % f)
        if away := [sympy.Ne(pole, 0) for pole in hidden if may_vanish(pole)]:
            formulas[x] = sympy.Piecewise((formulas[x], sympy.And(*away)))
    return formulas


def _poles_of_stays(loop: RationalLayer) -> Iterator[tuple[int, Iterable[fmpq_mpoly]]]:
    """For a state, the polynomials at whose zeros it may never end.

    They are the poles of the expected stay in each class of states that it reaches.
    """
    from catoptics.prover.function_fields import factors

    reached: dict[int, dict[str, fmpq_mpoly]] = {}  # Only for the states that are ever paid.
    for states in classes(loop.rows):
        later = [reached[y] for x in states for y in loop.rows[x] if y in reached]
        if not later and not any(loop.rewards[x] for x in states):
            continue
        stays = loop.within(states).fixpoint()
        bottoms = {str(stay.bottom): stay.bottom for stay in stays}
        poles = {str(f): f for bottom in bottoms.values() for f, _ in factors(bottom)[1]}
        poles.update(item for theirs in later for item in theirs.items())
        for x in states:
            reached[x] = poles
            yield x, poles.values()


def coefficients(layer: Layer) -> set[Any]:
    rewards = () if layer.reward is None else layer.reward.tolist()
    return {layer.discount, *rewards, *layer.matrix.entries.ravel().tolist()}


@dataclass(frozen=True)
class RationalLayer:
    """The map `v -> rewards + rows @ v`, with no weight that is identically zero."""

    rows: list[dict[int, Ratio]]
    rewards: list[Ratio]

    @staticmethod
    def of(layer: Layer, field: Field) -> RationalLayer:
        moves, discount = layer.matrix.sparse(), field.read(layer.discount)
        rewards = np.zeros(moves.shape[0], object) if layer.reward is None else layer.reward
        rows = as_rows(moves, [field.read(w) * discount for w in moves.weights.tolist()])
        nonzero = [{y: w for y, w in row.items() if w} for row in rows]
        return RationalLayer(nonzero, list(map(field.read, rewards.tolist())))

    def __call__(self, values: list[Ratio]) -> list[Ratio]:
        return [
            sum((w * values[y] for y, w in row.items()), reward)
            for row, reward in zip(self.rows, self.rewards, strict=True)
        ]

    def within(self, states: list[int]) -> RationalLayer:
        """The part on these states, paying 1 for each step that is spent there."""
        place = {x: k for k, x in enumerate(states)}
        rows = [{place[y]: w for y, w in self.rows[x].items() if y in place} for x in states]
        return RationalLayer(rows, [self.rewards[0] * 0 + 1] * len(states))

    def fixpoint(self) -> list[Ratio]:
        from catoptics.prover.systems import fixpoint

        return fixpoint(self.rows, self.rewards)
