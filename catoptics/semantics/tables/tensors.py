"""The greedy backup of a wire followed by `id @ kernel`, with no array over all the pairs.

The values are laid out as a dense block, with a line for each result of the kernel and a column for
each element of the factors that wait. A row of the kernel sums some lines, in vector instructions,
and that gives the q-values of a few whole states. It does not matter which factor comes first.
"""

from typing import TypeAlias

import numpy as np
from numpy import uint64

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.compiled import in_parallel, inner, kernel
from catoptics.numerics.factors import Routing, Whiskered
from catoptics.numerics.kernels import sum_lines
from catoptics.numerics.layers import Layers
from catoptics.numerics.regular import as_rows
from catoptics.numerics.sparse import Sparse

Strided: TypeAlias = tuple[Numbers, Positions, Positions]
"""A matrix whose entry `(i, k)` is `array[rows[i] + columns[k]]`."""


class TensorGreedy:
    def __init__(self, backup: Layers, n_actions: int, unwire: Routing | None) -> None:
        self._backup, self._skip = backup, 1 if unwire is None else 2
        *wired, layer = backup.layers[: self._skip]
        tensor = layer.matrix
        assert isinstance(tensor, Whiskered)
        core, stride = tensor.core.sparse(), tensor.right
        left, right = np.divmod(np.arange(tensor.left * stride), stride)
        inputs = np.arange(core.shape[0]) * stride, left * core.shape[0] * stride + right
        # A wire permutes the digits of a position, so a row and a column each add their own part.
        pairs = [z if unwire is None else unwire.take(z).columns.astype(int) for z in inputs]
        rows, columns = (np.argsort(part) for part in pairs)
        pairs = [pairs[0][rows], pairs[1][columns]]
        down, across = (int(part.searchsorted(n_actions)) for part in pairs)
        self._states = pairs[0][::down] // n_actions, pairs[1][::across] // n_actions
        self._actions = np.add.outer(pairs[0][:down], pairs[1][:across]).ravel()
        self._core = (core.starts, core.columns, as_rows(core)[3]), rows
        outputs = left * core.shape[1] * stride + right
        self._block = np.arange(core.shape[1]) * stride, outputs[columns]
        early = float(wired[0].discount) if wired else 1.0
        rewards = [(f.reward, 1.0, pairs[0], pairs[1]) for f in wired]
        rewards.append((layer.reward, early, inputs[0][rows], inputs[1][columns]))
        self._payoffs = *_separated(rewards), early * float(layer.discount)

    @staticmethod
    def of(backup: Layers, bounds: Positions) -> "TensorGreedy | None":
        """`None` unless every pair is legal, and K begins with a sparse kernel among identities."""
        n_actions, is_uneven = divmod(backup.shape[0], len(bounds) - 1)
        head = backup.layers[0].matrix
        unwire = head.inverse() if isinstance(head, Routing) else None
        skip = 1 + (unwire is not None)
        tensor = backup.layers[min(skip, len(backup.layers)) - 1].matrix
        if is_uneven or (np.diff(bounds) != n_actions).any() or not isinstance(tensor, Whiskered):
            return None
        is_sparse = isinstance(tensor.core, Sparse) and not tensor.suits_blas
        return TensorGreedy(backup, n_actions, unwire) if is_sparse else None

    def __call__(self, values: Numbers, kept: Positions) -> tuple[Positions, Numbers]:
        futures = self._backup(values, skip=self._skip)
        block = np.empty(tuple(map(len, self._block)))
        in_parallel(_lay_out, len(block), 2 * block.size, (futures, *self._block), block)
        rows, improved = np.empty(len(kept), np.int32), np.empty(len(kept))
        given = *self._core, block, *self._payoffs, *self._states, self._actions
        work = self._backup.layers[self._skip - 1].matrix.cost
        rest = kept, self._backup.rounding, rows, improved
        in_parallel(_greedy, len(self._states[0]), work, *given, *rest)
        return rows, improved


def _separated(
    rewards: list[tuple[Numbers | None, float, Positions, Positions]],
) -> tuple[Numbers, Numbers, Numbers | None]:
    """Their weighted sum, as what depends on the row alone, on the column alone, and on both."""
    by_row, by_column, by_both = np.zeros(len(rewards[0][2])), np.zeros(len(rewards[0][3])), None
    for array, weight, rows, columns in rewards:
        if array is None:
            continue
        whole = array, rows, columns
        if all(in_parallel(_agree, len(rows), len(array), whole, (array, rows, 0 * columns))):
            by_row += weight * array[rows]
        elif all(in_parallel(_agree, len(rows), len(array), whole, (array, 0 * rows, columns))):
            by_column += weight * array[columns]
        else:
            part = np.empty((len(rows), len(columns)))
            in_parallel(_lay_out, len(rows), 2 * part.size, whole, part)
            part *= weight
            by_both = part if by_both is None else np.add(by_both, part, out=by_both)
    return by_row, by_column, by_both


@inner
def _at(matrix: Strided, i: int, k: int) -> float:
    entry: float = matrix[0][uint64(matrix[1][uint64(i)] + matrix[2][uint64(k)])]
    return entry


@kernel
def _agree(first: int, last: int, one: Strided, two: Strided) -> bool:
    for top in range(first, last, 512):
        for k in range(len(one[2])):
            for i in range(top, min(top + 512, last)):
                if _at(one, i, k) != _at(two, i, k):
                    return False
    return True


@kernel
def _lay_out(first: int, last: int, source: Strided, block: Numbers) -> None:
    for i in range(first, last):
        for k in range(block.shape[1]):
            block[i, k] = _at(source, i, k)


@kernel
def _greedy(
    first: int,
    last: int,
    core: tuple[Positions, Positions, Numbers],
    order: Positions,
    block: Numbers,
    by_row: Numbers,
    by_column: Numbers,
    by_both: Numbers | None,
    discount: float,
    row_states: Positions,
    column_states: Positions,
    actions: Positions,
    kept: Positions,
    margin: float,
    choices: Positions,
    values: Numbers,
) -> None:
    """Each state's `actions` are `down` consecutive rows of `order`, by `across` columns."""
    down, across = len(by_row) // len(row_states), len(by_column) // len(column_states)
    q, places = np.empty((down, len(by_column))), np.empty(len(actions), np.uint64)
    for a in range(len(actions)):
        places[actions[a]] = a // across * len(by_column) + a % across
    flat = q.reshape(-1)
    for group in range(first, last):
        for d in range(down):
            i, line = group * down + d, q[d]
            sum_lines(core, order[i], block, line)
            for k in range(len(line)):
                own = 0.0 if by_both is None else by_both[i, k]
                line[k] = by_row[i] + by_column[k] + own + discount * line[k]
        for column in range(len(column_states)):
            x, corner = row_states[group] + column_states[column], uint64(column * across)
            best, chosen, held = -np.inf, 0, kept[uint64(x)] - x * len(actions)
            for a in range(len(actions)):
                merit = flat[corner + places[a]]
                chosen, best = a if merit > best else chosen, max(best, merit)
            is_better = best - flat[corner + places[uint64(held)]] > margin * abs(best)
            choices[uint64(x)] = x * len(actions) + (chosen if is_better else held)
            values[uint64(x)] = best
