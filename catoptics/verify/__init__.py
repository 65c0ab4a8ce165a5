"""Claims about models with symbols in them: proved, refuted with a witness, or undecided.

The `questions` are answered through K, over a domain that `validity` checks. For a `finite` model,
`optimality` is a matter of the signs of polynomials, and `parametric` follows those along one
symbol. A `continuous` model also needs `transversality`, and that no `deviations` gain.
"""

from catoptics.verify.equations import is_equal, round_trips
from catoptics.verify.parametric import solve_parametric
from catoptics.verify.pieces import ParametricSolution, Piece
from catoptics.verify.questions import Condition, is_fixpoint, is_optimal, is_value, optimal_when
from catoptics.verify.validity import where_valid

__all__ = [
    "Condition", "ParametricSolution", "Piece", "is_equal", "is_fixpoint", "is_optimal",
    "is_value", "optimal_when", "round_trips", "solve_parametric", "where_valid",
]  # fmt: skip
