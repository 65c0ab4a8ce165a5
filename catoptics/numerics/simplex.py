"""The best mixture of a few options under a few limits, by the dual simplex method.

It is solved in fractions, since a float solver's tolerances would cap the accuracy of its callers.

>>> weights, prices = best_mixture(np.array([0, 6]), np.array([[-1, 2]]))
>>> print(*weights, *prices)
2/3 1/3 2
"""

import numpy as np

from catoptics.core.scalars import Numbers, fractions


def best_mixture(payoffs: Numbers, excesses: Numbers) -> tuple[Numbers | None, Numbers]:
    """The distribution `w` that maximises `payoffs @ w` with `excesses @ w <= 0`, and the prices.

    If there is none, the prices prove it: they are not negative, and `prices @ excesses > 0`.
    """
    limits, options = excesses.shape
    # A row for each limit, one for the sum of the weights, and one for the reduced costs.
    tableau = np.zeros((limits + 2, options + limits + 1), object)
    tableau[:limits, :options], tableau[-1, :options] = excesses, -payoffs
    tableau[:limits, options:-1] = np.eye(limits, dtype=int)
    tableau[limits, :options] = tableau[limits, -1] = 1
    tableau, basis = fractions(tableau), list(range(options, options + limits + 1))
    row, column = limits, int(payoffs.argmax())
    while True:
        pivot, basis[row] = tableau[row] / tableau[row, column], column
        tableau -= np.outer(tableau[:, column], pivot)
        tableau[row] = pivot
        if not (broken := np.flatnonzero(tableau[:-1, -1] < 0).tolist()):
            weights = fractions(np.zeros(options + limits, int))
            weights[basis] = tableau[:-1, -1]
            return weights[:options], tableau[-1, options:-1]
        row = min(broken, key=basis.__getitem__)  # Bland's rule, which cannot cycle.
        if not len(menders := np.flatnonzero(tableau[row, :-1] < 0)):
            return None, tableau[row, options:-1]
        column = int(menders[(tableau[-1, menders] / -tableau[row, menders]).argmin()])
