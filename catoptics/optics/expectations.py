"""K of a finite optic over a user's monad, as layers. Each forward pass is run once.

`expect` is a black box, so its derivative is found by differences. They are exact where it is
piecewise linear, and they show whether it is monotone and commutes with adding a constant.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import Generic, Self, TypeVar, cast

import numpy as np

from catoptics.categories.affine import Affine
from catoptics.categories.kleisli import Kleisli, Pure
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ModelError
from catoptics.core.finite import Finite
from catoptics.core.objects import Pair
from catoptics.core.scalars import Numbers, Positions, Real, floats, is_float, is_rational, numbers
from catoptics.numerics.aggregators import Aggregator
from catoptics.numerics.layers import Layer, size
from catoptics.numerics.sparse import Sparse
from catoptics.optics.construction import representative
from catoptics.optics.stages import discounting

C = TypeVar("C")
O = TypeVar("O")
T = TypeVar("T")
X = TypeVar("X")
Y = TypeVar("Y")

_INFINITESIMAL = Fraction(1, 2**200)


class Lottery(Generic[C, T]):
    """What the forward pass gives at one element, with its distinct outcomes numbered."""

    def __init__(self, monad: Kleisli[C, T], drawn: T) -> None:
        self._monad, numbering = monad, dict[object, int]()
        self._drawn = monad.bind(
            drawn, lambda y: monad.unit(numbering.setdefault(y, len(numbering)))
        )
        self.outcomes = cast("list[tuple[object, object]]", list(numbering))
        """Each is a residual and a result."""

    def worth(self, pay: Callable[[int], T]) -> Real:
        return self._monad.expect(self._monad.bind(self._drawn, pay))  # type: ignore[arg-type]


class Expectations(Aggregator):
    """Each row is a function of the payoffs of its outcomes."""

    def __init__(self, nominal: Sparse, rows: Sequence[Callable[[list[Real]], Real]], name: str):
        super().__init__(nominal)
        self._rows, self._name = rows, name

    @property
    def cost(self) -> float:
        return 1_000 * self.count

    def take(self, rows: Positions) -> Self:
        part = super().take(rows)
        part._rows = [self._rows[row] for row in rows.tolist()]
        return part

    def _cut(self, payoffs: Numbers) -> Iterator[tuple[Callable[[list[Real]], Real], list[Real]]]:
        listed, ends = payoffs.tolist(), pairwise(self.groups.starts.tolist())
        return zip(self._rows, (listed[first:last] for first, last in ends), strict=True)

    def worth(self, payoffs: Numbers) -> Numbers:
        found = numbers(row(own) for row, own in self._cut(payoffs))
        return floats(found) if is_float(payoffs) else found

    def weigh(self, payoffs: Numbers) -> tuple[Numbers, Numbers]:
        """Payoffs are raised one after another, so that at a tie the weights still sum to 1."""
        step = 1e-6 * (size(payoffs) or 1) if is_float(payoffs) else _INFINITESIMAL
        worth, weights = self.worth(payoffs), []
        for (row, own), before in zip(self._cut(payoffs), worth.tolist(), strict=True):
            for k in range(len(own)):
                own[k] += step
                weights.append(((after := row(own)) - before) / step)
                before = after
        found = floats(weights) if is_float(payoffs) else numbers(weights)
        sums, slack = self.groups.sum(found), 1e-7 * is_float(found)
        if found.min() < -slack or not size(sums - 1) <= slack:
            raise ModelError(self._premise)
        found = np.maximum(found, 0)
        return worth, found / self.groups.spread(self.groups.sum(found))

    @property
    def _premise(self) -> str:
        return (
            f"the expect of {self._name} is not monotone, or does not commute with adding a "
            "constant, so nothing bounds the error of the values. laws.check gives a witness"
        )

    def probed(self) -> Self:
        """In fractions if a trial shows it piecewise linear, and otherwise in floats."""
        trial = numbers(
            Fraction(k**2 % 101 - 50, 97) + Fraction(1, k + 3) for k in range(self.count)
        )
        found = self.over(self.nominal.map(floats))
        with suppress(TypeError):  # NumPy's functions refuse fractions.
            if is_rational(self.worth(trial)):
                nudge = trial**2 * _INFINITESIMAL
                low, middle, high = (self.worth(trial + k * nudge) for k in (1, 2, 3))
                found = self if (low + high == 2 * middle).all() else found
        try:
            found.weigh(floats(trial))
        except ModelError:
            found.fault = self._premise
        return found


def layers(piece: Arrow[O, Pair[X, Real], Pair[Y, Real]]) -> list[Layer]:
    """The lotteries, and then what each outcome pays."""
    triple = representative(piece)
    monad, cod = triple.forward.category, piece.cod.forward
    assert isinstance(monad, Kleisli)
    lotteries = [Lottery(monad, monad.apply(triple.forward, x)) for x in piece.dom.forward]
    if empty := [k for k, lottery in enumerate(lotteries) if not lottery.outcomes]:
        raise ModelError(f"{piece} has no outcome at {piece.dom.forward.label(empty[0])!r}")
    residuals, results = zip(*(pair for each in lotteries for pair in each.outcomes), strict=True)
    land = Sparse(len(cod), cod.positions(results))
    lengths = np.array([len(lottery.outcomes) for lottery in lotteries])
    draws = Sparse.of_rows(land.count, lengths, np.arange(land.count), np.ones(land.count, object))

    def valued(lottery: Lottery[object, object], payoffs: list[Real]) -> Real:
        return lottery.worth(lambda k: monad.unit(payoffs[k]))

    def passed_back(lottery: Lottery[object, object], futures: list[Real]) -> Real:
        kept = [pair[0] for pair in lottery.outcomes]
        return lottery.worth(lambda k: monad.apply(triple.backward, (kept[k], futures[k])))

    if (payoff := _affine(triple.backward.content)) is None:
        opaque = Expectations(draws, [partial(passed_back, each) for each in lotteries], str(monad))
        opaque.fault = (
            f"{piece} is not known to contract, so nothing bounds the error of its values. Build "
            "it from stages with a discount below 1, or step through iterates.value_iteration"
        )
        return [Layer(opaque), Layer(land)]
    paid = discounting(
        payoff.at(Finite("draws", range(land.count)), triple.residual.positions(residuals)), land
    )
    if land.count == len(lotteries):
        trial = [valued(lottery, [Fraction(7, 3)]) for lottery in lotteries]
        if trial == [Fraction(7, 3)] * len(trial):  # Nothing is left to chance, as in a policy.
            return paid
    expected = Expectations(draws, [partial(valued, each) for each in lotteries], str(monad))
    return [Layer(expected.probed()), *paid]


def _affine(backward: object) -> Affine | None:
    if isinstance(backward, Pure) and isinstance(backward.function, Arrow):
        backward = backward.function.content
    return backward if isinstance(backward, Affine) else None
