"""The laws of a functor, and of an action. Each takes what it is about first."""

from typing import TypeVar

from catoptics.core.actegories import Actegory
from catoptics.core.arrows import Arrow
from catoptics.core.categories import Category, Functor, Markov, Monoidal
from catoptics.core.finite import I, Unit
from catoptics.core.objects import Ob
from catoptics.laws.cases import Equations, Examples, Sample
from catoptics.laws.categories import associator
from catoptics.laws.checking import whole

C = TypeVar("C")
D = TypeVar("D")
M = TypeVar("M")
O = TypeVar("O")
P = TypeVar("P")
Q = TypeVar("Q")
X = TypeVar("X")


def functor_keeps_composition(F: Functor[C, D, O], s: Sample[Category[C]]) -> Equations:
    f, g = s.path(2)
    yield F(whole(f >> g)), F(f) >> F(g)
    yield F(whole(F.source.id(f.dom))), F.target.id(F.ob(f.dom))


def functor_keeps_the_tensor(F: Functor[C, D, O], s: Sample[Monoidal[C]]) -> Equations:
    """A functor carries wirings over unasked, so it must treat equal generators alike."""
    f, g, c = s.arrow(), s.arrow(), s.category
    yield F(whole(f @ g)), F(f) @ F(g)
    swap = c.swap(f.dom, g.dom)
    yield F(whole(swap)), F(swap)
    if isinstance(c, Markov):
        yield F(whole(c.copy(f.dom))), F(c.copy(f.dom))
        yield F(whole(c.discard(f.dom))), F(c.discard(f.dom))


def whiskering_is_a_functor(
    a: Actegory[M, C], m: Examples[Monoidal[M]], s: Sample[Category[C]]
) -> Equations:
    p, (f, g) = s.of(m).ob(), s.path(2)
    yield a.whisker(p, whole(f >> g)), a.whisker(p, f) >> a.whisker(p, g)
    yield a.whisker(p, whole(a.category.id(f.dom))), a.category.id(p @ f.dom)


def lifting_is_a_functor(
    a: Actegory[M, C], m: Examples[Monoidal[M]], s: Sample[Category[C]]
) -> Equations:
    (h, k), x = s.of(m).path(2), s.ob()
    yield a.lift(whole(h >> k), x), a.lift(h, x) >> a.lift(k, x)
    yield a.lift(whole(a.acting.id(h.dom)), x), a.category.id(h.dom @ x)


def lifting_commutes_with_whiskering(
    a: Actegory[M, C], m: Examples[Monoidal[M]], s: Sample[Category[C]]
) -> Equations:
    h, f = s.of(m).arrow(), s.arrow()
    yield a.lift(h, f.dom) >> a.whisker(h.cod, f), a.whisker(h.dom, f) >> a.lift(h, f.cod)


def _nested(
    a: Actegory[M, C], p: Ob[P], q: Ob[Q], x: Ob[X]
) -> Arrow[C, tuple[tuple[P, Q], X], tuple[P, tuple[Q, X]]]:
    return a.coherence((p @ q) @ x, p @ (q @ x), lambda w: (w[0][0], (w[0][1], w[1])))


def _dropped(a: Actegory[M, C], x: Ob[X]) -> Arrow[C, tuple[Unit, X], X]:
    return a.coherence(I @ x, x, lambda w: w[1])


def coherence_is_natural(
    a: Actegory[M, C], m: Examples[Monoidal[M]], s: Sample[Category[C]]
) -> Equations:
    h, k, f = s.of(m).arrow(), s.of(m).arrow(), s.arrow()
    yield a.whisker(I, f) >> _dropped(a, f.cod), _dropped(a, f.dom) >> f
    yield (
        a.lift(whole(h @ k), f.dom)
        >> a.whisker(h.cod @ k.cod, f)
        >> _nested(a, h.cod, k.cod, f.cod),
        _nested(a, h.dom, k.dom, f.dom)
        >> a.lift(h, k.dom @ f.dom)
        >> a.whisker(h.cod, a.lift(k, f.dom) >> a.whisker(k.cod, f)),
    )


def action_is_coherent(
    a: Actegory[M, C], m: Examples[Monoidal[M]], s: Sample[Category[C]]
) -> Equations:
    """The action's own pentagon and triangle."""
    (p, q, r), x = s.of(m).obs(3), s.ob()
    regroup = associator(a.acting, p, q, r)
    yield (
        _nested(a, p @ q, r, x) >> _nested(a, p, q, r @ x),
        a.lift(regroup, x) >> _nested(a, p, q @ r, x) >> a.whisker(p, _nested(a, q, r, x)),
    )
    yield (
        _nested(a, p, I, x) >> a.whisker(p, _dropped(a, x)),
        a.lift(a.acting.wire(p @ I, p, lambda w: w[0]), x),
    )


ACTION_LAWS = [
    whiskering_is_a_functor,
    lifting_is_a_functor,
    lifting_commutes_with_whiskering,
    coherence_is_natural,
    action_is_coherent,
]
