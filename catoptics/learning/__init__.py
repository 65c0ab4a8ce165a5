"""Learners as parametrised optics, trained through effect handlers."""

from catoptics.learning.curves import Comparison, Curve

__all__ = ["Comparison", "Curve"]
