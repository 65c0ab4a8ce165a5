"""Merton's investor, who spends from wealth and splits the rest between a bond and a stock.

    dw = ((interest + share * premium) w - spending) dt + share * volatility * w dW

>>> Investor().share, Investor().propensity
(Fraction(5, 12), Fraction(121, 3600))
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

import catoptics as co
from catoptics.optics.continuous import Expected

Choice: TypeAlias = tuple[co.Real, co.Real]
"""The share of wealth in the stock, and the rate of spending."""

Wealth, Choices = co.Space[co.Real]("Wealth"), co.Space[Choice]("Choice", 2)


@dataclass(frozen=True)
class Investor:
    """The constants, each a number or a symbol. `aversion` must not be 1."""

    interest: co.Real = Fraction(1, 50)
    premium: co.Real = Fraction(1, 20)
    volatility: co.Real = Fraction(1, 5)
    aversion: co.Real = 3
    discount_rate: co.Real = Fraction(1, 25)

    @property
    def model(self) -> co.DiffusionModel[Expected, co.Real, Choice]:
        def growth(pair: tuple[co.Real, Choice]) -> co.Real:
            wealth, (share, spending) = pair
            return (self.interest + share * self.premium) * wealth - spending

        drift = co.Euc.arrow(Wealth @ Choices, Wealth, growth)
        motion = co.diffusion(drift, std=lambda p: p[1][0] * self.volatility * p[0])
        return co.flow(motion, lambda p: self.utility(p[1][1]), self.discount_rate, name="investor")

    def utility(self, spending: co.Real) -> co.Real:
        return spending ** (1 - self.aversion) / (1 - self.aversion)

    @property
    def share(self) -> co.Real:
        return self.premium / (self.aversion * self.volatility**2)

    @property
    def propensity(self) -> co.Real:
        """The share of wealth spent in a unit of time. Unless it is positive, no plan is best."""
        sure_return = self.interest + self.share * self.premium / 2
        return (self.discount_rate - (1 - self.aversion) * sure_return) / self.aversion

    def policy(self, wealth: co.Real) -> Choice:
        """Merton's rule."""
        return self.share, self.propensity * wealth

    def value(self, wealth: co.Real) -> co.Real:
        return self.propensity**-self.aversion * self.utility(wealth)
