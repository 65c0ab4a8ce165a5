"""Where a formula of one continuous draw may jump, so that a quadrature can be cut there."""

from typing import TypeVar

import numpy as np

from catoptics.categories.euc.formulas import Formula, expression
from catoptics.categories.euc.reading import maps_in
from catoptics.categories.programs import Routine
from catoptics.categories.stoch.formulas import expected, written
from catoptics.categories.stoch.noise import FiniteNoise, noise_in
from catoptics.categories.stoch.quadrature import normal_rule
from catoptics.core.arrows import Arrow
from catoptics.core.scalars import Numbers

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")

_SOUGHT = 7
"""The fineness of the nodes between which a condition is seen to change."""


def jumps(arrow: Arrow[C, A, B], point: Numbers) -> Numbers | None:
    """The normal scores at which a condition changes, if it has conditions and one such draw."""
    import sympy

    if not any(isinstance(f, Formula) and f.expressions.has(sympy.Rel) for f in maps_in(arrow)):
        return None
    outputs, shocks = written(arrow, list(map(expression, point[:, 0])))
    lotteries, draws = sympy.sift(shocks, lambda x: isinstance(x.source, FiniteNoise), binary=True)
    if len(draws) != 1 or (quantile := noise_in(draws[0].source).quantile) is None:
        return None
    whole = sympy.Tuple(*(expected(output, lotteries) for output in outputs))
    tests = [test.lhs - test.rhs for test in whole.atoms(sympy.Rel)]
    # A narrow event such as `abs(e - 1) < 0.001` lies about a root of what is inside.
    inside = [part.args[0] for test in tests for part in test.atoms(sympy.Abs, sympy.Pow)]
    cuts, [scores] = np.zeros(0), normal_rule(_SOUGHT).nodes
    for margins in inside, tests:
        program, nodes = Routine.of(draws[0].variables, margins), np.union1d(scores, cuts)
        signs = np.sign(np.nan_to_num(program.run(quantile(nodes)[None])))
        rows, cells = np.nonzero(signs[:, 1:] != signs[:, :-1])
        low, high = nodes[cells], nodes[cells + 1]
        for _ in range(45):
            middle = (low + high) / 2
            there = program.run(quantile(middle)[None])[rows, np.arange(len(rows))]
            is_before = np.sign(there) == signs[rows, cells]
            low, high = np.where(is_before, middle, low), np.where(is_before, high, middle)
        cuts = np.append(cuts, high)
    return cuts
