"""The paper's Example 8: savings with a normal income, and utility equal to spending."""

from fractions import Fraction

import catoptics as co
from catoptics import Gauss
from catoptics.categories.gauss import GaussCat
from catoptics.dp.continuous import GaussModel
from catoptics.examples.savings import Balance, Balances, Choice, Spending, Spendings
from catoptics.optics.continuous import Random


def save(interest: co.Real, mean: co.Real, std: co.Real) -> co.Arrow[GaussCat, Choice, Balance]:
    """`(x, a) -> (1 + interest) x - a + income`."""
    choices = Balances @ Spendings
    return Gauss.affine(choices, Balances, 1 + interest, -1, offset=mean, std=std, name="save")


def gauss_savings(
    interest: co.Real = Fraction(1, 20),
    mean: co.Real = 1,
    std: co.Real = Fraction(1, 2),
    discount: co.Scalar = Fraction(9, 10),
) -> GaussModel[Balance, Spending]:
    """As a stage, whose values are expectations."""
    return co.stage(save(interest, mean, std), lambda choice: choice[1], discount)


def random_savings(
    interest: co.Real = Fraction(1, 20),
    mean: co.Real = 1,
    std: co.Real = Fraction(1, 2),
    discount: co.Scalar = Fraction(9, 10),
) -> co.Optic[Random, Choice, co.Real, Balance, co.Real]:
    """As the paper's λ in Optic(Gauss), whose values are the distributions of the return."""
    pay = Gauss.affine((Balances @ Spendings) @ co.R, co.R, 0, 1, discount, name="u + βr")
    return co.optic(Gauss.graph(save(interest, mean, std)), pay)
