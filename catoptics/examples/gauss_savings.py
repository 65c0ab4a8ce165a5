"""The paper's Example 8: savings with a normal income, and utility equal to spending."""

from fractions import Fraction

import catoptics as co
from catoptics import Gauss
from catoptics.categories.euc import EucCat
from catoptics.categories.gauss import GaussCat
from catoptics.dp.continuous import GaussModel, improve_within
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


def best_policy(
    step: GaussModel[Balance, Spending], mean: co.Real = 1
) -> co.Arrow[EucCat, Balance, Spending]:
    """Policy iteration, with spending held between 0 and the balance plus the mean income.

    Without those bounds there is no best action (erratum 18). The income itself is not yet known,
    and a debt above its mean leaves no room between them: the rule then goes on as written, so
    that spending everything becomes repaying the debt (erratum 17).
    """
    tried = [co.Euc.arrow(Balances, Spendings, lambda balance: Spending(0))]
    while True:
        value = co.evaluate(step, tried[-1]).value
        better = improve_within(step, value, low=0, high=lambda balance: balance + mean)
        if better.isclose(tried[-1]):
            return better
        if any(map(better.isclose, tried)):
            raise co.NoValueError(
                "the optimum does not exist: interest outweighs the discount, so it always pays "
                "to put spending off once more, and never spending pays nothing"
            )
        tried.append(better)
