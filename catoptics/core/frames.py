"""Results that are tables: as columns for `write_csv`, and as pandas frames."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from catoptics.core.extras import needs_extra

if TYPE_CHECKING:
    from pandas import DataFrame

Columns: TypeAlias = dict[str, Sequence[object]]


class Tabular(ABC):
    """A result that can be given as a table."""

    @abstractmethod
    def columns(self) -> Columns:
        """The result as a table."""

    def to_frame(self) -> "DataFrame":
        """The table as a pandas frame. Nothing else needs pandas."""
        with needs_extra("pandas"):
            import pandas

        return pandas.DataFrame(self.columns())


def stacked(key: str, tables: Iterable[Columns]) -> Columns:
    """The tables one below another, with a first column `key` that numbers them from 0."""
    whole: dict[str, list[object]] = {key: []}
    for number, table in enumerate(tables):
        for name, cells in table.items():
            whole.setdefault(name, []).extend(cells)
        whole[key] += [number] * len(cells)
    return dict(whole)
