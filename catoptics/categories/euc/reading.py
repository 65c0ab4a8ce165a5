"""The meanings of a composite: its values, its formula, its law, and its expected quadratic.

Each is one pass over the generators. The last two work on matrices, and turn to SymPy only where
the generators are not themselves affine or quadratic.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from catoptics.categories.euc.arrays import has_entries, identity, refuse_symbols, zeros
from catoptics.categories.euc.coordinates import dimension, placed, sources, spliced
from catoptics.categories.euc.formulas import Formula, column, unknowns
from catoptics.categories.euc.maps import Form, Gaussian, Jet, Map
from catoptics.categories.programs import Routine, Writer
from catoptics.categories.unknowns import expression
from catoptics.core import terms
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.scalars import Numbers, floats

if TYPE_CHECKING:
    from sympy import Expr, Symbol

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")


class Arithmetic(NamedTuple):
    is_float: bool
    is_opaque: bool


def arithmetic(*arrows: SomeArrow) -> Arithmetic:
    """What these arrows hold between them. A float beside a parameter is refused."""
    maps = [content for arrow in arrows for content in arrow.view(maps_in)]
    if is_float := any(content.is_float for content in maps):
        refuse_symbols(symbol for content in maps for symbol in content.symbols)
    return Arithmetic(is_float, any(content.is_opaque for content in maps))


def maps_in(arrow: Arrow[C, A, B]) -> list[Map]:
    return [part.content for part in terms.generators(arrow) if isinstance(part.content, Map)]


def is_noisy(arrow: Arrow[C, A, B]) -> bool:
    return any(part.is_noisy for part in arrow.view(maps_in))


class Shock(NamedTuple):
    """The unknowns that stand for one generator's noise, and that generator's inputs."""

    variables: list[Symbol]
    source: Map
    inputs: list[Expr]


def run(
    arrow: Arrow[C, A, B],
    points: Numbers,
    shocks: list[Shock] | None = None,
    needs: list[Expr] | None = None,
) -> Numbers:
    """The value at each column of `points`.

    On symbols, each noise becomes new unknowns, listed in `shocks`, and the generators'
    `restrictions` are listed in `needs`.
    """
    for generator, span, _ in arrow.view(placed):
        content, inputs = generator.content, points[span]
        if not isinstance(content, Map):
            outputs = inputs[sources(generator)]
        elif shocks is not None and content.is_noisy:
            noise = unknowns(dimension(generator.cod))
            shocks.append(Shock(noise, content, list(map(expression, inputs[:, 0]))))
            outputs = column(noise) + (content.at(inputs) if isinstance(content, Gaussian) else 0)
        else:
            outputs = content.at(inputs)
        if needs is not None and isinstance(content, Formula):
            found = Formula(content.variables, content.restrictions).at(inputs)[:, 0]
            needs += (need for need in map(expression, found) if not need.is_real)
        points = spliced(points, span, outputs)
    return points


def formula(arrow: Arrow[C, A, B]) -> Formula:
    """An arrow without noise, multiplied out."""
    arithmetic(arrow)
    return _Composite(arrow)


class _Composite(Formula):
    """Its program is those of its generators, in turn. It is written only if it is needed."""

    def __init__(self, arrow: Arrow[C, A, B]) -> None:
        variables = unknowns(dimension(arrow.dom))
        super().__init__(variables, run(arrow, column(variables))[:, 0])
        self._generators = arrow.view(placed)

    def written(self) -> Routine:
        writer, wires = Writer(self.variables), column(self.variables)
        for generator, span, _ in self._generators:
            if isinstance(content := generator.content, Formula):
                names = writer.inlined(content.program, wires[span, 0])
            else:
                results = map(expression, run(generator, wires[span])[:, 0])
                names = list(map(writer.named, results))
            wires = spliced(wires, span, column(names))
        return writer.finished(wires[:, 0])


def _one(arrow: Arrow[C, A, B], in_floats: bool) -> Numbers:
    return np.ones(1, float if in_floats or arithmetic(arrow).is_float else object)


def _whole_jet(arrow: Arrow[C, A, B]) -> Jet | None:
    """Terms of higher degree may cancel in the composite, as in `log >> exp`."""
    is_worth_trying = arrow.length > 1 and not (arithmetic(arrow).is_opaque or is_noisy(arrow))
    return arrow.view(formula).jet if is_worth_trying else None


def law(arrow: Arrow[C, A, B], in_floats: bool = False) -> Gaussian | None:
    """The matrix, mean and covariance of an arrow, or `None` unless it is affine."""
    one, size = _one(arrow, in_floats), dimension(arrow.dom)
    so_far = Gaussian(identity(size, one), zeros(size, one))
    for step, (generator, span, _) in enumerate(arrow.view(placed)):
        if not isinstance(generator.content, Map):
            rows = np.arange(len(so_far.mean))
            so_far = so_far.marginal(spliced(rows, span, rows[span][sources(generator)]))
        elif not (jet := generator.content.jet) or jet.curvatures:
            whole = _whole_jet(arrow)
            return whole.affine.like(one) if whole and not whole.curvatures else None
        elif step == 0 and span == slice(0, size):
            so_far = jet.affine.like(one)
        else:
            so_far = so_far.then(jet.affine, span)
    return so_far


def form(arrow: Arrow[C, A, B], in_floats: bool = False) -> Form | None:
    """The expected value of an arrow into a line, or `None` unless that is quadratic."""
    one = _one(arrow, in_floats)
    so_far: Form | None = Form.linear(one)
    for generator, inputs, outputs in reversed(arrow.view(placed)):
        so_far = so_far and _through(so_far, _jet(generator, one), inputs, outputs)
    whole = slice(0, dimension(arrow.dom))
    return so_far or _through(Form.linear(one), _whole_jet(arrow), whole, slice(0, 1))


def _jet(generator: Arrow[C, A, B], one: Numbers) -> Jet | None:
    if isinstance(generator.content, Map):
        return generator.content.jet
    rows = identity(dimension(generator.dom), one)[sources(generator)]
    return Gaussian(rows, zeros(len(rows), one)).jet


def _through(later: Form, jet: Jet | None, inputs: slice, outputs: slice) -> Form | None:
    """A form of a generator's outputs, as a form of its inputs."""
    if jet is None or has_entries(later.matrix[outputs][list(jet.curvatures)]):
        return None
    earlier = later.pulled(jet.affine, outputs)
    for output, curvature in jet.curvatures.items():
        weight = later.vector[outputs][output]
        earlier.matrix[inputs, inputs] += weight * (
            floats(curvature) if earlier.is_float else curvature
        )
    return earlier
