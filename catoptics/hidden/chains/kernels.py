"""The compiled forward and backward passes, on wide vectors.

At time t, `moves[t]` is the move that led there, or negative where a sequence begins. The chance of
that time's observation in each state is `evidence[seen[t]]`.
"""

import math

import numpy as np
from numpy import uint64

from catoptics.core.scalars import Numbers, Positions
from catoptics.hidden.chains.stacks import Stack, dots, entries, shape_of
from catoptics.hidden.chains.wide import LOG_STEP, STEP, narrow, scale, times, weigh
from catoptics.numerics.compiled import inner, routine


def scratch(stack: Stack) -> Numbers:
    """Room for two wide vectors between factors, and a plain one."""
    return np.empty((3, 2, stack.width))


@routine
def forward(
    stack: Stack,
    moves: Positions,
    evidence: Numbers,
    seen: Positions,
    start: Numbers,
    room: Numbers,
    out: Numbers,
) -> tuple[float, int]:
    """The log-likelihood, and how many observations were possible before one was not.

    The beliefs go to `out`, round and round if it is too short for them all.
    """
    logs, product, before, row = 0.0, 1.0, start, 0
    for t in range(len(moves)):
        belief = out[row]
        if moves[t] >= 0:
            _move(stack, moves[t], before, room, belief)
        else:
            _copy(start, belief)
        total, depth = weigh(belief, evidence[seen[t]], belief)
        if not total > 0:
            return -math.inf, t
        logs, product = logs + depth * LOG_STEP, product * total
        if product < STEP:  # One logarithm serves many steps.
            logs, product = logs + math.log(product), 1.0
        before, row = belief, row + 1 if row + 1 < len(out) else 0
    return logs + math.log(product), len(moves)


@routine
def backward(
    stack: Stack,
    moves: Positions,
    evidence: Numbers,
    seen: Positions,
    filtered: Numbers,
    room: Numbers,
    vectors: Numbers,
    out: Numbers,
    counts: Numbers,
) -> None:
    """The smoothed beliefs. Unless it is empty, `counts` gains the uses of one matrix's entries."""
    later, ahead, both = vectors[0], vectors[1], vectors[2]
    for t in range(len(moves) - 1, -1, -1):
        is_last = t + 1 == len(moves) or moves[t + 1] < 0
        # `later` is the chance of the later observations in each state, up to a factor.
        if is_last:
            for i in range(later.shape[1]):
                later[0, i], later[1, i] = 1.0, 0.0
        else:
            _move(stack, moves[t + 1], ahead, room, later)
        weigh(filtered[t], later, both)
        narrow(both, out[t])
        if len(counts) and not is_last:
            _count(stack, out[t], later, ahead, room[2, 0], counts)
        weigh(later, evidence[seen[t]], ahead)


@inner
def _copy(source: Numbers, out: Numbers) -> None:
    for i in range(out.shape[1]):
        out[0, i], out[1, i] = source[0, i], source[1, i]


@routine
def _move(stack: Stack, move: int, source: Numbers, room: Numbers, out: Numbers) -> None:
    last = stack.bounds[move + 1] - 1
    for k in range(stack.bounds[move], last + 1):
        target = out if k == last else room[k & 1]
        _apply(stack, k, source, room[2, 0], target)
        source = target


@inner
def _apply(stack: Stack, k: int, source: Numbers, plain: Numbers, out: Numbers) -> None:
    """One factor times a wide vector: in plain floats, and again for any sum that came out tiny."""
    left, rows, size, right, first = shape_of(stack, k)
    for j in range(left * size * right):
        plain[j] = source[0, j] * scale(source[1, j])
    for block in range(left):
        at, to = block * size * right, block * rows * right
        if right > 1:
            _add_slices(stack, first, rows, right, plain[at:], out[0, to:])
        else:
            dots(stack, first, rows, size, plain[at:], out[0, to:])
    tiny = 0
    for j in range(left * rows * right):
        out[1, j] = 0.0
        tiny += out[0, j] < STEP
    i = uint64(0)
    for block in range(left if tiny else 0):
        for row in range(first, first + rows):
            for r in range(block * size * right, block * size * right + right):
                if out[0, i] < STEP:
                    out[0, i], out[1, i] = _wide_dot(stack, row, source, r, right)
                i += uint64(1)


@inner
def _add_slices(
    stack: Stack, first: int, rows: int, right: int, vector: Numbers, out: Numbers
) -> None:
    for row in range(rows):
        totals = out[row * right :]
        for r in range(right):
            totals[r] = 0.0
        for entry in range(*entries(stack, first + row)):
            weight, values = stack.weights[entry], vector[stack.columns[entry] * right :]
            for r in range(right):
                totals[r] += weight * values[r]


@inner
def _wide_dot(stack: Stack, row: int, source: Numbers, at: int, stride: int) -> tuple[float, float]:
    total, least = 0.0, math.inf
    for entry in range(*entries(stack, row)):
        j = uint64(at + stack.columns[entry] * stride)
        if stack.weights[entry] > 0 and source[0, j] > 0:
            digits, depth = times(stack.weights[entry], source[0, j], source[1, j])
            if depth == least:
                total += digits
            elif depth < least:
                total, least = total * scale(least - depth) + digits, depth
            else:
                total += digits * scale(depth - least)
    return total, least


@inner
def _count(
    stack: Stack, belief: Numbers, later: Numbers, ahead: Numbers, plain: Numbers, counts: Numbers
) -> None:
    """Share each state's chance among its entries, as each adds to `later = matrix @ ahead`."""
    size = len(belief)
    for i in range(size):
        if belief[i] == 0:
            continue
        (begin, end), share = entries(stack, i), belief[i] / later[0, i]
        if later[1, i] == 0 and end - begin == size:
            weights, row = stack.weights[begin:], counts[begin:]
            for j in range(size):
                row[j] += share * weights[j] * plain[j]
            continue
        for entry in range(begin, end):
            j = stack.columns[entry]
            if stack.weights[entry] > 0 and ahead[0, j] > 0:
                digits, depth = times(stack.weights[entry], ahead[0, j], ahead[1, j])
                counts[entry] += share * digits * scale(depth - later[1, i])
