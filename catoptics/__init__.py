"""Dynamic programming as optic composition.

A decision process is an optic `(X @ A, R) -> (X, R)`, and its Bellman operator is the functor `K`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from catoptics import risk, shocks
from catoptics.categories.conv import Conv
from catoptics.categories.mark import Distribution, Mark
from catoptics.categories.sets import Set, wire
from catoptics.core.arrows import Arrow
from catoptics.core.errors import (
    BudgetError,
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
from catoptics.dp.choices import Logit, Minimax
from catoptics.dp.continuous import (
    Euc,
    Gauss,
    GridSolution,
    Stoch,
    between,
    discretise,
    fitted_value_iteration,
)
from catoptics.dp.horizon import GridPlan, MixedPlan, Plan, solve_horizon
from catoptics.dp.long_run import Gains, LongRun
from catoptics.dp.methods import evaluate, solve
from catoptics.dp.named import (
    modified_policy_iteration,
    policy_iteration,
    q_value_iteration,
    value_iteration,
)
from catoptics.dp.solution import Evaluation, JointEvaluation, MixedSolution, Solution
from catoptics.dp.updates import improve_policy, improve_value
from catoptics.models.arrays import from_arrays
from catoptics.models.finite import from_pairs, from_transitions, mdp
from catoptics.models.flows import (
    Diffusion,
    DiffusionFlow,
    DiffusionModel,
    Flow,
    Generator,
    RateFlow,
    RateModel,
    Rates,
    diffusion,
    flow,
    rates,
)
from catoptics.models.outcomes import Outcome
from catoptics.models.policies import epsilon_greedy, policy
from catoptics.models.product import product
from catoptics.models.stages import Model, Stage, stage
from catoptics.numerics.groups import Groups
from catoptics.numerics.risks import Risk
from catoptics.optics.construction import Optic, optic
from catoptics.optics.costates import K
from catoptics.optics.equivalence import acts_like
from catoptics.prover import Verdict, prove
from catoptics.semantics.tables.choice import Best, ChoiceRule

__version__ = "0.2.0"

if TYPE_CHECKING:
    from catoptics.budgets import Budget, ConstrainedSolution, solve_constrained
    from catoptics.derivatives import Slopes, differentiate
    from catoptics.dp.average import evaluate_average, solve_average
    from catoptics.interop import (
        from_gymnasium,
        read_chain,
        read_csv,
        read_pomdp,
        simulator,
        write_csv,
    )
    from catoptics.models.options import from_options, option
    from catoptics.models.traces import until
    from catoptics.pictures import draw
    from catoptics.simulation import (
        classes,
        distribution_after,
        hitting,
        occupancy,
        simulate,
        stationary,
    )
    from catoptics.verify import is_fixpoint, is_optimal, is_value, optimal_when, solve_parametric
else:
    # These modules load on first use, which keeps `import catoptics` quick.
    _ON_DEMAND = {
        "simulation": "classes distribution_after hitting occupancy simulate stationary",
        "derivatives": "Slopes differentiate",
        "interop": "from_gymnasium read_chain read_csv read_pomdp simulator write_csv",
        "budgets": "Budget ConstrainedSolution solve_constrained",
        "dp.average": "evaluate_average solve_average",
        "models.options": "from_options option",
        "models.traces": "until",
        "pictures": "draw",
        "verify": "is_fixpoint is_optimal is_value optimal_when solve_parametric",
    }

    def __getattr__(name: str) -> object:
        for package, names in _ON_DEMAND.items():
            if name in names.split():
                return getattr(import_module(f"catoptics.{package}"), name)
        raise AttributeError(f"module 'catoptics' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [  # noqa: RUF022
    # Objects and categories
    "Ob", "Finite", "Space", "I", "R", "Real", "Scalar", "Arrow", "wire",
    "Set", "Mark", "Conv", "Euc", "Gauss", "Stoch", "Distribution",
    # Optics
    "Optic", "optic", "K", "acts_like", "draw",
    # Models
    "Model", "Stage", "stage", "mdp", "Outcome", "from_transitions", "from_pairs", "from_arrays",
    "from_gymnasium", "read_chain", "read_csv", "read_pomdp", "write_csv", "product", "discretise",
    "between", "policy", "epsilon_greedy", "until", "option", "from_options",
    # Continuous time
    "flow", "rates", "Flow", "Generator", "RateFlow", "RateModel", "Rates",
    "diffusion", "Diffusion", "DiffusionFlow", "DiffusionModel",
    # Solving
    "solve", "solve_horizon", "evaluate", "Solution", "Evaluation", "JointEvaluation", "Plan",
    "GridSolution", "GridPlan",
    "solve_average", "evaluate_average", "LongRun", "Gains",
    "solve_constrained", "Budget", "ConstrainedSolution", "BudgetError",
    "improve_value", "improve_policy", "iterates",
    "value_iteration", "policy_iteration", "modified_policy_iteration", "q_value_iteration",
    "fitted_value_iteration",
    "ChoiceRule", "Best", "Logit", "Minimax", "MixedSolution", "MixedPlan",
    "shocks", "risk", "Risk", "Groups",
    "differentiate", "Slopes",
    # Running a policy
    "simulate", "distribution_after", "occupancy", "stationary", "simulator", "hitting", "classes",
    # Verifying
    "prove", "Verdict", "is_fixpoint", "is_value", "is_optimal", "optimal_when", "solve_parametric",
    # Errors
    "CatopticsError", "WiringError", "ModelError", "NoValueError", "ConvergenceError",
    "UndecidedError", "ClaimError", "LimitError", "MissingExtraError",
]  # fmt: skip
