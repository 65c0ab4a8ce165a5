"""Mark: finite sets and Markov kernels. Discarding is natural, and copying is not.

>>> from fractions import Fraction
>>> from catoptics import Finite
>>> Bit = Finite[int]("Bit", [0, 1])
>>> noise = Mark.kernel(Bit, Bit, lambda bit: {bit: Fraction(3, 4), 1 - bit: Fraction(1, 4)})
>>> (noise >> noise)(0)
{0: Fraction(5, 8), 1: Fraction(3, 8)}
>>> noise >> Mark.discard(Bit) == Mark.discard(Bit)
True
>>> noise >> Mark.copy(Bit) == Mark.copy(Bit) >> noise @ noise
False
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np

from catoptics.categories.conditionals import Extended, conditioned
from catoptics.categories.kleisli import Kleisli
from catoptics.categories.linear import MatrixCategory
from catoptics.categories.sets import Set, SetCat, name_of
from catoptics.categories.stochastic import Place, SumError, distributions, factored, stored
from catoptics.core import alignment, terms
from catoptics.core.arrows import Arrow
from catoptics.core.categories import Conditionals, Functor
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import Finite, restricted
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob, SomeOb
from catoptics.core.scalars import Numbers, Positions, Real, Scalar, numbers, substituted
from catoptics.core.tables import Array, places
from catoptics.numerics.algebra import product
from catoptics.numerics.risks import Risky, nominal
from catoptics.numerics.sparse import Matrix, Sparse, row_of

A = TypeVar("A")
B = TypeVar("B")
M = TypeVar("M")
B_co = TypeVar("B_co", covariant=True)


class Distribution(dict[B, Real]):
    """Probabilities by outcome. One that is not listed has probability 0."""

    def __missing__(self, outcome: B) -> Real:
        return 0


class Chances(Protocol[B_co]):
    """A mapping from outcomes to their probabilities."""

    def items(self) -> Iterable[tuple[B_co, Scalar]]: ...


class SciPyMatrix(Protocol):
    def tocsr(self) -> object: ...


Rows: TypeAlias = Sequence[Sequence[Scalar]] | Array | SciPyMatrix
"""A matrix: nested lists, an array, or one of SciPy's sparse matrices."""


class MarkCat(
    MatrixCategory["MarkCat"], Kleisli["MarkCat", Distribution[object]], Conditionals["MarkCat"]
):
    def kernel(
        self,
        dom: Ob[A],
        cod: Ob[B],
        chances: Callable[[A], Chances[B]],
        name: str | None = None,
        *,
        normalise: bool = False,
    ) -> Arrow["MarkCat", A, B]:
        """The kernel that draws from `chances(a)`. The function is read once, now.

        With `normalise=True` the chances are weights, and are divided by their sum.
        """
        self.check(dom)
        self.check(cod)
        require_function(
            chances, "a kernel", "one element", otherwise="Mark.from_matrix takes rows"
        )
        place = places(dom)
        starts, outcomes, weights = listed(map(chances, dom), place)
        columns = cod.positions(outcomes, lambda k: f", at {place(row_of(starts, k))}")
        matrix = Sparse(cod.size or 0, columns, starts, weights)
        with hinting_at_equal_keys():
            factors = factored(matrix, place, normalise)
        return self.from_factors(dom, cod, factors, name or name_of(chances, "k"))

    def from_matrix(
        self, dom: Ob[A], cod: Ob[B], rows: Rows, name: str = "k", *, normalise: bool = False
    ) -> Arrow["MarkCat", A, B]:
        """The kernel with one row of probabilities for each element of `dom`.

        With `normalise=True` the rows are weights, such as counts, and are divided by their sums.
        """
        self.check(dom)
        self.check(cod)
        given = rows if hasattr(rows, "tocsr") else alignment.matrix(rows, "the matrix", dom, cod)
        factors = stored(given, (len(dom), len(cod)), places(dom), normalise)
        return self.from_factors(dom, cod, factors, name)

    def from_factors(
        self, dom: Ob[A], cod: Ob[B], factors: Sequence[Matrix], name: str
    ) -> Arrow["MarkCat", A, B]:
        """The product of some stochastic matrices that are already checked."""
        *earlier, last = factors
        if not earlier:
            return self.generator(dom, cod, last, name)
        rows = Finite[int](f"rows of {name}", range(last.shape[0]))
        choose = self.from_factors(dom, rows, earlier, "row")
        return (choose >> self.generator(rows, cod, last, "draw")).named(name)

    @property
    def embedding(self) -> Functor[SetCat, "MarkCat"]:
        return Functor(Set, self, self._tabulated)

    def embed(self, arrow: Arrow[SetCat, A, B]) -> Arrow["MarkCat", A, B]:
        """A function as a kernel that leaves nothing to chance."""
        Set.require(arrow, "Mark.embed")
        if all(part.cod.size for part in terms.generators(arrow)):
            return self.embedding(arrow)
        return self._tabulated(arrow)

    def _tabulated(self, arrow: Arrow[SetCat, A, B]) -> Arrow["MarkCat", A, B]:
        self.check(arrow.cod)
        table = Sparse(arrow.cod.size or 0, Set.table(arrow))
        return self.generator(arrow.dom, arrow.cod, table, str(arrow))

    def conditional(
        self, joint: Arrow["MarkCat", A, tuple[M, B]]
    ) -> Arrow["MarkCat", tuple[A, B], M]:
        other, seen = self._outputs(joint)
        rows = Extended(conditioned(self.matrix(joint), len(seen)), len(joint.dom) * len(seen))
        return self.generator(joint.dom @ seen, other, rows, "conditional")

    def disintegrate(
        self, joint: Arrow["MarkCat", A, tuple[M, B]]
    ) -> tuple[Arrow["MarkCat", A, tuple[object, B]], Arrow["MarkCat", object, M]]:
        other, seen = self._outputs(joint)
        kept, chances, rest = conditioned(self.matrix(joint), width := len(seen))
        support: SomeOb = restricted(joint.dom @ seen, kept, f"(support in {joint.dom @ seen})")
        lengths = np.bincount(kept // width, minlength=len(joint.dom))
        columns = np.arange(len(kept)) * width + kept % width
        draw = Sparse.of_rows(len(kept) * width, lengths, columns, chances)
        return (
            self.generator(joint.dom, support @ seen, draw, "marginal"),
            self.generator(support, other, rest, "conditional"),
        )

    def check(self, ob: Ob[A]) -> None:
        super().check(ob)
        if ob.size is None:
            raise WiringError(f"Mark holds finite sets, and {ob} is not one. Conv holds R")

    def unit(self, element: object) -> Distribution[object]:
        return Distribution({element: 1})

    def bind(
        self, outcomes: Distribution[object], follow: Callable[[object], Distribution[object]]
    ) -> Distribution[object]:
        total = Distribution[object]()
        for outcome, chance in outcomes.items():
            for result, further in follow(outcome).items():
                total[result] += chance * further
        return total

    def function(self, generator: Arrow["MarkCat", A, B]) -> Callable[[A], Distribution[object]]:
        def at(element: A) -> Distribution[object]:
            position, rows = generator.dom.index(element), generator.content
            if isinstance(rows, Extended) and position not in rows.support:
                seen = element[1] if isinstance(element, tuple) else element
                raise ModelError(f"{seen!r} cannot be observed, so it has no posterior")
            start = Sparse(generator.dom.size or 0, np.array([position]))
            row = product([start, *nominal([self.matrix_of(generator)])])
            total = Distribution[object]()
            for y, chance in zip(
                generator.cod.labels(row.columns), row.weights.tolist(), strict=True
            ):
                total[y] += chance
            return total

        return at

    def substitute(
        self, generator: Arrow["MarkCat", A, B], bindings: Mapping[Scalar, Scalar]
    ) -> Arrow["MarkCat", A, B]:
        if not self.symbols(generator):
            return generator
        matrix = self.matrix_of(generator).map(lambda old: substituted(old, bindings))
        if isinstance(matrix, Risky):
            for factor in matrix.factors:
                is_first = factor is matrix.factors[0]
                distributions(
                    factor.sparse(), places(generator.dom) if is_first else "row {}".format
                )
        else:
            matrix = distributions(matrix.sparse(), places(generator.dom))
        return self.generator(generator.dom, generator.cod, matrix, str(generator))


def listed(
    rows: Iterable[Chances[B]], place: Place, what: str = "probabilities"
) -> tuple[Positions, list[B], Numbers]:
    """Distributions laid end to end: where each starts, then all outcomes and probabilities."""
    ends = [0]
    flat: list[Any] = []
    for row in rows:
        if not hasattr(row, "items"):
            raise ModelError(
                f"{row!r}, at {place(len(ends) - 1)}, is no mapping from outcomes to "
                f"{what}. Write a single outcome as {{outcome: 1}}"
            )
        flat += chain.from_iterable(row.items())
        ends.append(len(flat) // 2)
    starts = np.array(ends)
    return starts, flat[::2], numbers(flat[1::2], lambda k: place(row_of(starts, k)))


@contextmanager
def hinting_at_equal_keys() -> Iterator[None]:
    """Name the usual cause of a wrong sum: `{x: p, min(x + 1, top): q}` has one key at the top."""
    try:
        yield
    except SumError as fault:
        fault.add_note("A dict keeps only one of two equal keys. Add them up in a Distribution")
        raise


Mark = MarkCat()
