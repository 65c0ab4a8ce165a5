"""Faults that a table can have although each of its cells can be read. Each names a line."""

from collections import Counter, defaultdict

import numpy as np

from catoptics.core.arrows import Sense
from catoptics.core.errors import ModelError
from catoptics.core.finite import Finite
from catoptics.core.objects import Ob
from catoptics.core.scalars import (
    Mask,
    Numbers,
    Positions,
    Scalar,
    brief,
    floats,
    in_common,
    numbers,
)
from catoptics.interop.cells import Label
from catoptics.interop.header import Header
from catoptics.interop.text import Text
from catoptics.models.fields import bare
from catoptics.models.outcomes import Entries

_ROUNDED = 0.02
"""How far from 1 chances may sum that were rounded to two digits."""


def require_chances(weights: Numbers, lines: Positions, what: str = "probability") -> None:
    faults = {
        f"the {what} is NaN": weights != weights,
        f"the {what} is negative": weights < 0,
        f"the {what} is infinite": weights == np.inf,
    }
    _refuse(faults, lines)


def require_payable(payoffs: Numbers, lines: Positions, sense: Sense, what: str = "") -> None:
    payoff = what or sense.name.lower()
    faults = {
        f"the {payoff} is NaN": payoffs != payoffs,
        f"the {payoff} is infinite": payoffs == sense.value * np.inf,
    }
    _refuse(faults, lines)


def require_by_rows(sources: Positions, results: Positions, weights: Numbers) -> None:
    """Refuse a matrix that was saved the other way round, even if its rows could be rescaled."""
    states, both = np.unique([sources, results], return_inverse=True)
    sums = (np.bincount(ends, floats(weights), len(states)) for ends in both.reshape(2, -1))
    by_row, by_column = (abs(each - 1).max() for each in sums)
    if by_column <= _ROUNDED and by_row > max(5 * by_column, 1e-4):
        raise ModelError(
            "the columns sum to 1, and the rows do not. Each row must hold the chances of moving "
            "from its state, so transpose the matrix"
        )


def require_no_margins(
    labels: Ob[Label], sources: Positions, results: Positions, weights: Numbers
) -> None:
    """Refuse the totals of a table of counts, which rescaling would take for one more state."""
    size, counts = len(labels), floats(weights)
    by_row, by_column = (np.bincount(ends, counts, size) for ends in (sources, results))

    def is_half(part: Mask, ends: Positions, whole: Numbers) -> bool:
        return np.allclose(2 * np.bincount(ends[part], counts[part], size), whole, _ROUNDED, 0)

    state = int(by_column.argmax())
    is_named = bare(str(label := labels.label(state))) in {"total", "grandtotal", "all", "sum"}
    if is_half(results == state, sources, by_row) and (
        is_named or (size > 2 and is_half(sources == state, results, by_column))
    ):
        raise ModelError(
            f"{label!r} holds the total of each row. Delete its row and its column, or if it is "
            "a state, give probabilities and leave out normalise="
        )


def _refuse(faults: dict[str, Mask], lines: Positions) -> None:
    for cause, is_faulty in faults.items():
        if is_faulty.any():
            raise ModelError(f"line {lines[is_faulty.argmax()]}: {cause}")


def require_one_model(header: Header, seen: set[str], cells: Text, lines: Positions) -> None:
    distinct, codes = cells.distinct()
    for code, cell in enumerate(distinct.tolist()):
        seen.add(cell.strip())
        if len(seen) > 1:
            raise ModelError(
                f"line {lines[np.argmax(codes == code)]}: the column "
                f"{header.names[header.columns['model']]!r} holds several models, which must not "
                "be summed. Keep the rows of one"
            )


class Hashes:
    """A row that begins with `#` among others may be struck out, or may have such a label."""

    def __init__(self) -> None:
        self._line: int | None = None
        self._has_others = False

    def read(self, firsts: Text, lines: Positions) -> None:
        is_marked = firsts.begins("#")
        self._has_others |= not is_marked.all()
        if self._line is None and is_marked.any():
            self._line = lines[is_marked.argmax()]
        if self._line and self._has_others:
            raise ModelError(
                f"line {self._line}: a transition begins with '#'. If it is a comment, delete it. "
                "If that is part of a label, put an apostrophe before it"
            )


def require_discount(discount: Scalar, stated: Numbers, lines: Positions) -> None:
    if (differs := np.not_equal(*in_common(stated, numbers([discount])))).any():
        k = differs.argmax()
        raise ModelError(
            f"line {lines[k]}: the table's discount is {brief(stated[k])}, and "
            f"{brief(discount)} was given. Make them agree, or remove the column"
        )


def require_one_case(states: Finite[Label], entries: Entries, lines: Positions) -> None:
    """Refuse a state that nothing leads to and that has only actions which its twin lacks."""
    if not isinstance(states.label(0), str):
        return
    seen = (x if x.isprintable() else "".join(filter(str.isprintable, x)) for x in map(str, states))
    keys = [label.casefold().replace(" ", "") for label in seen]
    counts, twins = Counter(keys), defaultdict(list)
    for position, key in enumerate(keys):
        if counts[key] == 2:
            twins[key].append(position)
    is_reached = np.bincount(entries.results, minlength=len(states)) > 0
    suspects = [
        (a, b) for pair in twins.values() for a, b in (pair, pair[::-1]) if not is_reached[a]
    ]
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
