"""A total at discount 1, under any choice and any risk.

The Bellman operator T is monotone, and adding `c >= 0` to the values adds no more than `c` to the
result. So if `T u < u` and `T l > l` in every state, all its fixpoints lie between `l` and `u`, and
so do the limits of the totals over long horizons. Such `u` and `l` are the values of the same model
with a little more, and a little less, paid at each step.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from catoptics.core.errors import ConvergenceError, NoValueError
from catoptics.core.scalars import Numbers, Real, is_float
from catoptics.dp import algorithms
from catoptics.dp.criteria.discounted import Discounted, Iterate, rounded_up
from catoptics.numerics.layers import Layer, size
from catoptics.semantics.tables.tables import Tables

_INFINITESIMAL = Fraction(1, 2**256)


class Bracketed(Discounted):
    def quickest(self, value: Numbers, policy: Layer | None, tol: float) -> Iterator[Iterate]:
        return algorithms.policy_iteration(self, value, policy)

    def opening(self, value: Numbers, policy: Layer | None) -> Layer:
        """The best policy at a discount just below 1, which ends wherever ending pays."""
        return _optimum(replace(self.model, backup=self.model.backup.damped), value, policy).policy

    def confirmed(self, estimate: Iterate) -> Iterate:
        model, values = self.model, estimate.value
        is_exact = not is_float(values)
        noise = 0 if is_exact else model.noise(size(values), size(values))
        margin = _INFINITESIMAL if is_exact else (8 * noise + 2 * estimate.change or 1e-100)
        with suppress(ConvergenceError, NoValueError):
            low, high = (self._beyond(estimate, side, margin) for side in (-1, 1))
            bound = max(model.distance(values, low), model.distance(values, high))
            if not is_exact:
                bound = rounded_up(bound + model.distance(values, values + noise))
                return replace(estimate, low=-bound, high=bound)
            if not estimate.change and bound**2 < _INFINITESIMAL:
                return replace(estimate, low=0.0, high=0.0)
        raise ConvergenceError(
            "at discount 1, nothing bounds the error of these values: under this choice and risk, "
            "the process may go on for ever at no loss. Discount it, or use solve_horizon",
            self.solution(estimate, 0),
        )

    def _beyond(self, estimate: Iterate, side: int, margin: Real) -> Numbers:
        """Values that the Bellman operator moves strictly back towards the estimate."""
        backup = self.model.backup.adding(side * margin)
        found = _optimum(replace(self.model, backup=backup), estimate.value, estimate.policy).value
        noise = self.model.noise(size(found), size(found)) if is_float(found) else 0
        if not (side * (found - self.model.improve(found, None)[1]) > noise).all():
            raise ConvergenceError("the values are not bracketed")
        return found


def _optimum(model: Tables, value: Numbers, policy: Layer | None) -> Iterate:
    *_, best = algorithms.policy_iteration(Discounted(model), value, policy)
    return best
