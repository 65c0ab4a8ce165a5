"""A model from the cells of a table, in two steps.

`listed` gives each field of the transitions its column, for the layout with one row for each.
`model` and `chain` read such fields, and know no layout.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from catoptics.categories.linear import of_entries
from catoptics.categories.mark import Mark, MarkCat
from catoptics.categories.stochastic import factored
from catoptics.core import limits
from catoptics.core.arrows import Arrow, Sense
from catoptics.core.errors import ModelError
from catoptics.core.finite import Finite
from catoptics.core.progress import Progress
from catoptics.core.scalars import Numbers, Positions, Scalar, in_common, is_float
from catoptics.interop import faults, spare
from catoptics.interop.cells import Label, label_cell
from catoptics.interop.columns import Amounts, Labels, flags, resolved
from catoptics.interop.header import Header
from catoptics.interop.sheet import Rows
from catoptics.interop.text import Text
from catoptics.models.outcomes import Entries, from_entries
from catoptics.models.stages import Model
from catoptics.numerics.risks import Risk


class TransitionColumns(NamedTuple):
    """Some transitions as text: the line of each, and the cells of each field."""

    lines: Positions
    fields: dict[str, Text]


class Reshaped(NamedTuple):
    header: Header
    batches: Iterable[TransitionColumns]
    is_wide: bool
    """Whether it was saved with a column for each next state."""


class Key(NamedTuple):
    """The labels that a role has in the model, and each transition's position among them."""

    labels: Finite[Label]
    positions: Positions

    @property
    def cells(self) -> list[str]:
        return list(map(label_cell, self.labels))


Pay: TypeAlias = Callable[[Mapping[str, Key], Numbers], tuple[Numbers, Sense]]
"""From the labels and probabilities of the transitions to their payoffs, in another file."""


def listed(header: Header, sheet: Iterable[Rows]) -> Iterator[TransitionColumns]:
    hashes, watchers = faults.Hashes(), spare.watchers(header)
    for rows in sheet:
        spare.require_whole_numbers(header, rows)
        hashes.read(rows.columns[0], rows.lines)
        for watcher in watchers:
            watcher.read(rows)
        yield TransitionColumns(
            rows.lines, {role: rows.columns[k] for role, k in header.columns.items()}
        )
    for watcher in watchers:
        watcher.finish()


def model(
    table: Reshaped,
    discount: Scalar,
    normalise: bool,
    name: str,
    risk: Risk | None,
    pay: Pay | None = None,
) -> Model[Label, Label]:
    states, actions = {"state": Labels(), "next state": Labels()}, {"action": Labels()}
    roles = ["probability"] + [table.header.payoff] * (table.header.payoff in table.header.columns)
    lines, read = fields_of(table, states | actions, discount, roles)
    choices, [chosen] = resolved("Action", actions, lines)
    labels, [sources, results] = resolved("State", states, lines)
    faults.require_chances(weights := read["probability"], lines)
    if table.is_wide:
        offsets = chosen.astype(np.int64) * len(labels)  # Each action has a matrix of its own.
        faults.require_by_rows(offsets + sources, offsets + results, weights)
    if pay:
        keys = Key(labels, sources), Key(choices, chosen), Key(labels, results)
        payoffs, sense = pay(
            dict(zip(("state", "action", "next state"), keys, strict=True)), weights
        )
    else:
        payoffs, sense = read[table.header.payoff], Sense[table.header.payoff.upper()]
        faults.require_payable(payoffs, lines, sense)
    entries = Entries(sources, chosen, results, weights, payoffs, read["ends"])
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


def chain(table: Reshaped, normalise: bool, name: str) -> Arrow[MarkCat, Label, Label]:
    states = {"state": Labels(), "next state": Labels()}
    lines, read = fields_of(table, states, None, ["probability"])
    labels, [sources, results] = resolved("State", states, lines)
    faults.require_chances(weights := read["probability"], lines)
    if (is_stuck := ~np.isin(results, sources)).any():
        stuck = labels.label(results[k := is_stuck.argmax()])
        raise ModelError(
            f"line {lines[k]}: no row leaves state {stuck!r}. If it is absorbing, give it a row "
            "that leads to itself with probability 1"
        )
    if table.is_wide:
        faults.require_by_rows(sources, results, weights)
    if normalise:
        faults.require_no_margins(labels, sources, results, weights)

    def place(row: int) -> str:
        return f"state {labels.label(row)!r} (line {lines[np.argmax(sources == row)]})"

    matrix = of_entries((len(labels), len(labels)), sources, results, weights)
    return Mark.from_factors(labels, labels, factored(matrix, place, normalise), name)


def fields_of(
    table: Reshaped,
    labels: dict[str, Labels],
    discount: Scalar | None,
    roles: Sequence[str],
    optional: Sequence[str] = (),
) -> tuple[Positions, dict[str, Numbers]]:
    """The line of each transition, and its ending and the amounts that have these roles.

    Its labels go to `labels`. A chain has no discount. An `optional` amount is 0 where its cell is
    empty, and the field "has <role>" marks where it is not.
    """
    header, batches, _ = table
    amounts, count = Amounts(header.separator, not is_float(discount)), 0
    parts: dict[str, list[Numbers]] = defaultdict(list)
    models: set[str] = set()
    with Progress("Reading") as progress:
        for lines, fields in batches:
            limits.ELEMENTS.check(count := count + len(lines), "Reading this table")
            progress.advance(len(lines))
            if "model" in fields:
                faults.require_one_model(header, models, fields["model"], lines)
            if "discount" in fields and discount is not None:
                stated = amounts.read(fields["discount"], lines, "discount")
                faults.require_discount(discount, stated, lines)
            for role, column in labels.items():
                column.read(fields[role])
            parts["line"].append(lines)
            for role in roles:
                parts[role].append(amounts.read(fields[role], lines, role))
            for role in optional:
                parts[f"has {role}"].append(is_filled := fields[role].is_filled())
                cells = Text.joined([Text.of(["0"]), fields[role]])
                cells = cells.take(is_filled * np.arange(1, len(cells)))
                parts[role].append(amounts.read(cells, lines, role))
            ends = fields.get("terminated")
            parts["ends"].append(flags(ends, lines) if ends else np.zeros(len(lines), bool))
    if not parts:
        raise ModelError(f"there are no transitions below the header on line {header.line}")
    amounts.finish()
    read = {field: np.concatenate(in_common(*parts.pop(field))) for field in list(parts)}
    return read.pop("line"), read
