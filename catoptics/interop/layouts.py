"""The layouts of a model or a chain. Each is reshaped to one row for each transition."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import TextIO

from catoptics.interop import sheet, wide
from catoptics.interop.header import ColumnError, Header, Layout, Roles
from catoptics.interop.sheet import Rows
from catoptics.interop.transitions import Reshaped, listed
from catoptics.models.fields import role_of

_MODEL = (
    "read_csv reads a row for each transition (state,action,next_state,probability,reward), or a "
    "row for each state and action with a column for each next state (state,action,Up,Down,reward)"
    ". rewards= names a second file for the rewards. For a chain, with no actions, use read_chain"
)
_CHAIN = (
    "read_chain reads a square matrix with the states' labels along its top and down its left, or "
    "a row for each transition (from,to,probability). For a table with actions, use read_csv"
)


def of_model(text: TextIO, given: Roles, has_rewards: bool, normalise: bool) -> Reshaped:
    needed = "state", "action", "next state", "probability", *["reward"] * has_rewards
    layout = Layout(needed, partial(wide.by_next_state, given), _MODEL)
    table = _read(text, given, layout, wide.of_model, normalise, () if has_rewards else given)
    if has_rewards and table.header.payoff not in table.header.columns:
        raise table.header.lacks(["reward"], layout)
    if not has_rewards and table.header.payoff in table.header.columns:
        name = table.header.names[table.header.columns[table.header.payoff]]
        raise ColumnError(
            f"line {table.header.line}: there is a column {name!r}, and a second file was "
            "given for the payoffs too. Leave out one of them"
        )
    return table


def of_chain(text: TextIO, given: Roles, normalise: bool) -> Reshaped:
    layout = Layout(("state", "next state", "probability"), partial(wide.matrix, given), _CHAIN)
    table = _read(text, given, layout, wide.of_chain, normalise)
    header = table.header
    if table.is_wide and header.columns["state"] not in header.named(given):
        corner = header.names[header.columns["state"]].strip()
        if role_of(re.split(r"[\\/]", corner)[0]) == "next state":
            raise ColumnError(
                f"line {header.line}: the corner {corner!r} says that each row is a next state, so "
                "transpose the matrix. If each row holds the chances of moving from its state, "
                f"pass columns={ {corner: 'state'} }"
            )
    for role in header.columns.keys() & {"action", "terminated"}:
        name = header.names[header.columns[role]]
        raise ColumnError(
            f"line {header.line}: a chain has no column such as {name!r}. Use read_csv, "
            f"or pass columns={ {name: None} }"
        )
    return table


def _read(
    text: TextIO,
    given: Roles,
    layout: Layout,
    settle: Callable[[Header, list[Rows]], tuple[Header, dict[int, str]]],
    normalise: bool,
    elsewhere: Iterable[str] = (),
) -> Reshaped:
    header, ahead = Header.find(text, given, layout, list(elsewhere))
    rows = sheet.rows_below(header, ahead, text)
    if not header.is_wide:
        return Reshaped(header, listed(header, rows), False)
    header, targets = settle(header, held := list(rows))
    if normalise:
        wide.require_whole_rows(held, targets)
    return Reshaped(header, wide.melted(header, held, targets), True)
