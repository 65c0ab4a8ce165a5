"""Solving one loop for many rewards."""

from catoptics.core.scalars import Numbers
from catoptics.numerics.layers import Layers
from catoptics.numerics.solvers.fixpoints import Fixpoints
from catoptics.numerics.solvers.portfolio import Portfolio


class Repeated(Fixpoints):
    """The solver for loops that differ from `loop` only in their rewards. It factorises once."""

    def __init__(self, loop: Layers) -> None:
        super().__init__()
        self.portfolio = _Pinned(loop)


class _Pinned(Portfolio):
    def __init__(self, loop: Layers) -> None:
        super().__init__()
        self._loop = loop

    def __call__(self, loop: Layers, values: Numbers, right: Numbers, reduction: float) -> Numbers:
        return super().__call__(self._loop, values, right, reduction)
