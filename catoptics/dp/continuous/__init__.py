"""Models on Euclidean spaces. Importing this package registers their stages and solvers."""

from catoptics.categories.euc import Euc, Quadratic, euler, linearise, propagator
from catoptics.categories.gauss import Gauss, Noisy, Normal
from catoptics.dp.continuous.stages import EucModel, GaussModel

__all__ = [
    "Euc", "EucModel", "Gauss", "GaussModel", "Noisy", "Normal", "Quadratic",
    "euler", "linearise", "propagator",
]  # fmt: skip
