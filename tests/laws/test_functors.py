"""Functors that move objects, true and false."""

from fractions import Fraction
from itertools import combinations

import pytest
import sympy as sp

from catoptics import Euc, Finite, I, Mark, R, Set, WiringError, laws, optic
from catoptics.categories.euc.coordinates import dimension, flattened, nested
from catoptics.core.categories import Functor
from catoptics.core.objects import Boundary
from catoptics.optics.construction import optics_between
from catoptics.optics.lenses import to_lens
from tests.laws.powerset import Powerset, relations

Bit = Finite("Bit", range(2))
BOTH = ["functor_keeps_composition", "functor_keeps_the_tensor"]


def spelled(ob):
    return ob if ob == I else Finite(f"Spelled{ob}", map(str, ob))


def respelled(kernel):
    return Mark.from_matrix(SPELL.ob(kernel.dom), SPELL.ob(kernel.cod), Mark.matrix(kernel).array())


SPELL = Functor(Mark, Mark, respelled, spelled)


def test_relabelling_is_a_monoidal_functor():
    assert laws.check_functor(SPELL, laws.Examples(Mark, laws.kernels), tries=5) == BOTH
    toss = Mark.from_matrix(Bit, Bit, [[Fraction(1, 4), Fraction(3, 4)], [0, 1]])
    assert SPELL(Mark.graph(toss))("0") == {("0", "0"): 0.25, ("0", "1"): 0.75}


def test_a_composite_moves_objects_by_both():
    twice = Mark.embedding >> SPELL >> SPELL
    assert twice.ob(Bit @ I).name == "SpelledSpelledBit @ I"
    assert laws.check_functor(twice, laws.Examples(Set, laws.functions), tries=2) == BOTH
    with pytest.raises(WiringError, match="cannot compose the functor Mark -> Mark with"):
        SPELL >> Mark.embedding


def test_rounding_to_a_coarse_grid_is_no_functor():
    """Two steps of one from 0 reach the next cell, though neither step does."""

    def coarse(ob):
        return Finite(f"Coarse{ob}", range(0, len(ob), 2))

    def rounded(f):
        return Set.arrow(coarse(f.dom), coarse(f.cod), lambda x: f(x) // 2 * 2)

    rounding = Functor(Set, Set, rounded, coarse, monoidal=False)
    examples = laws.Examples(Set, laws.functions, laws.finite_sets([4]))
    with pytest.raises(laws.LawError, match=r"functor_keeps_composition.* they give"):
        laws.check_functor(rounding, examples, tries=1)


def subsets(ob):
    parts = (frozenset(part) for k in range(len(ob)) for part in combinations(ob, k + 1))
    return Finite(f"Subsets({ob})", parts)


def test_taking_beliefs_is_a_functor_but_not_a_monoidal_one():
    def image(f):
        return Set.arrow(subsets(f.dom), subsets(f.cod), lambda part: Powerset.bind(part, f))

    examples = laws.Examples(Powerset, relations, laws.finite_sets([2, 1]))
    beliefs = Functor(Powerset, Set, image, subsets, monoidal=False)
    assert laws.check_functor(beliefs, examples, tries=2) == BOTH[:1]
    assert beliefs(Powerset.graph(Powerset.id(Bit)))(frozenset(Bit)) == {(0, 0), (1, 1)}
    assert beliefs(Powerset.id(Bit)) == Set.id(subsets(Bit))
    with pytest.raises(WiringError, match=r"Subsets\(Set2 @ Set2\) is not Subsets\(Set2\) @"):
        laws.check_functor(Functor(Powerset, Set, image, subsets), examples)


def derivative_lens(f):
    """Forward is `f`, and backward the transpose of its Jacobian."""
    xs = sp.symbols(f"x:{dimension(f.dom)}", real=True)
    ys = flattened(f.cod, f(nested(f.dom, xs)))

    def pull(wires):
        weighted = sum(map(sp.Mul, ys, flattened(f.cod, wires[1])), sp.S.Zero)
        point = dict(zip(xs, flattened(f.dom, wires[0]), strict=True))
        return nested(f.dom, [weighted.diff(x).subs(point, simultaneous=True) for x in xs])

    return optic(Euc.graph(f), Euc.arrow(f.dom @ f.cod, f.dom, pull))


def test_the_chain_rule_is_a_functor_into_lenses():
    """Lenses cannot copy, so a copy goes to `on_generator`, whose backward pass adds."""
    lenses = Functor(Euc, optics_between(Euc, Euc), derivative_lens, lambda x: Boundary(x, x))
    square = Euc.copy(R) >> Euc.swap(R, R) >> Euc.arrow(R @ R, R, lambda xy: xy[0] * xy[1])
    get, put = to_lens(lenses(square >> square))
    assert (get(3), put((3, 1))) == (3**4, 4 * 3**3)
    examples = laws.Examples(Euc, laws.polynomial_maps, laws.spaces())
    assert laws.check_functor(lenses, examples, tries=3) == BOTH


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Functor(Set, Mark, lambda f: f), "not to an arrow of Mark"),
        (lambda: Functor(Set, Mark, Mark.embed, spelled), "Bit is not SpelledBit"),
        (lambda: Functor(Set, Mark, Mark.embed, len), "sends Bit to 2, which is no object"),
        (lambda: Functor(Set, Mark, Mark.embed, {}), "on_object must be a function"),
        (lambda: Functor(Set, Bit, Mark.embed), "joins two categories"),
    ],
)
def test_a_malformed_functor_names_its_cause(make, cause):
    with pytest.raises(WiringError, match=cause):
        make()(Set.arrow(Bit, Bit, abs))
