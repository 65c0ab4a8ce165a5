"""The jumps of a state that has real coordinates, read as formulas of those."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import zip_longest
from typing import NamedTuple, TypeVar

import numpy as np

from catoptics.categories.euc.category import functions_on
from catoptics.categories.euc.coordinates import (
    dimension,
    finite_part,
    finite_rows,
    flattened,
    is_euclidean,
    nested,
    require_element,
)
from catoptics.categories.euc.formulas import Formula, Numeric, unknowns
from catoptics.core.arrows import Sense, SomeArrow
from catoptics.core.errors import ModelError
from catoptics.core.objects import Ob, Space
from catoptics.core.scalars import Mask, Numbers, floats
from catoptics.models.flows.interface import nonnegative
from catoptics.models.outcomes import unpacked

D = TypeVar("D")
X = TypeVar("X")

TERMS = Space[tuple[float, float, float]]("rate, lump sum and ending", 3)


class Jump(NamedTuple):
    arrow: SomeArrow
    """Into its `TERMS`, and what it adds to the state."""
    is_controlled: bool
    """Whether the action may change it."""


def changes(states: Ob[X]) -> Ob[X]:
    """The space of what may be added to a state. Any finite factor is one coordinate of it."""
    return states if is_euclidean(states) else Space(f"change of {states}", dimension(states))


def traced_jumps(
    dom: Ob[D], cod: Ob[X], jumps: Callable[[D], object]
) -> tuple[tuple[Jump, ...], Sense | None]:
    """Read `jumps` once for each combination of labels, with unknowns for the other coordinates."""
    is_finite, size, variables = finite_rows(dom), dimension(cod), unknowns(dimension(dom))
    cases, sense, is_controlled = [], None, bool(is_finite[size:].any())
    for labels in finite_part(dom).T:
        point, shown = np.array(variables, object), np.full(len(variables), ...)
        point[is_finite] = shown[is_finite] = labels
        place = repr(nested(dom, shown)).replace("Ellipsis", "...")
        try:
            found = jumps(nested(dom, point))
        except TypeError as fault:
            raise ModelError(
                f"the jumps of {cod} are read as formulas of its real coordinates, so write them "
                "with arithmetic and SymPy's functions, such as Max and Piecewise"
            ) from fault
        if not isinstance(found, Mapping):
            raise ModelError(f"the jumps at {place} must map states to rates, and are {found!r}")
        found = {outcome: rate for outcome, rate in found.items() if rate != 0}
        targets, lumps, ends, sense = unpacked(list(found), sense)
        rows: list[tuple[Numbers, Formula | Numbers]] = []
        for k, (target, rate) in enumerate(zip(targets, found.values(), strict=True)):
            require_element(cod, target)
            terms = [0, 0] if lumps is None or ends is None else [lumps[k], int(ends[k])]
            shift = np.array(flattened(cod, target), object) - point[:size]
            row = Formula(variables, [nonnegative(rate, f"a rate at {place}"), *terms, *shift])
            floats(list(row.symbols))  # It refuses a parameter.
            is_controlled |= row.expressions.has(*variables[size:])
            is_varying = row.expressions.has(*variables)
            rows.append((floats(labels), row if is_varying else floats(list(row.expressions))))
        cases.append(rows)
    arrows = []
    for slot in zip_longest(*cases):  # The first jump of each case, then the second, and so on.
        content = Numeric(3 + size, partial(_by_labels, is_finite, 3 + size, [*filter(None, slot)]))
        arrows.append(functions_on(dom).generator(dom, TERMS @ changes(cod), content, "jump"))
    return tuple(Jump(arrow, is_controlled) for arrow in arrows), sense


def _by_labels(
    is_finite: Mask, size: int, cases: list[tuple[Numbers, Formula | Numbers]], points: Numbers
) -> Numbers:
    found, given = np.zeros((size, points.shape[1])), points[is_finite]
    for labels, row in cases:
        [where] = np.nonzero((given == labels[:, None]).all(axis=0))
        found[:, where] = row.at(points[:, where]) if isinstance(row, Formula) else row[:, None]
    return found
