"""Euc: Euclidean spaces and the functions between them. It is cartesian.

An arrow is a formula, a matrix or a numeric function. Equality of formulas is undecidable in
general, so `==` is true, false, or raises `UndecidedError`.

>>> import sympy
>>> from catoptics import R
>>> square = Euc.arrow(R, R, lambda x: x**2)
>>> square(3), square(0.5), (square >> square)(sympy.Symbol("t"))
(9, 0.25, t**4)
>>> square >> Euc.copy(R) == Euc.copy(R) >> square @ square
True
"""

from catoptics.categories.euc.category import Euc, EucCat
from catoptics.categories.euc.flows import euler, linearise, propagator
from catoptics.categories.euc.values import Quadratic

__all__ = ["Euc", "EucCat", "Quadratic", "euler", "linearise", "propagator"]
