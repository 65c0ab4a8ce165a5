"""A sparse LU factorisation, which Ctrl-C can interrupt and which keeps no memory afterwards.

SuperLU hears no signal, so it runs on another thread. But SciPy lists SuperLU's allocations by
thread: it ignores a `free` from any other, and mishandles those left at a fork or an exit. So the
factors are copied out, and SuperLU's own are dropped by the thread that made them.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy import uint64

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.compiled import kernel, patiently

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class _Triangle(NamedTuple):
    """By columns."""

    starts: Positions
    rows: Positions
    entries: Numbers
    diagonal: Numbers


class SparseLU:
    """`P @ system.T @ Q = L @ U`. A singular system raises `RuntimeError`."""

    def __init__(self, system: "csr_array[np.float64]") -> None:
        from scipy.sparse.linalg import splu

        def factorise() -> tuple[list[_Triangle], Positions, Positions]:
            lu = splu(system.T, diag_pivot_thresh=0.0)
            parts = (lu.L, np.ones(lu.shape[0])), (lu.U, lu.U.diagonal())
            triangles = [_Triangle(m.indptr, m.indices, m.data, diagonal) for m, diagonal in parts]
            return triangles, np.array(lu.perm_r), np.array(lu.perm_c)

        (self._lower, self._upper), self._rows, self._columns = patiently(factorise)

    def solve(self, right: Numbers) -> Numbers:
        """The `x` with `system @ x = right`."""
        x = np.empty(len(right))
        x[self._columns] = right
        _substitute(*self._upper, True, x)
        _substitute(*self._lower, False, x)
        return x[self._rows]


@kernel
def _substitute(
    starts: Positions,
    rows: Positions,
    entries: Numbers,
    diagonal: Numbers,
    is_upper: bool,
    x: Numbers,
) -> None:
    """Solve with the transpose of a triangle, in place."""
    for k in range(len(x)):
        j = k if is_upper else len(x) - 1 - k
        total, x[j] = x[j], 0.0  # So that the diagonal entry adds nothing.
        for entry in range(uint64(starts[j]), uint64(starts[j + 1])):
            total -= entries[entry] * x[uint64(rows[entry])]
        x[j] = total / diagonal[j]
