"""Models on Euclidean spaces: regulators, and approximations of the rest."""

from catoptics.categories.euc import Euc, Quadratic, euler, linearise, propagator
from catoptics.categories.gauss import Gauss, Noisy, Normal
from catoptics.dp.continuous.approximations import (
    Approximation,
    Fit,
    extend,
    fitted_value_iteration,
)
from catoptics.dp.continuous.regulators import Regulator
from catoptics.dp.continuous.returns import return_of
from catoptics.models.continuous import EucModel, GaussModel
from catoptics.models.discretisation import discretise, interpolate
from catoptics.semantics.quadratic.greedy import improve_within

__all__ = [  # noqa: RUF022
    "Euc", "Gauss", "Noisy", "Normal", "EucModel", "GaussModel",
    "linearise", "euler", "propagator",
    "Quadratic", "Regulator", "return_of", "improve_within",
    "discretise", "extend", "interpolate", "Approximation", "fitted_value_iteration", "Fit",
]  # fmt: skip
