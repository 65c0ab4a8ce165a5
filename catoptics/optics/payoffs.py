"""Payoffs in several dimensions: a finite optic whose backward wire is `R @ R`, or any space.

A value with k coordinates on X is one real value on `X @ Payoff`, where Payoff has k elements. So
such an optic becomes one that carries a single real back, and the usual K and solvers serve it.

>>> from catoptics import K, stage
>>> Bit = Finite[int]("Bit", [0, 1])
>>> K(stage(Mark.id(Bit), [1, 2]) @ stage(Mark.id(Bit), discount=0))(lambda bits: (10, 20))((1, 0))
(Fraction(12, 1), Fraction(0, 1))
"""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import reduce
from operator import rshift
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from catoptics.categories.affine import Affine
from catoptics.categories.conditionals import ratios
from catoptics.categories.conv import Conv, point
from catoptics.categories.euc.coordinates import nested
from catoptics.categories.linear import of_entries
from catoptics.categories.mark import Mark
from catoptics.core import terms
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.display import clipped
from catoptics.core.errors import ModelError
from catoptics.core.finite import Finite, I
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob, Product, Space
from catoptics.core.scalars import Numbers, Positions, Real, floats, numbers, symbols
from catoptics.core.tables import lookup, preview
from catoptics.numerics.algebra import product
from catoptics.numerics.factors import coordinates
from catoptics.numerics.sparse import Sparse
from catoptics.optics.boundaries import require_mean
from catoptics.optics.construction import Optic, optic, optics_of, representative
from catoptics.optics.stages import has_one_payoff

if TYPE_CHECKING:
    from sympy import Expr

B = TypeVar("B")
O = TypeVar("O")
X = TypeVar("X")
Xb = TypeVar("Xb")
Y = TypeVar("Y")
Yb = TypeVar("Yb")


def pays_several(optic: Optic[O, X, Xb, Y, Yb]) -> bool:
    """Whether it is over Mark and Conv, and carries real numbers back, but not just one."""
    optics = optics_of(optic)
    if (optics.forward.category, optics.backward.category) != (Mark, Conv) or has_one_payoff(optic):
        return False
    wires = [optic.dom.backward, *(step.cod.backward for step in terms.steps(optic))]
    is_real = all(part == I or isinstance(part, Space) for ob in wires for part in ob.factors())
    return is_real and min(map(coordinates, wires)) > 1


class Points(Generic[X, B]):
    """A function from a finite set to a space. `array` has each element's coordinates."""

    def __init__(self, dom: Ob[X], space: Ob[B], array: Numbers) -> None:
        self.dom, self.space, self.array = dom, space, array

    def __call__(self, element: X, /) -> B:
        return nested(self.space, self.array[self.dom.index(element)].tolist())

    def __repr__(self) -> str:
        return f"<values on {self.dom}: {preview(self.dom, self)}>"


class Unrolled(Generic[X, Xb, Y, Yb]):
    """An optic `(X, X') -> (Y, Y')` as `flat`, from `(X @ Payoff, R)` to `(Y @ Payoff, R)`.

    A discount is never negative. So if a backward pass subtracts, each payoff has its negative too.
    """

    def __init__(self, whole: Optic[O, X, Xb, Y, Yb]) -> None:
        require_mean(whole, "A payoff in several dimensions")
        self._dom, self._cod = whole.dom, whole.cod
        steps = [_Step(step) for step in _one_at_a_time(whole) or [whole]]
        self._signs = [1, -1] if any(step.subtracts() for step in steps) else [1]
        self._multiplies = any(step.multiplies() for step in steps)
        self.flat: SomeArrow = reduce(rshift, (part for s in steps for part in self._stages(s)))

    def read(self, value: object) -> Numbers:
        """A value function on Y, as one on `Y @ Payoff`."""
        states, space = self._cod.forward, self._cod.backward
        if isinstance(value, np.ndarray):
            if value.shape != (shape := (len(states), len(_axes(space)))):
                raise ModelError(f"the value has shape {value.shape}, and needs shape {shape}")
            value = Points(states, space, value)
        value = lookup(value, "the value") if isinstance(value, Mapping) else value
        require_function(value, f"a value in {space}", f"an element of {states}")
        assert callable(value)
        with np.errstate(all="ignore"):  # A product of payoffs may be 0 * inf, and not be used.
            rows = [point(space, value(state))[self._kept(space)] for state in states]
        if (is_nan := np.array([(row != row).any() for row in rows])).any():
            state = states.label(int(is_nan.argmax()))
            raise ModelError(
                f"the value at {state!r} is {clipped(repr(value(state)))}: a NaN arises"
            )
        return numbers(x * sign for row in rows for x in row.tolist() for sign in self._signs)

    def write(self, values: Numbers) -> Points[X, Xb]:
        """A value function on `X @ Payoff`, as one on X."""
        states, space = self._dom.forward, self._dom.backward
        columns = self._places(space)[_axes(space)] * len(self._signs)
        return Points(states, space, values.reshape(len(states), -1)[:, columns])

    def _kept(self, space: Ob[B]) -> Positions:
        """The homogeneous coordinates that count. `R @ R` has a third: the payoffs' product."""
        axes = _axes(space)
        products = np.setdiff1d(np.arange(1, coordinates(space)), axes)
        return np.append(axes, products) if self._multiplies else axes

    def _places(self, space: Ob[B]) -> Positions:
        """Where each homogeneous coordinate stands among those that count, or -1."""
        places, kept = np.full(coordinates(space), -1), self._kept(space)
        places[kept] = np.arange(len(kept))
        return places

    def _payoffs(self, space: Ob[B]) -> Ob[str]:
        names = (f"payoff {k}" for k in range(len(self._kept(space))))
        return Finite("Payoff", ("minus " * (s < 0) + name for name in names for s in self._signs))

    def _stages(self, step: "_Step") -> Iterator[SomeArrow]:
        """Draw the outcome. Then pay, and pick a later payoff in proportion to its coefficient."""
        ours, theirs = self._payoffs(step.dom.backward), self._payoffs(step.cod.backward)
        into, out_of = self._places(step.dom.backward), self._places(step.cod.backward)
        copies, rows = len(self._signs), step.kinds * len(ours)
        rewards, entries = np.zeros(rows, step.weights.dtype), []
        is_kept = into[step.outputs] >= 0
        is_paid, is_passed = is_kept & (step.inputs == 0), is_kept & (out_of[step.inputs] >= 0)
        sizes = np.where(step.is_negative, -step.weights, step.weights)
        for k, sign in enumerate(self._signs):
            row = step.residuals * len(ours) + into[step.outputs] * copies + k
            rewards[row[is_paid]] = sign * step.weights[is_paid]
            column = out_of[step.inputs] * copies + (step.is_negative ^ (sign < 0))
            entries.append((row[is_passed], column[is_passed], sizes[is_passed]))
        passed = of_entries((rows, len(theirs)), *map(np.concatenate, zip(*entries, strict=True)))
        discounts, [idle] = passed.row_sums(passed.weights), np.nonzero(passed.lengths == 0)
        if (discounts[passed.rows] == 0).any():
            raise ModelError(
                "the symbolic coefficients of one payoff sum to 0. Fix their symbols with subs"
            )
        picks = of_entries(
            passed.shape,
            np.append(passed.rows, idle),
            np.append(passed.columns, 0 * idle),
            np.append(
                ratios(passed.weights, discounts[passed.rows]), np.ones(len(idle), discounts.dtype)
            ),
        )
        # The same for each draw, by its residual.
        drawn = step.draw.cod @ ours
        each = np.add.outer(step.kind_of * len(ours), np.arange(len(ours))).ravel()
        picks, results = picks.take(each), np.repeat(step.results, len(ours))
        landed = step.cod.forward @ theirs
        land = picks.recolumned(len(landed), results[picks.rows] * len(theirs) + picks.columns)
        # No one stage may discount by more than 2, so a larger coefficient is reached by doubling.
        largest = 2 if symbols(discounts) else max(floats(discounts).max(), 2)
        doublings = math.ceil(math.log2(largest / 2))
        discounts = ratios(discounts, numbers([2**doublings]))
        discount = discounts.item(0) if len(set(discounts.tolist())) == 1 else discounts[each]
        yield _staged(step.draw @ Mark.id(ours), None, 1)
        yield _staged(Mark.generator(drawn, landed, land, "next"), rewards[each], discount)
        yield from [_staged(Mark.id(landed), None, 2)] * doublings


def _staged(kernel: SomeArrow, reward: Numbers | None, discount: object) -> SomeArrow:
    return optic(Mark.graph(kernel), Conv.from_affine(Affine(kernel.dom, reward, discount), None))


class _Step:
    """One triple: the draw of a residual and a result, and the entries of the backward pass."""

    def __init__(self, step: SomeArrow) -> None:
        triple, self.dom, self.cod = representative(step), step.dom, step.cod
        joint, width = Mark.matrix(triple.forward), coordinates(step.cod.backward)
        draws = Finite[int]("draws", range(joint.count))
        by_entry = joint.recolumned(joint.count, np.arange(joint.count))
        self.draw = Mark.generator(step.dom.forward, draws, by_entry, "draw")
        residuals, self.results = np.divmod(joint.columns.astype(np.int64), len(step.cod.forward))
        used, self.kind_of = np.unique(residuals, return_inverse=True)
        rows = np.add.outer(used * width, np.arange(width)).ravel()
        chosen = Sparse(coordinates(triple.backward.dom), rows)
        back = product([chosen, *Conv.factors(triple.backward)]).canonical()
        self.kinds, self.outputs, self.weights = len(used), back.columns, back.weights
        self.residuals, self.inputs = np.divmod(back.rows, width)
        self.is_negative = np.array(list(map(_is_negative, back.weights.tolist())), bool)

    def subtracts(self) -> bool:
        return bool((self.is_negative & (self.inputs > 0)).any())

    def multiplies(self) -> bool:
        """Whether a payoff that it hands back reads a product of those that it is given."""
        read = self.inputs[np.isin(self.outputs, _axes(self.dom.backward))]
        return not np.isin(read, [0, *_axes(self.cod.backward)]).all()


def _is_negative(weight: "Real | Expr") -> bool:
    """A formula of unknown sign goes by its spelling, so that `b` and `-b` do not cancel."""
    if isinstance(weight, int | float | Fraction):
        return weight < 0
    is_known = weight.is_negative is not None
    return bool(weight.is_negative if is_known else weight.could_extract_minus_sign())


def _one_at_a_time(whole: Arrow[O, X, Y]) -> list[SomeArrow]:
    """Its steps, with `f @ g` as `f @ id >> id @ g`, so that no tensor is multiplied out."""
    found, identity = [], whole.category.id
    for step in terms.steps(whole):
        if isinstance(made := step.content, terms.Tensor):
            found += [f @ identity(made.second.dom) for f in _one_at_a_time(made.first)]
            found += [identity(made.first.cod) @ g for g in _one_at_a_time(made.second)]
        else:
            found.append(step)
    return found


def _axes(space: Ob[B]) -> Positions:
    """The homogeneous coordinates of a tensor of spaces that are its payoffs, in order."""
    if isinstance(space, Product):
        return np.append(_axes(space.left) * coordinates(space.right), _axes(space.right))
    return np.arange(1, coordinates(space))
