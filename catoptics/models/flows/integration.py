"""A flow without noise is a differential equation, and so is its payoff."""

from functools import partial

import numpy as np

from catoptics.categories.euc import Euc, propagator
from catoptics.categories.euc.coordinates import dimension, elements
from catoptics.categories.euc.formulas import Numeric
from catoptics.categories.euc.reading import run
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import ModelError
from catoptics.core.finite import I
from catoptics.core.objects import R
from catoptics.core.scalars import Numbers


def integrated(drift: SomeArrow, payoff: SomeArrow, rate: float, time: float) -> SomeArrow:
    """The state after a time and the action that was held, beside the payoff with its interest."""
    size, width, longer = dimension(drift.cod), dimension(drift.dom), drift.dom @ R

    def rates(points: Numbers) -> Numbers:
        found, now = np.zeros_like(points), points[:-1]
        found[:size], found[-1] = run(drift, now), run(payoff, now)[0] + rate * points[-1]
        if not (is_finite := np.isfinite(found).all(axis=0)).all():
            [place] = elements(drift.dom, now[:, [is_finite.argmin()]])
            raise ModelError(f"the flow reaches {place!r}, where its drift or payoff is not finite")
        return found

    field = Euc.generator(longer @ I, longer, Numeric(width + 1, rates), "the flow")
    onward = Numeric(width + 1, partial(_followed, field, time))
    start = Euc.affine(drift.dom, longer, np.eye(width + 1, width))
    return start >> Euc.generator(longer, longer, onward, f"flow({drift})")


def _followed(field: SomeArrow, time: float, points: Numbers, halvings: int = 20) -> Numbers:
    """A propagator first tries its whole time in one step, which may overflow on a sound path."""
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            return run(propagator(field, time), points)
    except ModelError:
        if not halvings:
            raise
    half = partial(_followed, field, time / 2, halvings=halvings - 1)
    return half(half(points))
