"""The savings problem: consume now, or save at interest and consume later.

The paper and its slides state three models, which differ (erratum 15). Each parameter is a number
or a symbol.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import NewType, TypeAlias

import sympy as sp

import catoptics as co
from catoptics import Euc
from catoptics.dp.continuous import EucModel

Balance = NewType("Balance", float)
Spending = NewType("Spending", float)
Choice: TypeAlias = tuple[Balance, Spending]
Utility: TypeAlias = Callable[[float], co.Scalar]

Balances = co.Space[Balance]("Balance")
Spendings = co.Space[Spending]("Spending")


def savings(
    interest: co.Real = Fraction(1, 20),
    income: co.Real = 1,
    discount: co.Scalar = Fraction(9, 10),
    utility: Utility = sp.log,
) -> EucModel[Balance, Spending]:
    """The slides' model: what is left after income and spending earns interest."""

    def save(choice: Choice) -> Balance:
        balance, spent = choice
        return Balance((1 + interest) * (balance - spent + income))

    move = Euc.arrow(Balances @ Spendings, Balances, save)
    return co.stage(move, lambda choice: utility(choice[1]), discount)


def crra(aversion: co.Real) -> Utility:
    """The utility of constant relative risk aversion. At aversion 1, use `sympy.log`."""
    return lambda spent: spent ** (1 - aversion) / (1 - aversion)


def affordable(income: co.Real = 1) -> Callable[[Balance, Spending], bool]:
    """The slides' limit on borrowing, for `discretise(..., legal=)`."""
    return lambda balance, spent: spent <= balance + income


def capped_savings(
    interest: co.Real = Fraction(1, 20), income: co.Real = 1, discount: co.Scalar = Fraction(9, 10)
) -> EucModel[Balance, Spending]:
    """Section 2.6: the balance stops at 0, and only what can be paid for is enjoyed."""

    def save(choice: Choice) -> Balance:
        balance, spent = choice
        return Balance(sp.Max((1 + interest) * balance - spent + income, 0))

    move = Euc.arrow(Balances @ Spendings, Balances, save)
    return co.stage(move, lambda choice: sp.Min(choice[1], choice[0] + income), discount)


def linear_savings(
    interest: co.Real = Fraction(1, 20), income: co.Real = 1, discount: co.Scalar = Fraction(9, 10)
) -> EucModel[Balance, Spending]:
    """Example 8 with a certain income: the balance may go below 0, and utility is spending."""
    move = Euc.affine(Balances @ Spendings, Balances, 1 + interest, -1, offset=income, name="save")
    return co.stage(move, lambda choice: choice[1], discount)
