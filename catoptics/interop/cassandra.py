"""The grammar of Cassandra's `.pomdp` format. A line break only ends a comment in it."""

import math
import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import NoReturn

import numpy as np

from catoptics.core.arrows import Sense
from catoptics.core.display import clipped
from catoptics.core.errors import ModelError
from catoptics.core.finite import Finite
from catoptics.core.scalars import Numbers, Positions
from catoptics.interop.rules import ANY, ENTRIES, Rules

Label = int | str

_SETS = {"states": "State", "actions": "Action", "observations": "Observation"}
_HEADINGS = {"discount", "values", "start", *_SETS, "T", "O", "R"}
_SENSES = {"reward": Sense.REWARD, "cost": Sense.COST}
_AXES = {
    "T": ("actions", "states", "states"),
    "O": ("actions", "states", "observations"),
    "R": ("actions", "states", "states", "observations"),
}
_END = ""
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


class Statements:
    """A file, parsed. Anything that is kept of its place is the position of a word."""

    def __init__(self, text: str, name: str) -> None:
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self._name, self._text = name, re.sub("#.*", "", text).replace(":", " : ")
        self._words, self._at = [*self._text.split(), *[_END] * 3], 0
        self.sets: dict[str, Finite[Label]] = {}
        self._known: dict[str, dict[str, int]] = {}
        self._named_by_digits: set[str] = set()
        """The sets in which a number is a name, and so never a position."""
        self._has_reset = False
        self.discount: float | None = None
        self.sense = Sense.REWARD
        self.declared: dict[str, int] = {}
        """Where each line of the preamble was."""
        while self._word not in (_END, *_AXES) or not self._is_heading(self._at):
            self._declaration()
        for needed in "states", "actions":
            if needed not in self.sets:
                self.fail(f"'{needed}:' must be declared first")
        n_states, n_actions = self.sets["states"].size, self.sets["actions"].size
        largest = max(n_actions, self.sets.get("observations", self.sets["actions"]).size)
        ENTRIES.check(n_states * n_actions, f"{self.place(self.declared['states'])}: this model")
        ENTRIES.check(largest, f"{self.place(self.declared.get('observations'))}: this model")
        self._axes = {kind: [x for x in axes if x in self.sets] for kind, axes in _AXES.items()}
        self.tables = {
            kind: Rules(f"the '{kind}:' entries of {name}", [self.sets[x].size for x in axes])
            for kind, axes in self._axes.items()
        }
        while self._word != _END:
            self._entry() if self._word in _AXES else self._late_declaration()

    # Words, and faults in them.

    @property
    def _word(self) -> str:
        return self._words[self._at]

    def place(self, at: int | None) -> str:
        """The file, and the line of a word."""
        if at is None:
            return self._name
        lines = self._text.rstrip().split("\n")
        ends = np.cumsum([len(line.split()) for line in lines])
        return f"{self._name}, line {min(int(ends.searchsorted(at, 'right')) + 1, len(lines))}"

    def fail(self, fault: str, at: int | None = None) -> NoReturn:
        raise ModelError(f"{self.place(self._at if at is None else at)}: {fault}")

    def _shown(self, at: int) -> str:
        return clipped(repr(self._words[at])) if self._words[at] else "the end of the file"

    def _is_heading(self, at: int) -> bool:
        """Whether a statement begins here, or the file ends."""
        word, after = self._words[at : at + 2]
        if word == "start" and after not in _HEADINGS and self._words[at + 2] == ":":
            return True
        return word == _END or after == ":"

    def _end_of_statement(self, at: int) -> int:
        while not self._is_heading(at):
            at += 1
        return at

    def _number(self, at: int, is_chance: bool) -> float:
        if not _NUMBER.fullmatch(self._words[at]) or math.isinf(value := float(self._words[at])):
            hint = ". Write decimals with a point, and no commas" * ("," in self._words[at])
            where = at - 1 if self._is_heading(at) else at
            self.fail(f"expected a number, and found {self._shown(at)}{hint}", where)
        if is_chance and value < 0:
            self.fail(f"the probability {self._words[at]} is negative", at)
        return value

    def _numbers(self, first: int, count: int, is_chance: bool, head: int) -> Numbers:
        last = self._end_of_statement(first)
        values = np.array([self._number(at, is_chance) for at in range(first, last)])
        if len(values) != count:
            self.fail(
                f"this '{self._words[head]}:' needs {count:,} numbers, and has {len(values):,}",
                head,
            )
        return values

    def _position(self, axis: str, at: int) -> int:
        """An element, by its name or its number."""
        word, known, labels = self._words[at], self._known[axis], self.sets[axis]
        if word not in known:
            if word.isdigit() and axis in self._named_by_digits:
                self.fail(
                    f"{self._shown(at)} is not one of the {axis}, whose names are numbers", at
                )
            if not (
                word.isascii() and word.isdigit() and len(word) < 19 and int(word) < labels.size
            ):
                near = get_close_matches(word, [name for name in known if not name.isdigit()], 1)
                hint = f". Did you mean {near[0]!r}?" if near else ""
                if word.isdigit():
                    hint = f", which are numbered from 0 to {labels.size - 1}"
                self.fail(f"{self._shown(at)} is not one of the {axis}{hint}", at)
            known[word] = int(word)
        return known[word]

    # The preamble.

    def _declaration(self) -> None:
        head, word = self._at, self._word
        if word not in _HEADINGS or not self._is_heading(head):
            near = get_close_matches(word.lower(), _HEADINGS, 1) or [word.upper()]
            hint = f". Did you mean '{near[0]}:'?" * (near[0] in _HEADINGS)
            self.fail(f"{self._shown(head)} begins no statement of the format{hint}")
        if word in self.declared:
            self.fail(f"'{word}:' is declared twice")
        self.declared[word] = head
        first = self._words.index(":", head) + 1
        self._at = self._end_of_statement(first)
        if not (given := self._words[first : self._at]):
            self.fail(f"nothing follows '{word}:'", head)
        if word == "discount":
            self.discount = self._numbers(first, 1, False, head).item()
            if not 0 <= self.discount <= 1:
                self.fail(f"the discount {given[0]} is outside [0, 1]", head)
        elif word == "values":
            if (sense := " ".join(given).lower().removesuffix("s")) not in _SENSES:
                self.fail(
                    f"'values:' is reward or cost, not {clipped(repr(' '.join(given)))}", head
                )
            self.sense = _SENSES[sense]
        elif word in _SETS:
            self._declare_set(word, given, head)

    def _late_declaration(self) -> None:
        if self._word in _SETS and self._word not in self.declared:
            self.fail(f"'{self._word}:' must come before the entries")
        if self._word == "start" and self._has_reset and self._is_heading(self._at):
            self.fail("'start:' must come before a 'reset', which leads to it")
        self._declaration()

    def _declare_set(self, axis: str, given: list[str], head: int) -> None:
        self._known[axis] = known = {"*": ANY}
        labels: Sequence[Label] = given
        if len(given) == 1 and _NUMBER.fullmatch(given[0]):
            if not given[0].isdigit() or float(given[0]) == 0:
                self.fail(f"there cannot be {clipped(given[0])} {axis}", head)
            ENTRIES.check(min(float(given[0]), 1e299), f"{self.place(head)}: this model")
            labels = range(int(float(given[0])))
        else:
            if any(label.isdigit() and label != str(k) for k, label in enumerate(given)):
                self._named_by_digits.add(axis)
            for k, label in enumerate(given):
                if known.setdefault(label, k) != k:
                    self.fail(f"{label!r} already has a meaning among the {axis}", head + 2 + k)
        self.sets[axis] = Finite(_SETS[axis], labels)

    def start(self) -> tuple[Positions, Numbers]:
        """The states in which the process may start, and their chances."""
        count, head = self.sets["states"].size, self.declared.get("start")
        chosen = np.arange(count)
        if head is not None:
            first, how = self._words.index(":", head) + 1, self._words[head + 1]
            given = self._words[first : self._end_of_statement(first)]
            if how not in (":", "include", "exclude"):
                self.fail(f"'start' takes include or exclude, not {self._shown(head + 1)}", head)
            is_state = len(given) == 1 and given[0].isdigit() and int(given[0][:19]) < count
            is_state |= len(given) == 1 and given[0] in self._known["states"]
            if how == ":" and given[0][0] in "+-.0123456789" and not is_state:
                chances = self._numbers(first, count, True, head)
                return np.flatnonzero(chances), chances[chances != 0]
            if given != ["uniform"] or how != ":":
                named = [self._position("states", first + k) for k in range(len(given))]
                is_named = np.isin(chosen, named) | (ANY in named)
                chosen = chosen[is_named != (how == "exclude")]
        if not len(chosen):
            self.fail("every state is excluded from the start", head)
        return chosen, np.full(len(chosen), 1 / len(chosen))

    # The entries.

    def _entry(self) -> None:
        words, head, kind = self._words, self._at, self._word
        if kind == "O" and "observations" not in self.sets:
            self.fail("'O:' needs 'observations:' to be declared first")
        axes, table, at, place = self._axes[kind], self.tables[kind], head + 1, list[int]()
        for axis in axes:
            if words[at] != ":":
                break
            known = self._known[axis].get(words[at + 1])
            place.append(self._position(axis, at + 1) if known is None else known)
            at += 2
        if kind == "R" and len(axes) == 3 and words[at : at + 2] == [":", "*"]:
            at += 2  # Some files keep the wildcard of an observation that the model lacks.
        if not place or words[at] == ":" or len(axes) - len(place) > 2:
            fields = " : ".join(axis[:-1] for axis in axes)
            self.fail(
                f"an entry has the form '{kind}: {fields} number', or ends in a row or matrix"
            )
        if len(place) == len(axes):
            table.add(place, self._number(at, kind != "R"), head)
            self._at = at + 1
            if not self._is_heading(at + 1) and _NUMBER.fullmatch(words[at + 1]):
                self.fail(f"this '{kind}:' takes one number, and has more", head)
        else:
            self._block(kind, place, at)

    def _block(self, kind: str, place: list[int], at: int) -> None:
        """A row or a matrix, which replaces all that was said of it before."""
        table, head, word = self.tables[kind], self._at, self._words[at]
        shape = table.shape[len(place) :]
        is_uniform = word == "uniform" and kind != "R"
        table.add([*place, *[ANY] * len(shape)], 1 / shape[-1] if is_uniform else 0, head)
        self._at = at + 1
        if is_uniform:
            return
        if word == "identity" and kind != "R" and len(shape) == 2 and shape[0] == shape[1]:
            tails, values = np.arange(shape[0]).repeat(2).reshape(-1, 2), np.ones(shape[0])
        elif word == "reset" and kind == "T":
            (states, values), self._has_reset = self.start(), True
            tails = np.column_stack([np.full_like(states, ANY), states])[:, -len(shape) :]
        else:
            values = self._numbers(at, math.prod(shape), kind != "R", head)
            self._at, [kept] = at + len(values), np.nonzero(values)
            table.add_all(place, np.argwhere(values.reshape(shape)), values[kept], at + kept)
            return
        table.add_all(place, tails, values, np.full(len(values), head))
