"""Which laws a category, a functor, an action or a category of optics must obey.

Each check raises `LawError` at the first law that fails, and otherwise lists those that it ran.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

import catoptics.laws.optics as optics
from catoptics.categories.kleisli import Kleisli
from catoptics.categories.sets import Set
from catoptics.core.actegories import Actegory, SelfAction
from catoptics.core.arrows import SomeArrow
from catoptics.core.categories import Cartesian, Category, Closed, Functor, Monoidal
from catoptics.core.errors import WiringError
from catoptics.core.objects import Boundary, SomeOb
from catoptics.laws.cases import Equations, Examples, Same, Side
from catoptics.laws.categories import LAWS
from catoptics.laws.checking import TRIES, check_law, require_examples
from catoptics.laws.expectations import EXPECTATION_LAWS, same_worth
from catoptics.laws.functors import ACTION_LAWS, functor_keeps_composition, functor_keeps_the_tensor
from catoptics.laws.strategies import functions
from catoptics.optics.construction import Optics, comb, optics_between
from catoptics.optics.slides import factorise

C = TypeVar("C")
D = TypeVar("D")
O = TypeVar("O")


def check(examples: Examples[Category[C]], *, tries: int = TRIES) -> list[str]:
    """The laws that a category's base classes promise, and those of its action and its optics."""
    require_examples(examples)
    category = examples.category
    passed = _check_structure(examples, tries)
    if isinstance(category, Kleisli):
        if type(category).expect is not Kleisli.expect:
            passed += _run(EXPECTATION_LAWS, examples.compared_by(same_worth), tries)
        embedding = Functor(Set, category, category.embed)
        passed += check_functor(
            embedding, Examples(Set, functions, same=examples.same), tries=tries
        )
    if isinstance(category, Monoidal) and not isinstance(category, Optics):
        passed += check_action(SelfAction(category), examples, examples, tries=tries)
        passed += check_optics(examples, examples, tries=tries)
    return passed


def check_functor(
    functor: Functor[C, D, O],
    source: Examples[Category[C]],
    *,
    same: Same[D] | None = None,
    tries: int = TRIES,
) -> list[str]:
    """The laws of a functor and, if it claims to be one, of a monoidal functor.

    `same` compares arrows of the target, where the way that `source` has does not serve.
    """
    if not isinstance(functor, Functor):
        raise WiringError(f"check_functor needs Functor(source, target, ...), not {functor!r}")
    require_examples(source, functor.source)
    laws: list[Callable[..., Equations]] = [functor_keeps_composition]
    if functor.monoidal and functor.source.has_tensor and functor.target.has_tensor:
        laws.append(functor_keeps_the_tensor)
    return _run(laws, source.compared_by(same) if same else source, tries, functor)


def check_action(
    action: Actegory[C, D],
    acting: Examples[Category[C]],
    acted_on: Examples[Category[D]],
    *,
    tries: int = TRIES,
) -> list[str]:
    """The laws of an actegory."""
    if not isinstance(action, Actegory):
        raise WiringError(f"check_action needs an instance of Actegory, not {action!r}")
    require_examples(acting, action.acting)
    require_examples(acted_on, action.category)
    return _run(ACTION_LAWS, acted_on, tries, action, acting)


def check_optics(
    forward: Examples[Category[C]],
    backward: Examples[Category[D]],
    *,
    category: Optics[C, C, D] | None = None,
    tries: int = TRIES,
) -> list[str]:
    """The laws of the optics with these passes: those that `optic` builds, or else `category`.

    Where equal combs are not known to make equal optics, it is the combs that are compared.
    """
    require_examples(forward)
    require_examples(backward)
    category = category or optics_between(forward.category, backward.category)
    require_examples(forward, category.expectation.acting)
    require_examples(backward, category.backward.category)
    examples = _optics(category, forward, backward)
    laws: list[Callable[..., Equations]] = [
        optics.sliding_changes_nothing,
        optics.costates_are_functions,
        optics.k_is_a_functor,
        optics.k_is_precomposition,
    ]
    if factorise.dispatch(type(forward.category)) is not factorise.dispatch(object):
        laws += optics.sliding_keeps_the_normal_form, optics.certificate_starts_at_the_optic
    if isinstance(forward.category, Cartesian) and forward.category == backward.category:
        laws.append(optics.optics_are_concrete_lenses)
    if isinstance(backward.category, Closed) and category.combs_decide:
        laws.append(optics.optics_are_linear_lenses)
    passed = _check_structure(examples, tries)
    passed += _run(laws, examples, tries, optics.Parts(forward, backward))
    return [f"{category}: {name}" for name in passed]


def _optics(
    category: Optics[C, C, D], forward: Examples[Category[C]], backward: Examples[Category[D]]
) -> Examples[Optics[C, C, D]]:
    def arrows(dom: SomeOb, cod: SomeOb) -> SearchStrategy[SomeArrow]:
        return forward.objects.flatmap(
            lambda residual: st.builds(
                category.optic,
                forward.arrows(dom.forward, residual @ cod.forward),
                backward.arrows(residual @ cod.backward, dom.backward),
            )
        )

    def same(f: Side, g: Side) -> bool:
        if f.category == category and not category.combs_decide:
            f, g = comb(f), comb(g)
        return backward.same(f, g)

    return Examples(category, arrows, st.builds(Boundary, forward.objects, backward.objects), same)


def _check_structure(examples: Examples[Category[C]], tries: int) -> list[str]:
    category = examples.category
    bases = [base for base in LAWS if isinstance(category, base)]
    laws = [law for base in bases if base is Category or category.has_tensor for law in LAWS[base]]
    return [check_law(law, examples, tries=tries) for law in laws]


def _run(
    laws: Iterable[Callable[..., Equations]],
    examples: Examples[object],
    tries: int,
    *subject: object,
) -> list[str]:
    return [check_law(partial(law, *subject), examples, tries=tries) for law in laws]
