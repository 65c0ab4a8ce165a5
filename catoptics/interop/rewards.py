"""Rewards from a file of their own, joined to the transitions by the labels that it has."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TextIO

import numpy as np

from catoptics.core.arrows import Sense
from catoptics.core.errors import ModelError
from catoptics.core.scalars import Numbers, Positions
from catoptics.interop import faults, sheet, wide
from catoptics.interop.columns import Amounts, positions_in
from catoptics.interop.header import Header, Layout, Roles
from catoptics.interop.text import Text
from catoptics.interop.transitions import Key, TransitionColumns, listed

_LAYOUTS = (
    "A file of rewards has a column for the reward or the cost, beside any of state, action and "
    "next_state. Or it has a row for each state and a column for each action, or a row for each "
    "state and action and a column for each next state"
)


def joined(
    text: TextIO,
    given: Roles,
    main: Header,
    keys: Mapping[str, Key],
    weights: Numbers,
    sense: Sense | None,
) -> tuple[Numbers, Sense]:
    """Each transition's payoff. `sense` is what the caller says that they are."""
    layout = Layout(("reward",), partial(_spread, given, keys), _LAYOUTS)
    header, ahead = Header.find(text, given, layout, main.names)
    rows = list(sheet.rows_below(header, ahead, text))
    if sense is Sense.COST and "reward" in header.columns:
        raise ModelError(f"line {header.line}: it has a column of rewards, and was given as costs=")
    sense = sense or Sense[header.payoff.upper()]
    payoff = sense.name.lower()
    if header.is_wide:
        role = "next state" if "action" in header.columns else "action"
        targets = wide.targets_among(header, keys[role].cells)
        header = wide.settled(header, rows, targets, role.removeprefix("next "))
        batches = list(wide.melted(header, rows, targets, role, payoff))
    else:
        batches = list(listed(header, rows))
    if not any(len(batch.lines) for batch in batches):
        raise ModelError(f"there are no {payoff}s below the header on line {header.line}")
    lines = np.concatenate([batch.lines for batch in batches])
    fields = {
        role: Text.joined([batch.fields[role] for batch in batches]) for role in batches[0].fields
    }
    if unread := sorted(fields.keys() & {"terminated", "discount", "model"}):
        name = header.names[header.columns[unread[0]]]
        raise ModelError(f"line {header.line}: the column {name!r} belongs with the transitions")
    amounts = Amounts(header.separator, weights.dtype == object)
    paid = amounts.read(fields[payoff], lines, payoff)
    amounts.finish()
    faults.require_payable(paid, lines, sense)
    return _looked_up(TransitionColumns(lines, fields), paid, keys, weights != 0, payoff), sense


def _spread(
    given: Roles, keys: Mapping[str, Key], header: Header, below: Iterable[list[str]]
) -> Header | None:
    """The header, if its columns are named for actions or for states. `R` may be such an action."""
    state = wide.first_of(header, "state")
    if header.names and not header.names[0].strip():  # A corner, or a column that counts the rows.
        is_action = 1 in wide.columns_for(header.names, keys["action"].cells)
        state = 1 if state == 1 and not is_action else 0
    if state is None:
        return None
    action = wide.first_of(header, "action")
    shapes = [("action", wide.keyed(header, given, state=state))]
    if action is not None:
        shapes.append(("next state", wide.keyed(header, given, state=state, action=action)))
    row = next((row for row in below if any(map(str.strip, row))), [])
    for role, shape in shapes:
        found = wide.targets_among(shape, keys[role].cells)
        others = [k for k in shape.spare if header.names[k].strip()]
        is_alone = len(others) == 1 < len(keys[role].labels)  # As in `state,r`, with an action R.
        own = header.columns.get(role)  # A column `a` lists the actions, unless it is action A's.
        is_listed = own is not None and not (
            own in found and wide.are_numbers([*row[own : own + 1], "0"])
        )
        if found and not (is_alone or is_listed):
            return shape
    return None


def _looked_up(
    table: TransitionColumns,
    paid: Numbers,
    keys: Mapping[str, Key],
    is_needed: Positions,
    payoff: str,
) -> Numbers:
    lines, fields = table
    roles = [role for role in keys if role in fields]
    if not roles:
        raise ModelError(f"no column says where each {payoff} is paid. {_LAYOUTS}")
    own = {role: positions_in(keys[role].labels, fields[role], lines, role) for role in roles}
    sizes = [len(keys[role].labels) for role in roles]
    offered = np.ravel_multi_index(tuple(own.values()), sizes)
    wanted = np.ravel_multi_index(tuple(keys[role].positions for role in roles), sizes)

    def spelled(code: int) -> str:
        places = zip(roles, np.unravel_index(code, sizes), strict=True)
        return ", ".join(f"{role} {keys[role].labels.label(int(k))!r}" for role, k in places)

    order = np.argsort(offered, kind="stable")
    if (is_repeat := np.diff(offered[order]) == 0).any():
        first, second = order[is_repeat.argmax() :][:2]
        raise ModelError(
            f"lines {lines[first]} and {lines[second]} both give a {payoff} for "
            f"{spelled(offered[first])}. Keep one, or name the column that tells them apart, as in "
            "columns={'move': 'action'}"
        )
    if (
        "state" in own
        and (is_lost := ~np.isin(own["state"], keys["state"].positions) & (paid != 0)).any()
    ):
        raise ModelError(
            f"line {lines[is_lost.argmax()]}: no transition leaves this state, so its {payoff} "
            "would never be paid. To pay it on arrival, give it for the next_state"
        )
    rows = order[offered[order].searchsorted(wanted).clip(max=len(order) - 1)]
    if (is_missing := (offered[rows] != wanted) & is_needed).any():
        raise ModelError(
            f"there is no {payoff} for {spelled(wanted[is_missing.argmax()])}. "
            "Give it one, if only 0"
        )
    return np.where(offered[rows] == wanted, paid[rows], 0)
