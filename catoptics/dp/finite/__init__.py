"""Finite models over Mark and Conv: their constructors, and their exact and compiled solvers."""

from catoptics.dp.finite import arithmetic, lenses

__all__ = ["arithmetic", "lenses"]  # Importing them registers their representations.
