"""Nodes and weights that stand for a continuous law.

At fineness 0 a rule is Gauss's, whose few nodes suit a smooth integrand. Each further level is the
trapezoid rule in the normal score `Φ⁻¹(F(x))`, with half the step and a longer tail, so that the
levels converge at a kink too, and disagree where the integral is infinite.

>>> nodes, weights = normal_rule(0)
>>> round(float(weights @ nodes[0] ** 4), 12)
3.0
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from catoptics.core.scalars import Numbers

NODES = 9
"""Of a Gauss rule, which is then exact for polynomials of degree 17."""

FINEST = 17
"""The greatest fineness. Its tails hold chances near the least that floats have."""


class Quadrature(NamedTuple):
    nodes: Numbers
    """A column for each."""
    weights: Numbers


@cache
def normal_rule(fineness: int) -> Quadrature:
    if fineness == 0:
        scores, weights = np.polynomial.hermite_e.hermegauss(NODES)
    else:
        reach = (6 + fineness) * 2**fineness
        scores = np.arange(-reach, reach + 1) / 2**fineness
        weights = np.exp(-(scores**2) / 2)
    return Quadrature(scores[None], weights / weights.sum())


def cut_rule(fineness: int, cuts: Numbers) -> Quadrature:
    """For a normal score: Legendre's rule between those nodes, and apart on each side of a cut."""
    edges = np.union1d(normal_rule(fineness + 1).nodes, cuts)
    nodes, weights = np.polynomial.legendre.leggauss(3)
    halves = np.diff(edges)[:, None] / 2
    scores = edges[:-1, None] + halves * (1 + nodes)
    chances = (halves * weights * np.exp(-(scores**2) / 2)).ravel()
    return Quadrature(scores.reshape(1, -1), chances / chances.sum())


def gauss_rule(fine: Quadrature) -> Quadrature:
    """The Gauss rule of a bounded law, from a fine one: the eigenvectors of its Jacobi matrix."""
    [points], weights = fine
    scaled = np.interp(points, [points.min(), points.max()], [-1, 1])
    basis = np.sqrt(weights)[:, None] * np.polynomial.legendre.legvander(scaled, NODES - 1)
    orthonormal = np.linalg.qr(basis).Q
    nodes, vectors = np.linalg.eigh(orthonormal.T * points @ orthonormal)
    return Quadrature(nodes[None], (np.sqrt(weights) @ orthonormal @ vectors) ** 2)
