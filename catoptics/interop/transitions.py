"""A model from the cells of a table, in two steps.

`listed` gives each field of the transitions its column, for the layout with one row for each.
`model` reads such fields, and knows no layout.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from catoptics.core import limits
from catoptics.core.arrows import Sense
from catoptics.core.errors import ModelError
from catoptics.core.progress import Progress
from catoptics.core.scalars import Numbers, Positions, Scalar, in_common, is_float
from catoptics.interop import faults, spare
from catoptics.interop.cells import Label
from catoptics.interop.columns import Amounts, Labels, flags, resolved
from catoptics.interop.header import Header
from catoptics.interop.sheet import Rows
from catoptics.interop.text import Text
from catoptics.models.outcomes import Entries, from_entries
from catoptics.models.stages import Model
from catoptics.numerics.risks import Risk


class Transitions(NamedTuple):
    """Some transitions as text: the line of each, and the cells of each field."""

    lines: Positions
    fields: dict[str, Text]


def listed(header: Header, sheet: Iterable[Rows]) -> Iterator[Transitions]:
    hashes, watchers = faults.Hashes(), spare.watchers(header)
    for rows in sheet:
        spare.require_whole_numbers(header, rows)
        hashes.read(rows.columns[0], rows.lines)
        for watcher in watchers:
            watcher.read(rows)
        yield Transitions(rows.lines, {role: rows.columns[k] for role, k in header.columns.items()})
    for watcher in watchers:
        watcher.finish()


def model(
    header: Header,
    batches: Iterable[Transitions],
    discount: Scalar,
    normalise: bool,
    name: str,
    risk: Risk | None,
) -> Model[Label, Label]:
    sense = Sense[header.payoff.upper()]
    states, actions = {"state": Labels(), "next state": Labels()}, {"action": Labels()}
    lines, weights, payoffs, ends = _read(header, batches, states | actions, discount)
    choices, [chosen] = resolved("Action", actions, lines)
    labels, [sources, results] = resolved("State", states, lines)
    entries = Entries(sources, chosen, results, weights, payoffs, ends)
    faults.require_sound(entries, lines, sense)
    faults.require_one_case(labels, entries, lines)
    return from_entries(
        labels,
        choices,
        entries,
        discount,
        sense,
        name,
        normalise,
        lambda k: f" (line {lines[k]})",
        risk,
    )


def _read(
    header: Header, batches: Iterable[Transitions], labels: dict[str, Labels], discount: Scalar
) -> list[Numbers]:
    """The line, probability, payoff and ending of each transition. Its labels go to `labels`."""
    amounts, count = Amounts(header.separator, not is_float(discount)), 0
    parts: dict[str, list[Numbers]] = defaultdict(list)
    models: set[str] = set()
    with Progress("Reading") as progress:
        for lines, fields in batches:
            limits.ELEMENTS.check(count := count + len(lines), "Reading this table")
            progress.advance(len(lines))
            if "model" in fields:
                faults.require_one_model(header, models, fields["model"], lines)
            if "discount" in fields:
                stated = amounts.read(fields["discount"], lines, "discount")
                faults.require_discount(discount, stated, lines)
            for role, column in labels.items():
                column.read(fields[role])
            parts["line"].append(lines)
            for role in "probability", header.payoff:
                parts[role].append(amounts.read(fields[role], lines, role))
            ends = fields.get("terminated")
            parts["ends"].append(flags(ends, lines) if ends else np.zeros(len(lines), bool))
    if not parts:
        raise ModelError(f"there are no transitions below the header on line {header.line}")
    amounts.finish()
    return [np.concatenate(in_common(*parts.pop(field))) for field in list(parts)]
