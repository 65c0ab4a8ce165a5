"""The meanings of a Stoch arrow on floats: its outcomes by quadrature, and one draw of it."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import TypeVar

import numpy as np

from catoptics.categories.euc.coordinates import dimension, elements, placed, spliced
from catoptics.categories.euc.formulas import Numeric
from catoptics.categories.euc.maps import Gaussian, Map
from catoptics.categories.euc.numeric import OnFloats
from catoptics.categories.euc.reading import maps_in, run
from catoptics.categories.stoch.jumps import jumps
from catoptics.categories.stoch.noise import Noise, Outcomes, noise_in, repeated
from catoptics.categories.stoch.quadrature import FINEST, Quadrature, cut_rule
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ConvergenceError
from catoptics.core.scalars import Numbers

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")

_AGREEMENT = 1e-7
"""How near two rules must come, as a share of the integrand's mean size."""

_GROWTH = 1.05
"""A mean size that a finer rule raises by more than this may be infinite, as Cauchy's is."""

_MOST_OUTCOMES = 4_000_000


def outcomes(arrow: Arrow[C, A, B], points: Numbers, fineness: int = 0) -> Outcomes:
    """Every result from each column, with a continuous law replaced by its nodes."""
    return _walked(arrow, points, lambda noise, inputs: noise.outcomes(inputs, fineness))


def drawn(arrow: Arrow[C, A, B], points: Numbers, random: "np.random.Generator") -> Numbers:
    """One result from each column."""
    each, sure = np.arange(points.shape[1]), np.ones(points.shape[1])
    return _walked(arrow, points, lambda f, x: Outcomes(each, f.drawn(x, random), sure)).results


def _walked(
    arrow: Arrow[C, A, B], points: Numbers, branch: Callable[[Noise, Numbers], Outcomes]
) -> Outcomes:
    owners, chances = np.arange(points.shape[1]), np.ones(points.shape[1])
    for generator, span, _ in arrow.view(placed):
        if isinstance(content := generator.content, Map) and content.is_noisy:
            parents, outputs, further = branch(noise_in(content), points[span])
            points, owners = points.take(parents, axis=1), owners[parents]
            chances = chances[parents] * further
            if isinstance(content, Gaussian):
                outputs = outputs + content.at(points[span])
        else:
            outputs = run(generator, points[span])
        points = spliced(points, span, outputs)
    return Outcomes(owners, points, chances)


def has_quadrature(arrow: Arrow[C, A, B]) -> bool:
    """Whether its outcomes depend on the fineness."""
    return any(noise_in(part).is_continuous for part in arrow.view(maps_in) if part.is_noisy)


def most_outcomes(arrow: Arrow[C, A, B], fineness: int) -> int:
    """From one point."""
    contents = (generator.content for generator, _, _ in arrow.view(placed))
    noisy = (part for part in contents if isinstance(part, Map) and part.is_noisy)
    return prod(noise_in(part).width(fineness) for part in noisy)


def means(arrow: Arrow[C, A, B], points: Numbers) -> Numbers:
    """The mean result from each column, by finer and finer rules until they agree."""
    found = [_mean(arrow, point[:, None]) for point in points.T]
    return np.reshape(found, (len(found), dimension(arrow.cod))).T


def _cut(cuts: Numbers | None, fineness: int, noise: Noise, inputs: Numbers) -> Outcomes:
    if cuts is None or noise.quantile is None:
        return noise.outcomes(inputs, fineness)
    scores, weights = cut_rule(fineness, cuts)
    is_finite = np.isfinite(nodes := noise.quantile(scores))[0]
    return repeated(Quadrature(nodes[:, is_finite], weights[is_finite]), inputs.shape[1])


def _mean(arrow: Arrow[C, A, B], point: Numbers) -> Numbers:
    # Coarse rules may agree by missing a rare event. But fine ones multiply, if means are nested.
    numerics = (part for part in arrow.view(maps_in) if isinstance(part, Numeric))
    trusted = 7 if all(isinstance(part.on_columns, OnFloats) for part in numerics) else 3
    mean, size, count = np.array(np.nan), np.array(np.nan), 1
    cuts = jumps(arrow, point)
    for fineness in range(FINEST + 1):
        _, results, chances = _walked(arrow, point, partial(_cut, cuts, fineness))
        last, last_size, growth, count = mean, size, min(len(chances) / count, 100), len(chances)
        with np.errstate(invalid="ignore", over="ignore"):
            mean, size = results @ chances, abs(results) @ chances
            is_agreed = (abs(mean - last) <= _AGREEMENT * size) & (size <= _GROWTH * last_size)
        is_last = count * growth > _MOST_OUTCOMES
        is_settled = is_agreed.all() and (fineness >= trusted or is_last)
        if is_settled or not has_quadrature(arrow) or np.isnan(mean).any():
            return mean
        if is_last:
            break
    [element] = elements(arrow.dom, point)
    raise ConvergenceError(
        f"the expectation of {arrow} at {element!r} does not settle: two quadratures give "
        f"{last.tolist()} and {mean.tolist()}. It may be infinite, or not exist. If it jumps, or "
        "has many sources of noise, use simulation, or give the noise as nodes and weights"
    )
