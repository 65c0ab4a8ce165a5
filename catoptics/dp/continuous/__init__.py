"""Models on Euclidean spaces: regulators, and approximations of the rest."""

from catoptics.categories.euc import Euc, Quadratic, euler, linearise, propagator
from catoptics.categories.gauss import Gauss, Normal
from catoptics.categories.stoch import Measure, Stoch
from catoptics.dp.continuous.approximations import (
    Approximation,
    Fit,
    extend,
    fitted_value_iteration,
)
from catoptics.dp.continuous.grid_results import GridSolution
from catoptics.dp.continuous.regulators import Regulator
from catoptics.dp.continuous.returns import return_of
from catoptics.models.continuous import EucModel, GaussModel, StochModel
from catoptics.models.discretisation import discretise, interpolate
from catoptics.models.ranges import Between, between
from catoptics.semantics.quadratic.greedy import improve_within

Noisy = Stoch
"""Another name for Stoch, as the home of a Gauss stage's backward pass."""

__all__ = [  # noqa: RUF022
    "Euc", "Gauss", "Stoch", "Noisy", "Normal", "Measure", "EucModel", "GaussModel", "StochModel",
    "linearise", "euler", "propagator",
    "Quadratic", "Regulator", "return_of", "improve_within",
    "between", "Between", "GridSolution",
    "discretise", "extend", "interpolate", "Approximation", "fitted_value_iteration", "Fit",
]  # fmt: skip
