"""How far from 1 a row of floats may sum because its entries were rounded.

>>> thirds, short = [0.3333, 0.3333, 0.3333], [0.7, 0.2, 0.0999]
>>> [explained(Sparse.of_array(np.array([row]))).item() for row in (thirds, short)]
[True, False]
"""

import numpy as np

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.sparse import Sparse

_FEWEST_DIGITS = 4
_SINGLE = 2.0**-24
"""The relative error of rounding to float32."""
_LARGEST_MISS = 0.005
"""What a hundred entries of four decimals can lose. A longer row could otherwise hide anything."""


def explained(rows: Sparse) -> Positions:
    """Which of these rows could be distributions that were printed, or held in float32.

    Their entries are positive, and each row has one. A printed entry is within half a unit of its
    last place, which is the same decimal place throughout a row or the same significant digit.
    """
    weights, firsts = rows.weights.clip(1e-300, 2), rows.starts[:-1]
    leading = np.floor(np.log10(weights) + _SINGLE)  # In float32, 0.01 falls just short.
    digits = _significant_digits(weights / 10**leading)
    decimals = digits - 1 - leading
    most_digits, most_decimals = (np.maximum.reduceat(each, firsts) for each in (digits, decimals))
    by_decimals = rows.lengths * 10**-most_decimals / 2 * (most_decimals >= _FEWEST_DIGITS)
    by_digits = rows.row_sums(10**leading) * 10 ** (1 - most_digits) / 2
    printing = np.maximum(by_decimals, by_digits * (most_digits >= _FEWEST_DIGITS))
    # One long entry among short ones is no sign of rounding: 0.7 is then 0.7, and not 0.7000.
    printing *= (rows.row_sums((decimals >= _FEWEST_DIGITS - 1).astype(int)) > 1).any()
    is_single = np.logical_and.reduceat(weights.astype(np.float32) == weights, firsts)
    slack = np.maximum(printing, is_single * rows.lengths * _SINGLE).clip(max=_LARGEST_MISS)
    # The whole slack would need every entry to have been a tie, so stop just short of it.
    return np.asarray(np.abs(rows.row_sums(weights) - 1) < 0.99 * slack)


def _significant_digits(mantissas: Numbers) -> Numbers:
    """The fewest that give each number, to the precision of float32."""
    digits = np.full(len(mantissas), 8.0)
    for count in range(7, 0, -1):
        digits[np.abs(mantissas.round(count - 1) - mantissas) <= 2 * _SINGLE * mantissas] = count
    return digits
