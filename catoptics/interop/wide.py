"""Tables with a column for each label, reshaped to one row for each cell.

>>> columns_for(["High", "P(low)", "p_very_low", "note"], ["High", "Low", "Very low"])
{0: 'High', 1: 'Low', 2: 'Very low'}
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from catoptics.core.errors import ModelError
from catoptics.interop.cells import cell_text
from catoptics.interop.header import ColumnError, Header, Roles
from catoptics.interop.sheet import Rows
from catoptics.interop.text import Text
from catoptics.interop.transitions import TransitionColumns, listed
from catoptics.models.fields import bare, role_of

_PREFIXED = re.compile(
    r"(?:p|pr|prob|probability|to|next)(?:\s*\((.+)\)|[ _.:]+(.+)|(\d+))", re.I | re.S
)
_NUMBER = r"[^\pL]*\pN[^\pL]*([eE][+-]?\d+)?|[+-]?(?i:inf)"
_BLANK, _ZERO = r"[-–—]?", r"0+([.,]0*)?([eE][+-]?0+)? ?%?"


def columns_for(names: Sequence[str], labels: Iterable[str]) -> dict[int, str]:
    """The label that each column is named for, as it stands or after a prefix such as `p_`."""
    exact = {cell_text(label): label for label in labels}
    counts = Counter(map(_folded, exact))
    near = {_folded(text): label for text, label in exact.items() if counts[_folded(text)] == 1}
    found = {}
    for k, name in enumerate(names):
        for form in filter(None, _forms(name)):
            if (label := exact.get(form) or near.get(_folded(form))) is not None:
                found[k] = label
                break
    return found


def _forms(name: str) -> Iterator[str]:
    yield (name := cell_text(name))
    while prefixed := _PREFIXED.fullmatch(name):
        yield (name := next(filter(None, prefixed.groups())).strip())


def _folded(text: str) -> str:
    return re.sub(r"(?<=\w)[ _-]+(?=[^\W\d])|(?<=\D)[ _]+|(?<=\d)[.,]0+$", "", text.casefold())


def keyed(header: Header, given: Roles, **keys: int) -> Header:
    """The header with these columns of labels. What the others are depends on those labels."""
    named = header.named(given)
    return header._replace(roles=named | {k: role for role, k in keys.items()}, is_wide=True)


def first_of(header: Header, role: str) -> int | None:
    """The first column that could have this role. A later `A` or `S` may be a state."""
    return min((k for k, its in header.roles.items() if its == role), default=None)


def by_next_state(given: Roles, header: Header, below: Iterable[list[str]]) -> Header | None:
    """The header, if it has a state, an action, and columns that are named for states below."""
    state, action = first_of(header, "state"), first_of(header, "action")
    if state is None or action is None or {"next state", "probability"} <= header.columns.keys():
        return None
    wide = keyed(header, given, state=state, action=action)
    return wide if targets_among(wide, (row[state] for row in below if state < len(row))) else None


def matrix(given: Roles, header: Header, below: Iterable[list[str]]) -> Header | None:
    """The header, if the rows below it are each a label and then numbers."""
    names, roles = header.names, header.columns.keys()
    if {"state", "next state", "probability"} <= roles:
        return None
    rows = [row for row in below if any(cell.strip() for cell in row)]
    if not rows or not any(cell.strip() for cell in names):
        return None
    indent = next(k for k, cell in enumerate(rows[0]) if cell.strip())
    if names[0].strip() == rows[0][0].strip() != "":  # R writes no cell in the corner.
        header = header._replace(names=(names := ["", *names]), roles={})
    for k in [indent, *(k for k, role in header.roles.items() if role == "state")]:
        if k >= len(names) or are_numbers([names[k]]):
            continue
        found = columns_for(names, [row[k] for row in rows if k < len(row)]).keys() - {k}
        is_corner = k + 2 < len(names) and not names[k].strip() and "next state" not in roles
        columns = found or range(k + 1, len(names) * is_corner)
        if any(are_numbers([row[j] for j in columns if j < len(row)]) for row in rows):
            return keyed(header, given, state=k)
    return None


def are_numbers(cells: list[str]) -> bool:
    """Whether some are numbers, and the rest blank."""
    text = Text.of(cells)
    is_number = text.matches(_NUMBER)
    return bool(is_number.any() and (is_number | text.matches(_BLANK)).all())


def of_model(header: Header, sheet: list[Rows]) -> tuple[Header, dict[int, str]]:
    """The header with all its roles, and the next state that each other column is for."""
    targets = _targets(header, sheet)
    may_end = "terminated" in {*map(role_of, header.names), *header.columns}
    for k in header.spare:  # A final state has no rows, and is known by its prefix.
        name, *shorter = _forms(header.names[k])
        if may_end and k not in targets and shorter and (not role_of(name) or "(" in name):
            targets[k] = shorter[-1]
    reached = set(map(cell_text, targets.values()))
    spellings = {bare(label): label for label in reached if label.isalpha()}
    for line, label in _states(header, sheet):
        if label not in reached and bare(label) in spellings:
            raise ModelError(
                f"line {line}: no column is for the state {label!r}. If it is "
                f"{spellings[bare(label)]!r}, spell them alike. If not, give it a column of zeros"
            )
    return settled(header, sheet, targets, "state"), targets


def of_chain(header: Header, sheet: list[Rows]) -> tuple[Header, dict[int, str]]:
    """The same for a square matrix, whose rows and columns must have the same labels."""
    targets, seen = _targets(header, sheet), set[str]()
    for line, label in _states(header, sheet):
        if label in seen:
            raise ModelError(f"line {line}: there is a second row for {label!r}")
        seen.add(label)
    odd_rows = sorted(seen - set(map(cell_text, targets.values())))
    odd_columns = [header.names[k].strip() for k in _unread(header, sheet, targets)]
    if odd_rows or odd_columns:
        faults = [f"no column is for the row {label!r}" for label in odd_rows[:1]]
        faults += [f"no row is for the column {name!r}" for name in odd_columns[:1]]
        message = f"the labels of the matrix's rows and columns differ: {', and '.join(faults)}"
        if not odd_rows:
            message += (
                ". If it is absorbing, give it a row that leads to itself with probability 1. "
                f"To ignore it, pass columns={ {odd_columns[0]: None} }"
            )
        raise ModelError(message)
    return settled(header, sheet, targets, "state"), targets


def _states(header: Header, sheet: list[Rows]) -> Iterator[tuple[int, str]]:
    """Each row's line and state."""
    for rows in sheet:
        cells = rows.columns[header.columns["state"]].tolist()
        yield from zip(rows.lines.tolist(), map(cell_text, cells), strict=True)


def targets_among(header: Header, cells: Iterable[str]) -> dict[int, str]:
    """The spare columns that are named for these cells."""
    found = columns_for(header.names, cells)
    return {k: found[k] for k in header.spare if k in found}


def _targets(header: Header, sheet: list[Rows]) -> dict[int, str]:
    states = Text.joined([rows.columns[header.columns["state"]] for rows in sheet] or [Text.of([])])
    return targets_among(header, states.distinct()[0].tolist())


def _unread(header: Header, sheet: list[Rows], targets: dict[int, str]) -> list[int]:
    """The other spare columns that hold numbers. One with no name, on the left, counts the rows."""
    first = header.columns["state"]
    spare = (k for k in header.spare if k not in targets and (k > first or header.names[k].strip()))
    return [k for k in spare if any(rows.columns[k].matches(_NUMBER).any() for rows in sheet)]


def settled(header: Header, sheet: list[Rows], targets: dict[int, str], kind: str) -> Header:
    """With the other columns known by their names. One of numbers is never ignored in silence."""
    places: dict[str, int] = {}
    for k, label in targets.items():
        if (other := places.setdefault(label, k)) != k:
            raise ColumnError(
                f"line {header.line}: both {header.names[other]!r} and {header.names[k]!r} are "
                f"columns for the {kind} {cell_text(label)!r}. Keep one"
            )
    guesses = {k: role_of(header.names[k]) for k in header.spare if k not in targets}
    taken = {"next state", "probability", *header.columns}
    known = {k: role for k, role in guesses.items() if role and role not in taken}
    header = header._replace(roles=known | header.roles | dict.fromkeys(targets), is_wide=False)
    for name in (header.names[k] for k in _unread(header, sheet, targets)):
        raise ColumnError(
            f"line {header.line}: the column {name!r} holds numbers, and there is no {kind} of "
            f"that name. Spell it as the {kind} is spelled, or pass columns={ {name: None} }"
        )
    return header.checked()


def melted(
    header: Header,
    sheet: list[Rows],
    targets: dict[int, str],
    key: str = "next state",
    amount: str = "probability",
) -> Iterator[TransitionColumns]:
    """One row for each filled cell: its column's label is the `key`, and it is the `amount`."""
    labels, width = Text.of(list(targets.values())), len(targets)
    for rows, (lines, fields) in zip(sheet, listed(header, sheet), strict=True):
        cells = Text.joined([rows.columns[k] for k in targets])
        is_void = cells.matches(f"{_BLANK}|{_ZERO}" if amount == "probability" else _BLANK)
        is_kept = ~is_void.reshape(width, -1).T
        if amount == "probability":  # A row with no chances must be seen to lack them.
            is_kept[~is_kept.any(axis=1), 0] = True
        row, column = np.nonzero(is_kept)
        own = {key: labels.take(column), amount: cells.take(column * len(lines) + row)}
        yield TransitionColumns(
            lines[row], {role: text.take(row) for role, text in fields.items()} | own
        )


def require_whole_rows(sheet: list[Rows], targets: dict[int, str]) -> None:
    """Where chances are rescaled, their sum does not show that a cell was left out."""
    for rows in sheet:
        if (is_short := rows.lengths <= max(targets)).any():
            raise ModelError(
                f"line {rows.lines[is_short.argmax()]}: the row has fewer cells than the header. "
                "Write 0 where there is no transition"
            )
