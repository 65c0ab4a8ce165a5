"""Each law of `expect` rejects the textbook valuation that breaks it, with one random try."""

import math
from fractions import Fraction

import pytest
from hypothesis import strategies as st

import catoptics as co
from catoptics import laws
from catoptics.categories.kleisli import Kleisli
from catoptics.laws.expectations import EXPECTATION_LAWS, same_worth

HALF = Fraction(1, 2)


class Lotteries(Kleisli["Lotteries", dict]):
    def unit(self, element):
        return {element: 1}

    def bind(self, outcomes, follow):
        joined = {}
        for x, p in outcomes.items():
            for y, q in follow(x).items():
                joined[y] = joined.get(y, 0) + p * q
        return joined


def examples(worth=None):
    members = {"expect": staticmethod(worth)} if worth else {}
    category = type("Lotteries", (Lotteries,), members)()

    def tosses(dom, cod):
        faces = st.lists(st.sampled_from(list(cod)), min_size=2, max_size=2)
        row = faces.map(lambda ys: {y: ys.count(y) * HALF for y in ys})
        tables = st.fixed_dictionaries(dict.fromkeys(dom, row))
        return tables.map(lambda table: category.generator(dom, cod, table.get, "toss"))

    return laws.Examples(category, tosses, laws.finite_sets([2, 1]))


def mean(payoffs):
    return sum(chance * payoff for payoff, chance in payoffs.items())


def worse_half(payoffs):
    left, total = HALF, 0
    for payoff, chance in sorted(payoffs.items()):
        total, left = total + min(left, chance) * payoff, max(left - chance, 0)
    return 2 * total


def entropic(payoffs):
    return -math.log(sum(chance * math.exp(-payoff) for payoff, chance in payoffs.items()))


def cubic_mean(payoffs):
    return math.cbrt(sum(chance * payoff**3 for payoff, chance in payoffs.items()))


def mean_less_range(payoffs):
    return mean(payoffs) - (max(payoffs) - min(payoffs))


@pytest.mark.parametrize(
    ("worth", "broken"),
    [
        (mean, set()),
        (max, set()),
        (worse_half, {"is_an_algebra"}),
        (entropic, {"commutes_with_discounting"}),
        (cubic_mean, {"commutes_with_adding"}),
        (mean_less_range, {"is_monotone", "is_an_algebra"}),
        (
            lambda payoffs: mean(payoffs) - 1,
            {"keeps_a_sure_payoff", "commutes_with_discounting", "is_an_algebra"},
        ),
    ],
)
def test_exactly_the_laws_that_a_valuation_breaks_fail(worth, broken):
    drawn, failed = examples(worth).compared_by(same_worth), set()
    for law in EXPECTATION_LAWS:
        try:
            laws.check_law(law, drawn, tries=1)
        except laws.LawError:
            failed.add(law.__name__.removeprefix("expectation_"))
    assert failed == broken


def test_check_rejects_a_valuation_under_which_two_tosses_are_not_worth_their_composite():
    with pytest.raises(laws.LawError, match=r"is_an_algebra: E\[v\].* is not E\[E\[v\]\]") as fault:
        laws.check(examples(worse_half), tries=1)
    flat, nested = fault.value.sides
    assert flat.category == co.Set and not same_worth(flat, nested)
    assert "they give" in str(fault.value)
