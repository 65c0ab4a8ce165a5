"""Faults that a table can have although each of its cells can be read. Each names a line."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from catoptics.core.arrows import Sense
from catoptics.core.errors import ModelError
from catoptics.core.finite import Finite
from catoptics.core.scalars import Numbers, Positions, brief, in_common, numbers
from catoptics.interop.cells import Labels, Lines
from catoptics.interop.header import Header
from catoptics.models.outcomes import Entries


def require_sound(
    entries: Entries, lines: Positions, states: Labels, actions: Labels, sense: Sense
) -> None:
    sources, chosen, results, weights, payoffs, _ = entries
    blanks, payoff = states.blanks(), sense.name.lower()
    faults = {
        "the state is missing": np.isin(sources, blanks),
        "the action is missing": np.isin(chosen, actions.blanks()),
        "the next state is missing": np.isin(results, blanks),
        "the probability is NaN": weights != weights,
        "the probability is negative": weights < 0,
        "the probability is infinite": weights == np.inf,
        f"the {payoff} is NaN": payoffs != payoffs,
        f"the {payoff} is infinite": payoffs == sense.value * np.inf,
    }
    for cause, is_faulty in faults.items():
        if is_faulty.any():
            raise ModelError(f"line {lines[is_faulty.argmax()]}: {cause}")


def require_one_model(
    header: Header, seen: set[str], cells: Sequence[str], lines: Positions
) -> None:
    for cell in dict.fromkeys(cells):
        seen.add(cell.strip())
        if len(seen) > 1:
            raise ModelError(
                f"line {lines[cells.index(cell)]}: the column "
                f"{header.names[header.columns['model']]!r} holds several models, which must not "
                "be summed. Keep the rows of one"
            )


class Hashes:
    """A row that begins with `#` among others may be struck out, or may have such a label."""

    def __init__(self) -> None:
        self._line: int | None = None
        self._has_others = False

    def read(self, firsts: Sequence[str], lines: Lines) -> None:
        if "#" not in "".join(firsts):
            self._has_others = True
        else:
            marked = [cell.startswith("#") for cell in firsts]
            self._has_others |= not all(marked)
            if self._line is None and any(marked):
                self._line = lines[marked.index(True)]
        if self._line and self._has_others:
            raise ModelError(
                f"line {self._line}: a transition begins with '#'. If it is a comment, delete it. "
                "If that is part of a label, put an apostrophe before it"
            )


def require_whole_numbers(header: Header, rows: list[list[str]], lines: Lines) -> None:
    """Refuse a bare `1,250` whose second half has slid into a column of notes."""
    k, width = header.amounts[-1], len(header.names)
    usual = max(width, min(map(len, rows), default=0))
    for row, line in zip(rows, lines, strict=True):
        split = header.separator.join(row[k : k + 2])
        if len(row) > usual and re.fullmatch(r"[+-]?\d+,\d+(\.\d*)?", split):
            raise ModelError(
                f"line {line}: there is a cell too many. If {split!r} is one number, "
                "put it in quotation marks"
            )


def require_discount(discount: Any, stated: Numbers, lines: Positions) -> None:
    if (differs := np.not_equal(*in_common(stated, numbers([discount])))).any():
        k = differs.argmax()
        raise ModelError(
            f"line {lines[k]}: the table's discount is {brief(stated[k])}, and "
            f"{brief(discount)} was given. Make them agree, or remove the column"
        )


def require_one_case(states: Finite[Any], entries: Entries, lines: Positions) -> None:
    """Refuse a state that nothing leads to and that has only actions which its twin lacks."""
    if not isinstance(states.label(0), str):
        return
    twins = defaultdict(list)
    for position, label in enumerate(states):
        seen = label if label.isprintable() else "".join(filter(str.isprintable, label))
        twins[seen.casefold().replace(" ", "")].append(position)
    pairs = [pair for pair in twins.values() if len(pair) == 2]
    is_reached = np.bincount(entries.results, minlength=len(states)) > 0
    suspects = [(a, b) for pair in pairs for a, b in (pair, pair[::-1]) if not is_reached[a]]
    if not suspects:
        return
    taken = defaultdict(set)
    for state, action in zip(entries.sources.tolist(), entries.chosen.tolist(), strict=True):
        taken[state].add(action)
    for slip, meant in suspects:
        if taken[meant] and taken[slip].isdisjoint(taken[meant]):
            raise ModelError(
                f"line {lines[(entries.sources == slip).argmax()]}: nothing leads to state "
                f"{states.label(slip)!r}. If it is {states.label(meant)!r}, spell them alike. "
                "If not, rename one"
            )
