"""Finding a table's header, its separator, and which of its columns is which.

>>> layout = Layout(("state", "next state"), lambda header, below: None, "")
>>> header, _ = Header.find(iter(["My model\\n", "Reward;P;s';a;s\\n"]), {}, layout)
>>> header.line, header.separator, header.columns["next state"]
(2, ';', 2)
"""

import csv
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from typing import NamedTuple, TypeAlias

from catoptics.core.errors import ModelError
from catoptics.models.fields import FOR_RATES, SPELLINGS, bare, role_of

_TITLE_LINES = 100
_WIDEST = 200_000
"""Characters of a line in which a header is sought."""
_TALLEST = 10
"""Lines of a header whose cells hold line breaks."""


Roles: TypeAlias = Mapping[str, str | None]
"""What the user says that some columns are. `None` is one to ignore."""


class ColumnError(ModelError):
    """A doubt about what a column is, which `columns=` settles."""


class Layout(NamedTuple):
    """What a reader looks for in a header."""

    needed: tuple[str, ...]
    """The roles of a table with one row for each entry."""
    spread: Callable[["Header", Iterable[list[str]]], "Header | None"]
    """From a row and the rows below it: the header of a table with a column for each label."""
    advice: str
    """Which layouts are read."""
    known: Mapping[str, str] = SPELLINGS
    """The roles that a column may have."""


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]
    """Up to the last column that has one."""
    roles: dict[int, str | None]
    """Of the columns that are known by their names, or that the user has named."""
    is_wide: bool = False
    """Whether its spare columns may be named for labels."""

    @staticmethod
    def find(
        lines: Iterator[str], given: Roles, layout: Layout, elsewhere: Sequence[str] = ()
    ) -> tuple["Header", str]:
        """The first row that names the columns, and what was read below it.

        `elsewhere` are the columns of another file, which `given` may name too.
        """
        best, top = Header(0, ",", [], {}), list(islice(lines, _TITLE_LINES + _TALLEST))
        for first in range(min(len(top), _TITLE_LINES)):
            ahead = [text[:_WIDEST] for text in top[first : first + _TALLEST]]
            for separator in ",;\t|":
                reader = csv.reader(ahead, delimiter=separator, skipinitialspace=True)
                names, line = next(_readable(reader), []), first + reader.line_num
                while names and not names[-1].strip():
                    names.pop()
                header = Header(line, separator, names, _roles(names, given, layout.known))
                wide = layout.spread(header, _readable(reader))
                if wide or (len(header.columns) > 1 and not header._missing(layout)):
                    header._require_named(given, elsewhere)
                    return wide or header.checked(given), "".join(top[line:])
                best = max(best, header, key=lambda candidate: len(candidate.columns))
        if len(best.columns) < 2:
            raise ColumnError(
                f"no header was found. {layout.advice}. If your columns have other names, say "
                "what they are, as in columns={'Zustand': 'state'}"
            )
        best._require_named(given, elsewhere)
        raise best.lacks(best._missing(layout), layout)

    def lacks(self, missing: list[str], layout: Layout) -> ColumnError:
        rates = [name for name in self.names if role_of(name, ["rate"])]
        if rates and "probability" in missing and "action" in layout.needed:
            return ColumnError(
                f"line {self.line}: {rates[0]!r} is a rate, so this is a model in continuous time. "
                "In place of a discount, give a discount rate, which may be 0: discount_rate= or "
                f"--discount-rate. If it holds chances, pass columns={ {rates[0]: 'probability'} }"
            )
        return ColumnError(
            f"line {self.line}: there is no column for the {' or the '.join(missing)} among "
            f"{', '.join(map(repr, self.names[:12]))}{', ...' * (len(self.names) > 12)}. If it has "
            f"another name, pass columns={ {'that name': missing[0].replace(' ', '_')} }. "
            f"{layout.advice}"
        )

    def named(self, given: Roles) -> dict[int, str | None]:
        """The roles that the user has given."""
        return _named(self.names, given)

    @property
    def columns(self) -> dict[str, int]:
        return {role: k for k, role in self.roles.items() if role}

    @property
    def spare(self) -> list[int]:
        """The columns of which nothing is known."""
        return [k for k in range(len(self.names)) if k not in self.roles]

    @property
    def payoff(self) -> str:
        return "cost" if "cost" in self.columns else "reward"

    @property
    def amounts(self) -> list[int]:
        """The columns of probabilities, rates and payoffs."""
        columns = self.columns
        roles = "probability", self.payoff, *FOR_RATES.keys() - SPELLINGS
        return (
            self.spare
            if self.is_wide
            else sorted(columns[role] for role in roles if role in columns)
        )

    def _missing(self, layout: Layout) -> list[str]:
        roles = (self.payoff if role == "reward" else role for role in layout.needed)
        return [role for role in roles if role not in self.columns]

    def _require_named(self, given: Roles, elsewhere: Sequence[str]) -> None:
        for key in given:
            if not _called(key, [*self.names, *elsewhere]):
                raise ModelError(
                    f"line {self.line}: there is no column {key!r} "
                    f"among {', '.join(map(repr, self.names))}"
                )

    def checked(self, given: Roles | None = None) -> "Header":
        columns = self.columns
        if "reward" in columns and "cost" in columns:
            raise ColumnError(
                f"line {self.line}: there is both a reward and a cost. Ignore one, "
                f"as in columns={ {self.names[columns['cost']]: None} }"
            )
        for k, role in self.roles.items():
            if role and columns[role] != k:
                one, other = self.names[k], self.names[columns[role]]
                advice = f"Ignore one, as in columns={ {one: None} }"
                is_named = (given or {}).get(one) or one.strip() == other.strip()
                raise ColumnError(
                    f"line {self.line}: both {one!r} and {other!r} could be the {role}. "
                    f"{'Keep one' if is_named else advice}"
                )
        for name in (self.names[k] for k in self.spare if "terminated" not in columns):
            if get_close_matches(bare(name), ["terminated", "terminal"], cutoff=0.8):
                raise ColumnError(
                    f"line {self.line}: if {name!r} marks the endings, spell it 'terminated'. "
                    f"If not, pass columns={ {name: None} }"
                )
        return self


def roles_given(columns: Roles, among: Mapping[str, str] = SPELLINGS) -> Roles:
    """The user's `columns=`, checked."""
    example = "{'is_end': 'terminated', 'note': None}"
    if not isinstance(columns, Mapping) or not all(isinstance(name, str) for name in columns):
        raise ModelError(f"columns= maps names in the file to what they are, as in {example}")
    for name, role in columns.items():
        if role is not None and not (isinstance(role, str) and role_of(role, among)):
            known = ", ".join(known.replace(" ", "_") for known in among)
            raise ModelError(
                f"the column {name!r} cannot be the {role!r}. The name in the file comes first, "
                f"and then one of {known}"
            )
    return {name: role and role_of(role, among) for name, role in columns.items()}


def _roles(names: list[str], given: Roles, known: Mapping[str, str]) -> dict[int, str | None]:
    """What the user says, and then a guess for each role that is still free."""
    guesses, named = {k: role_of(name, known) for k, name in enumerate(names)}, _named(names, given)
    return {k: role for k, role in guesses.items() if role and role not in named.values()} | named


def _named(names: list[str], given: Roles) -> dict[int, str | None]:
    return {k: role for key, role in given.items() for k in _called(key, names)}


def _readable(rows: Iterator[list[str]]) -> Iterator[list[str]]:
    """Under the wrong separator, a quotation mark may open a cell that is too long for `csv`."""
    with suppress(csv.Error):
        yield from rows


def _called(key: str, names: list[str]) -> list[int]:
    """The columns of this very name, or else those that differ from it only in form."""
    exact = [k for k, name in enumerate(names) if name.strip() == key.strip()]
    return exact or [k for k, name in enumerate(names) if bare(name) == bare(key) != ""]
