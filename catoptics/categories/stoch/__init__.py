"""Stoch: products of spaces and finite sets, and formulas with noise. Euc, Mark and Gauss embed.

Discarding is natural, and copying is not.

>>> import scipy.stats, sympy
>>> from catoptics import R
>>> grow = Stoch.arrow(R, R, lambda x, e: x * sympy.exp(e), noise=scipy.stats.norm())
>>> grow(3).mean
3*exp(1/2)
>>> grow >> Stoch.discard(R) == Stoch.discard(R)
True
>>> grow >> Stoch.copy(R) == Stoch.copy(R) >> grow @ grow
False
"""

from catoptics.categories.stoch.category import Measure, Stoch, StochCat

__all__ = ["Measure", "Stoch", "StochCat"]
