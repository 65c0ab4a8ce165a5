"""A flow without noise is a differential equation, and so is its payoff."""

from functools import partial

import numpy as np

from catoptics.categories.euc import Euc
from catoptics.categories.euc.coordinates import dimension
from catoptics.categories.euc.flows import followed
from catoptics.categories.euc.formulas import Numeric
from catoptics.categories.euc.reading import run
from catoptics.core.arrows import SomeArrow
from catoptics.core.objects import R
from catoptics.core.scalars import Numbers


def integrated(drift: SomeArrow, payoff: SomeArrow, rate: float, time: float) -> SomeArrow:
    """The state after a time and the action that was held, beside the payoff with its interest."""
    size, width, longer = dimension(drift.cod), dimension(drift.dom), drift.dom @ R

    def rates(points: Numbers, _: Numbers) -> Numbers:
        found, now = np.zeros_like(points), points[:-1]
        found[:size], found[-1] = run(drift, now), run(payoff, now)[0] + rate * points[-1]
        return found

    field = drift.named("the drift or the payoff")
    onward = Numeric(width + 1, partial(followed, field, rates, width + 1, time))
    start = Euc.affine(drift.dom, longer, np.eye(width + 1, width))
    return start >> Euc.generator(longer, longer, onward, f"flow({drift})")
