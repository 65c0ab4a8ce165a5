"""Euc's constructors, and what it shares with the other categories of Euclidean spaces."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from catoptics.categories.euc import equality
from catoptics.categories.euc.arrays import (
    Entries,
    block_diagonal,
    read,
    require_covariance,
    symmetrised,
)
from catoptics.categories.euc.cases import by_cases, gives_labels
from catoptics.categories.euc.coordinates import (
    dimension,
    finite_part,
    finite_rows,
    flattened,
    is_euclidean,
    nested,
    positions_of,
    require_element,
)
from catoptics.categories.euc.formulas import Numeric, column
from catoptics.categories.euc.maps import Form, Gaussian, Map
from catoptics.categories.euc.numeric import OnFloats
from catoptics.categories.euc.reading import arithmetic, formula, is_noisy, law, run
from catoptics.categories.euc.tracing import traced
from catoptics.categories.sets import name_of
from catoptics.categories.unknowns import Unknown, expression, known
from catoptics.core import terms
from catoptics.core.arrows import Arrow
from catoptics.core.categories import Cartesian, Markov
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import I
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob, Product, R, SomeOb, Space
from catoptics.core.scalars import (
    Numbers,
    Real,
    Scalar,
    floats,
    in_common,
    is_float,
    is_symbolic,
    number,
    numbers,
    symbols,
)
from catoptics.core.tables import is_function

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")


class Euclidean(Markov[C]):
    """A category whose objects are products of spaces, and whose generators hold a `Map`."""

    has_finite_sets = False

    def check(self, ob: Ob[A]) -> None:
        if not isinstance(ob, Ob):
            raise WiringError(f"{self} needs an object, such as Space(name, dimension), not {ob!r}")
        for factor in ob.factors():
            if isinstance(factor, Space) or factor == I or (self.has_finite_sets and factor.size):
                continue
            kinds = "spaces and finite sets" if self.has_finite_sets else "Euclidean spaces"
            hint = ". Stoch holds finite sets beside them" * bool(factor.size)
            raise WiringError(f"{self} holds {kinds}, and {factor} is not one{hint}")

    def pins(self, ob: Ob[A]) -> list[Arrow[C, object, A]]:
        """For each element of its finite factors, the arrow that fixes those and keeps the rest."""
        is_fixed = finite_rows(ob)
        free = np.eye(len(is_fixed), dtype=object)[:, ~is_fixed]
        offsets = np.eye(len(is_fixed), dtype=object)[:, is_fixed] @ finite_part(ob)
        rest = Space[object]("rest", free.shape[1])
        return [self.of(rest, ob, Gaussian(free, numbers(x)), "fix") for x in offsets.T]

    def of(self, dom: Ob[A], cod: Ob[B], content: Map, name: str) -> Arrow[C, A, B]:
        """A generator, in one arithmetic."""
        arithmetic(generator := self.generator(dom, cod, content, name))
        return generator

    def collapse(self, arrow: Arrow[C, A, B]) -> Arrow[C, A, B]:
        whole = law(arrow) or (None if is_noisy(arrow) else arrow.view(formula))
        return (
            self.generator(arrow.dom, arrow.cod, whole, str(arrow), arrow.sense) if whole else arrow
        )

    def symbols(self, generator: Arrow[C, A, B]) -> frozenset[Scalar]:
        return generator.content.symbols if isinstance(generator.content, Map) else frozenset()

    def substitute(
        self, generator: Arrow[C, A, B], bindings: Mapping[Scalar, Scalar]
    ) -> Arrow[C, A, B]:
        if not isinstance(generator.content, Map) or not generator.content.symbols:
            return generator
        content, name = generator.content.subs(bindings), str(generator)
        if isinstance(content, Gaussian | Form):
            for array in content.arrays:
                read(array, array.shape, name)
        if isinstance(content, Gaussian):
            require_covariance(content.covariance, name)
        fixed = self.generator(generator.dom, generator.cod, content, name, generator.sense)
        arithmetic(fixed)
        return fixed


class EucCat(Euclidean["EucCat"], Cartesian["EucCat"]):
    def arrow(
        self, dom: Ob[A], cod: Ob[B], function: Callable[[A], B], name: str | None = None
    ) -> Arrow["EucCat", A, B]:
        """A function as an arrow. It is run now, on unknowns, to read its formula.

        Write it with arithmetic and SymPy's functions. One that looks at its numbers, as `if`,
        `max` and `math.log` do, has no formula, and is kept as a `numeric` arrow.
        """
        self._check_parts(dom, cod, function)
        name = name or name_of(function, "f")
        return self.of(dom, cod, traced(dom, cod, function, name), name)

    def numeric(
        self,
        dom: Ob[A],
        cod: Ob[B],
        function: Callable[[A], B],
        name: str | None = None,
        *,
        vectorised: bool = False,
    ) -> Arrow["EucCat", A, B]:
        """A function that is only run on floats: if `vectorised`, on an array for each one."""
        self._check_parts(dom, cod, function)
        name = name or name_of(function, "f")
        on_floats = OnFloats(dom, cod, function, name, vectorised)
        return self.of(dom, cod, Numeric(dimension(cod), on_floats), name)

    def _check_parts(self, dom: Ob[A], cod: Ob[B], function: object) -> None:
        self.check(dom)
        self.check(cod)
        if not is_function(function):
            raise WiringError(f"an arrow {dom} -> {cod} needs a function, not {function!r}")
        require_function(function, f"an arrow {dom} -> {cod}", f"an element of {dom}")

    def affine(
        self,
        dom: Ob[A],
        cod: Ob[B],
        *matrices: Entries,
        offset: Entries | None = None,
        name: str = "f",
    ) -> Arrow["EucCat", A, B]:
        """`x -> M x + offset`. Give M whole, or one block for each factor, as `A, B` on `X @ U`."""
        self.check(cod)
        size = dimension(cod)
        blocks = [
            read(matrix, (size, dimension(part)), f"the matrix of {name} on {part}")
            for part, matrix in self._blocks(dom, matrices)
        ]
        whole = np.hstack(in_common(*blocks))
        mean = _vector(offset, size, whole, f"the offset of {name}")
        return self.of(dom, cod, Gaussian(whole, mean), name)

    def quadratic(
        self,
        dom: Ob[A],
        *matrices: Entries,
        cross: Entries | None = None,
        vector: Entries | None = None,
        constant: Scalar = 0,
        name: str = "u",
    ) -> Arrow["EucCat", A, Real]:
        """`z -> zᵀ M z + vector·z + constant`. Give M whole, or one block for each factor.

        On `X @ U`, the blocks `Q, R` and `cross=N` give `xᵀQx + uᵀRu + 2 xᵀNu`.
        """
        blocks = [
            read(matrix, (dimension(part),) * 2, f"the matrix of {name} on {part}")
            for part, matrix in self._blocks(dom, matrices)
        ]
        whole = block_diagonal(in_common(*blocks))
        if cross is not None:
            if not isinstance(dom, Product):
                raise WiringError(f"a cross term needs a product of two spaces, not {dom}")
            left, right = dimension(dom.left), dimension(dom.right)
            whole, corner = in_common(whole, read(cross, (left, right), f"the cross of {name}"))
            whole[:left, left:] += 2 * corner
        slopes = _vector(vector, len(whole), whole, f"the vector of {name}")
        level = read(constant, (1,), f"the constant of {name}")
        return self.of(dom, R, Form(symmetrised(whole), slopes, level), name)

    def _blocks(self, dom: Ob[A], matrices: Sequence[Entries]) -> list[tuple[SomeOb, Entries]]:
        self.check(dom)
        halves = [dom.left, dom.right] if isinstance(dom, Product) else [dom]
        for parts in [dom], halves, dom.factors():
            if len(parts) == len(matrices):
                return list(zip(parts, matrices, strict=True))
        raise WiringError(f"give one matrix, or one for each factor of {dom}, not {len(matrices)}")

    def apply(self, arrow: Arrow["EucCat", A, B], element: A) -> object:
        """Exact numbers give exact numbers, symbols give the formula, and floats give floats."""
        coordinates = flattened(arrow.dom, element)
        for x in coordinates:
            if isinstance(x, Unknown) and x.writer:  # A function that is being traced calls it.
                names = x.writer.inlined(arrow.view(formula).program, map(expression, coordinates))
                return nested(arrow.cod, names)
        with np.errstate(invalid="ignore"):
            results = run(arrow, point_for(arrow, element))[:, 0].tolist()
        try:
            values = [x if is_unknown(x) else number(x) for x in results]
        except ModelError:
            values = [math.nan]
        if any(is_float(x) and math.isnan(x) for x in values):
            raise ModelError(f"{arrow} has no real value at {element!r}")
        return nested(arrow.cod, values)

    def equal(self, f: Arrow["EucCat", A, B], g: Arrow["EucCat", A, B]) -> bool:
        return equality.equal(f, g)

    def close(
        self, f: Arrow["EucCat", A, B], g: Arrow["EucCat", A, B], rtol: float, atol: float
    ) -> bool:
        return equality.close(f, g, rtol, atol)


class MeasCat(EucCat):
    """The functions among Stoch's arrows: Euc, with finite sets beside its spaces."""

    has_finite_sets = True

    def arrow(
        self, dom: Ob[A], cod: Ob[B], function: Callable[[A], B], name: str | None = None
    ) -> Arrow[EucCat, A, B]:
        whole = super().arrow(dom, cod, function, name)
        if arithmetic(whole).is_opaque and (cases := by_cases(dom, cod, function, str(whole))):
            whole = self.of(dom, cod, cases, str(whole))
        if is_euclidean(cod) or gives_labels(dom, cod, whole.view(formula)):
            return whole
        check = self.of(cod, cod, Numeric(dimension(cod), partial(_labelled, cod)), str(whole))
        return (whole >> check).named(str(whole))

    def apply(self, arrow: Arrow[EucCat, A, B], element: A) -> object:
        require_element(arrow.dom, element)
        return super().apply(arrow, element)

    def equal(self, f: Arrow[EucCat, A, B], g: Arrow[EucCat, A, B]) -> bool:
        return all(equality.equal(pin >> f, pin >> g) for pin in self.pins(f.dom))

    def close(
        self, f: Arrow[EucCat, A, B], g: Arrow[EucCat, A, B], rtol: float, atol: float
    ) -> bool:
        return all(equality.close(pin >> f, pin >> g, rtol, atol) for pin in self.pins(f.dom))


def _labelled(ob: Ob[A], points: Numbers) -> Numbers:
    """The points, if they are elements. A formula by cases would take a stray for a label."""
    positions_of(ob, points[finite_rows(ob)])
    return points


def functions_on(*obs: SomeOb) -> EucCat:
    """The least category that has the functions between these objects."""
    return Euc if all(map(is_euclidean, obs)) else MeasCat()


def retagged(arrow: Arrow[C, A, B], category: Euclidean[D]) -> Arrow[D, A, B]:
    """The same generators, in another category that holds them."""
    return terms.rebuilt(
        arrow, lambda f: category.generator(f.dom, f.cod, f.content, str(f), f.sense)
    )


def _vector(given: Entries | None, size: int, like: Numbers, what: str) -> Numbers:
    return np.zeros(size, like.dtype) if given is None else read(given, (size,), what)


def point_for(arrow: Arrow[C, A, B], element: A) -> Numbers:
    """An element as a column, in the arithmetic in which `arrow` will run on it."""
    given = map(known, flattened(arrow.dom, element))
    coordinates = [x if is_unknown(x) else number(x) for x in given]
    is_inexact = any(arithmetic(arrow)) or any(map(is_float, coordinates))
    point = column(coordinates)
    return floats(point) if is_inexact and not any(map(is_unknown, coordinates)) else point


def is_unknown(value: object) -> bool:
    """Whether a coordinate has symbols in it."""
    return is_symbolic(value) and bool(symbols(value))


Euc = EucCat()
