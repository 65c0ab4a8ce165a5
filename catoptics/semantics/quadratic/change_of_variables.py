"""Between the values and policies of a reduced model and those of the given one, in floats."""

from functools import cached_property

import numpy as np

from catoptics.categories.euc.maps import Form, Gaussian
from catoptics.core.scalars import Numbers, floats, symbols
from catoptics.semantics.quadratic import bounds
from catoptics.semantics.quadratic.decomposition import Reduction


class Centred(Form):
    """A form that is evaluated from a centre, near which its own coefficients would cancel."""

    about: tuple[Numbers, Form] | None = None

    def at(self, points: Numbers) -> Numbers:
        if self.about is None or symbols(points):
            return super().at(points)
        centre, form = self.about
        return form.at(floats(points) - centre[:, None])


class Lifting:
    def __init__(self, reduction: Reduction) -> None:
        self.reduction, self.size = reduction, len(reduction.prices)
        self.centre, self.prices = floats(reduction.centre), floats(reduction.prices)
        self.is_moved, self.is_priced = self.centre.any(), self.prices.any()

    @cached_property
    def _projection(self) -> Gaussian:
        rows = floats(self.reduction.seen.below(self.size).rows)
        return Gaussian(rows, np.zeros(len(rows)))

    @cached_property
    def _deviation(self) -> Gaussian:
        return Gaussian(np.eye(self.size), -self.centre[: self.size])

    @cached_property
    def _free_actions(self) -> Numbers:
        """What keeps the unseen part of the state unseen."""
        unseen = self.reduction.unseen
        assert unseen
        follow = unseen.feedback(self.reduction.model.discount)
        return np.asarray(floats(unseen.motions.rows.T[self.size :]) @ floats(follow))

    def value(self, reduced: Form, sign: int = 1) -> Form:
        """The value in the given model's costs, times `sign`."""
        near = reduced.pulled(self._projection) if self.reduction.unseen else reduced
        near = near.plus(Form.linear(self.prices)) if self.is_priced else near
        near = near if sign > 0 else near.map(lambda part: 0.0 - part)
        if not self.is_moved:
            return near
        whole = Centred(*near.pulled(self._deviation).arrays)
        whole.about = self.centre[: self.size], near
        return whole

    def policy(self, reduced: Gaussian) -> Gaussian:
        matrix, offset = reduced.matrix, reduced.mean
        if unseen := self.reduction.unseen:
            kept = self.reduction.seen.pivots[matrix.shape[1] :]
            acting = np.eye(len(self.centre))[self.size :, kept]
            matrix, offset = acting @ matrix @ self._projection.matrix, acting @ offset
            matrix[:, unseen.states] += self._free_actions
        if self.is_moved:
            offset = offset + self.centre[self.size :] - matrix @ self.centre[: self.size]
        return Gaussian(matrix, offset)

    def error_bound(self, error: Form, reduced: Form) -> float:
        """For a reduced value that is out by `error`, with the rounding of lifting it."""
        if not (self.reduction.unseen or self.is_moved or self.is_priced):
            return bounds.norm(error)
        state = self._deviation.then(self._projection)
        spread = self._deviation.map(abs)
        near = reduced.map(abs).pulled(self._projection.map(abs))
        near = near.plus(Form.linear(abs(self.prices)))
        share = bounds.rounding_share(self.size) + 4 * self.reduction.relative_error
        return bounds.norm(error.pulled(state)) + share * bounds.norm(near.pulled(spread))

    def reduced_value(self, value: Form) -> Form:
        """It drops what the optimum does not see, where rounding would grow."""
        kept = self.reduction.seen.below(self.size).pivots
        near = value.pulled(Gaussian(np.eye(self.size), self.centre[: self.size]))
        vector = near.vector - self.prices
        return Form(near.matrix[np.ix_(kept, kept)], vector[kept], near.constant)

    def reduced_policy(self, rule: Gaussian) -> Gaussian:
        seen, rule, state = self.reduction.seen, rule.in_floats, self.centre[: self.size]
        kept = seen.below(self.size).pivots
        actions = floats(seen.rows[len(kept) :])
        graph = np.vstack([np.eye(self.size), rule.matrix])
        offset = rule.matrix @ state + rule.mean - self.centre[self.size :]
        return Gaussian(actions @ graph[:, kept], actions[:, self.size :] @ offset)
