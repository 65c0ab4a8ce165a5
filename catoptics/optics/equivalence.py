"""When two optics are the same.

`f == g` is equality in the coend: some slides lead from one to the other. `acts_like(f, g)` is
weaker, and says only that K cannot tell them apart. Here both pay 1 on average, but only one pays
according to where it lands:

>>> from fractions import Fraction
>>> from catoptics import Finite, I, Mark, stage
>>> Bit = Finite[int]("Bit", [0, 1])
>>> toss = Mark.from_matrix(I, Bit, [[Fraction(1, 2), Fraction(1, 2)]])
>>> sure, bet = stage(toss, reward=1), stage(toss) >> stage(Mark.id(Bit), reward=[0, 2])
>>> sure == bet, acts_like(sure, bet)
(False, True)
"""

from fractions import Fraction
from functools import partial, singledispatch
from typing import TypeVar, cast

import numpy as np

from catoptics.categories.conv import mass
from catoptics.categories.linear import MatrixCategory, is_same, of_entries
from catoptics.categories.sets import Set, SetCat
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.categories import Markov
from catoptics.core.errors import ModelError, UndecidedError
from catoptics.core.objects import Ob
from catoptics.core.scalars import is_float, numbers, require_tolerance
from catoptics.numerics import algebra
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import backup
from catoptics.optics.blocks import blocks, transfer
from catoptics.optics.boundaries import has_risk, piecewise
from catoptics.optics.construction import Optic, comb, optics_of
from catoptics.optics.slides import Slide, agree, certificate, factorise, normal_form, slide
from catoptics.optics.stages import pays_reals

__all__ = [
    "Slide",
    "acts_like",
    "by_combs",
    "certificate",
    "factorise",
    "normal_form",
    "same_action",
    "slide",
]

O = TypeVar("O")
X = TypeVar("X")
Xb = TypeVar("Xb")
Y = TypeVar("Y")
Yb = TypeVar("Yb")


def acts_like(
    f: Optic[O, X, Xb, Y, Yb], g: Optic[O, X, Xb, Y, Yb], *, tol: float | None = None
) -> bool:
    """Whether `K(f)` and `K(g)` agree on every value function. Floats need a `tol`."""
    category = optics_of(f).expectation.category
    optics_of(g)
    tol = None if tol is None else require_tolerance(tol, "tol")
    return f._parallel(g) and same_action(category, f, g, tol)


@singledispatch
def same_action(
    category: object, f: Optic[O, X, Xb, Y, Yb], g: Optic[O, X, Xb, Y, Yb], tol: float | None
) -> bool:
    """`acts_like`, for parallel optics whose backward passes lie in `category`."""
    if (verdict := by_combs(f, g, tol)) is None:
        raise UndecidedError(f"{f} and {g} differ, and in {category} it is not known if K sees it")
    return verdict


def by_combs(
    f: Optic[O, X, Xb, Y, Yb], g: Optic[O, X, Xb, Y, Yb], tol: float | None
) -> bool | None:
    """What the combs settle in any category whose elements tell its arrows apart.

    That leaves optics with different combs, which agree on each constant value function and
    do read the value.
    """
    ours, theirs = comb(f), comb(g)
    if agree(ours, theirs, tol):
        return True
    if not isinstance(category := ours.category, Markov):
        return None
    back = category.wire(ours.cod, f.dom.backward, lambda pair: pair[1])
    if not agree(ours >> back, theirs >> back, tol):
        return False
    spare = ours.dom @ f.cod.backward
    first = category.wire(spare, ours.dom, lambda w: w[0])
    second = category.wire(spare, ours.dom, lambda w: (w[0][0], w[1]))
    return all(agree(first >> each, second >> each, tol) for each in (ours, theirs)) or None


@same_action.register(SetCat)
def _(
    category: SetCat, f: Optic[O, X, Xb, Y, Yb], g: Optic[O, X, Xb, Y, Yb], tol: float | None
) -> bool:
    """Where the two forward passes part, a value function answers each as it likes."""
    if not (f.dom.forward @ f.cod.forward).size and (verdict := by_combs(f, g, tol)) is not None:
        return verdict
    one: Arrow[SetCat, tuple[X, Yb], tuple[Y, Xb]] = comb(f)
    two: Arrow[SetCat, tuple[X, Yb], tuple[Y, Xb]] = comb(g)

    def ours(wires: tuple[tuple[X, Yb], Yb]) -> Xb:
        return one(wires[0])[1]

    def theirs(wires: tuple[tuple[X, Yb], Yb]) -> Xb:
        asked, other = wires
        y, back = two(asked)
        return back if y == one(asked)[0] else two((asked[0], other))[1]

    dom, cod = one.dom @ f.cod.backward, f.dom.backward
    return agree(Set.arrow(dom, cod, ours, str(f)), Set.arrow(dom, cod, theirs, str(g)), tol)


@same_action.register(MatrixCategory)
def _(
    category: MatrixCategory[O],
    f: Optic[O, X, Xb, Y, Yb],
    g: Optic[O, X, Xb, Y, Yb],
    tol: float | None,
) -> bool:
    """K is affine in the value function, so it is two matrices: a constant and a linear part."""
    if pays_reals(f) and has_risk(f, g):
        return _same_at_risk(f, g, tol)
    pairs = list(zip(_affine_parts(f), _affine_parts(g), strict=True))
    if tol is not None:
        return all(algebra.close(*pair, tol, tol) for pair in pairs)
    if any(is_float(matrix.entries) for pair in pairs for matrix in pair):
        raise ModelError("acts_like is exact, and these optics hold floats. Give it a tol")
    return all(is_same(*pair) for pair in pairs)


def _same_at_risk(f: Optic[O, X, Xb, Y, Yb], g: Optic[O, X, Xb, Y, Yb], tol: float | None) -> bool:
    """K goes stage by stage, so like pieces prove it. A value on which they differ refutes it."""
    operators = [backup(cast(SomeArrow, optic)) for optic in (f, g)]
    if tol is None and any(operator.is_float for operator in operators):
        raise ModelError("acts_like is exact, and these optics need floats. Give it a tol")
    same = is_same if tol is None else partial(algebra.close, rtol=tol, atol=tol)
    if piecewise(f, g, partial(acts_like, tol=tol), same):
        return True
    for trial in range(0 if f.symbols or g.symbols else 12):
        draws = np.random.default_rng(trial).integers(1, 1000, operators[0].shape[1])
        values = numbers(draws) * Fraction(10) ** (trial % 4 - 3)
        if not same(*(Sparse.diagonal(operator(values)) for operator in operators)):
            return False
    raise UndecidedError(
        f"{f} and {g} differ in their risks, yet no value was found that tells them apart"
    )


def _affine_parts(optic: Optic[O, X, Xb, Y, Yb]) -> tuple[Sparse, Sparse]:
    if pays_reals(optic):
        _, rewards, discounts = blocks(optic)
        return rewards.recolumned(1, np.zeros_like(rewards.columns)), discounts
    matrix = transfer(optic)
    origin, directions = _value_functions(optic.cod.forward, optic.cod.backward)
    return algebra.product([matrix, origin]), algebra.product([matrix, directions])


def _value_functions(dom: Ob[Y], cod: Ob[Yb]) -> tuple[Sparse, Sparse]:
    """As columns: one affine map `dom -> cod`, and all the directions in which it can move."""
    weight, width = mass(cod), len(mass(cod))
    size = len(weights := mass(dom)) * width
    each, firsts = np.arange(size), np.arange(0, size, width)
    directions = of_entries(
        (size, size),
        np.append(each, np.repeat(firsts, width)),
        np.append(each, each),
        np.append(numbers([1] * size), -np.tile(weight, len(firsts))),
    )
    return of_entries((size, 1), firsts, np.zeros_like(firsts), weights), directions.canonical()
