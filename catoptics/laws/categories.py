"""The laws of categories, from the plain ones to the cartesian and the closed."""

from collections.abc import Callable
from typing import TypeVar

from catoptics.core.arrows import Arrow
from catoptics.core.categories import Cartesian, Category, Closed, Conditionals, Markov, Monoidal
from catoptics.core.finite import I, Unit
from catoptics.core.objects import Boundary, Ob, SomeOb
from catoptics.laws.cases import Equations, Sample
from catoptics.laws.checking import whole
from catoptics.optics.representatives import interchange

C = TypeVar("C")
X = TypeVar("X")
Y = TypeVar("Y")
Z = TypeVar("Z")


def identities_do_nothing(s: Sample[Category[C]]) -> Equations:
    f, c = s.arrow(), s.category
    yield whole(c.id(f.dom)) >> f, f
    yield f >> whole(c.id(f.cod)), f


def composition_is_associative(s: Sample[Category[C]]) -> Equations:
    f, g, h = s.path(3)
    yield whole(f >> g) >> h, f >> whole(g >> h)


def tensor_is_a_functor(s: Sample[Monoidal[C]]) -> Equations:
    (f, g), (h, k), c = s.path(2), s.path(2), s.category
    yield whole(f @ h) >> whole(g @ k), whole(f >> g) @ whole(h >> k)
    yield whole(c.id(f.dom)) @ whole(c.id(h.dom)), c.id(f.dom @ h.dom)


def associator(
    c: Monoidal[C], x: Ob[X], y: Ob[Y], z: Ob[Z]
) -> Arrow[C, tuple[tuple[X, Y], Z], tuple[X, tuple[Y, Z]]]:
    return whole(c.wire((x @ y) @ z, x @ (y @ z), lambda w: (w[0][0], (w[0][1], w[1]))))


def _unit(beside: Ob[X]) -> Ob[Unit]:
    """Optics' objects are typed here as any others are, and so their unit is typed as `I` is."""
    of_optics: SomeOb = Boundary(I, I)
    return of_optics if isinstance(beside, Boundary) else I


def _left_unitor(c: Monoidal[C], x: Ob[X]) -> Arrow[C, tuple[Unit, X], X]:
    return whole(c.wire(_unit(x) @ x, x, lambda w: w[1]))


def _right_unitor(c: Monoidal[C], x: Ob[X]) -> Arrow[C, tuple[X, Unit], X]:
    return whole(c.wire(x @ _unit(x), x, lambda w: w[0]))


def associator_is_natural(s: Sample[Monoidal[C]]) -> Equations:
    f, g, h, c = s.arrow(), s.arrow(), s.arrow(), s.category
    yield (
        whole(f @ g) @ h >> associator(c, f.cod, g.cod, h.cod),
        associator(c, f.dom, g.dom, h.dom) >> f @ whole(g @ h),
    )


def unitors_are_natural(s: Sample[Monoidal[C]]) -> Equations:
    f, c = s.arrow(), s.category
    nothing = c.id(_unit(f.dom))
    yield nothing @ f >> _left_unitor(c, f.cod), _left_unitor(c, f.dom) >> f
    yield f @ nothing >> _right_unitor(c, f.cod), _right_unitor(c, f.dom) >> f


def pentagon(s: Sample[Monoidal[C]]) -> Equations:
    (w, x, y, z), c = s.obs(4), s.category
    yield (
        associator(c, w @ x, y, z) >> associator(c, w, x, y @ z),
        associator(c, w, x, y) @ c.id(z)
        >> associator(c, w, x @ y, z)
        >> c.id(w) @ associator(c, x, y, z),
    )


def triangle(s: Sample[Monoidal[C]]) -> Equations:
    (x, y), c = s.obs(2), s.category
    yield (
        associator(c, x, _unit(x), y) >> c.id(x) @ _left_unitor(c, y),
        _right_unitor(c, x) @ c.id(y),
    )


def swap_is_natural(s: Sample[Monoidal[C]]) -> Equations:
    f, g, c = s.arrow(), s.arrow(), s.category
    yield f @ g >> whole(c.swap(f.cod, g.cod)), whole(c.swap(f.dom, g.dom)) >> g @ f


def swap_undoes_itself(s: Sample[Monoidal[C]]) -> Equations:
    (x, y), c = s.obs(2), s.category
    yield whole(c.swap(x, y)) >> c.swap(y, x), c.id(x @ y)


def hexagon(s: Sample[Monoidal[C]]) -> Equations:
    (x, y, z), c = s.obs(3), s.category
    yield (
        associator(c, x, y, z) >> c.swap(x, y @ z) >> associator(c, y, z, x),
        c.swap(x, y) @ c.id(z) >> associator(c, y, x, z) >> c.id(y) @ c.swap(x, z),
    )


def copying_is_a_commutative_comonoid(s: Sample[Markov[C]]) -> Equations:
    x, c = s.ob(), s.category
    copy, keep = whole(c.copy(x)), c.id(x)
    yield copy >> copy @ keep >> associator(c, x, x, x), copy >> keep @ copy
    yield copy >> c.discard(x) @ keep >> _left_unitor(c, x), keep
    yield copy >> c.swap(x, x), copy


def copying_respects_the_tensor(s: Sample[Markov[C]]) -> Equations:
    (x, y), c = s.obs(2), s.category
    apart = c.copy(x) @ c.copy(y)
    yield apart >> c.wire(apart.cod, (x @ y) @ (x @ y), interchange), c.copy(x @ y)
    yield c.discard(x) @ c.discard(y) >> _left_unitor(c, I), c.discard(x @ y)


def discarding_is_natural(s: Sample[Markov[C]]) -> Equations:
    f, c = s.arrow(), s.category
    yield f >> c.discard(f.cod), c.discard(f.dom)


def conditional_restores_the_joint(s: Sample[Conditionals[C]]) -> Equations:
    (x, m, y), c = s.obs(3), s.category
    joint = s.arrow(x, m @ y)
    marginal = joint >> c.wire(m @ y, y, lambda w: w[1])
    keep_y = c.wire(x @ y, (x @ y) @ y, lambda w: (w, w[1]))
    yield c.graph(marginal) >> keep_y >> c.conditional(joint) @ c.id(y), joint
    draw, rest = c.disintegrate(joint)
    yield draw >> rest @ c.id(y), joint


def inversion_obeys_bayes_rule(s: Sample[Conditionals[C]]) -> Equations:
    f, c = s.arrow(), s.category
    prior = s.arrow(I, f.dom)
    yield prior >> f >> c.graph(c.invert(f, prior)) >> c.swap(f.cod, f.dom), prior >> c.graph(f)


def inversions_compose_backwards(s: Sample[Conditionals[C]]) -> Equations:
    """The chain rule, which holds at every output that can occur."""
    (f, g), c = s.path(2), s.category
    prior = s.arrow(I, f.dom)
    seen, in_turn = prior >> f >> g, c.invert(g, prior >> f) >> c.invert(f, prior)
    yield seen >> c.graph(c.invert(f >> g, prior)), seen >> c.graph(in_turn)


def copying_is_natural(s: Sample[Markov[C]]) -> Equations:
    f, c = s.arrow(), s.category
    yield f >> whole(c.copy(f.cod)), whole(c.copy(f.dom)) >> f @ f


def uncurry_undoes_curry(s: Sample[Closed[C]]) -> Equations:
    f, c = s.arrow(s.ob() @ s.ob()), s.category
    yield c.uncurry(c.curry(f)), f


def curry_is_natural(s: Sample[Closed[C]]) -> Equations:
    before, x, c = s.arrow(), s.ob(), s.category
    f = s.arrow(before.cod @ x)
    yield c.curry(before @ c.id(x) >> f), before >> c.curry(f)


LAWS: dict[type, list[Callable[..., Equations]]] = {
    Category: [identities_do_nothing, composition_is_associative],
    Monoidal: [
        tensor_is_a_functor,
        associator_is_natural,
        unitors_are_natural,
        pentagon,
        triangle,
        swap_is_natural,
        swap_undoes_itself,
        hexagon,
    ],
    Markov: [copying_is_a_commutative_comonoid, copying_respects_the_tensor, discarding_is_natural],
    Conditionals: [
        conditional_restores_the_joint,
        inversion_obeys_bayes_rule,
        inversions_compose_backwards,
    ],
    Cartesian: [copying_is_natural],
    Closed: [uncurry_undoes_curry, curry_is_natural],
}
"""The laws that each base class promises."""
