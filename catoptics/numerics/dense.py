"""Dense storage for floats.

Copying a large dense matrix takes longer than solving its model, so it may stay the caller's. Each
row then has a seal, its product with a fixed key. Whatever reads a row checks its seal, so a later
change by the caller gives an error and never a wrong answer.
"""

from collections.abc import Callable

import numpy as np

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.sparse import Matrix, Packed, Sparse


class Dense(Matrix):
    def __init__(self, array: Numbers, seals: tuple[Numbers, Numbers] | None = None) -> None:
        self._array, self._seals = array, seals
        self.shape, self.count = (array.shape[0], array.shape[1]), array.size

    @property
    def width(self) -> int:
        return self.shape[1]

    @property
    def cost(self) -> float:
        return self.count / 3

    @property
    def entries(self) -> Numbers:
        return np.empty(0)  # Only its arithmetic matters: floats hold no symbols.

    @property
    def packed(self) -> Packed:
        return None, None, None, None, self._array, self._seals

    def map(self, convert: Callable[[Numbers], Numbers]) -> Matrix:
        return self if convert(self.entries).dtype == float else self.sparse().map(convert)

    def take(self, rows: Positions) -> "Dense":
        if self._seals is None:
            return Dense(self._array[rows])
        from catoptics.numerics import compiled, kernels

        out = np.empty((len(rows), self.width))
        arguments = self._array, self._seals, rows.astype(np.int64, copy=False), out
        compiled.in_parallel(kernels.copy_sealed_rows, len(rows), out.size, *arguments)
        return Dense(out)

    def array(self) -> Numbers:
        return self._array if self._seals is None else self.take(np.arange(self.shape[0])).array()

    def sparse(self) -> Sparse:
        return Sparse.of_array(self.array())

    def transposed(self) -> "Dense":
        return Dense(np.ascontiguousarray(self.array().T))
