"""Ways to weigh outcomes other than by their mean, for `risk=` on a finite model.

The reward and the discount are inside the risk, and it is taken afresh in each period:
`v(x) = max over a of ρ[reward + discount * v(next)]`.

>>> from catoptics import from_transitions, solve
>>> half = Fraction(1, 2)
>>> rows = [(0, "keep", 0, 1, 1), (0, "bet", 0, half, 0), (0, "bet", 0, half, 3)]
>>> [solve(from_transitions(rows, half, risk=CVaR(level))).policy(0) for level in (1, half)]
['bet', 'keep']
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Self, TypeAlias

import numpy as np

from catoptics.core.errors import ModelError, WiringError
from catoptics.core.scalars import (
    Numbers,
    Positions,
    Real,
    Scalar,
    brief,
    floats,
    is_float,
    is_symbolic,
    numbers,
)
from catoptics.core.tables import constant
from catoptics.numerics.groups import Groups
from catoptics.numerics.layers import Layer, Layers
from catoptics.numerics.risks import AtRisk, Risk, checked
from catoptics.numerics.sparse import Sparse, row_of, starts_of

__all__ = ["CVaR", "Entropic", "EpsteinZin", "Intervals", "L1Ball", "Risk"]

_SHORT = 16
"""Outcomes up to which a lottery is not worth sorting."""

Weighed: TypeAlias = tuple[Numbers, Numbers]
Conditions: TypeAlias = Iterator[tuple[object, str]]


class _Parametric(Risk):
    """A risk that is nothing but its named numbers."""

    is_lawful = True

    def __init__(self, **given: Scalar) -> None:
        names = {name: f"the {name} of {type(self).__name__}" for name in given}
        self._numbers = numbers(constant(given[name], what) for name, what in names.items())
        for what, number in zip(names.values(), self._numbers.tolist(), strict=True):
            if is_symbolic(number) and number.free_symbols and not self.is_exact:
                raise ModelError(f"{what} must be a number, not {number}")
            if isinstance(number, float) and not math.isfinite(number):
                raise ModelError(f"{what} must be finite, not {number}")
        checked(self)

    @property
    def parameters(self) -> Numbers:
        return self._numbers

    def map(self, convert: Callable[[Numbers], Numbers]) -> Self:
        other = copy.copy(self)
        other._numbers = convert(self._numbers)
        return other

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(brief, self._numbers.tolist()))})"


class Entropic(_Parametric):
    """`-log(E exp(-aversion * X)) / aversion`. At 0 it is the mean, and below it seeks risk."""

    is_algebra = True

    def __init__(self, aversion: Scalar) -> None:
        super().__init__(aversion=aversion)

    def weigh(self, payoffs: Numbers, chances: Numbers, lotteries: Groups) -> Weighed:
        from catoptics.numerics.lotteries import entropic  # Here, since it loads Numba.

        given = floats(payoffs), floats(chances), float(self._numbers.item())
        return _compiled(entropic, lotteries, *given)

    def of_rows(self, chances: Sparse, values: Numbers, weights: Numbers | None) -> Numbers | None:
        """One `exp` for each value and not for each entry, where none can overflow."""
        from catoptics.numerics import compiled, lotteries

        aversion, low, high = self._numbers.item(), values.min(), values.max()
        is_safe = 1e-100 < abs(aversion) * (high - low) < 600 or (aversion and low == high)
        if not is_safe or chances.count < 2 * len(values):
            return None
        base = min(max(low, 0), high)  # No value is further from this than from 0.
        exponents, logs = aversion * (base - values), np.empty(chances.shape[0])
        given = *chances.packed[:3], np.exp(exponents), np.expm1(exponents), logs, weights
        compiled.in_parallel(lotteries.entropic_of_states, len(logs), 2 * chances.count, *given)
        logs /= -aversion
        logs += base
        return logs


def _compiled(kernel: Callable[..., None], lotteries: Groups, *given: object) -> Weighed:
    from catoptics.numerics.compiled import in_parallel

    count = int(lotteries.starts[-1])
    found = np.empty(len(lotteries)), np.empty(count)
    in_parallel(kernel, lotteries.starts, 5 * count, lotteries.starts, *given, *found)
    return found


class CVaR(_Parametric):
    """The mean of the worst outcomes, whose chances sum to `level`. A level of 1 is the mean."""

    is_exact = True

    def __init__(self, level: Scalar) -> None:
        super().__init__(level=level)

    def conditions(self, place: Callable[[int], str]) -> Conditions:
        level = self._numbers.item()
        yield (level > 0) & (level <= 1), f"the level of CVaR is {brief(level)}, outside (0, 1]"

    def weigh(self, payoffs: Numbers, chances: Numbers, lotteries: Groups) -> Weighed:
        width = Fraction(1) / self._numbers.item()
        return _worst(payoffs, lotteries, chances, chances, (0, width, 0))


class L1Ball(_Parametric):
    """The least mean over chances `q` with `Σ|q - p| <= radius`, on the outcomes that `p` has."""

    is_exact = True

    def __init__(self, radius: Scalar) -> None:
        super().__init__(radius=radius)

    def conditions(self, place: Callable[[int], str]) -> Conditions:
        radius = self._numbers.item()
        fault = f"the radius of L1Ball is {brief(radius)}, outside [0, 2]"
        yield (radius >= 0) & (radius <= 2), fault

    def weigh(self, payoffs: Numbers, chances: Numbers, lotteries: Groups) -> Weighed:
        moved = Fraction(1, 2) * self._numbers.item()
        return _worst(payoffs, lotteries, chances, chances, (0, 1, moved))


class Intervals(_Parametric):
    """The least mean over chances that lie within limits.

    The limits are `p * (1 ± relative)`, or else `lower` and `upper`, given as the model's chances
    are: a matrix, a function, or one number for each row of a table.
    """

    is_exact = True

    def __init__(
        self, *, relative: Scalar | None = None, lower: object = None, upper: object = None
    ) -> None:
        if (relative is None, relative is None) != (lower is not None, upper is not None):
            raise WiringError("Intervals takes either relative=, or both lower= and upper=")
        self.limits = (lower, upper) if relative is None else None
        super().__init__(**({} if relative is None else {"relative": relative}))

    def conditions(self, place: Callable[[int], str]) -> Conditions:
        for width in self._numbers.tolist():
            fault = f"the relative width of Intervals is {brief(width)}, outside [0, 1]"
            yield (width >= 0) & (width <= 1), fault

    def weigh(self, payoffs: Numbers, chances: Numbers, lotteries: Groups) -> Weighed:
        if self.limits:
            raise WiringError("limits belong to one kernel, so only its model can weigh by them")
        width = self._numbers.item()
        return _worst(payoffs, lotteries, chances, chances, (1 - width, 2 * width, 0))

    def __repr__(self) -> str:
        return "Intervals" if self.limits else f"Intervals(relative={brief(self._numbers.item())})"


class MatchedIntervals(_Parametric):
    """`Intervals`, once its limits have been matched to the entries of a kernel."""

    is_exact = is_bound = True

    def __init__(self, lower: Numbers, upper: Numbers, lotteries: Groups) -> None:
        self._numbers, self._lotteries = np.append(lower, upper), lotteries

    def conditions(self, place: Callable[[int], str]) -> Conditions:
        (lower, upper), rows = self._numbers.reshape(2, -1), self._lotteries
        for gaps, starts, fault in (
            (lower, rows.starts, "a lower one is negative"),
            (upper - lower, rows.starts, "a lower one exceeds its upper one"),
            (1 - rows.sum(lower), None, "the lower ones sum to more than 1"),
            (rows.sum(upper) - 1, None, "the upper ones sum to less than 1"),
        ):
            doubtful = gaps < -1e-14 if is_float(gaps) else [is_symbolic(x) or x < 0 for x in gaps]
            for k in np.flatnonzero(doubtful).tolist():
                where = place(k if starts is None else row_of(starts, k))
                yield gaps[k] >= 0, f"the limits at {where} hold no distribution: {fault}"

    def weigh(self, payoffs: Numbers, chances: Numbers, lotteries: Groups) -> Weighed:
        lower, upper = self._numbers.reshape(2, -1)
        return _worst(payoffs, lotteries, lower, upper - lower, (1, 1, 0))

    def at(self, rows: Positions, entries: Positions) -> Self:
        lower, upper = self._numbers.reshape(2, -1)[:, entries]
        return type(self)(lower, upper, Groups(starts_of(self._lotteries.sizes[rows])))

    def __repr__(self) -> str:
        return "Intervals"


def _worst(
    payoffs: Numbers, lotteries: Groups, lower: Numbers, room: Numbers, scales: Sequence[Real]
) -> Weighed:
    """Nature's best reply: the lower limits, and then the rest of the mass from the worst outcome
    up, as far as each has room. `scales` multiply those two, and add to the room of the worst."""
    floor, width, extra = scales
    if is_float(payoffs) and lotteries.sizes.max() <= _SHORT:
        from catoptics.numerics.lotteries import worst

        given = payoffs, floats(lower), floats(room), tuple(map(float, scales))
        return _compiled(worst, lotteries, *given)
    lower, room = lower * floor, room * width
    order = lotteries.argsort(payoffs)
    room = room[order]
    room[lotteries.starts[:-1]] += np.array(extra, room.dtype)
    left = lotteries.spread(1 - lotteries.sum(lower)) - lotteries.sum_before(room)
    weights = np.empty_like(room)
    weights[order] = np.minimum(np.maximum(left, 0), room)
    weights += lower
    return lotteries.sum(weights * payoffs), weights


class EpsteinZin(_Parametric):
    """`v = ((1 - β) c^ρ + β (E v'^α)^(ρ/α))^(1/ρ)`, with `α = 1 - risk_aversion`, `ρ = 1 - 1/eis`.

    The reward is the consumption `c`, which must be positive. An exponent of 0 is the limit.
    """

    is_recursive = is_bound = True

    stage: Numbers
    """The consumption and the discount of each lottery."""

    def __init__(self, risk_aversion: Scalar, eis: Scalar) -> None:
        super().__init__(risk_aversion=risk_aversion, eis=eis)

    def conditions(self, place: Callable[[int], str]) -> Conditions:
        aversion, eis = self._numbers.tolist()
        yield aversion >= 0, f"the risk aversion of EpsteinZin is {brief(aversion)}, below 0"
        yield eis > 0, f"the eis of EpsteinZin is {brief(eis)}, and must be positive"

    def on(self, rewards: Numbers, discounts: Numbers, place: Callable[[int], str]) -> Self:
        """Bound to the rewards and the discounts of one stage."""
        bound = copy.copy(self)
        consumption, discounts = bound.stage = np.array([floats(rewards), floats(discounts)])
        for what, each, is_valid in (
            ("a positive reward", consumption, consumption > 0),
            ("a discount between 0 and 1", discounts, (discounts > 0) & (discounts < 1)),
        ):
            if not is_valid.all():
                k = int(is_valid.argmin())
                raise ModelError(f"EpsteinZin needs {what}, not {brief(each[k])} at {place(k)}")
        return bound

    def at(self, rows: Positions, entries: Positions) -> Self:
        part = copy.copy(self)
        part.stage = self.stage[:, rows]
        return part

    def in_logs(self, chances: Sparse) -> list[Layer]:
        """A power mean is an entropic risk of logarithms. So `log v` is a total at discount 1:
        each period ends and pays `log c` with chance `1 - β`, and otherwise goes on."""
        (aversion, eis), (consumption, discounts) = floats(self._numbers), self.stage
        count, goes_on = len(discounts), np.tile([0.0, 1.0], len(discounts))
        shares = np.column_stack([1 - discounts, discounts]).ravel()
        timing = Sparse.of_rows(2 * count, np.full(count, 2), np.arange(2 * count), shares)
        later = Sparse(count, np.arange(2 * count) // 2, None, goes_on)
        return [
            Layer(AtRisk(timing, Entropic(1 / eis - 1))),
            Layer(later, np.log(consumption).repeat(2) * (1 - goes_on), 1.0, 1 - goes_on),
            Layer(AtRisk(chances, Entropic(aversion - 1))),
        ]

    def weigh(self, payoffs: Numbers, chances: Numbers, lotteries: Groups) -> Weighed:
        if not hasattr(self, "stage"):
            raise WiringError("EpsteinZin weighs by a stage's reward, so only a model can use it")
        if not payoffs.min() > 0:
            raise ModelError(f"EpsteinZin needs positive values, not {brief(payoffs.min())}")
        draws = Sparse(len(payoffs), np.arange(len(payoffs)), lotteries.starts, chances)
        logs, first = Layers.of(self.in_logs(draws)), np.log(payoffs)
        worth = np.exp(logs(first))
        return worth, logs.linearised(first).transposed(worth) / payoffs
