from fractions import Fraction
from functools import partial

import pytest
import sympy as sp

import catoptics as co
from catoptics import Finite, I, UndecidedError, acts_like, laws
from catoptics.optics.construction import comb
from catoptics.optics.equivalence import normal_form, slide
from tests.laws.powerset import Powerset, PowersetCat, relations

Bit = Finite("Bit", range(2))


def test_one_call_runs_the_laws():
    passed = laws.check(laws.Examples(Powerset, relations, laws.finite_sets([2, 1])), tries=4)
    assert {"hexagon", "discarding_is_natural", "Optic(Powerset): k_is_a_functor"} <= set(passed)
    assert "expectation_is_an_algebra" in passed
    assert not [name for name in passed if "normal_form" in name or "lens" in name]


def test_small_cases_are_tried_in_full():
    """A relation on two elements sends each to one of three sets."""
    met = set()

    def records(s):
        arrows = s.path(3)
        met.add(tuple(f(x) for f in arrows for x in f.dom))
        yield arrows[0], arrows[0]

    laws.check_law(records, laws.Examples(Powerset, relations, laws.finite_sets([2])), tries=1)
    assert len(met) == (3**2) ** 3


def test_value_iteration_solves_a_worst_case_gridworld():
    """Gusts in the middle column may push the walker down a row, and the pit is at the bottom."""
    cells = Finite("Cell", [(column, row) for column in range(3) for row in range(3)])
    moves = {"L": (-1, 0), "R": (1, 0), "U": (0, -1), "D": (0, 1)}
    goal, pit, discount = (2, 1), (1, 2), Fraction(1, 2)

    def outcomes(pair):
        cell, move = pair
        if cell in (goal, pit):
            return [cell]
        column, row = (min(max(at + by, 0), 2) for at, by in zip(cell, moves[move], strict=True))
        return [(column, row), (column, min(row + 1, 2))] if column == 1 else [(column, row)]

    walk = Powerset.relation(cells @ Finite("Move", moves), cells, outcomes)
    step = co.stage(walk, lambda pair: (pair[0] == goal) - (pair[0] == pit), discount)
    best = co.value_iteration(step, tol=1e-9)
    sure_steps = {
        (2, 1): 0,
        (2, 0): 1,
        (2, 2): 1,
        (1, 1): 1,
        (1, 0): 2,
        (0, 0): 3,
        (0, 1): 4,
        (0, 2): 5,
    }
    expected = {cell: 2 * discount**steps for cell, steps in sure_steps.items()} | {pit: -2}
    assert best.error_bound <= 1e-9
    assert all(abs(best.value(cell) - expected[cell]) <= best.error_bound for cell in cells)
    assert best.policy((0, 1)) == "U"  # Straight on is shorter, and may end in the pit.


def test_its_optics_do_not_inherit_completeness():
    anything = Powerset.relation(I, Bit @ Bit, lambda _: Bit @ Bit)
    recall = Powerset.wire(Bit @ Bit, Bit, lambda w: w[0])
    slid = slide(anything, Powerset.relation(Bit, Bit, lambda _: [0]), recall)
    assert comb(slid.before) == comb(slid.after)
    assert acts_like(slid.before, slid.after)
    with pytest.raises(UndecidedError, match="not known to make them equal"):
        slid.before == slid.after  # noqa: B015
    with pytest.raises(UndecidedError, match="no known normal form"):
        normal_form(slid.before)
    assert slid.before == slid.before
    paid = co.stage(anything, reward=1)
    assert paid == paid
    assert slid.before != co.optic(anything, recall)
    assert not acts_like(slid.before, co.optic(anything, recall))


def test_acts_like_is_undecided_where_the_combs_do_not_settle_it():
    echo = Powerset.wire(I @ Bit, Bit, lambda w: w[1])
    f, g = (co.optic(Powerset.relation(I, I @ Bit, lambda _, y=y: [((), y)]), echo) for y in Bit)
    with pytest.raises(UndecidedError):
        acts_like(f, g)


class ForgetfulCat(PowersetCat):
    def bind(self, outcomes, follow):
        return follow(min(outcomes))


class UnanimousCat(PowersetCat):
    """It keeps what all outcomes lead to, if there is any, which depends on the brackets."""

    def bind(self, outcomes, follow):
        return frozenset.intersection(*map(follow, outcomes)) or super().bind(outcomes, follow)


@pytest.mark.parametrize(
    ("category", "least", "law"),
    [
        (ForgetfulCat(), 1, "identities_do_nothing"),
        (UnanimousCat(), 1, "composition_is_associative"),
        (Powerset, 0, "discarding_is_natural"),
    ],
)
def test_a_broken_category_is_caught_with_a_witness(category, least, law):
    examples = laws.Examples(category, partial(relations, category=category, least=least))
    with pytest.raises(laws.LawError, match=f"breaks the law {law}: .* they give") as fault:
        laws.check(examples, tries=1)
    left, right = fault.value.sides
    assert left != right


def test_subs_fixes_the_symbols_of_a_stage():
    prize, beta = sp.symbols("prize beta", positive=True)
    Bit = co.Finite("Bit", [0, 1])
    loop = co.stage(Powerset.relation(Bit, Bit, lambda x: {x, 1}), [0, prize], discount=beta)
    assert loop.symbols == {prize, beta}
    fixed = loop.subs(prize=3, beta=Fraction(1, 2))
    assert not fixed.symbols
    assert list(co.evaluate(fixed).values) == [0, 6]
