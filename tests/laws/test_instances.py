"""Every law on every instance, and plausible laws that must fail."""

import pytest
from hypothesis import settings

from catoptics import Conv, Euc, Gauss, Mark, ModelError, Set, WiringError, acts_like, laws, optic
from catoptics.categories.conv import MarkOnConv
from catoptics.categories.stoch.category import GaussOnStoch, Stoch
from catoptics.core.categories import Functor
from catoptics.laws.categories import copying_is_natural
from catoptics.laws.checking import whole

TRIES = settings().max_examples // 8

SET = laws.Examples(Set, laws.functions)
MARK = laws.Examples(Mark, laws.kernels)
CONV = laws.Examples(Conv, laws.affine_maps, laws.convex_sets())
EUC = laws.Examples(Euc, laws.polynomial_maps, laws.spaces())
GAUSS = laws.Examples(Gauss, laws.gaussians, laws.spaces())
STOCH = laws.Examples(Stoch, laws.noisy_maps, laws.mixed_spaces())


@pytest.mark.parametrize(
    ("examples", "expected"),
    [
        (SET, {"copying_is_natural", "Optic(Set): optics_are_concrete_lenses"}),
        (MARK, {"discarding_is_natural", "Optic(Mark): sliding_keeps_the_normal_form"}),
        (CONV, {"curry_is_natural", "Optic(Conv): optics_are_linear_lenses"}),
        (EUC, {"copying_is_natural", "Optic(Euc): optics_are_concrete_lenses"}),
        (GAUSS, {"discarding_is_natural", "Optic(Gauss): sliding_keeps_the_normal_form"}),
    ],
    ids=["Set", "Mark", "Conv", "Euc", "Gauss"],
)
def test_each_category_obeys_its_laws(examples, expected):
    assert expected <= set(laws.check(examples, tries=TRIES))


@pytest.fixture
def few_tries(monkeypatch):
    """Each equation in Stoch is a question for SymPy, so there must be few."""
    monkeypatch.setattr(laws.cases, "LISTED", 2)
    return TRIES // 6 + 1


def test_stoch_obeys_its_laws(few_tries):
    passed = laws.check(laws.Examples(Stoch, laws.noisy_maps, laws.mixed_spaces()), tries=few_tries)
    assert {"discarding_is_natural", "Optic(Stoch): k_is_a_functor"} <= set(passed)


@pytest.mark.parametrize("source", [EUC, GAUSS, MARK], ids=["Euc", "Gauss", "Mark"])
def test_each_embeds_in_stoch(source, few_tries):
    fresh = laws.Examples(source.category, source.arrows, source.objects)
    embedding = Functor(source.category, Stoch, Stoch.embed)
    assert len(laws.check_functor(embedding, fresh, tries=few_tries)) == 2


def test_mark_acts_on_conv():
    assert len(laws.check_functor(Conv.embedding, MARK, tries=TRIES)) == 2
    assert len(laws.check_functor(Mark.embedding >> Conv.embedding, SET, tries=TRIES)) == 2
    assert len(laws.check_action(MarkOnConv(), MARK, CONV, tries=TRIES)) == 5
    passed = laws.check_optics(MARK, CONV, tries=TRIES)
    assert "Optic(Mark, Conv): sliding_keeps_the_normal_form" in passed
    assert "Optic(Mark, Conv): optics_are_linear_lenses" in passed


def test_gauss_acts_on_noisy_payoffs():
    noisy = laws.Examples(
        Stoch, lambda *ends: laws.gaussians(*ends).map(Stoch.embed), laws.spaces()
    )
    assert len(laws.check_action(GaussOnStoch(), GAUSS, noisy, tries=TRIES)) == 5
    assert "Optic(Gauss, Stoch): k_is_a_functor" in laws.check_optics(GAUSS, noisy, tries=TRIES)


def test_affine_maps_embed_in_gauss():
    affine = laws.Examples(Euc, lambda *ends: laws.gaussians(*ends).map(Gauss.mean), laws.spaces())
    assert len(laws.check_functor(Gauss.embedding, affine, tries=TRIES)) == 2


@pytest.mark.parametrize("examples", [MARK, GAUSS, STOCH], ids=["Mark", "Gauss", "Stoch"])
def test_copying_is_not_natural_where_there_is_chance(examples):
    with pytest.raises(laws.LawError, match="breaks the law copying_is_natural"):
        laws.check_law(copying_is_natural, examples, tries=TRIES)


def test_equal_k_does_not_give_equal_optics():
    def k_is_faithful(s):
        x, y = s.obs(2)
        ignore = Mark.wire(x @ y, x, lambda w: w[0])
        f, g = (optic(Mark.graph(s.arrow(x, y)), ignore) for _ in range(2))
        assert acts_like(f, g)
        yield f, g

    with pytest.raises(laws.LawError, match="k_is_faithful"):
        laws.check_law(k_is_faithful, MARK, tries=1)


@pytest.mark.parametrize("tries", [1, TRIES, laws.checking.TRIES])
def test_taking_the_likeliest_outcome_is_no_functor(tries):
    def likeliest(kernel):
        return Set.arrow(
            kernel.dom, kernel.cod, lambda x: max(kernel.cod, key=kernel(x).__getitem__)
        )

    with pytest.raises(laws.LawError, match="functor_keeps_composition"):
        laws.check_functor(Functor(Mark, Set, likeliest), MARK, tries=tries)


def test_an_action_that_applies_its_kernel_wrongly_is_caught():
    class Stuttering(MarkOnConv):
        def embed(self, arrow):
            return Conv.embed(whole(arrow >> arrow) if arrow.dom == arrow.cod else arrow)

    with pytest.raises(laws.LawError, match="lifting_is_a_functor"):
        laws.check_action(Stuttering(), MARK, CONV, tries=1)


def test_a_check_that_would_test_nothing_is_refused():
    with pytest.raises(ModelError, match="at least once"):
        laws.check(MARK, tries=0)
    with pytest.raises(WiringError, match="of Mark was drawn as <Set arrow"):
        laws.check(laws.Examples(Mark, laws.functions))
    with pytest.raises(WiringError, match="examples of Mark are needed"):
        laws.check_functor(Conv.embedding, SET)
    with pytest.raises(WiringError, match="an instance of a category"):
        laws.Examples(type(Mark), laws.kernels)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: laws.check(Mark), r"on Examples\(category, arrows\), not on Mark"),
        (lambda: laws.Examples(Mark, laws.kernels, [Mark]), "objects= must be a Hypothesis"),
        (lambda: laws.Examples(Mark, lambda dom: None), "a domain and a codomain"),
        (lambda: laws.check(laws.Examples(Set, lambda x, y: Set.id(x))), "must be a Hypothesis"),
        (lambda: laws.check_law(lambda s: True, SET), "must yield pairs of arrows, not True"),
        (lambda: laws.check_functor(Mark.embed, SET), "needs Functor"),
        (lambda: laws.check_action(Mark, MARK, MARK), "an instance of Actegory"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(WiringError, match=cause):
        call()
