"""The derivatives of a solution in its model's parameters, by the implicit function theorem.

The value solves `v = T(θ, v)`, so its derivative solves `dv = ∂T/∂θ + L dv`, where `L` is the
linear part of the policy's loop. So a derivative is the value of that loop under other rewards.

>>> from fractions import Fraction
>>> from catoptics.examples.forest import forest
>>> slopes = differentiate(lambda theta: forest(discount=theta[0]), at=[Fraction(9, 10)])
>>> slopes.values[0]
array([Fraction(8019, 25)], dtype=object)
"""

from catoptics.derivatives.slopes import Errors, Slopes, differentiate

__all__ = ["Errors", "Slopes", "differentiate"]
