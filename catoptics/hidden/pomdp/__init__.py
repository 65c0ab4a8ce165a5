"""Partially observed decision processes: their models, controllers and solvers."""
