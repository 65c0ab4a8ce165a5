"""Claims about models with symbols in them."""

from catoptics.verify.parametric import solve_parametric
from catoptics.verify.pieces import ParametricSolution, Piece

__all__ = ["ParametricSolution", "Piece", "solve_parametric"]
