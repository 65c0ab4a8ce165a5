"""Finding a table's header, its separator, and which of its columns is which.

>>> header, _ = Header.find(iter(["My model\\n", "Reward;P;s';a;s\\n"]), {})
>>> header.line, header.separator, header.columns["next state"]
(2, ';', 2)
"""

import csv
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from itertools import islice
from typing import NamedTuple, TypeAlias

from catoptics.core.errors import ModelError
from catoptics.models.fields import SPELLINGS, bare, role_of

_NEEDED = "state", "action", "next state", "probability"
_TITLE_LINES = 100
_TALLEST = 10
"""Lines of a header whose cells hold line breaks."""


Roles: TypeAlias = Mapping[str, str | None]
"""What the user says that some columns are. `None` is one to ignore."""


class ColumnError(ModelError):
    """A doubt about what a column is, which `columns=` settles."""


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]
    """Up to the last column that has one."""
    roles: dict[int, str | None]
    """Of the columns that are known by their names, or that the user has named."""

    @staticmethod
    def find(lines: Iterator[str], given: Roles) -> tuple["Header", str]:
        """The first row that names the columns, and what was read below it."""
        best, top = Header(0, ",", [], {}), list(islice(lines, _TITLE_LINES + _TALLEST))
        for first in range(min(len(top), _TITLE_LINES)):
            ahead = [text[:10_000] for text in top[first : first + _TALLEST]]
            for separator in ",;\t|":
                reader = csv.reader(ahead, delimiter=separator, skipinitialspace=True)
                names, line = next(reader), first + reader.line_num
                while names and not names[-1].strip():
                    names.pop()
                header = Header(line, separator, names, _roles(names, given))
                if not header._missing():
                    return header._checked(given), "".join(top[line:])
                best = max(best, header, key=lambda candidate: len(candidate.columns))
        if len(best.columns) < 2:
            raise ColumnError(
                "no header was found. Begin with the line state,action,next_state,probability,"
                "reward, or say what your columns are, as in columns={'Zustand': 'state'}"
            )
        best._require_named(given)
        missing = best._missing()
        raise ColumnError(
            f"line {best.line}: there is no column for the {' or the '.join(missing)} among "
            f"{', '.join(map(repr, best.names))}. If it has another name, pass "
            f"columns={ {'that name': missing[0].replace(' ', '_')} }"
        )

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
    def amounts(self) -> tuple[int, int]:
        """The columns of the probability and the payoff."""
        return self.columns["probability"], self.columns[self.payoff]

    def _missing(self) -> list[str]:
        return [role for role in (*_NEEDED, self.payoff) if role not in self.columns]

    def _require_named(self, given: Roles) -> None:
        for key in given:
            if not _called(key, self.names):
                raise ModelError(
                    f"line {self.line}: there is no column {key!r} "
                    f"among {', '.join(map(repr, self.names))}"
                )

    def _checked(self, given: Roles) -> "Header":
        self._require_named(given)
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
                is_named = given.get(one) or one.strip() == other.strip()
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


def roles_given(columns: Roles) -> Roles:
    """The user's `columns=`, checked."""
    example = "{'is_end': 'terminated', 'note': None}"
    if not isinstance(columns, Mapping) or not all(isinstance(name, str) for name in columns):
        raise ModelError(f"columns= maps names in the file to what they are, as in {example}")
    for name, role in columns.items():
        if role is not None and not (isinstance(role, str) and role_of(role)):
            known = ", ".join(known.replace(" ", "_") for known in SPELLINGS)
            raise ModelError(
                f"the column {name!r} cannot be the {role!r}. The name in the file comes first, "
                f"and then one of {known}"
            )
    return {name: role and role_of(role) for name, role in columns.items()}


def _roles(names: list[str], given: Roles) -> dict[int, str | None]:
    """What the user says, and then a guess for each role that is still free."""
    guesses = {k: role_of(name) for k, name in enumerate(names)}
    roles: dict[int, str | None] = {
        k: role for k, role in guesses.items() if role and role not in given.values()
    }
    return roles | {k: role for key, role in given.items() for k in _called(key, names)}


def _called(key: str, names: list[str]) -> list[int]:
    """The columns of this very name, or else those that differ from it only in form."""
    exact = [k for k, name in enumerate(names) if name.strip() == key.strip()]
    return exact or [k for k, name in enumerate(names) if bare(name) == bare(key) != ""]
