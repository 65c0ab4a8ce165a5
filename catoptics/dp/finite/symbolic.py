"""K, and its fixpoint, over the rational functions of a model's symbols.

The fixpoint is the value wherever the loop contracts, as it does when every discount is below 1.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from catoptics.core.scalars import Numbers
from catoptics.optics.backup import Layer

if TYPE_CHECKING:
    from catoptics.prover.fields import Field
    from catoptics.prover.ratios import Ratio


def symbolic_fixpoint(layer: Layer) -> Numbers:
    from catoptics.prover.fields import Field  # Here, since it loads SymPy.

    field = Field(coefficients(layer))
    values = RationalLayer.of(layer, field).fixpoint()
    return np.fromiter(map(field.expression, values), object, len(values))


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
        rows: list[dict[int, Ratio]] = [{} for _ in rewards]
        weights = map(field.read, moves.weights.tolist())
        for x, y, w in zip(moves.rows.tolist(), moves.columns.tolist(), weights, strict=True):
            rows[x][y] = w * discount + rows[x].get(y, 0)
        nonzero = [{y: w for y, w in row.items() if w} for row in rows]
        return RationalLayer(nonzero, list(map(field.read, rewards.tolist())))

    def __call__(self, values: list[Ratio]) -> list[Ratio]:
        return [
            sum((w * values[y] for y, w in row.items()), reward)
            for row, reward in zip(self.rows, self.rewards, strict=True)
        ]

    def fixpoint(self) -> list[Ratio]:
        from catoptics.prover.linear import fixpoint

        return fixpoint(self.rows, self.rewards)
