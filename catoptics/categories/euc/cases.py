"""Reading a function once for each label of its finite inputs, and joining the formulas.

That serves one that looks at a label, as `wage[x[1]]` and `if x[1] == "employed"` do.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress, product
from math import prod
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from catoptics.categories.euc.coordinates import (
    finite_axes,
    finite_part,
    finite_rows,
    flattened,
    nested,
)
from catoptics.categories.euc.formulas import Formula, column, expression, unknowns
from catoptics.categories.euc.tracing import traced
from catoptics.core.objects import Ob, Space
from catoptics.core.scalars import Mask, Numbers, floats

if TYPE_CHECKING:
    from sympy import Expr

A = TypeVar("A")
B = TypeVar("B")

_MOST_CASES = 200


def by_cases(dom: Ob[A], cod: Ob[B], function: Callable[[A], B], name: str) -> Formula | None:
    marks, cases = finite_rows(dom), finite_part(dom)
    if not marks.any() or cases.shape[1] > _MOST_CASES:
        return None
    variables = np.array(unknowns(len(marks)), object)
    rest, formulas = Space[object]("rest", int((~marks).sum())), []
    for case in cases.T:
        found = traced(rest, cod, partial(_in_case, function, dom, rest, marks, case), name)
        if found.is_opaque:
            return None
        formulas.append(list(map(expression, found.at(column([*variables[~marks]]))[:, 0])))
    select = partial(selected, [*variables[marks]], cases)
    return Formula([*variables], [_joined(each, select) for each in zip(*formulas, strict=True)])


def _in_case(
    function: Callable[[A], B], dom: Ob[A], rest: Ob[object], marks: Mask, case: Numbers, x: object
) -> B:
    labels, numbers = iter(case), iter(flattened(rest, x))
    return function(nested(dom, [next(labels if mark else numbers) for mark in marks]))


def gives_labels(dom: Ob[A], cod: Ob[B], formula: Formula) -> bool:
    """Whether each finite coordinate of its result is seen to be a label, on every branch."""
    import sympy

    axes = dict(zip(compress(formula.variables, finite_rows(dom)), finite_axes(dom), strict=True))
    outputs = compress(formula.expressions, finite_rows(cod))
    for output, codes in zip(outputs, finite_axes(cod), strict=True):
        read, labels = [x for x in axes if output.has(x)], set(floats(codes).tolist())
        if prod(len(axes[x]) for x in read) > _MOST_CASES**2:
            return False
        for case in product(*(map(expression, axes[x]) for x in read)):
            found = sympy.piecewise_fold(output.xreplace(dict(zip(read, case, strict=True))))
            branches = [pair.expr for pair in found.args] if found.is_Piecewise else [found]
            if not all(x.is_Number and float(x) in labels for x in branches):
                return False
    return True


def selected(inputs: Sequence[Expr], cases: Numbers, results: Sequence[Expr]) -> Expr:
    """The result for the column of `cases` that the inputs equal, which must be one of them.

    It tests as few inputs as it can, since SymPy takes exponential time to nest such tests.
    """
    import sympy

    for k, row in enumerate(cases):
        if list(map(expression, row)) == list(results):
            return expression(inputs[k])
        rest = np.delete(cases, k, axis=0)
        keys = list(map(tuple, rest.T))
        found = dict(zip(keys, results, strict=True))
        if [found[key] for key in keys] == list(results):
            others = [*inputs[:k], *inputs[k + 1 :]]
            return selected(others, np.array(list(found), cases.dtype).T, list(found.values()))

    def test(case: Numbers) -> Expr:
        equations = (sympy.Eq(x - expression(k), 0) for x, k in zip(inputs, case, strict=True))
        return sympy.And(*equations)

    *earlier, last = zip(results, cases.T, strict=True)
    return sympy.Piecewise(*((x, test(case)) for x, case in earlier), (last[0], True))


def _joined(cases: Sequence[Expr], select: Callable[[Sequence[Expr]], Expr]) -> Expr:
    """One formula, which branches as far inside as it can, so that the cases share their shape."""
    import sympy

    if len(set(cases)) == 1 or not any(case.free_symbols for case in cases):
        return select(cases)
    first, weights = cases[0], [case.as_coefficients_dict() for case in cases]
    terms = dict.fromkeys(term for each in weights for term in each)
    if all(term.is_polynomial() or all(term in each for each in weights) for term in terms):
        return sympy.Add(*(select([each[term] for each in weights]) * term for term in terms))
    if not isinstance(first, sympy.Piecewise) and all(
        case.func == first.func and len(case.args) == len(first.args) for case in cases
    ):
        parts = zip(*(case.args for case in cases), strict=True)
        return first.func(*(_joined(each, select) for each in parts))
    return select(cases)
