"""Matrices, compiled kernels, graphs and linear solvers. Nothing here knows of optics."""
