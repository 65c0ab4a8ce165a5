"""The laws of risks and choices pass the built-in ones, and catch each broken premise."""

from fractions import Fraction as F

import numpy as np
import pytest

import catoptics as co
from catoptics import laws, risk
from tests.dp.test_seams import Entropic, LogSumExp, Turns
from tests.risk.plain import CHOICES, RISKS
from tests.risk.test_models import Halving, Inexact


@pytest.mark.parametrize(
    "averse", [*(r for r, _ in RISKS.values() if r), risk.CVaR(0.3), Entropic()], ids=repr
)
def test_risks_keep_their_premises(averse):
    assert "is_monotone" in laws.check_risk(averse, tries=8)


@pytest.mark.parametrize(
    "rule", [*(c for c, _ in CHOICES.values()), LogSumExp(), Turns()], ids=type
)
def test_choices_keep_their_premises(rule):
    assert "is_monotone" in laws.check_choice(rule, tries=8)


class MeanVariance(co.Risk):
    def weigh(self, payoffs, chances, lotteries):
        mean = lotteries.sum(chances * payoffs)
        gaps = payoffs - lotteries.spread(mean)
        return mean - lotteries.sum(chances * gaps**2) / 1000, chances * (1 - gaps / 500)


class Fearful(MeanVariance):
    def weigh(self, payoffs, chances, lotteries):
        worth, weights = super().weigh(1000 * payoffs, chances, lotteries)
        return worth / 1000, weights


class Nominal(Entropic):
    def weigh(self, payoffs, chances, lotteries):
        return super().weigh(payoffs, chances, lotteries)[0], chances


class Flat(risk.CVaR):
    is_algebra = True


class Curved(MeanVariance):
    is_exact = True


class Worst(co.ChoiceRule):
    is_convex = True

    def weigh(self, q, states):
        values, chances = co.Best().weigh(-q, states)
        return np.negative(values), chances


@pytest.mark.parametrize(
    ("rule", "law"),
    [
        (Fearful(), "is_monotone|has_its_derivative"),
        (Halving(), "commutes_with_adding"),
        (Nominal(), "has_its_derivative"),
        (Flat(F(1, 2)), "is_an_algebra"),
        (Curved(), "is_exact"),
        (Inexact(), "is_exact"),
        (Worst(), "is_convex"),
    ],
    ids=repr,
)
def test_each_broken_premise_has_a_witness(rule, law):
    with pytest.raises(laws.LawError, match=f"breaks the law ({law}), at"):
        (laws.check_risk if isinstance(rule, co.Risk) else laws.check_choice)(rule)
