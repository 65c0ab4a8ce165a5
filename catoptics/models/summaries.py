"""A whole run as one stage: where it lands, and its mean reward and discount given that.

A summary is an optic's normal form with two columns for each result: first those in which the
process goes on, and then those in which it has ended.
"""

from collections.abc import Mapping
from functools import reduce
from operator import rshift
from typing import TypeVar

import numpy as np

from catoptics.categories.affine import Affine
from catoptics.categories.conditionals import ratios
from catoptics.categories.conv import Conv
from catoptics.categories.mark import Mark
from catoptics.core.arrows import Arrow, Sense, SomeArrow
from catoptics.core.finite import Finite
from catoptics.core.objects import Ob
from catoptics.core.scalars import Numbers, is_float, numbers
from catoptics.models.stages import Stage
from catoptics.numerics.solvers.chains import weighted
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import backup
from catoptics.optics.blocks import Blocks, blocks
from catoptics.optics.boundaries import require_mean
from catoptics.optics.construction import optic
from catoptics.optics.representatives import Derived, Recipe
from catoptics.optics.stages import stages

X = TypeVar("X")
Y = TypeVar("Y")

Ended = Finite[bool]("Ended", [False, True])


def summary(run: Stage[X, Y], job: str) -> Blocks:
    """Its blocks, in one arithmetic, with no entry that is zero or repeated."""
    require_mean(run, job)
    width, in_floats = 2 * len(run.cod.forward), backup(run).is_float
    found = (weighted(m, in_floats) for m in blocks(watched(run)))
    return Blocks(*(m.recolumned(width, m.columns).canonical() for m in found))


def watched(run: Stage[X, Y]) -> SomeArrow:
    """The same optic, beside a wire that says whether it has ended, if it can."""
    if all(move.payoff.endings is None for move in stages(run)):
        return run
    dom = run.dom.forward
    begin = Mark.generator(dom, Ended @ dom, Sparse(2 * len(dom), np.arange(len(dom))), "begin")
    parts: list[SomeArrow] = [optic(Mark.graph(begin), Conv.from_affine(Affine(dom), None))]
    for kernel, payoff in stages(run):
        both, rows, ends = Ended @ kernel.dom, np.arange(size := len(kernel.dom)), payoff.endings
        marked = np.append(rows if ends is None else rows + size * ends, rows + size)
        move = (
            Mark.generator(both, both, Sparse(2 * size, marked), "end") >> Mark.id(Ended) @ kernel
        )
        paid = Conv.from_affine(payoff.at(both, np.tile(rows, 2)), None)
        parts.append(optic(Mark.graph(move), paid))
    return reduce(rshift, parts)


def of_summary(
    dom: Ob[X],
    cod: Ob[Y],
    whole: Blocks,
    sense: Sense | None,
    recipe: Recipe,
    guards: Mapping[int, object] | None = None,
) -> Stage[X, Y]:
    """The stage with this summary. A row's `guard` says where its formulas hold."""
    chances = whole.P.canonical()
    rewards, discounts = (ratios(_at(chances, m), chances.weights) for m in (whole.U, whole.W))
    ends, results = np.divmod(chances.columns, len(cod))
    if is_float(discounts) and not any(backup(part).grows for part in recipe.parts):
        discounts = discounts.clip(np.finfo(float).tiny, 1)  # An underflow is no ending.
    if guards:
        from sympy import Piecewise

        entries = zip(rewards.tolist(), chances.rows.tolist(), strict=True)
        rewards = numbers(Piecewise((paid, guards.get(row, True))) for paid, row in entries)
    going_on = set(discounts[ends == 0].tolist()) or {1}
    outcomes = Finite[int]("Outcome", range(chances.count))
    payoff = Affine(
        outcomes,
        rewards if sense or (rewards != 0).any() else None,
        going_on.pop() if len(going_on) == 1 else discounts,
        ends == 1 if ends.any() else None,
    )
    drawn = chances.recolumned(chances.count, np.arange(chances.count))
    land = Mark.generator(outcomes, cod, Sparse(len(cod), results), "next")
    forward = Mark.generator(dom, outcomes, drawn, "run") >> Mark.graph(land)
    plain: Stage[X, Y] = optic(forward, backward := Conv.from_affine(payoff, sense))
    made = Derived(outcomes, forward, backward, recipe)
    return Arrow(plain.category, plain.dom, plain.cod, made, recipe.name, sense)


def _at(places: Sparse, matrix: Sparse) -> Numbers:
    """The entries of `matrix` where `places`, whose columns are in order, has its own."""
    ours, theirs = (m.rows * m.shape[1] + m.columns for m in (places, matrix))
    found = ours.searchsorted(theirs).clip(max=len(ours) - 1)
    is_there = ours[found] == theirs  # A chance may have underflowed.
    entries = np.zeros_like(places.weights)
    np.add.at(entries, found[is_there], matrix.weights[is_there])
    return entries
