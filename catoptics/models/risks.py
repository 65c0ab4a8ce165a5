"""Stages with risk. `ρ[u + βr]` is `u + ρ[βr]`, so such a stage pays, draws, and then discounts."""

from functools import partial
from typing import TypeVar

import numpy as np

from catoptics.categories.affine import Affine
from catoptics.categories.conv import Conv
from catoptics.categories.mark import Mark, MarkCat
from catoptics.categories.stochastic import Place
from catoptics.core.arrows import Arrow, Sense, SomeArrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import Finite
from catoptics.core.objects import Ob
from catoptics.core.scalars import Numbers, Positions, is_float
from catoptics.core.tables import places
from catoptics.models.chance_limits import Reader, as_matrix, between
from catoptics.numerics.algebra import product
from catoptics.numerics.risks import Risk, Risky
from catoptics.numerics.sparse import Sparse
from catoptics.optics.construction import optic
from catoptics.risk import EpsteinZin, Intervals

X = TypeVar("X")
Y = TypeVar("Y")


def at_risk(
    kernel: Arrow[MarkCat, X, Y],
    paid: Affine,
    sense: Sense | None,
    risk: Risk,
    place: Place | None = None,
    read: Reader | None = None,
) -> SomeArrow:
    """The stage whose reward and discount depend only on the kernel's input."""
    if not isinstance(risk, Risk):
        raise WiringError(f"risk= takes a Risk, such as risk.CVaR(0.1), not {risk!r}")
    dom, cod, name, factors = kernel.dom, kernel.cod, str(kernel), Mark.factors(kernel)
    place = place or places(dom)
    if isinstance(risk, Intervals) and risk.limits:
        read = read or partial(as_matrix, dom, cod)
        chances, risk = between(product(factors), risk.limits, read, place)
        factors = [chances]
    if isinstance(risk, EpsteinZin):
        if sense is Sense.COST:
            raise ModelError("EpsteinZin takes positive rewards, and has no meaning for costs")
        bound = risk.on(paid.rewards, paid.discounts, place)
        return _drawing(paid, Risky(factors, bound), cod, sense, name)
    if not paid.is_uniform:  # Each outcome must remember the discount of where it came from.
        chances = product(factors) if risk.is_bound else product(factors).canonical()
        outcomes = Finite[int]("Outcome", range(chances.count))
        draw = Risky([chances.recolumned(chances.count, np.arange(chances.count))], risk)
        later = landing(Affine(outcomes, None, paid.discounts[chances.rows]), cod, chances.columns)
        return (_drawing(Affine(dom, paid.reward), draw, outcomes, sense, name) >> later).named(
            name
        )
    now = _drawing(Affine(dom, paid.reward), Risky(factors, risk), cod, sense, name)
    if paid.discount == 1 and not is_float(paid.discount):
        return now
    return (now >> landing(Affine(cod, None, paid.discount), cod, np.arange(len(cod)))).named(name)


def _drawing(paid: Affine, draw: Risky, cod: Ob[Y], sense: Sense | None, name: str) -> SomeArrow:
    kernel = Mark.generator(paid.residual, cod, draw, name)
    return optic(Mark.graph(kernel), Conv.from_affine(paid, sense), name)


def landing(paid: Affine, cod: Ob[Y], results: Positions, sense: Sense | None = None) -> SomeArrow:
    """From an outcome to its next state, with the outcome's own reward and discount."""
    land = Mark.generator(paid.residual, cod, Sparse(len(cod), results), "next")
    return optic(Mark.graph(land), Conv.from_affine(paid, sense), "next")


def distinct(*fields: Numbers) -> tuple[Positions, Positions]:
    """A number for each entry, shared where all fields agree, and an entry for each number.

    They are numbered in order, so that a model does not depend on the order of its table.
    """
    keys = [field.astype(str) if field.dtype == object else field for field in fields]
    order = np.lexsort(keys[::-1])
    is_new = np.append(True, np.any([np.not_equal(k[order[1:]], k[order[:-1]]) for k in keys], 0))
    numbering = np.empty(len(order), np.int64)
    numbering[order] = np.cumsum(is_new) - 1
    return numbering, order[is_new]
