"""The likeliest path in floats: the forward pass in logarithms, with the maximum for the sum."""

import math
from functools import partial

import numpy as np
from numpy import uint64

from catoptics.core.scalars import Numbers, Positions
from catoptics.hidden.chains.stacks import Stack, entries, shape_of
from catoptics.hidden.results import KEPT
from catoptics.numerics.compiled import kernel, routine


def likeliest(
    stack: Stack, moves: Positions, evidence: Numbers, seen: Positions, start: Numbers
) -> Positions:
    """The stack, the evidence and the start are logarithms. The factors are square."""
    stages = 1 + np.diff(stack.bounds)[moves[1:]].sum()
    KEPT.check(stages * len(start), "Finding the likeliest path")
    scores, path = np.empty((stages, len(start))), np.empty(len(moves), np.int64)
    scores[0] = start + evidence[seen[0]]
    _score(stack, moves, evidence, seen, scores)
    path[-1] = scores[-1].argmax()
    _trace_back(stack, moves, scores, path)
    return path


# A maximum runs on several entries at once only if none can be NaN.
@partial(kernel, _nrt=False, fastmath={"nnan", "nsz", "reassoc"})
def _score(
    stack: Stack, moves: Positions, evidence: Numbers, seen: Positions, scores: Numbers
) -> None:
    """After each factor of each move, the score of the best way into each state."""
    stage = 0
    for t in range(1, len(moves)):
        for k in range(stack.bounds[moves[t]], stack.bounds[moves[t] + 1]):
            left, size, _, right, first = shape_of(stack, k)
            old, new, stage, done = scores[stage], scores[stage + 1], stage + 1, 0
            origin = stack.starts[first]
            if left == right == 1 and stack.starts[first + size] - origin == size * size:
                done = size - size % 4
                for row in range(0, done, 4):  # As in `dots`.
                    w, n = stack.weights[origin + row * size :], uint64(size)
                    a = b = c = d = -math.inf
                    for j in range(n):
                        p, q = w[j] + old[j], w[j + n] + old[j]
                        r, s = w[j + n + n] + old[j], w[j + n + n + n] + old[j]
                        a, b = max(a, p), max(b, q)
                        c, d = max(c, r), max(d, s)
                    new[row], new[row + 1], new[row + 2], new[row + 3] = a, b, c, d
            i = uint64(done)
            for block in range(left):
                for row in range(first + done, first + size):
                    for at in range(block * size * right, block * size * right + right):
                        (entry, end), best = entries(stack, row), -math.inf
                        while entry < end:
                            p = (
                                stack.weights[entry]
                                + old[uint64(at + stack.columns[entry] * right)]
                            )
                            best, entry = max(best, p), entry + uint64(1)
                        new[i], i = best, i + uint64(1)
        latest, logs = scores[stage], evidence[seen[t]]
        for state in range(len(latest)):
            latest[state] += logs[state]


@routine
def _trace_back(stack: Stack, moves: Positions, scores: Numbers, path: Positions) -> None:
    stage, state = len(scores) - 1, path[-1]
    for t in range(len(moves) - 1, 0, -1):
        for k in range(stack.bounds[moves[t] + 1] - 1, stack.bounds[moves[t]] - 1, -1):
            left, size, _, right, first = shape_of(stack, k)
            row = state if left == right == 1 else state // right % size
            at, best, stage = state - row * right, -math.inf, stage - 1
            for entry in range(*entries(stack, first + row)):
                source = at + stack.columns[entry] * right
                score = stack.weights[entry] + scores[stage, source]
                if score > best:
                    best, state = score, source
        path[t - 1] = state
