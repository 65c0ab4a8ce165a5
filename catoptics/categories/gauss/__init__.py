"""Gauss: affine maps with normal noise. Discarding is natural, and copying is not.

A covariance may be singular, in a conditional too.

>>> from catoptics import R
>>> jitter = Gauss.arrow(R, R, lambda x: 2 * x, var=1)
>>> (jitter >> jitter)(1)
Normal(mean=4, var=5)
>>> jitter >> Gauss.copy(R) == Gauss.copy(R) >> jitter @ jitter
False
"""

from catoptics.categories.gauss.category import Gauss, GaussCat, Normal

__all__ = ["Gauss", "GaussCat", "Normal"]
