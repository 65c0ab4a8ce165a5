"""How the log chances of a state's actions move with their q-values."""

import numpy as np

from catoptics.core.errors import ModelError
from catoptics.core.scalars import EPSILON, Numbers
from catoptics.derivatives.differences import FINEST, STEP, difference
from catoptics.dp.choices import Logit
from catoptics.numerics.layers import size
from catoptics.semantics.tables.tables import Tables


class Response:
    """That of a rule which takes one action: the chances stay as they are."""

    def __init__(self, model: Tables, q: Numbers, chances: Numbers) -> None:
        self.model, self.q, self.chances = model, q, chances

    def __call__(self, change: Numbers) -> Numbers:
        """From the derivative of each q-value to that of each log chance."""
        return 0 * change

    def adjoint(self, weights: Numbers) -> Numbers:
        """The `g` with `g @ change == weights @ self(change)`."""
        return 0 * weights


class LogitResponse(Response):
    """`d log p = (dq - Σ p dq) / scale`."""

    def __init__(self, model: Tables, q: Numbers, chances: Numbers, scale: float) -> None:
        super().__init__(model, q, chances)
        self.scale = scale

    def __call__(self, change: Numbers) -> Numbers:
        states = self.model.states
        return np.asarray((change - states.spread(states.sum(self.chances * change))) / self.scale)

    def adjoint(self, weights: Numbers) -> Numbers:
        states = self.model.states
        totals = states.spread(states.sum(weights))
        return np.asarray((weights - self.chances * totals) / self.scale)


class DifferencedResponse(Response):
    """That of any other rule. Its chances are a gradient, so their Jacobian is symmetric."""

    def __call__(self, change: Numbers) -> Numbers:
        return self._relative(self._chances_along(change))

    def adjoint(self, weights: Numbers) -> Numbers:
        return self._chances_along(self._relative(weights))

    def _relative(self, amounts: Numbers) -> Numbers:
        return np.divide(amounts, self.chances, np.zeros(len(amounts)), where=self.chances > 0)

    def _chances_along(self, direction: Numbers) -> Numbers:
        model, states = self.model, self.model.states
        direction = direction - states.spread(states.sum(self.chances * direction))
        # Each state moves at its own pace, so that no other's range of q-values sets its step.
        ranges, lengths = states.max(self.q) - states.min(self.q), states.max(abs(direction))
        ranges = np.where(ranges > 0, ranges, size(self.q) or 1)
        paces = states.spread(ranges / np.where(lengths > 0, lengths, 1))

        def change(t: float) -> Numbers:
            return model.choice.weigh(self.q + t * paces * direction, states)[1] - self.chances

        found = difference(change, np.full(len(paces), 8 * EPSILON), STEP, FINEST)
        if found.is_rough.any():
            state = model.pairs.state(states.owners[found.is_rough.argmax()])
            raise ModelError(f"the chances of {model.choice!r} have no derivative in {state}")
        return np.asarray(found.slopes / paces)


def response(model: Tables, q: Numbers, chances: Numbers) -> Response:
    if type(model.choice) is Logit:
        return LogitResponse(model, q, chances, model.choice.scale)
    return (Response if model.choice.is_pure else DifferencedResponse)(model, q, chances)
