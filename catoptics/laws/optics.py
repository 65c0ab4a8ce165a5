"""The laws that are special to optics. They also obey those of a monoidal category."""

from typing import Any, NamedTuple

from catoptics.core.categories import Category
from catoptics.core.finite import I
from catoptics.core.objects import Boundary
from catoptics.laws.checking import Equations, Examples, Sample, whole
from catoptics.optics.construction import SomeOptics, representative
from catoptics.optics.costates import K, costate, function_of
from catoptics.optics.lenses import from_lens, from_linear_lens, to_lens, to_linear_lens
from catoptics.optics.slides import Slide, certificate, normal_form


class Parts(NamedTuple):
    """Where an optic's two passes are drawn from. Its residual goes with the forward pass."""

    forward: Examples[Category[Any]]
    backward: Examples[Category[Any]]


def _slide(parts: Parts, s: Sample[SomeOptics]) -> Slide[Any, Any, Any, Any, Any, Any, Any]:
    along, dom, cod = s.of(parts.forward).arrow(), s.ob(), s.ob()
    forward = s.of(parts.forward).arrow(dom.forward, along.dom @ cod.forward)
    backward = s.of(parts.backward).arrow(along.cod @ cod.backward, dom.backward)
    return Slide(s.category, forward, along, backward)


def sliding_changes_nothing(parts: Parts, s: Sample[SomeOptics]) -> Equations:
    slid = _slide(parts, s)
    yield whole(slid.before), whole(slid.after)


def costates_are_functions(parts: Parts, s: Sample[SomeOptics]) -> Equations:
    end = s.ob()
    value = s.of(parts.backward).arrow(end.forward, end.backward)
    yield function_of(costate(s.category, value)), value
    closed = s.arrow(end, Boundary(I, I))
    yield costate(s.category, function_of(closed)), closed


def k_is_a_functor(parts: Parts, s: Sample[SomeOptics]) -> Equations:
    f, g = s.path(2)
    value = s.of(parts.backward).arrow(g.cod.forward, g.cod.backward)
    yield K(whole(f >> g))(value), K(f)(K(g)(value))
    yield K(whole(s.category.id(g.cod)))(value), value


def k_is_precomposition(parts: Parts, s: Sample[SomeOptics]) -> Equations:
    f = s.arrow()
    value = s.of(parts.backward).arrow(f.cod.forward, f.cod.backward)
    yield costate(s.category, K(f)(value)), f >> costate(s.category, value)


def sliding_keeps_the_normal_form(parts: Parts, s: Sample[SomeOptics]) -> Equations:
    slid = _slide(parts, s)
    one, two = (representative(normal_form(each)) for each in (slid.before, slid.after))
    yield one.forward, two.forward
    yield one.backward, two.backward


def certificate_starts_at_the_optic(parts: Parts, s: Sample[SomeOptics]) -> Equations:
    f = s.arrow()
    start, own = representative(certificate(f).before), representative(f)
    yield start.forward, own.forward
    yield start.backward, own.backward


def optics_are_concrete_lenses(parts: Parts, s: Sample[SomeOptics]) -> Equations:
    f = s.arrow()
    yield from_lens(*to_lens(f)), f
    get = s.of(parts.forward).arrow(f.dom.forward, f.cod.forward)
    put = s.of(parts.backward).arrow(f.dom.forward @ f.cod.backward, f.dom.backward)
    yield from zip(to_lens(from_lens(get, put)), (get, put), strict=True)


def optics_are_linear_lenses(parts: Parts, s: Sample[SomeOptics]) -> Equations:
    lens = to_linear_lens(f := s.arrow())
    yield (back := from_linear_lens(lens, s.category)), f
    yield to_linear_lens(back), lens
