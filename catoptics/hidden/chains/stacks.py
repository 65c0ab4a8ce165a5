"""Moves as the compiled loops take them: all their factors, in a few flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy import uint64

from catoptics.categories.mark import Mark, MarkCat
from catoptics.core import limits, terms
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.scalars import Numbers, Positions, floats
from catoptics.numerics.compiled import inner
from catoptics.numerics.factors import Whiskered
from catoptics.numerics.layers import Layer, fused
from catoptics.numerics.sparse import Matrix, Sparse, starts_of

A = TypeVar("A")
B = TypeVar("B")


class Stack(NamedTuple):
    """A factor is a matrix between two identities, as in a tensor. All share one list of rows."""

    bounds: Positions
    """Where the factors of each move begin."""
    factors: Positions
    """For each: the size on its left, its shape, the size on its right, and its first row."""
    starts: Positions
    columns: Positions
    weights: Numbers
    """A row that has an entry for every column has them in order."""
    width: int
    """The longest vector that passes between factors."""


def forwards(move: Arrow[MarkCat, A, A]) -> Stack:
    """What pushes a belief along the move."""
    return _stack([factor.transposed() for factor in move.view(_factors)])


def backwards(move: Arrow[MarkCat, A, A]) -> Stack:
    """What pulls a function of the next state back."""
    return _stack(move.view(_factors)[::-1])


def pathwise(move: Arrow[MarkCat, A, A]) -> Stack:
    """With logarithms for weights, and only one way through the factors between two states."""
    stack = _stack([factor.transposed() for factor in Mark.factors(_separated(move))])
    with np.errstate(divide="ignore"):
        return stack._replace(weights=np.log(stack.weights))


def _separated(move: Arrow[MarkCat, A, B]) -> Arrow[MarkCat, A, B]:
    """A tensor of generators. The likeliest path must not choose a composite's inner states."""
    if isinstance(made := move.content, terms.Tensor):
        tensor: SomeArrow = _separated(made.first) @ _separated(made.second)
        return tensor
    return move if terms.is_identity(move) else Mark.collapse(move)


def _factors(move: Arrow[MarkCat, A, A]) -> list[Matrix]:
    layers = (Layer(factor.map(floats)) for factor in Mark.factors(move))
    return [layer.matrix for layer in fused(layers)]


def _stack(factors: Sequence[Matrix]) -> Stack:
    return joined(list(map(_of_factor, factors)))._replace(bounds=np.array([0, len(factors)]))


def _of_factor(factor: Matrix) -> Stack:
    whole = factor if isinstance(factor, Whiskered) else Whiskered(1, factor, 1)
    core, (rows, columns) = whole.core.sparse(), whole.core.shape
    core = core.reweighted(floats(core.weights))
    if 3 * core.count > rows * columns:  # Reading the zeros is quicker than looking up the rest.
        every = np.tile(np.arange(columns), rows)
        core = Sparse.of_rows(columns, np.full(rows, columns), every, core.array().ravel())
    elif core.width >= columns:
        core = core.canonical()
    limits.ELEMENTS.check(width := max(whole.shape), "Applying this move")
    shape = np.array([[whole.left, rows, columns, whole.right, 0]])
    return Stack(np.arange(2), shape, core.starts, core.columns, core.weights, width)


def joined(stacks: Sequence[Stack]) -> Stack:
    """One stack with the moves of all, in order."""
    if len(stacks) == 1:
        return stacks[0]
    factors = np.concatenate([stack.factors for stack in stacks])
    factors[:, 4] = starts_of(factors[:, 1])[:-1]
    return Stack(
        starts_of(np.array([len(stack.factors) for stack in stacks])),
        factors,
        starts_of(np.concatenate([np.diff(stack.starts) for stack in stacks])),
        np.concatenate([stack.columns for stack in stacks]),
        np.concatenate([stack.weights for stack in stacks]),
        max(stack.width for stack in stacks),
    )


@inner
def shape_of(stack: Stack, k: int) -> tuple[int, int, int, int, int]:
    shape = stack.factors[k]
    return shape[0], shape[1], shape[2], shape[3], shape[4]


@inner
def entries(stack: Stack, row: int) -> tuple[np.uint64, np.uint64]:
    return uint64(stack.starts[uint64(row)]), uint64(stack.starts[uint64(row + 1)])


@inner
def dots(stack: Stack, first: int, rows: int, size: int, vector: Numbers, out: Numbers) -> None:
    """Some rows, of `size` columns, times a plain vector."""
    done, begin = 0, stack.starts[first]
    if stack.starts[first + rows] - begin == rows * size:
        done = rows - rows % 4
        for row in range(0, done, 4):  # Four dense rows share each load from the vector.
            w, n = stack.weights[begin + row * size :], uint64(size)
            a = b = c = d = 0.0
            for j in range(n):
                x = vector[j]
                a, b = a + w[j] * x, b + w[j + n] * x
                c, d = c + w[j + n + n] * x, d + w[j + n + n + n] * x
            out[row], out[row + 1], out[row + 2], out[row + 3] = a, b, c, d
    for row in range(done, rows):
        (entry, end), total = entries(stack, first + row), 0.0
        while entry < end:
            total += stack.weights[entry] * vector[uint64(stack.columns[entry])]
            entry += uint64(1)
        out[uint64(row)] = total
