"""CVaR, an L1 ball and intervals survive rewards and discounting, and not sliding.

    ρ[r + βX] = r + β ρ[X],     but for each of them some ρ[ρ[X | Y]] is not ρ[X]

So K keeps composites of their stages, and no two random stages may be fused. Both sides are the
library's own K, on every branch of its sorting, for all chances, payoffs and parameters.
"""

from collections.abc import Callable, Iterator

import numpy as np
import sympy as sp

import catoptics as co
from catoptics import K, Mark, risk
from catoptics.core.arrows import SomeArrow
from catoptics.dp.branches import Branch
from catoptics.prover.expressions import ZERO
from catoptics.verify.domains import Domain, first_failure
from catoptics.verify.robust import on_branches
from proofs._generic import X, all_of, beta

SCOPE = "2 outcomes"

p, size = sp.symbols("p size", positive=True)
reward, *values = sp.symbols("r v:3", real=True)
RISKS: list[Callable[[co.Scalar], co.Risk]] = [
    risk.CVaR,
    lambda size: risk.L1Ball(2 * sp.sympify(size)),
    lambda size: risk.Intervals(relative=size),
]


def alike(f: SomeArrow, g: SomeArrow, given: object) -> co.Verdict:
    """Whether K takes the two to one function, of every value function."""
    domain = Domain.of(given, {*values, *f.symbols, *g.symbols})
    trace = Branch(domain.symbols)

    def gap() -> np.ndarray[tuple[int], np.dtype[np.object_]]:
        v = trace.traced(np.array(values))
        return np.subtract(*(trace.operator(K(side).operator)(v) for side in (f, g)))

    branches = on_branches(domain, trace, gap, ZERO, ["the two sides differ"])
    return first_failure((part.judge(claims) for part, claims in branches), "they agree")


def commutes(averse: co.Risk) -> co.Verdict:
    draw = co.stage(Mark.from_matrix(co.I, X, [[p, 1 - p, 0]]), risk=averse)
    before, after = co.stage(Mark.id(co.I), reward, beta), co.stage(Mark.id(X), reward, beta)
    return alike(before >> draw, draw >> after, [p < 1, size <= 1])


def is_algebra(averse: co.Risk) -> co.Verdict:
    """A coin picks the first outcome, or else another coin between the other two."""
    half, Coin = sp.Rational(1, 2), co.Finite[int]("Coin", range(2))
    first = Mark.from_matrix(co.I, Coin, [[half, half]])
    second = Mark.from_matrix(Coin, X, [[1, 0, 0], [0, half, half]])
    nested = co.stage(first, risk=averse) >> co.stage(second, risk=averse)
    return alike(nested, co.stage(first >> second, risk=averse), True)


def _parts() -> Iterator[co.Verdict]:
    for kind in RISKS:
        yield commutes(kind(size))
        found = is_algebra(kind(sp.Rational(1, 2)))
        yield co.Verdict("proved" if found.refuted else "undecided", found.explanation)


def verdict() -> co.Verdict:
    return all_of(*_parts())


def near_miss() -> co.Verdict:
    """Two stages at the CVaR of the worse half are one such stage."""
    return is_algebra(risk.CVaR(sp.Rational(1, 2)))
