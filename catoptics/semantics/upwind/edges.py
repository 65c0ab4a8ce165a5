"""Where the edge of a grid changes the process, and whether the user means it to.

An edge reflects noise, and forbids an action that leads out. That is right if the model has a
barrier there, and wrong if the grid merely ends.
"""

from collections.abc import Iterator, Sequence
from typing import Generic, TypeVar

import numpy as np

from catoptics.categories.euc.reading import run
from catoptics.core.scalars import Mask, Numbers
from catoptics.semantics.upwind.choice import Box
from catoptics.semantics.upwind.scheme import GridLine, Moves, Scheme

X = TypeVar("X")

_STILL = 1e-6
"""The share of the drifts on offer, below which a drift is taken for none."""


class Edges(Generic[X]):
    def __init__(self, scheme: Scheme[X], boxes: Sequence[Box]) -> None:
        """No action can hold in a drift that none steers, so that is reflected as noise is."""
        self.scheme = scheme
        self._tried = [actions for box in boxes for actions in box.samples()]
        self._rim = rim = np.flatnonzero(sum(line.edge != 0 for line in scheme.lines))
        pairs = np.hstack([np.vstack([scheme.points[:, rim], a[:, rim]]) for a in self._tried])
        drifts = run(scheme.flow.generator.drift, pairs)
        self._drifts = drifts.reshape(len(drifts), -1, len(rim))
        for line in scheme.lines:
            line.outward[rim[np.ptp(self._drifts[line.row], axis=0) == 0]] = 0

    def binding(
        self, moves: Moves, value: Numbers, meant: Sequence[object]
    ) -> Iterator[tuple[int, str, Mask]]:
        """Each axis and end that is not `meant`, with the points at which it binds, if any."""
        scheme, generator = self.scheme, self.scheme.flow.generator
        pairs = np.vstack([scheme.points, moves.actions])
        drift, covariance = run(generator.drift, pairs), generator.covariance(pairs)
        for axis, (line, said) in enumerate(zip(scheme.lines, meant, strict=True)):
            for end, way, within in ("lower", -1, line.above), ("upper", 1, line.below):
                if said in (end, "both"):
                    continue
                is_end = line.edge[self._rim] == way
                face, offered = self._rim[is_end], way * self._drifts[line.row][:, is_end]
                out, before = way * drift[line.row, face], way * drift[line.row, within[face]]
                still = _STILL * np.maximum(abs(offered).max(axis=0), abs(before))
                is_reflected = (covariance[line.row, line.row, face] > 0) | (out > still)
                is_held = (offered.max(axis=0) > still) & ((out >= -still) | (before > 0))
                binds = self._jumps_past(line, way)
                binds[face] |= is_reflected | is_held
                may_be_limit = end == "lower" and not is_reflected.any()
                if binds.any() and not (may_be_limit and self._is_asset(line, pairs, value)):
                    yield axis, end, binds

    def _jumps_past(self, line: GridLine, way: int) -> Mask:
        """Where the edge forbids some action, because of a jump. Others are refused outright."""
        scheme, found = self.scheme, np.zeros(len(line.edge), bool)
        room = (way * (places := scheme.points[line.row])).max() - way * places + line.slack
        for jump in (jump for jump in scheme.jumps if jump.is_controlled):
            for actions in self._tried:
                rate, _, ends, *shift = run(jump.arrow, np.vstack([scheme.points, actions]))
                found |= (rate * (1 - ends) > 0) & (way * shift[line.row] > room)
        return found

    def _is_asset(self, line: GridLine, pairs: Numbers, value: Numbers) -> bool:
        """Whether more of this coordinate is always worth more, though it pays nothing itself.

        Only a limit stops such a stock from being spent, so its lower end is taken for one.
        """
        richer = pairs.copy()
        richer[line.row] = pairs[line.row, line.above]
        rises = (value[line.above] >= value - 1e-12 * abs(value)) | (line.edge > 0)
        payoff = self.scheme.flow.payoff
        return bool(rises.all()) and np.array_equal(run(payoff, pairs), run(payoff, richer))
