"""Hidden state: models whose state is known only through observations."""

from catoptics.hidden.control import LQG, lqg
from catoptics.hidden.fitting import MaximumLikelihood, fit
from catoptics.hidden.inference import Filter, infer
from catoptics.hidden.inversion import invert
from catoptics.hidden.kalman.inference import Track
from catoptics.hidden.pomdp.controllers import Controller, closed
from catoptics.hidden.pomdp.horizon import BeliefPeriod, solve_horizon
from catoptics.hidden.pomdp.models import Observed, observed, update
from catoptics.hidden.pomdp.solving import BeliefSolution, solve
from catoptics.hidden.results import Inference

__all__ = [  # noqa: RUF022
    "invert", "infer", "Inference", "Track", "Filter", "fit", "MaximumLikelihood",
    # Control from observations
    "Observed", "observed", "update", "Controller", "closed",
    "solve", "BeliefSolution", "solve_horizon", "BeliefPeriod", "lqg", "LQG",
]  # fmt: skip
