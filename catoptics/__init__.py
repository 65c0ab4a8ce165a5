"""Dynamic programming as optic composition.

A decision process is an optic `(X @ A, R) -> (X, R)`, and its Bellman operator is the functor `K`.
"""

from catoptics.categories.conv import Conv
from catoptics.categories.mark import Distribution, Mark
from catoptics.categories.sets import Set, wire
from catoptics.core.arrows import Arrow
from catoptics.core.errors import (
    CatopticsError,
    ClaimError,
    ConvergenceError,
    LimitError,
    MissingExtraError,
    ModelError,
    NoValueError,
    UndecidedError,
    WiringError,
)
from catoptics.core.finite import Finite, I
from catoptics.core.objects import Ob, R, Space
from catoptics.core.scalars import Real, Scalar
from catoptics.dp import iterates
from catoptics.dp.finite.models import from_pairs, from_transitions, mdp
from catoptics.dp.finite.outcomes import Outcome
from catoptics.dp.horizon import Plan, solve_horizon
from catoptics.dp.methods import (
    evaluate,
    modified_policy_iteration,
    policy_iteration,
    q_value_iteration,
    solve,
    value_iteration,
)
from catoptics.dp.policies import epsilon_greedy, policy
from catoptics.dp.solution import Evaluation, Solution
from catoptics.dp.stages import Model, Stage, stage
from catoptics.dp.updates import improve_policy, improve_value
from catoptics.optics.construction import Optic, optic
from catoptics.optics.costates import K
from catoptics.prover import Verdict, prove

__all__ = [  # noqa: RUF022
    # Objects and categories
    "Ob", "Finite", "Space", "I", "R", "Real", "Scalar", "Arrow", "wire",
    "Set", "Mark", "Conv", "Distribution",
    # Optics
    "Optic", "optic", "K",
    # Models
    "Model", "Stage", "stage", "mdp", "Outcome", "from_transitions", "from_pairs",
    "policy", "epsilon_greedy",
    # Solving
    "solve", "solve_horizon", "evaluate", "Solution", "Evaluation", "Plan",
    "improve_value", "improve_policy", "iterates",
    "value_iteration", "policy_iteration", "modified_policy_iteration", "q_value_iteration",
    # Verifying
    "prove", "Verdict",
    # Errors
    "CatopticsError", "WiringError", "ModelError", "NoValueError", "ConvergenceError",
    "UndecidedError", "ClaimError", "LimitError", "MissingExtraError",
]  # fmt: skip
