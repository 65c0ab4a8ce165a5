"""Trying the premises of an error bound on a user's own choice or risk, at the values found."""

from collections.abc import Callable
from functools import partial

import numpy as np

from catoptics.core.scalars import Numbers, is_float
from catoptics.numerics.aggregators import Aggregator, unlawful
from catoptics.numerics.groups import Groups
from catoptics.semantics.tables.tables import Tables

_SAMPLE = 5_000
"""Lotteries that are enough to try."""


def require_premises(model: Tables, values: Numbers) -> None:
    layers, choice = model.backup.layers, model.choice
    doubted = [f for f in layers if isinstance(f.matrix, Aggregator) and not f.matrix.is_lawful]
    if choice.is_lawful and not doubted:
        return
    for layer in reversed(layers):
        if isinstance(rows := layer.matrix, Aggregator) and not rows.is_lawful:
            rows = rows.take(np.arange(0, rows.shape[0], 1 + rows.shape[0] // _SAMPLE))
            payoffs = rows.signed(values)[rows.nominal.columns]
            _try(rows.weigh, payoffs, rows.groups, getattr(rows, "risk", "A stage"))
        values = layer(values)
    if not choice.is_lawful:
        _try(partial(choice.weigh, states=model.states), values, model.states, choice)


def _try(
    weigh: Callable[[Numbers], tuple[Numbers, Numbers]], at: Numbers, groups: Groups, rule: object
) -> None:
    """Adding a constant must add as much to each worth. The weights were checked as they came."""
    worth, slack = weigh(at)[0], 1e-7 if is_float(at) else 0
    shift = abs(worth).max() or 1
    if not (
        abs(weigh(at + shift)[0] - worth - shift) <= slack * (shift + groups.max(abs(at)))
    ).all():
        raise unlawful(rule)
