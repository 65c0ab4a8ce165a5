"""Dropping the α-vectors that are best at no belief, by Lark's filter.

Whether a vector beats some others anywhere is a matrix game. One player picks a belief, and the
other a mixture of those vectors. Floats propose both strategies, and either one is a certificate.
"""

from fractions import Fraction

import numpy as np

from catoptics.core.scalars import EPSILON, Numbers, Positions, floats, fractions, is_float
from catoptics.hidden.pomdp.packing import compiled_simplex, program, simplex
from catoptics.numerics.layers import size

_TIE = 1e-12
"""The share of the largest value within which two floats count as equal."""


def pruned(vectors: Numbers) -> tuple[Positions, float]:
    """The rows to keep, and a bound on what dropping the others loses, which is 0 in fractions."""
    is_exact = not is_float(vectors)
    rough = floats(vectors / (abs(vectors).max() or 1))
    noise = 4 * (vectors.shape[1] + 2) * EPSILON
    kept: list[int] = []
    is_open, loss = np.ones(len(vectors), bool), 0.0
    for candidate in range(len(vectors)):
        while is_open[candidate]:
            belief = np.full(vectors.shape[1], 1 / vectors.shape[1])
            if kept:
                belief, most = _game(rough[candidate] - rough[kept])
                if is_exact and most > -noise and _lead(rough, candidate, kept, belief) <= noise:
                    belief, most = _game(vectors[candidate] - vectors[kept] + Fraction(0))
                if most <= (0 if is_exact else _TIE):
                    is_open[candidate], loss = False, max(loss, 0 if is_exact else most + noise)
                    break
            # The best at a belief is needed, if ties go to the lexicographically greatest.
            [candidates] = np.nonzero(is_open)
            scores = rough[candidates] @ floats(belief)
            candidates = candidates[scores >= scores.max() - noise]
            exact = (
                vectors[candidates] @ fractions(belief) if is_exact else np.zeros(len(candidates))
            )
            *_, best = max(zip(exact, vectors[candidates].tolist(), -candidates, strict=True))
            kept.append(-best)
            [under] = np.nonzero(is_open & (rough <= rough[-best] + noise).all(axis=1))
            is_open[under[(vectors[under] <= vectors[-best]).all(axis=1)]] = False
    return np.sort(kept), 0.0 if is_exact else loss * size(vectors)


def _lead(vectors: Numbers, candidate: int, kept: list[int], belief: Numbers) -> float:
    return float(((vectors[candidate] - vectors[kept]) @ belief).min())


def _game(leads: Numbers) -> tuple[Numbers, float]:
    """The belief that maximises the least of some linear functions, and a bound on that maximum."""
    (count, rows), spread = leads.shape, abs(leads).max() or 1
    lp = program(np.ascontiguousarray(leads.T / spread + 2), np.ones(count, leads.dtype))
    if is_float(leads):
        compiled_simplex(lp, rows, count, 1e-14, 100 * rows)
    else:
        simplex(lp, rows, count, 0, 10**9)
    belief, mixture = np.maximum(lp.prices, 0), np.maximum(lp.amounts[lp.basis >= 0], 0)
    most = (mixture @ leads[lp.basis[lp.basis >= 0]]).max() / mixture.sum()
    return belief / belief.sum(), most
