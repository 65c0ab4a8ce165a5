"""Hidden state: models whose state is known only through observations."""

from catoptics.hidden.inversion import invert
from catoptics.hidden.pomdp.controllers import Controller, closed
from catoptics.hidden.pomdp.horizon import BeliefPeriod, solve_horizon
from catoptics.hidden.pomdp.models import Observed, observed, update
from catoptics.hidden.pomdp.solving import BeliefSolution, solve

__all__ = [  # noqa: RUF022
    "invert",
    # Control from observations
    "Observed", "observed", "update", "Controller", "closed",
    "solve", "BeliefSolution", "solve_horizon", "BeliefPeriod",
]  # fmt: skip
