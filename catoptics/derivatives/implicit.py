"""The Bellman equation, linearised at its solution.

With `q = K(θ, v)` and `v = choice(θ, q)`, and a prime for the derivative in `θ` alone:

    dq = q′ + L dv,    dv = Σ p dq + v′,    d log p = response(dq) + (log p)′

Only the primes are found by differences, and each needs one step of K and no solve.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from catoptics.core.errors import ModelError
from catoptics.core.scalars import EPSILON, Mask, Numbers, Real, floats
from catoptics.derivatives.families import ModelFamily, Partials, Reading
from catoptics.derivatives.responses import Response, response
from catoptics.dp.solution import Result
from catoptics.models.pairs import pair_name
from catoptics.optics.backup import Backup
from catoptics.semantics.tables.choice import rows_of
from catoptics.semantics.tables.tables import Tables
from catoptics.semantics.tables.utilities import Utilities


class Primes(NamedTuple):
    """The partial derivatives in one parameter, or the weights that an adjoint gives them."""

    q: Numbers
    values: Numbers
    log_chances: Numbers


class Implicit:
    """Values are held as the model holds them: negated if costs, and as logarithms if utilities."""

    def __init__(self, family: ModelFamily, best: Result) -> None:
        self.family, self.best, self.model = family, best, family.model
        model, sign = self.model, self.model.step.sign
        if (is_infinite := abs(best.values) == np.inf).any():
            state = model.pairs.state(int(is_infinite.argmax()))
            raise ModelError(f"the value of {state} is infinite, so it has no derivative")
        self.backup = model.backup if family.is_exact else model.backup.in_floats
        self.value = self._held(model.read(best.value, model.pairs.states))
        self.units = np.asarray(np.exp(self.value) if isinstance(model, Utilities) else sign)
        """The derivative of the user's values in these."""
        # A large constant in the values would drown their differences, so it is carried apart.
        nearest_zero = min(max(0, self.value.min()), self.value.max())
        self.level = nearest_zero if _may_shift(self.backup) else 0
        self.rest = self.value - self.level
        self._image = self.backup(self.rest)
        self.q = self._image
        """Less a constant, which no rule of choice notices."""
        if not self.backup.is_uniform:
            self.q = self._image - self.level * (self.backup.leaks - self.backup.leaks.min())
        self.tangent = self.backup.linearised(self.rest).paying(None)
        if model.choice.is_pure:
            self.policy = model.read_policy(best.policy)
            self.chances = self.q * 0
            self.chances[rows_of(self.policy)] = 1
        else:
            self.policy = model.choose(self.q, None)[0].paying(None)
            self.chances = self.policy.matrix.sparse().weights
        self.loop = self.tangent.after(self.policy)

    def _held(self, given: Numbers) -> Numbers:
        return given if self.family.is_exact else floats(given)

    @cached_property
    def _stopped(self) -> Backup:
        return self.loop.stopped

    @cached_property
    def response(self) -> Response:
        return response(self.model, self.q, self.chances)

    def forward(self, primes: Primes) -> tuple[Numbers, Numbers]:
        """`dv` and `dq`."""
        paid = self.model.states.sum(self.chances * primes.q) + primes.values
        dv = self._stopped.resolvent(np.where(self.loop.is_endless, 0, paid))
        return dv, primes.q + self.tangent(dv)

    def backward(self, on_values: Numbers, on_logs: Numbers) -> Primes:
        """From weights on `dv` and on `d log p`, those on the primes that give the same sum."""
        on_q = self.response.adjoint(on_logs)
        visits = self._stopped.transposed.resolvent(on_values + self.tangent.adjoint(on_q))
        visits = np.where(self.loop.is_endless, 0, visits)
        return Primes(on_q + self.chances * self.model.states.spread(visits), visits, on_logs)

    @cached_property
    def is_tied(self) -> Mask:
        """The pairs that the choice takes, or might as well take."""
        model = self.model
        if not model.choice.is_pure:
            return np.ones(len(self.q), bool)
        merits = model.choice.merits(self.q, model.states)
        slack = 0 if self.family.is_exact else 2 * self.doubt + 4 * self.noise
        return np.asarray(abs(merits - model.states.spread(merits[rows_of(self.policy)])) <= slack)

    @cached_property
    def doubt(self) -> float:
        """A bound on the error of the values."""
        return float(self.best.error_bound / abs(self.units).min())

    @cached_property
    def noise(self) -> Numbers:
        """The rounding in each q-value."""
        return np.asarray(self.backup.rounding * floats(self.backup.gross(self.rest)))

    def change(self, other: Tables, rest: Numbers) -> Numbers:
        """The q-values of a nearby model at `level + rest`, less ours at the solution."""
        ours, theirs = self.backup, other.backup
        if not _may_shift(theirs):
            return np.asarray(theirs(self.level + rest) - ours(self.value))
        moved = theirs(rest) - self._image
        is_alike = ours.is_uniform and theirs.is_uniform and ours.discounts == theirs.discounts
        if self.level and not is_alike:
            moved = moved - self.level * (self._held(theirs.leaks) - ours.leaks)
        return np.asarray(moved)

    def name(self, row: int) -> str:
        """How an error names a pair."""
        pair = self.model.pairs.legal.label(row)
        return f"state {pair[0]!r}" if self.family.is_loop else pair_name(pair)

    @cached_property
    def partials(self) -> tuple[Partials, ...]:
        """The primes, in their order."""
        family, model, states = self.family, self.model, self.model.states
        of_q = Reading(
            lambda other, _: self.change(other, self.rest),
            self.noise,
            lambda row: f"the model has a kink or a jump at {self.name(row)}",
            np.where(self.is_tied, 0, np.inf),
        )
        q = family.partials(of_q)
        if not family.has_choices:
            none = 0 * q.slopes[:, : len(states)]
            return q, Partials(none, none), Partials(0 * q.slopes, 0 * q.slopes)
        gains = self.q - states.spread(states.max(self.q))
        values = model.choice.weigh(gains, states)[0]
        logs = model.choice.log_chances(gains, states)

        def new_logs(other: Tables, _: Real) -> Numbers:
            """Where there is no chance, that chance itself, which must not rise."""
            new = other.choice.log_chances(gains, states)
            return np.subtract(new, logs, np.exp(new), where=logs > -np.inf)

        def fault(state: int) -> str:
            return f"the choice has a kink or a jump at {model.pairs.state(state)}"

        of_values = Reading(
            lambda other, _: other.choice.weigh(gains, states)[0] - values,
            model.rounding * (abs(values) + states.sum(self.chances * abs(gains))),
            fault,
        )
        noise = 8 * EPSILON * (1 + np.where(logs > -np.inf, abs(logs), 0))
        of_logs = Reading(new_logs, noise, lambda row: fault(states.owners[row]))
        found = family.partials(of_values), family.partials(of_logs)
        # In a parameter that leaves the rule as it is, these are exactly 0.
        is_moved = np.hstack([each.slopes for each in found]).any(axis=1, keepdims=True)
        return q, *(each._replace(errors=each.errors * is_moved) for each in found)


def _may_shift(backup: Backup) -> bool:
    """Whether a constant in the values is just discounted."""
    return backup.is_linear or backup.is_uniform
