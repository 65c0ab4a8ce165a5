"""Finding a table's header, its separator, and which of its columns is which.

>>> header, _ = Header.find(iter(["My model\\n", "Reward;P;s';a;s\\n"]))
>>> header.line, header.separator, header.columns["next state"]
(2, ';', 2)
"""

import csv
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import chain, islice
from typing import NamedTuple

from catoptics.core.errors import ModelError
from catoptics.models.fields import bare, role_of

_NEEDED = "state", "action", "next state", "probability"
_TITLE_LINES = 100
_TALLEST = 10
"""Lines of a header whose cells hold line breaks."""


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]
    """Up to the last column that has one."""
    columns: dict[str, int]

    @staticmethod
    def find(lines: Iterator[str]) -> tuple["Header", Iterator[str]]:
        """The first row that names the columns, and the lines below it."""
        best, top = Header(0, ",", [], {}), list(islice(lines, _TITLE_LINES + _TALLEST))
        for first in range(min(len(top), _TITLE_LINES)):
            ahead = [text[:10_000] for text in top[first : first + _TALLEST]]
            for separator in ",;\t|":
                reader = csv.reader(ahead, delimiter=separator, skipinitialspace=True)
                names, line = next(reader), first + reader.line_num
                while names and not names[-1].strip():
                    names.pop()
                columns = {role: k for k, name in enumerate(names) if (role := role_of(name))}
                header = Header(line, separator, names, columns)
                if not header._missing():
                    return header._checked(), chain(top[line:], lines)
                best = max(best, header, key=lambda candidate: len(candidate.columns))
        if len(best.columns) < 2:
            raise ModelError(
                "no header was found. Begin with the line: "
                "state,action,next_state,probability,reward"
            )
        raise ModelError(
            f"line {best.line}: there is no column for the {' or the '.join(best._missing())} "
            f"among {', '.join(map(repr, best.names))}"
        )

    @property
    def payoff(self) -> str:
        return "cost" if "cost" in self.columns else "reward"

    @property
    def amounts(self) -> tuple[int, int]:
        """The columns of the probability and the payoff."""
        return self.columns["probability"], self.columns[self.payoff]

    def _missing(self) -> list[str]:
        return [role for role in (*_NEEDED, self.payoff) if role not in self.columns]

    def _checked(self) -> "Header":
        if "reward" in self.columns and "cost" in self.columns:
            raise ModelError(f"line {self.line}: there is both a reward and a cost. Keep one")
        for k, name in enumerate(self.names):
            if (role := role_of(name)) and self.columns[role] != k:
                raise ModelError(
                    f"line {self.line}: both {name!r} and {self.names[self.columns[role]]!r} "
                    f"could be the {role}. Rename one"
                )
            # Other columns are ignored, so a slip in this optional one would change the model.
            is_near = get_close_matches(bare(name), ["terminated", "terminal"], cutoff=0.8)
            if is_near and "terminated" not in self.columns:
                raise ModelError(
                    f"line {self.line}: if {name!r} marks the endings, spell it 'terminated'. "
                    "If not, rename it"
                )
        return self
