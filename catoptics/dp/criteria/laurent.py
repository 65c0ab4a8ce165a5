"""The long run of one policy: the first terms of its value as the discount tends to 1.

With `P*` the average of the powers of its chain, the gain is `g = P* r`. The bias is the `h` with
`g + h = r + P h` and `P* h = 0`. Both are totals: cut the chain at one state of each closed class,
its anchor, and the process is sure to end.

>>> from catoptics import Finite, K, Set, stage
>>> Bit = Finite[int]("Bit", [0, 1])
>>> flip = Laurent(K(stage(Set.arrow(Bit, Bit, lambda bit: 1 - bit), [8, 0])).operator)
>>> print(*flip.gain, *flip.bias)
4 4 2 -2
"""

from functools import cached_property

import numpy as np

from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics import graphs
from catoptics.numerics.layers import size
from catoptics.numerics.solvers import chains
from catoptics.numerics.solvers.balance import ExactSolver
from catoptics.optics.backup import WRITTEN, Backup
from catoptics.optics.stopping import Stopped
from catoptics.prover.fixpoints import exact_fixpoint


class Laurent:
    """`loop` is linear, and neither discounts nor ends."""

    def __init__(self, loop: Backup, exactly: ExactSolver = exact_fixpoint) -> None:
        WRITTEN.check(loop.entries, "Writing out this policy's chain")
        self.loop, self._exactly = loop, exactly
        self.rewards = loop(loop.zeros())
        self._chain = chains.weighted(loop.moves, loop.is_float, loop.written.discount)
        self.classes = graphs.closed_classes(self._chain, np.zeros(loop.shape[0], bool))
        labels, firsts = np.unique(self.classes, return_index=True)
        mass = loop.zeros()
        mass[firsts[labels >= 0]] = 1
        self._shares = chains.long_run(self._chain, self.classes, mass, exactly)
        self._anchors = firsts[labels >= 0] if not loop.is_float else self._busiest()

    def _busiest(self) -> Positions:
        """A state that is seldom visited would make a poor anchor: the totals would be huge."""
        order = np.argsort(-self._shares)
        labels, firsts = np.unique(self.classes[order], return_index=True)
        return order[firsts[labels >= 0]]

    @cached_property
    def gain(self) -> Numbers:
        return self.limit(self.rewards)

    @cached_property
    def bias(self) -> Numbers:
        return self.deviation(self.rewards - self.gain)

    @cached_property
    def rest(self) -> Numbers:
        """What rounding has taken from a float bias, which is huge where moves are rare."""
        shaped = self.loop.shaped(self.bias, self.bias)
        return self.deviation(shaped(self.loop.zeros()) - self.gain)

    @property
    def doubt(self) -> float:
        """How far rounding may have moved a float bias, as a share of the largest bias and reward.

        Each step pays a rounded `reward - gain`, and rare moves can make the steps countless.
        """
        errors = self.loop.rounding * (abs(self.rewards) + abs(self.gain))
        scale = size(self.bias) + size(self.rewards)
        return size(self._total(errors)) / (scale or 1)

    def limit(self, values: Numbers) -> Numbers:
        """`P* values`: their mean in the long run, from each state."""
        is_closed, means = self.classes >= 0, self.loop.zeros()
        np.add.at(means, self.classes[is_closed], (self._shares * values)[is_closed])
        if len(self._anchors) == 1:
            return np.repeat(means[self.classes[self._anchors]], len(values))
        if is_closed.all():
            return means[self.classes]
        on_arrival = self.loop.zeros()
        on_arrival[self._anchors] = means[self.classes[self._anchors]]
        return np.where(is_closed, means[self.classes], self._total(self._chain.affine(on_arrival)))

    def deviation(self, rewards: Numbers) -> Numbers:
        """The bias of rewards whose gain is 0."""
        totals = np.where(self._cut.is_inside, self._total(rewards), 0 * rewards)
        return np.asarray(totals - self.limit(totals))

    def _total(self, rewards: Numbers) -> Numbers:
        """The expected sum of the rewards until the process next comes to an anchor."""
        if self.loop.is_float:
            return self._cut.total(rewards)
        return self._exactly(self._cut.loop.paying(rewards).written)

    @cached_property
    def _cut(self) -> Stopped:
        is_away = np.ones(self.loop.shape[0], bool)
        is_away[self._anchors] = False
        return Stopped(self._chain, is_away, self.loop.label)
