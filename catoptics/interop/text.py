"""A column of text cells, held by Arrow, so that a long table makes no Python object for each."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catoptics.core.scalars import Numbers, Positions

_SPACES = r"[\s\pZ\v\x1c-\x1f\x85]*"
"""What `str.strip` removes."""
_LEAST = np.array([0, 0, *10 ** np.arange(1, 9)], np.int32)
"""The least number of each length that has no zero in front."""


class Text:
    """Arrays cross to and from NumPy as bare buffers: Arrow's own conversions load pandas."""

    def __init__(self, cells: pa.StringArray) -> None:
        self._cells = cells

    @staticmethod
    def of(cells: Sequence[str]) -> "Text":
        encoded = [cell.encode() for cell in cells]
        ends = np.cumsum([0, *map(len, encoded)]).astype(np.int32)
        buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
        return Text(pa.Array.from_buffers(pa.string(), len(cells), buffers))

    @staticmethod
    def joined(parts: Sequence["Text"]) -> "Text":
        return Text(pa.concat_arrays([part._cells for part in parts]))

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, row: int) -> str:
        return str(self._cells[row].as_py())

    def tolist(self) -> list[str]:
        cells: list[str] = self._cells.to_pylist()
        return cells

    @property
    def nbytes(self) -> int:
        return int(self._cells.nbytes)

    def take(self, rows: Positions) -> "Text":
        buffer = pa.py_buffer(np.ascontiguousarray(rows, np.int64))
        return Text(self._cells.take(pa.Array.from_buffers(pa.int64(), len(rows), [None, buffer])))

    def distinct(self) -> tuple["Text", Positions]:
        """The cells that differ, in the order in which they appear, and which one each cell is."""
        if (keys := self._keys()) is not None:
            firsts = np.full(keys.max() + 1, len(self), np.int32)
            np.minimum.at(firsts, keys, np.arange(len(self), dtype=np.int32))
            rows = np.sort(firsts[firsts < len(self)])
            firsts[keys[rows]] = np.arange(len(rows))
            return self.take(rows), firsts[keys]
        encoded = self._cells.dictionary_encode()
        return Text(encoded.dictionary), np.from_dlpack(encoded.indices)

    def _keys(self) -> Positions | None:
        """The cells as small counting numbers, if they are. Those need no hashing."""
        if pc.ascii_is_decimal(self._cells).false_count:
            return None
        if (lengths := self._lengths).max(initial=0) >= len(_LEAST):
            return None
        keys = np.from_dlpack(self._cells.cast(pa.int32()))
        is_padded = (keys < _LEAST[lengths]).any()
        return keys if len(keys) and keys.max() < 4 * len(keys) and not is_padded else None

    @property
    def _lengths(self) -> Positions:
        return np.from_dlpack(pc.binary_length(self._cells))

    def has(self, part: str) -> bool:
        """Whether any cell holds this character."""
        return part.encode() in bytes(self._cells.buffers()[2] or b"")

    def begins(self, prefix: str) -> Positions:
        if not self.has(prefix):
            return np.zeros(len(self), bool)
        return _mask(pc.starts_with(self._cells, prefix))

    def matches(self, pattern: str) -> Positions:
        """Which cells a regular expression matches in full, without their surrounding spaces."""
        return _mask(
            pc.match_substring_regex(self._cells, rf"(?s)^{_SPACES}(?:{pattern}){_SPACES}$")
        )

    def count(self, pattern: str) -> Positions:
        return np.from_dlpack(pc.count_substring_regex(self._cells, pattern))

    def is_filled(self) -> Positions:
        return np.asarray((self._lengths > 0) & ~_mask(pc.utf8_is_space(self._cells)))

    def floats(self, mark: str) -> Numbers | None:
        """The numbers, if every cell is a plain one with this decimal mark."""
        cells = self._cells if mark == "." else pc.replace_substring(self._cells, mark, ".")
        cells = pc.ascii_rtrim_whitespace(cells) if self.has(" ") else cells
        try:
            return np.from_dlpack(cells.cast(pa.float64()))
        except pa.ArrowInvalid:
            return None


def is_match(pattern: str, text: str) -> bool:
    """`re.fullmatch` for a pattern in ASCII, many times as fast on a long text."""
    data = text.encode()
    buffers = [None, pa.py_buffer(np.array([0, len(data)], np.int32)), pa.py_buffer(data)]
    whole = pa.Array.from_buffers(pa.binary(), 1, buffers)
    return bool(pc.match_substring_regex(whole, f"^(?:{pattern})$").true_count)


def _mask(flags: pa.BooleanArray) -> Positions:
    return np.from_dlpack(flags.cast(pa.uint8())).view(bool)
