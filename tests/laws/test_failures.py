"""Each law can fail: it catches a category, a functor or an action with something broken in it."""

from functools import partial

import pytest

from catoptics import Mark, Set, laws
from catoptics.categories.sets import SetCat
from catoptics.core.actegories import SelfAction
from catoptics.core.categories import Functor
from catoptics.laws import functors, optics, suites
from catoptics.laws.categories import LAWS, inversions_compose_backwards
from catoptics.optics.construction import optics_between

SET = laws.Examples(Set, laws.functions, laws.finite_sets([2, 3]))
PARTS, LENSES = optics.Parts(SET, SET), suites._optics(optics_between(Set, Set), SET, SET)


def turned(arrow):
    """The arrow, and then a step to the next element."""
    if arrow.category != Set or not arrow.cod.size:
        return arrow
    size = len(arrow.cod)
    return arrow >> Set.from_positions(arrow.cod, arrow.cod, [*range(1, size), 0])


def spoil(monkeypatch, method):
    sound = getattr(SetCat, method)
    monkeypatch.setattr(SetCat, method, lambda *given, **named: turned(sound(*given, **named)))


def cases():
    for law in (law for group in LAWS.values() for law in group):
        # The powerset's tests break the first, and only chance can break the second.
        if law.__name__ not in ("discarding_is_natural", "inversions_compose_backwards"):
            yield law, SET
    for law in functors.functor_keeps_composition, functors.functor_keeps_the_tensor:
        yield partial(law, Functor(Set, Mark, Mark.embed)), SET
    for law in functors.ACTION_LAWS:
        yield partial(law, SelfAction(Set), SET), SET
    for name, law in vars(optics).items():
        if getattr(law, "__module__", "") == optics.__name__ and name[0].islower():
            yield partial(law, PARTS), LENSES


FAULTS = {
    "uncurry_undoes_curry": "evaluation",
    "curry_is_natural": "id",
    "lifting_commutes_with_whiskering": "id",
}
"""What to break, where it is not `collapse` and `wire`."""


@pytest.mark.parametrize(
    ("law", "examples"), list(cases()), ids=lambda x: getattr(getattr(x, "func", x), "__name__", "")
)
def test_each_law_catches_a_broken_category(law, examples, monkeypatch):
    name = laws.check_law(law, examples, tries=1)
    for method in FAULTS.get(name, "collapse wire").split():
        spoil(monkeypatch, method)
    with pytest.raises(laws.LawError, match=name):
        laws.check_law(law, examples, tries=10)


def test_the_chain_rule_catches_an_inversion_that_ignores_its_prior(monkeypatch):
    sound = type(Mark).invert

    def from_even_odds(self, kernel, prior):
        even = Mark.from_matrix(prior.dom, prior.cod, [[1] * len(prior.cod)], normalise=True)
        return sound(self, kernel, even)

    monkeypatch.setattr(type(Mark), "invert", from_even_odds)
    with pytest.raises(laws.LawError, match="inversions_compose_backwards"):
        laws.check_law(inversions_compose_backwards, laws.Examples(Mark, laws.kernels), tries=10)
