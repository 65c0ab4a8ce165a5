"""Maps `v -> reward + discount * (matrix @ v)`, and their composites.

Neighbours are multiplied out only where the product takes no more time and little more memory than
the two of them. A composite can be transposed, and differenced about a base, a layer at a time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from math import prod
from typing import NamedTuple, Self

import numpy as np

from catoptics.core import limits
from catoptics.core.scalars import (
    EPSILON,
    Mask,
    Numbers,
    Positions,
    Real,
    floats,
    is_float,
    is_rational,
)
from catoptics.numerics.aggregators import Aggregator, Greatest
from catoptics.numerics.algebra import multiply, product
from catoptics.numerics.dense import Dense
from catoptics.numerics.sparse import Matrix, Sparse, scaled_and_shifted

_FEW = 2_000_000
"""Matrix entries whose memory does not matter."""


class Layer(NamedTuple):
    matrix: Matrix
    reward: Numbers | None = None
    discount: Real = 1
    leak: Numbers | None = None
    """What each row of the matrix lacks of 1, found without subtracting. `None` stands for 0."""
    gross: Numbers | None = None
    """The expected size of the rewards, where they were summed in floats and may have cancelled."""

    def __call__(self, values: Numbers) -> Numbers:
        return self.matrix.affine(values, self.reward, self.discount)

    @property
    def is_float(self) -> bool:
        return is_float(self.discount) or is_float(self.reward) or is_float(self.matrix.entries)

    def in_floats(self) -> Layer:
        reward, leak = (None if part is None else floats(part) for part in (self.reward, self.leak))
        matrix = self.matrix if is_float(self.matrix.entries) else self.matrix.map(floats)
        return Layer(matrix, reward, float(floats(self.discount)), leak, self.gross)

    def paying(self, reward: Numbers | None) -> Layer:
        return Layer(self.matrix, reward, self.discount, self.leak)

    def absolute(self) -> Layer:
        """The same layer, paying the size of each reward."""
        if self.reward is None:
            return self
        return self.paying(abs(self.reward) if self.gross is None else self.gross)

    def at(self, rows: Positions) -> Layer:
        matrix, reward, discount, leak, gross = self
        reward, leak, gross = (x if x is None else x[rows] for x in (reward, leak, gross))
        return Layer(matrix.take(rows), reward, discount, leak, gross)

    def then(self, other: Layer) -> Layer:
        """The two as one."""
        _, reward, _, leak, gross = self
        if other.reward is not None:
            only_selects = reward is None and self.matrix.is_function and other.gross is None
            if is_float(other.reward) and not only_selects:
                if self.matrix.is_function and other.gross is None:  # Select first: it is less.
                    sizes = abs(self.matrix.affine(other.reward))
                    gross = scaled_and_shifted(sizes, self.discount, self.absolute().reward)
                else:
                    gross = self.absolute()(
                        abs(other.reward) if other.gross is None else other.gross
                    )
            reward = self(other.reward)
        if other.leak is not None:
            leak = self.matrix.affine(other.leak, leak)
        matrix = multiply(self.matrix, other.matrix)
        return Layer(matrix, reward, self.discount * other.discount, leak, gross)

    def negated(self) -> Layer:
        """`v -> -self(-v)`."""
        matrix = self.matrix.dual() if isinstance(self.matrix, Aggregator) else self.matrix
        return self._replace(matrix=matrix, reward=None if self.reward is None else -self.reward)

    def linearised(self, at: Numbers) -> Layer:
        if not isinstance(self.matrix, Aggregator):
            return self
        matrix, constant = self.matrix.tangent(at)
        reward = scaled_and_shifted(constant, self.discount, self.reward)
        leak = 1 - matrix.row_sums(matrix.weights) if self.matrix.fault else None
        return Layer(matrix, reward, self.discount, leak)

    def shaped(self, base: Numbers, image: Numbers) -> Layer:
        """`h -> self(base + h) - image`, in floats. Only differences are summed, never values."""
        rows, drift, spread = self.matrix.shape[0], np.zeros(len(image)), np.zeros(len(image))
        stride = max(1, _FEW * rows // (self.matrix.count + 1))
        for first in range(0, rows, stride):
            some = np.arange(first, min(first + stride, rows))
            moves = self.matrix.take(some).sparse()
            steps = base[moves.columns] - np.repeat(image[some], moves.lengths)
            steps = steps if moves.is_function else steps * moves.weights
            drift[some], spread[some] = moves.row_sums(steps), moves.row_sums(abs(steps))
        discount = float(self.discount)
        lost = (1 - discount + discount * (0 if self.leak is None else self.leak)) * image
        paid, sizes = (0 if x is None else x for x in (self.reward, self.absolute().reward))
        return self._replace(
            reward=paid + discount * drift - lost, gross=sizes + discount * spread + abs(lost)
        )


@dataclass(frozen=True, eq=False)
class Layers:
    """A composite, in the order that its process runs forward. It is applied from the last."""

    layers: list[Layer]
    is_float: bool
    terms: int
    """How many roundings go into one value."""
    factors: int
    """How many discounts were multiplied. An ending is none, since it is never rounded."""

    @classmethod
    def of(cls, layers: Iterable[Layer], in_floats: bool = False) -> Self:
        given = list(layers)
        in_floats = in_floats or any(layer.is_float for layer in given)
        found = fused(map(Layer.in_floats, given) if in_floats else given)
        for layer in found:
            limits.ELEMENTS.check(layer.matrix.shape[0], "Applying K to this optic")
        factors = sum(layer.discount != 1 or _is_partial(layer.leak) for layer in given)
        return cls(found, in_floats, 2 + sum(map(_terms, given)), factors)

    def __call__(self, values: Numbers, skip: int = 0) -> Numbers:
        """The composite, without its first `skip` layers."""
        if self.is_float != is_float(values):
            return self.in_floats(floats(values), skip)
        for layer in reversed(self.layers[skip:]):
            values = layer(values)
        return values

    @property
    def shape(self) -> tuple[int, int]:
        return self.layers[0].matrix.shape[0], self.layers[-1].matrix.shape[1]

    @property
    def cost(self) -> float:
        return sum([layer.matrix.cost for layer in self.layers]) or 1

    @property
    def is_linear(self) -> bool:
        return all(layer.matrix.is_linear for layer in self.layers)

    @property
    def is_uniform(self) -> bool:
        """Whether one number discounts every row."""
        return all(layer.leak is None for layer in self.layers)

    @cached_property
    def is_rational(self) -> bool:
        parts = (x for f in self.layers for x in (f.matrix.entries, f.reward, f.discount))
        return not self.is_float and all(part is None or is_rational(part) for part in parts)

    def zeros(self) -> Numbers:
        return np.zeros(self.shape[1], float if self.is_float else object)

    def _each(self, change: Callable[[Layer], Layer]) -> Self:
        return replace(self, layers=list(map(change, self.layers)))

    @property
    def in_floats(self) -> Self:
        return self if self.is_float else self._in_floats

    @cached_property
    def _in_floats(self) -> Self:
        return replace(self, layers=list(map(Layer.in_floats, self.layers)), is_float=True)

    @cached_property
    def negated(self) -> Self:
        """`v -> -self(-v)`, which turns costs into rewards."""
        return self._each(Layer.negated)

    def scaled(self, factor: int) -> Self:
        """The same dynamics, with every reward multiplied."""
        return self._each(lambda f: f if f.reward is None else f.paying(f.reward * factor))

    def paying(self, reward: Numbers | None) -> Self:
        """The same dynamics, with this as the only reward."""
        first, *rest = self.layers
        return replace(self, layers=[first.paying(reward), *(f.paying(None) for f in rest)])

    def after(self, layer: Layer) -> Self:
        """`layer`, and then this. A policy is such a layer."""
        if layer.matrix.is_function and layer.reward is None and layer.discount == 1:
            first, *rest = self.layers
            return replace(self, layers=fused([first.at(layer.matrix.sparse().columns), *rest]))
        if self.is_float != layer.is_float:
            return self.in_floats.after(layer.in_floats())
        return replace(self, layers=fused([layer, *self.layers]), terms=self.terms + _terms(layer))

    def linearised(self, at: Numbers) -> Self:
        """The affine map that touches this one at `at`, by the chain rule."""
        if self.is_linear:
            return self
        if self.is_float != is_float(at):
            return self.in_floats.linearised(floats(at))
        tangents = []
        for layer in reversed(self.layers):
            tangents.append(layer.linearised(at))
            at = tangents[-1](at)
        return replace(self, layers=fused(reversed(tangents)))

    @cached_property
    def written(self) -> Layer:
        """All of it as one layer, whose matrix is written out."""
        whole = reduce(Layer.then, self.layers)
        if isinstance(whole.matrix, Dense):
            return whole
        return whole._replace(matrix=whole.matrix.sparse())

    @property
    def paths(self) -> float:
        """About how many ways there are through the layers, from all the rows."""
        matrices = [layer.matrix for layer in self.layers]
        return self.shape[0] * prod(matrix.count / matrix.shape[0] for matrix in matrices)

    @property
    def entries(self) -> float:
        """About how many `written` would have."""
        rows, columns = self.shape
        if (most := min(self.paths, rows * columns)) <= limits.ENTRIES.most:
            return most
        sample = Sparse(rows, np.arange(1, 4) * rows // 4)  # Paths may merge, so try a few rows.
        return rows * product([sample, *(layer.matrix for layer in self.layers)]).count / 3

    @cached_property
    def transposed(self) -> Self:
        """The adjoint of the linear part: it pushes mass forward as that pulls values back."""
        layers = []
        for matrix, _, discount, *_ in reversed(self.layers):
            other = matrix.transposed().map(floats) if self.is_float else matrix.transposed()
            sums = other.affine(np.ones(other.shape[1], self.zeros().dtype))
            layers.append(Layer(other, None, discount, 1 - sums))
        return replace(self, layers=layers, terms=2 + sum(map(_terms, layers)))

    def shaped(self, base: Numbers, image: Numbers) -> Self:
        """`h -> self(base + h) - image`: the rewards, shaped by the potential `base`.

        Its rounding is in proportion to the differences in `base`, however large `base` is.
        """
        first, *rest = self.layers
        layers = []
        for layer in reversed(rest):
            layers.append(layer.shaped(base, between := layer.matrix.affine(base)))
            base = between
        return replace(self, layers=[first.shaped(base, image), *reversed(layers)])

    def with_aggregators(self, change: Callable[[Aggregator], Matrix]) -> Self:
        if self.is_linear:
            return self
        return self._each(
            lambda f: f._replace(matrix=change(f.matrix)) if isinstance(f.matrix, Aggregator) else f
        )

    @property
    def _greatest(self) -> Self:
        return self.with_aggregators(lambda rows: Greatest(rows.nominal))

    def reaches(self, is_marked: Mask) -> Mask:
        """The rows whose value depends on some marked entry."""
        weights = is_marked.astype(int).astype(float if self.is_float else object)
        for layer in reversed(self._greatest.layers):
            weights = (layer.paying(None)(weights) != 0).astype(int).astype(weights.dtype)
        return np.asarray(weights != 0)

    @cached_property
    def leaks(self) -> Numbers:
        """1 less the expected discount of each row, or the least that an aggregator can make it."""
        return self._greatest.negated._leaks if not self.is_linear else self._leaks

    @property
    def _leaks(self) -> Numbers:
        lost = self.zeros()
        for matrix, _, discount, leak, _ in reversed(self.layers):
            lost = 1 - discount + discount * matrix.affine(lost, leak)
        return lost

    @cached_property
    def discounts(self) -> tuple[Real, Real]:
        """The least and the most by which it scales a constant that is added to the values."""
        if self.is_uniform:
            return (prod([layer.discount for layer in self.layers]),) * 2
        most_lost = self.leaks if self.is_linear else self._greatest._leaks
        return 1 - most_lost.max(), 1 - self.leaks.min()

    @property
    def rounding(self) -> float:
        """A bound on the relative rounding error, that of the model's own floats included."""
        return self.terms * EPSILON

    def gross(self, values: Numbers) -> Numbers:
        """The size of all that is summed in applying it to `values`, which sets the rounding."""
        return self._absolute(abs(values))

    @cached_property
    def _absolute(self) -> Self:
        return self._greatest._each(Layer.absolute)

    def cancelled(self, negligible: float) -> float:
        """A bound on how much rewards of opposite signs cancel in one expected reward."""
        return self._summed if self._summed <= negligible else self._cancelled

    @cached_property
    def _summed(self) -> float:
        gains = losses = 0.0
        first, *rest = self.in_floats.layers
        for layer in [first, *rest] if rest or first.gross is not None else []:
            if layer.gross is not None:
                gains, losses = gains + (most := layer.gross.max()), losses + most
            elif layer.reward is not None:
                gains, losses = (
                    gains + max(layer.reward.max(), 0),
                    losses - min(layer.reward.min(), 0),
                )
        return 2 * float(min(gains, losses)) * prod(max(float(f.discount), 1) for f in self.layers)

    @cached_property
    def _cancelled(self) -> float:
        zeros = np.zeros(self.shape[1])
        return max(float((self.in_floats.gross(zeros) - abs(self(zeros))).max()), 0.0)


def size(values: Numbers) -> float:
    """The largest absolute value."""
    return float(max(values.max(), -values.min()))


def _is_partial(leak: Numbers | None) -> bool:
    return leak is not None and bool(((leak != 0) & (leak != 1)).any())


def _terms(layer: Layer) -> int:
    matrix = layer.matrix
    return 0 if matrix.is_function else matrix.width + (1 if matrix.is_linear else 32)


def fused(layers: Iterable[Layer]) -> list[Layer]:
    found: list[Layer] = []
    for layer in layers:
        if found and _is_worth_multiplying(found[-1].matrix, layer.matrix):
            layer = found.pop().then(layer)
        found.append(layer)
    return found


def _is_worth_multiplying(first: Matrix, second: Matrix) -> bool:
    if not first.is_linear or not (second.is_linear or first.is_function):
        return False
    entries = first.count * second.count / second.shape[0]
    stays_dense = first.is_function and isinstance(second, Dense)
    work = entries * (second.cost / second.count if stays_dense else 1)
    is_lean = entries <= 2 * (first.stored + second.stored) + _FEW
    return is_lean and work <= first.cost + second.cost + 64
