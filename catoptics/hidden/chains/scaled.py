"""The forward and backward passes in plain floats, for moves that are one matrix each.

The forward pass gives up wherever underflow could matter, and the one on wide vectors then runs.
"""

import math

from catoptics.core.scalars import Numbers, Positions
from catoptics.hidden.chains.stacks import Stack, dots, entries
from catoptics.numerics.compiled import routine

FLOOR = 1e-300
"""Evidence that is less, yet not 0, is raised to this, which marks it as lost."""

SAFE = 1e-100
"""The least chance of a move. A predicted chance this large hides all that underflow has lost."""

_SURPRISING = 1e-30


@routine
def forward(
    stack: Stack,
    moves: Positions,
    evidence: Numbers,
    seen: Positions,
    start: Numbers,
    predicted: Numbers,
    filtered: Numbers,
) -> float:
    """The log-likelihood, or NaN if it gave up."""
    size, logs, product, lost = len(start), 0.0, 1.0, 0
    for t in range(len(moves)):
        prior, chances, belief = predicted[t], evidence[seen[t]], filtered[t]
        if moves[t] >= 0:
            dots(stack, moves[t] * size, size, size, filtered[t - 1], prior)
        else:
            for i in range(size):
                prior[i] = start[i]
        was_lost, total, lost, tiny = lost, 0.0, 0, 0
        for i in range(size):
            joint = prior[i] * chances[i]
            total += joint
            tiny += prior[i] < SAFE
            lost += (joint < SAFE**2) & (prior[i] > 0) & (chances[i] > 0)
        if total < _SURPRISING or (was_lost and tiny and moves[t] >= 0):
            return math.nan
        inverse = 1 / total
        for i in range(size):
            belief[i] = prior[i] * (chances[i] if chances[i] > 2 * FLOOR else 0.0) * inverse
        product *= total
        if product < SAFE:  # One logarithm serves many steps.
            logs, product = logs + math.log(product), 1.0
    return logs + math.log(product)


@routine
def backward(
    stack: Stack,
    moves: Positions,
    predicted: Numbers,
    filtered: Numbers,
    ratios: Numbers,
    out: Numbers,
    counts: Numbers,
) -> None:
    """Bayes' rule inverts each move. Unless it is empty, `counts` gains each entry's uses."""
    size = len(ratios)
    for t in range(len(moves) - 1, -1, -1):
        belief, known = out[t], filtered[t]
        if t + 1 == len(moves) or moves[t + 1] < 0:
            for i in range(size):
                belief[i] = known[i]
            continue
        later, prior = out[t + 1], predicted[t + 1]
        for j in range(size):
            ratios[j] = later[j] / (prior[j] + (prior[j] == 0))
        dots(stack, moves[t + 1] * size, size, size, ratios, belief)
        for i in range(size):
            belief[i] *= known[i]
        for i in range(size if len(counts) else 0):
            (begin, end), chance = entries(stack, i), known[i]
            if end - begin == size:
                weights, row = stack.weights[begin:], counts[begin:]
                for j in range(size):
                    row[j] += chance * weights[j] * ratios[j]
            else:
                for k in range(begin, end):
                    counts[k] += chance * stack.weights[k] * ratios[stack.columns[k]]
