"""The laws that are special to optics. They also obey those of a monoidal category."""

from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

from catoptics.core.categories import Category
from catoptics.core.finite import I
from catoptics.core.objects import Boundary, Ob, Pair
from catoptics.laws.cases import Equations, Examples, Sample
from catoptics.laws.checking import whole
from catoptics.optics.construction import Optic, Optics, representative
from catoptics.optics.costates import K, costate, function_of
from catoptics.optics.lenses import from_lens, from_linear_lens, to_lens, to_linear_lens
from catoptics.optics.slides import Slide, certificate, normal_form

C = TypeVar("C")
D = TypeVar("D")

Drawn: TypeAlias = Sample[Optics[C, C, D]]


@dataclass(frozen=True)
class Parts(Generic[C, D]):
    """Where an optic's two passes are drawn from. Its residual goes with the forward pass."""

    forward: Examples[Category[C]]
    backward: Examples[Category[D]]

    def boundary(self, s: Drawn[C, D]) -> Ob[Pair[object, object]]:
        return Boundary(s.of(self.forward).ob(), s.of(self.backward).ob())

    def optic(self, s: Drawn[C, D]) -> Optic[Optics[C, C, D], object, object, object, object]:
        return s.arrow(self.boundary(s), self.boundary(s))


def _slide(parts: Parts[C, D], s: Drawn[C, D]) -> Slide[C, C, D, object, object, object, object]:
    along, dom, cod = s.of(parts.forward).arrow(), parts.boundary(s), parts.boundary(s)
    forward = s.of(parts.forward).arrow(dom.forward, along.dom @ cod.forward)
    backward = s.of(parts.backward).arrow(along.cod @ cod.backward, dom.backward)
    return Slide(s.category, forward, along, backward)


def sliding_changes_nothing(parts: Parts[C, D], s: Drawn[C, D]) -> Equations:
    slid = _slide(parts, s)
    yield whole(slid.before), whole(slid.after)


def costates_are_functions(parts: Parts[C, D], s: Drawn[C, D]) -> Equations:
    end = parts.boundary(s)
    value = s.of(parts.backward).arrow(end.forward, end.backward)
    yield function_of(costate(s.category, value)), value
    closed = s.arrow(end, Boundary(I, I))
    yield costate(s.category, function_of(closed)), closed


def k_is_a_functor(parts: Parts[C, D], s: Drawn[C, D]) -> Equations:
    f = parts.optic(s)
    g = s.arrow(f.cod, parts.boundary(s))
    value = s.of(parts.backward).arrow(g.cod.forward, g.cod.backward)
    yield K(whole(f >> g))(value), K(f)(K(g)(value))
    yield K(whole(s.category.id(g.cod)))(value), value


def k_is_precomposition(parts: Parts[C, D], s: Drawn[C, D]) -> Equations:
    f = parts.optic(s)
    value = s.of(parts.backward).arrow(f.cod.forward, f.cod.backward)
    yield costate(s.category, K(f)(value)), f >> costate(s.category, value)


def sliding_keeps_the_normal_form(parts: Parts[C, D], s: Drawn[C, D]) -> Equations:
    slid = _slide(parts, s)
    one, two = (representative(normal_form(each)) for each in (slid.before, slid.after))
    yield one.forward, two.forward
    yield one.backward, two.backward


def certificate_starts_at_the_optic(parts: Parts[C, D], s: Drawn[C, D]) -> Equations:
    f = parts.optic(s)
    start, own = representative(certificate(f).before), representative(f)
    yield start.forward, own.forward
    yield start.backward, own.backward


def optics_are_concrete_lenses(parts: Parts[C, C], s: Drawn[C, C]) -> Equations:
    f = parts.optic(s)
    yield from_lens(*to_lens(f)), f
    get = s.of(parts.forward).arrow(f.dom.forward, f.cod.forward)
    put = s.of(parts.backward).arrow(f.dom.forward @ f.cod.backward, f.dom.backward)
    yield from zip(to_lens(from_lens(get, put)), (get, put), strict=True)


def optics_are_linear_lenses(parts: Parts[C, D], s: Drawn[C, D]) -> Equations:
    lens = to_linear_lens(f := parts.optic(s))
    yield (back := from_linear_lens(lens, s.category)), f
    yield to_linear_lens(back), lens
