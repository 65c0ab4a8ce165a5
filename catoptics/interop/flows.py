"""A flow as a table, with one row for each jump, and a rate in place of a probability.

A flow pays both as time passes and at its jumps, so the table has a column for each.
"""

from typing import TextIO

import numpy as np

from catoptics.core.arrows import Sense
from catoptics.core.errors import ModelError
from catoptics.core.scalars import Mask, Numbers, Positions, Real, brief
from catoptics.interop import faults, sheet
from catoptics.interop.cells import Label
from catoptics.interop.columns import Labels, resolved
from catoptics.interop.header import ColumnError, Header, Layout, Roles
from catoptics.interop.transitions import Reshaped, fields_of, listed
from catoptics.models.fields import FOR_RATES, bare, role_of
from catoptics.models.flows import RateFlow, RateModel, Rates
from catoptics.models.outcomes import Entries, by_pair

_LAYOUT = Layout(
    ("state", "action", "next state", "rate"),
    lambda header, below: None,
    "With discount_rate=, read_csv reads a row for each jump "
    "(state,action,next_state,rate,reward_rate), and may have a column lump_sum",
    FOR_RATES,
)


def read_flow(
    text: TextIO, given: Roles, discount_rate: Real, name: str
) -> RateModel[Label, Label]:
    header, ahead = Header.find(text, given, _LAYOUT)
    sense = _sense(header)
    paying = f"{sense.name.lower()} rate"
    table = Reshaped(header, listed(header, sheet.rows_below(header, ahead, text)), False)
    states, actions = {"state": Labels(), "next state": Labels()}, {"action": Labels()}
    optional = [role for role in (paying, "lump sum") if role in header.columns]
    lines, read = fields_of(table, states | actions, discount_rate, ["rate"], optional)
    choices, [chosen] = resolved("Action", actions, lines)
    labels, [sources, results] = resolved("State", states, lines)
    faults.require_chances(weights := read["rate"], lines, "rate")
    lumps = read.get("lump sum", np.zeros_like(weights))
    entries = Entries(sources, chosen, results, weights, lumps, read["ends"])
    faults.require_one_case(labels, entries, lines)
    positions = sources.astype(np.int64) * len(choices) + chosen
    paid = np.zeros_like(weights)
    if paying in header.columns:
        faults.require_payable(read[paying], lines, sense, paying)
        paid = _for_each_pair(read[paying], read[f"has {paying}"], positions, lines, paying)
    pairs, moves, lumps, ends = by_pair(labels, choices, entries, lambda k: f" (line {lines[k]})")
    payoffs = by_pair(labels, choices, entries._replace(payoffs=paid))[2][moves.starts[:-1]]
    jumps = Rates(pairs, labels, moves, lumps, ends).checked()
    return RateFlow.of(jumps, payoffs, sense, discount_rate, name)


def _sense(header: Header) -> Sense:
    """Whether the table pays rewards or costs, as the names of its columns say.

    A column that bears on the model is refused if it would be left unread, or read in two ways.
    """
    columns = header.columns

    def refusal(column: int, why: str) -> ColumnError:
        name = header.names[column]
        return ColumnError(
            f"line {header.line}: {name!r} {why}. To ignore it, pass columns={ {name: None} }"
        )

    senses = [sense for sense in Sense if f"{sense.name.lower()} rate" in columns]
    for role in columns.keys() & {"reward", "cost"}:
        name = header.names[columns[role]]
        readings = [(f"{role}_rate", "for each unit of time")] * (not senses)
        readings += [("lump_sum", "at each jump")] * ("lump sum" not in columns)
        if not readings:
            raise refusal(columns[role], "is a third column of payoffs")
        advice = (f"If it is paid {when}, pass columns={ {name: to} }" for to, when in readings)
        raise ColumnError(
            f"line {header.line}: in a table of rates, {name!r} does not say when it is paid. "
            + ". ".join(advice)
        )
    for role in columns.keys() & {"probability", "discount"}:
        raise refusal(columns[role], f"is a {role}, and a table of rates has none")
    for column in (k for k in header.spare if "lump" in bare(header.names[k])):
        raise refusal(column, "is not read. Lump sums go in one column, lump_sum")
    if len(senses) > 1:
        raise refusal(columns["cost rate"], "is a cost, beside a reward. Keep one")
    lumps = bare(header.names[columns["lump sum"]]) if "lump sum" in columns else ""
    if said := [each for each in Sense if each.name.lower() in (role_of(lumps) or lumps)]:
        if senses and senses != said:
            rate = senses[0].name.lower()
            why = f"is no {rate}, and the rate of payoff is. Negate it, and call it lump_sum"
            raise refusal(columns["lump sum"], why)
        senses = said
    if not senses:
        raise header.lacks(["reward rate", "cost rate"], _LAYOUT)
    return senses[0]


def _for_each_pair(
    stated: Numbers, is_filled: Mask, pairs: Positions, lines: Positions, what: str
) -> Numbers:
    """A pair's rate of payoff, on each of its rows. It is given on one, or alike on several."""
    distinct, groups = np.unique(pairs, return_inverse=True)
    firsts = np.full(len(distinct), len(pairs))
    np.minimum.at(firsts, groups[is_filled], np.flatnonzero(is_filled))
    if (is_unpaid := firsts[groups] == len(pairs)).any():
        raise ModelError(f"line {lines[is_unpaid.argmax()]}: the {what} is missing")
    paid: Numbers = stated[firsts[groups]]
    if (differs := is_filled & (stated != paid)).any():
        k = int(differs.argmax())
        raise ModelError(
            f"line {lines[k]}: the {what} is {brief(stated[k])}, and line "
            f"{lines[firsts[groups[k]]]} gives {brief(paid[k])} for the same state and action. "
            "Give it once, or alike on each row. What is paid at a jump is its lump_sum"
        )
    return paid
