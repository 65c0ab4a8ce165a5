"""The generator of a process on a space: `dx = drift(x, a) dt + std(x, a) dW`, which may jump.

>>> from catoptics import Euc, R
>>> pushed = diffusion(Euc.affine(R @ R, R, -1, 1), std=2)
>>> (pushed + pushed).covariance(np.array([[3.0], [1.0]])).item()
8.0
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar, cast, overload

import numpy as np

from catoptics.categories.euc import EucCat
from catoptics.categories.euc.arrays import Entries, has_entries
from catoptics.categories.euc.category import Euclidean, functions_on, retagged
from catoptics.categories.euc.coordinates import dimension, finite_rows, is_euclidean
from catoptics.categories.euc.reading import is_noisy, law, run
from catoptics.categories.euc.values import as_arrow
from catoptics.categories.gauss import Gauss
from catoptics.categories.stoch import StochCat
from catoptics.core.arrows import Arrow, Sense, SomeArrow, difference
from catoptics.core.errors import WiringError
from catoptics.core.finite import I, Sub
from catoptics.core.objects import Ob, Product, SomeOb, Space
from catoptics.core.scalars import Numbers, Positions, Real, floats, is_float
from catoptics.core.tables import is_function
from catoptics.models.flows.interface import Generator, require_states
from catoptics.models.flows.jumps import Rates, one_sense
from catoptics.models.flows.switches import TERMS, Jump, changes, traced_jumps
from catoptics.models.outcomes import Outcome
from catoptics.optics.continuous import Expected, Smooth

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
E = TypeVar("E")
O = TypeVar("O")
P = TypeVar("P")
X = TypeVar("X")
Y = TypeVar("Y")


class BrownianTerm(NamedTuple):
    """Each coordinate of a Brownian motion with this covariance, times that of `std`."""

    std: SomeArrow
    covariance: Numbers


@dataclass(frozen=True, eq=False, repr=False)
class Diffusion(Generator[D, X], Generic[O, D, X]):
    """`O` tags the optics that it gives: `Smooth` without noise, and `Expected` with it."""

    dom: Ob[D]
    cod: Ob[X]
    drift: SomeArrow
    noises: tuple[BrownianTerm, ...] = ()
    """These are independent of each other."""
    jumps: tuple[Jump, ...] = ()
    sense: Sense | None = None

    @property
    def arrows(self) -> list[SomeArrow]:
        return [self.drift, *(noise.std for noise in self.noises)]

    @property
    def pairs(self) -> Product[X, object]:
        """The states with their actions, of which a closed generator has one."""
        return cast("Product[X, object]", self.cod @ I if self.is_closed else self.dom)

    @property
    def is_pure(self) -> bool:
        """Whether it has no jumps, and no finite state or action."""
        return not self.jumps and is_euclidean(self.dom)

    def covariance(self, points: Numbers) -> Numbers:
        """The covariance that the noise adds in a unit of time, with a last axis for the points."""
        size = dimension(self.drift.cod)
        total = np.zeros((size, size, points.shape[1]), points.dtype)
        for std, matrix in self.noises:
            each, matrix = run(std, points), floats(matrix) if is_float(points) else matrix
            total = total + each[:, None] * matrix[..., None] * each
        return total

    def after(self, dom: Ob[E], arrow: SomeArrow) -> Diffusion[O, E, X]:
        """The same motion, whose input comes through an arrow such as a policy's graph."""
        noises = tuple(BrownianTerm(arrow >> std, matrix) for std, matrix in self.noises)
        jumps = tuple(jump._replace(arrow=arrow >> jump.arrow) for jump in self.jumps)
        return Diffusion(dom, self.cod, arrow >> self.drift, noises, jumps, self.sense)

    def _placed(
        self, dom: SomeOb, cod: SomeOb, inputs: Positions, moved: Positions
    ) -> SomeDiffusion:
        """As part of a larger generator, some of whose coordinates it reads, and some it moves."""
        functions, rows = functions_on(dom), np.eye(dimension(cod), dtype=int)[:, moved]
        select = functions.affine(dom, self.dom, np.eye(dimension(dom), dtype=int)[inputs])
        pad = functions.affine(self.drift.cod, changes(cod), rows, name="include")

        def placed(arrow: SomeArrow, last: SomeArrow = pad) -> SomeArrow:
            arrow = retagged(arrow, functions) >> last
            return arrow if dom == self.dom else select >> arrow

        noises = tuple(
            BrownianTerm(placed(std), rows @ matrix @ rows.T) for std, matrix in self.noises
        )
        jumps = (Jump(placed(f, functions.id(TERMS) @ pad), flag) for f, flag in self.jumps)
        return Diffusion(dom, cod, placed(self.drift), noises, tuple(jumps), self.sense)

    @overload
    def __add__(self, other: Diffusion[Smooth, D, X] | Rates[E, Y]) -> Diffusion[O, D, X]: ...
    @overload
    def __add__(self, other: Diffusion[Expected, D, X]) -> Diffusion[Expected, D, X]: ...
    def __add__(self, other: Diffusion[P, D, X] | Rates[E, Y]) -> object:
        """The drifts add, and the noises and jumps are independent.

        `other` may also be the rates of one finite factor of the state, with no actions.
        """
        if not isinstance(other, Diffusion | Rates):
            return NotImplemented
        two, factors = _as_diffusion(other), self.cod.factors()
        if isinstance(other, Rates) and other.is_closed and factors.count(other.cod) == 1:
            first = np.array([sum(map(dimension, factors[: factors.index(other.cod)]))])
            two = two._placed(self.dom, self.cod, first, first)
        for ours, theirs in (self.cod, two.cod), (self.dom, two.dom):
            if ours != theirs:
                raise WiringError(f"cannot add {self!r} and {other!r}: {difference(ours, theirs)}")
        drift, states = two.drift if _is_zero(self.drift) else self.drift, self.drift.cod
        if not (_is_zero(self.drift) or _is_zero(two.drift)):
            same = np.eye(dimension(states), dtype=int)
            functions = functions_on(self.dom)
            both: SomeArrow = self.drift @ two.drift
            both = functions.copy(self.dom) >> both
            drift = both >> functions.affine(states @ states, states, same, same, name="+")
        parts = self.noises + two.noises, self.jumps + two.jumps
        return Diffusion(self.dom, self.cod, drift, *parts, one_sense(self.sense, two.sense))

    def __radd__(self, other: Rates[E, Y]) -> Diffusion[O, D, X]:
        return self + other

    @overload
    def __matmul__(
        self: Diffusion[O, tuple[X, A], X], other: Diffusion[O, tuple[Y, B], Y]
    ) -> Diffusion[O, tuple[tuple[X, Y], tuple[A, B]], tuple[X, Y]]: ...
    @overload
    def __matmul__(
        self: Diffusion[O, tuple[X, A], X], other: Diffusion[O, Y, Y] | Rates[Y, Y]
    ) -> Diffusion[O, tuple[tuple[X, Y], A], tuple[X, Y]]: ...
    @overload
    def __matmul__(
        self: Diffusion[O, X, X], other: Generator[tuple[Y, B], Y]
    ) -> Diffusion[O, tuple[tuple[X, Y], B], tuple[X, Y]]: ...
    @overload
    def __matmul__(
        self: Diffusion[O, X, X], other: Generator[Y, Y]
    ) -> Diffusion[O, tuple[X, Y], tuple[X, Y]]: ...
    def __matmul__(self, other: Generator[E, Y]) -> object:
        """Both side by side, on the states `(x, y)`, with independent noises.

        The actions are `(a, b)`, or those of the only one that has any.
        """
        return _beside(self, other) if isinstance(other, Diffusion | Rates) else NotImplemented

    def __rmatmul__(self, other: Rates[E, Y]) -> SomeDiffusion:
        return _beside(other, self) if isinstance(other, Rates) else NotImplemented


SomeDiffusion: TypeAlias = Diffusion[Any, Any, Any]


def _is_zero(arrow: SomeArrow) -> bool:
    return (found := law(arrow)) is not None and not any(map(has_entries, found.arrays))


def _beside(left: Generator[D, X], right: Generator[E, Y]) -> SomeDiffusion:
    one, two = _as_diffusion(left), _as_diffusion(right)
    cod: SomeOb = one.cod @ two.cod
    dom = cod
    if actions := [each.pairs.right for each in (one, two) if not each.is_closed]:
        dom = cod @ (actions[0] @ actions[1] if len(actions) > 1 else actions[0])
    cuts = [dimension(one.cod), dimension(cod), dimension(two.cod) + dimension(one.dom)]
    x, y, a, b = np.split(np.arange(dimension(dom)), cuts)
    return one._placed(dom, cod, np.append(x, a), x) + two._placed(dom, cod, np.append(y, b), y)


def switching(dom: Ob[D], cod: Ob[X], jumps: Callable[[D], object]) -> Diffusion[Smooth, D, X]:
    """What `rates` gives where the state has real coordinates."""
    nothing = np.zeros((dimension(cod), dimension(dom)), int)
    still = functions_on(dom).affine(dom, changes(cod), nothing)
    return Diffusion(dom, cod, still, (), *traced_jumps(dom, cod, jumps))


def _as_diffusion(given: object) -> SomeDiffusion:
    if not isinstance(given, Rates):
        assert isinstance(given, Diffusion)
        return given
    if isinstance(given.dom, Sub):
        raise WiringError(f"beside a diffusion every action must be legal, unlike in {given.dom}")
    matrix, paid = given.matrix, "cost" if given.sense is Sense.COST else "reward"

    def jumps(element: object) -> Mapping[Outcome[object], Real]:
        row, found = given.dom.index(element), dict[Outcome[object], Real]()
        for k in range(matrix.starts[row], matrix.starts[row + 1]):
            target = given.cod.label(int(matrix.columns[k]))
            outcome = Outcome(target, ends=bool(given.ends[k]), **{paid: given.lumps[k]})
            found[outcome] = found.get(outcome, 0) + matrix.weights[k]
        return found

    return switching(given.dom, given.cod, jumps)


@overload
def diffusion(drift: Arrow[EucCat, D, X]) -> Diffusion[Smooth, D, X]: ...
@overload
def diffusion(
    drift: Arrow[EucCat, D, X],
    *,
    std: Entries | Callable[[D], X] | None = None,
    cov: Entries | None = None,
) -> Diffusion[Expected, D, X]: ...
@overload
def diffusion(
    drift: Arrow[StochCat, tuple[X, A], Y],
    *,
    std: Entries | Callable[[tuple[X, A]], Y] | None = None,
    cov: Entries | None = None,
) -> Diffusion[Expected, tuple[X, A], X]: ...
def diffusion(drift: SomeArrow, *, std: object = None, cov: Entries | None = None) -> object:
    """The generator `X @ A -> X`, or with no actions `X -> X`, of `dx = drift dt + std dW`.

    `std` is one number, one for each coordinate, or a function like the drift. `cov` is the
    covariance of `W` after a unit of time, and by default each coordinate has its own noise.
    Where the state has finite factors, the drift is an arrow of Stoch into the other factors.
    """
    if not isinstance(drift, Arrow) or not isinstance(drift.category, Euclidean) or is_noisy(drift):
        raise WiringError(f"a drift is an arrow of Euc, or of Stoch without noise, not {drift!r}")
    dom, moved, name = drift.dom, drift.cod, "the noise"
    cod = _states(dom, moved)
    drift = retagged(drift, functions_on(dom))
    noises = []
    if std is not None or cov is not None:
        if not is_function(std):
            Gauss.normal(moved, std=cast(Entries, std), name=name)  # It checks the numbers.
            std = np.resize(np.array(1 if std is None else std, object), dimension(moved))
        unit = Gauss.normal(moved, var=1 if cov is None else None, cov=cov, name=name)
        noises.append(
            BrownianTerm(as_arrow(drift.dom, moved, std, "std"), Gauss.law(unit).covariance)
        )
    found: SomeDiffusion = Diffusion(dom, cod, drift, tuple(noises))
    if cod == moved:
        return found
    return found._placed(dom, cod, np.arange(dimension(dom)), np.flatnonzero(~finite_rows(cod)))


def _states(dom: SomeOb, moved: SomeOb) -> SomeOb:
    """The object whose real factors are those that a drift moves: `dom`, or its left half."""
    if not is_euclidean(moved):
        raise WiringError(f"a finite set has no drift, so leave it out of the result {moved}")
    for states in [dom.left, dom] if isinstance(dom, Product) else [dom]:
        spaces = [factor for factor in states.factors() if isinstance(factor, Space)]
        if spaces == moved.factors():
            return states
    require_states(dom, moved)
    return moved
