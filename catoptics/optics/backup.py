"""K of a finite optic, as a chain of affine maps `v -> reward + discount * (matrix @ v)`.

K is a functor, so the chain has one layer for each factor of the optic. Neighbours are multiplied
out only where the product is no more work to apply than the two of them.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property, reduce
from math import prod
from typing import Any, NamedTuple

import numpy as np

from catoptics.categories.mark import Mark
from catoptics.core import limits
from catoptics.core.arrows import SomeArrow
from catoptics.core.scalars import EPSILON, Numbers, Positions, floats, is_float
from catoptics.numerics.algebra import multiply
from catoptics.numerics.dense import Dense
from catoptics.numerics.sparse import Matrix, Sparse
from catoptics.optics.stages import Stage, pieces, stages_of_piece


class Layer(NamedTuple):
    matrix: Matrix
    reward: Numbers | None = None
    discount: Any = 1
    gross: Numbers | None = None
    """The expected size of the rewards, where they were summed in floats and may have cancelled."""

    def __call__(self, values: Numbers) -> Numbers:
        return self.matrix.affine(values, self.reward, self.discount)

    @property
    def is_float(self) -> bool:
        return is_float(self.discount) or is_float(self.reward) or is_float(self.matrix.entries)

    def in_floats(self) -> Layer:
        reward = None if self.reward is None else floats(self.reward)
        matrix = self.matrix if is_float(self.matrix.entries) else self.matrix.map(floats)
        return Layer(matrix, reward, float(floats(self.discount)), self.gross)

    def absolute(self) -> Layer:
        """The same layer, paying the size of each reward."""
        if self.reward is None:
            return self
        return Layer(
            self.matrix, abs(self.reward) if self.gross is None else self.gross, self.discount
        )

    def then(self, other: Layer) -> Layer:
        """The two as one."""
        reward, gross = self.reward, self.gross
        if other.reward is not None:
            only_selects = reward is None and self.matrix.is_function and other.gross is None
            if is_float(other.reward) and not only_selects:
                gross = self.absolute()(abs(other.reward) if other.gross is None else other.gross)
            reward = self(other.reward)
        matrix = multiply(self.matrix, other.matrix)
        return Layer(matrix, reward, self.discount * other.discount, gross)


class Backup:
    """Layers, in the order that the optic runs forward. They are applied from the last."""

    def __init__(self, layers: Iterable[Layer], terms: int, is_uniform: bool) -> None:
        """`terms` counts the roundings in one value; `is_uniform` says all rows sum to 1."""
        given = list(layers)
        self.is_float = any(layer.is_float for layer in given)
        self.layers = _fused(map(Layer.in_floats, given) if self.is_float else given)
        self.terms, self.is_uniform = terms, is_uniform
        self.shape = self.layers[0].matrix.shape[0], self.layers[-1].matrix.shape[1]
        for layer in self.layers:
            limits.ELEMENTS.check(layer.matrix.shape[0], "Applying K to this optic")

    def __call__(self, values: Numbers, skip: int = 0) -> Numbers:
        """K, without the first `skip` layers."""
        if self.is_float != is_float(values):
            return self.in_floats(floats(values), skip)
        for layer in reversed(self.layers[skip:]):
            values = layer(values)
        return values

    def _with(self, layers: Iterable[Layer]) -> Backup:
        other = object.__new__(Backup)
        other.layers = list(layers)
        other.is_float = self.is_float or any(layer.is_float for layer in other.layers)
        other.terms, other.is_uniform = self.terms, self.is_uniform
        other.shape = other.layers[0].matrix.shape[0], self.shape[1]
        return other

    @property
    def in_floats(self) -> Backup:
        return self if self.is_float else self._converted

    @cached_property
    def _converted(self) -> Backup:
        return self._with(map(Layer.in_floats, self.layers))

    @cached_property
    def written(self) -> Layer:
        """All of it as one layer, whose matrix is written out."""
        whole = reduce(Layer.then, self.layers)
        return (
            whole
            if isinstance(whole.matrix, Dense)
            else whole._replace(matrix=whole.matrix.sparse())
        )

    def paying(self, reward: Numbers | None) -> Backup:
        """The same dynamics, with this as the only reward."""
        first, *rest = (Layer(layer.matrix, None, layer.discount) for layer in self.layers)
        return self._with([first._replace(reward=reward), *rest])

    def scaled(self, factor: int) -> Backup:
        """The same dynamics, with every reward multiplied."""
        return self._with(
            layer if layer.reward is None else layer._replace(reward=layer.reward * factor)
            for layer in self.layers
        )

    def at(self, rows: Positions) -> Backup:
        """K of a function that picks these rows, followed by this optic."""
        (matrix, reward, discount, gross), *rest = self.layers
        reward = None if reward is None else reward[rows]
        gross = None if gross is None else gross[rows]
        return self._with(_fused([Layer(matrix.take(rows), reward, discount, gross), *rest]))

    def zeros(self) -> Numbers:
        return np.zeros(self.shape[1], float if self.is_float else object)

    def gross(self, values: Numbers) -> Numbers:
        """The size of all that is summed in K of `values`, which sets its rounding."""
        return self._absolute(abs(values))

    @cached_property
    def _absolute(self) -> Backup:
        return self._with(map(Layer.absolute, self.layers))

    @property
    def cost(self) -> float:
        return sum([layer.matrix.cost for layer in self.layers]) or 1

    @property
    def rounding(self) -> float:
        """A bound on the relative rounding error of K, that of the model's own floats included."""
        return self.terms * EPSILON

    def cancelled(self, negligible: float) -> float:
        """A bound on how much rewards of opposite signs cancel in one expected reward."""
        return self._summed if self._summed <= negligible else self._cancelled

    @cached_property
    def _summed(self) -> float:
        first, *rest = self.in_floats.layers
        parts = [first.gross, *(layer.absolute().reward for layer in rest)]
        return 2 * sum(float(part.max()) for part in parts if part is not None)

    @cached_property
    def _cancelled(self) -> float:
        zeros = np.zeros(self.shape[1])
        return max(float((self.in_floats.gross(zeros) - abs(self(zeros))).max()), 0.0)

    @cached_property
    def survival(self) -> Numbers:
        """The expected discount of each row."""
        return self.paying(None)(self.zeros() + 1)

    @property
    def discounts(self) -> tuple[Any, Any]:
        """The least and the greatest expected discount."""
        if self.is_uniform:
            return (prod([layer.discount for layer in self.layers]),) * 2
        return self.survival.min(), self.survival.max()


def _fused(layers: Iterable[Layer]) -> list[Layer]:
    fused: list[Layer] = []
    for layer in layers:
        if fused and _is_worth_multiplying(fused[-1].matrix, layer.matrix):
            layer = fused.pop().then(layer)
        fused.append(layer)
    return fused


def _is_worth_multiplying(first: Matrix, second: Matrix) -> bool:
    stays_dense = first.is_function and isinstance(second, Dense)
    work = first.count * (second.cost if stays_dense else second.count) / second.shape[0]
    return work <= first.cost + second.cost + 64


def _layers(stage: Stage) -> Iterator[Layer]:
    first, *rest = Mark.factors(stage.kernel)
    if stage.payoff.is_uniform:
        yield Layer(first, stage.payoff.reward, stage.payoff.discount)
    else:
        yield Layer(Sparse.diagonal(stage.payoff.discounts), stage.payoff.reward)
        yield Layer(first)
    yield from map(Layer, rest)


def _of_piece(piece: SomeArrow) -> Backup:
    parts = piece.view(stages_of_piece)
    layers = [layer for stage in parts for layer in _layers(stage)]
    terms = sum(0 if layer.matrix.is_function else layer.matrix.width + 1 for layer in layers)
    return Backup(layers, terms + 2, all(stage.payoff.is_uniform for stage in parts))


def _of_optic(optic: SomeArrow) -> Backup:
    parts = [piece.view(_of_piece) for piece in pieces(optic)]
    if len(parts) == 1:
        return parts[0]
    if any(part.is_float for part in parts):
        parts = [part.in_floats for part in parts]
    layers = (layer for part in parts for layer in part.layers)
    return Backup(layers, sum(p.terms for p in parts), all(p.is_uniform for p in parts))


def backup(optic: SomeArrow) -> Backup:
    """K of a finite optic, prepared once."""
    return optic.view(_of_optic)
