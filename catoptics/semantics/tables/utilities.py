"""Epstein-Zin utilities, held as their logarithms.

There the Bellman operator is two entropic risks, and 0 is no longer a false fixpoint.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from catoptics.core.errors import ModelError, WiringError
from catoptics.core.objects import Ob
from catoptics.core.scalars import Numbers, brief, floats
from catoptics.core.tables import Table, places
from catoptics.numerics.layers import size
from catoptics.numerics.risks import AtRisk
from catoptics.optics.backup import Backup
from catoptics.optics.costates import read_value
from catoptics.risk import EpsteinZin
from catoptics.semantics.interface import Period
from catoptics.semantics.tables.choice import Best
from catoptics.semantics.tables.tables import Tables

X = TypeVar("X")


class _Measured(Table[X]):
    """A period's utilities, with the error of their logarithms. That is what carries back."""

    log_error: float


@dataclass(frozen=True, eq=False)
class Utilities(Tables):
    def read(self, given: object, dom: Ob[X]) -> Numbers:
        """With no guess given, the utility of consuming a typical amount for ever."""
        if given is not None:
            return self._signed(given, dom)
        logs = next(f.reward for f in self.backup.layers if f.reward is not None)
        return np.full(len(dom), 2 * logs.mean())

    def _signed(self, given: object, dom: Ob[X]) -> Numbers:
        values = floats(read_value(dom, given, "the value"))
        if not (is_valid := (values > 0) & (values < np.inf)).all():
            raise ModelError(
                f"the value at {places(dom)(k := int(is_valid.argmin()))} is {brief(values[k])}. "
                "EpsteinZin needs a positive one, as a start or as a terminal value"
            )
        return np.asarray(np.log(values))

    def write(self, value: Numbers, dom: Ob[X]) -> Table[X]:
        return Table(dom, np.exp(value))

    def noise(self, old_size: float, new_size: float) -> float:
        """Even at a logarithm of 0, the utility itself is rounded."""
        return super().noise(old_size, new_size) + self.rounding

    def distance(self, one: Numbers, two: Numbers) -> float:
        return size(np.exp(one) - np.exp(two))

    def periods(self, future: object, keep: object, future_error: float) -> Iterator[Period]:
        for policy, value, error in super().periods(future, keep, getattr(future, "log_error", 0)):
            assert isinstance(value, Table)
            measured = _Measured(value.dom, value.array)
            measured.log_error = error
            yield Period(policy, measured, size(value.array) * math.expm1(error))


def in_logs(model: Tables) -> Tables:
    """A model with Epstein-Zin preferences, in logarithms. Any other as it is."""
    layers = model.backup.layers
    found = [f.matrix for f in layers if isinstance(f.matrix, AtRisk) and f.matrix.fault]
    if not found:
        return model
    rows, others = found[0], [f for f in layers if f.matrix is not found[0]]
    is_alone = all(
        f.matrix.is_function and f.discount == 1 and (f.reward is None or not f.reward.any())
        for f in others
    )
    if type(model.choice) is not Best or not is_alone:
        raise WiringError(rows.fault)
    assert isinstance(rows.risk, EpsteinZin)
    place = next(k for k, f in enumerate(layers) if f.matrix is rows)
    for wire in reversed(layers[:place]):
        rows = rows.take(wire.matrix.sparse().columns)
    assert isinstance(rows.risk, EpsteinZin)
    logs = Backup.of([*rows.risk.in_logs(rows.nominal), *layers[place + 1 :]])
    return Utilities(
        model.step, model.choice, replace(logs, label=model.backup.label), model.states
    )
