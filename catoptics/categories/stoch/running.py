"""The meanings of a Stoch arrow on floats: its outcomes by quadrature, and one draw of it."""

from collections.abc import Callable
from itertools import count
from math import prod
from typing import TypeVar

import numpy as np

from catoptics.categories.euc.coordinates import dimension, elements, placed, spliced
from catoptics.categories.euc.maps import Gaussian, Map
from catoptics.categories.euc.reading import maps_in, run
from catoptics.categories.stoch.noise import Noise, Outcomes, noise_in
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ConvergenceError
from catoptics.core.scalars import Numbers

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")

_AGREEMENT = 1e-7
"""How near two rules must come, as a share of the integrand's mean size."""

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


def _mean(arrow: Arrow[C, A, B], point: Numbers) -> Numbers:
    last, size = np.array(np.nan), 1
    for fineness in count():
        _, results, chances = outcomes(arrow, point, fineness)
        with np.errstate(invalid="ignore"):
            mean: Numbers = results @ chances
            is_agreed = abs(mean - last) <= _AGREEMENT * (abs(results) @ chances)
        is_last = len(chances) ** 2 > _MOST_OUTCOMES * size
        is_trusted = fineness > 2 or is_last  # Coarse rules may agree by missing a rare event.
        if not has_quadrature(arrow) or np.isnan(mean).any() or (is_agreed.all() and is_trusted):
            return mean
        if is_last:
            break
        last, size = mean, len(chances)
    [element] = elements(arrow.dom, point)
    raise ConvergenceError(
        f"the expectation of {arrow} at {element!r} does not settle: two quadratures give "
        f"{last.tolist()} and {mean.tolist()}. It may be infinite. If it jumps, or has many "
        "sources of noise, use simulation, or give the noise as nodes and weights"
    )
