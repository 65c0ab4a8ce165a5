"""A plant: an optic with an affine forward pass and the backward pass `r -> quadratic + β r`.

On plants, composition and K are matrix algebra.

>>> from catoptics import Gauss, stage
>>> found = plant(stage(Gauss.affine(R, R, 2, var=3), lambda x: x**2))
>>> int(found(found.payoff).matrix.item()), int(found(found.payoff).constant)
(5, 3)
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from catoptics.categories.euc.arrays import has_entries
from catoptics.categories.euc.coordinates import dimension
from catoptics.categories.euc.maps import Coefficients, Form, Gaussian
from catoptics.categories.euc.reading import Arithmetic, arithmetic, form, law
from catoptics.core import terms
from catoptics.core.arrows import SomeArrow
from catoptics.core.objects import R
from catoptics.optics.construction import representative
from catoptics.optics.representatives import Representative
from catoptics.optics.stages import pieces


class Plant(NamedTuple):
    """All that K needs of a linear-quadratic optic."""

    kernel: Gaussian
    payoff: Form
    """The expected payoff, as a function of the input."""
    discount: Any

    def __call__(self, value: Form) -> Form:
        """K."""
        return self.payoff.plus(value.pulled(self.kernel), self.discount)

    @property
    def absolute(self) -> "Plant":
        """With the size of each entry. It gives the size of all that K sums."""
        return Plant(self.kernel.map(abs), self.payoff.map(abs), self.discount)

    def then(self, other: "Plant") -> "Plant":
        kernel = self.kernel.then(other.kernel)
        return Plant(kernel, self(other.payoff), self.discount * other.discount)


def plant(optic: SomeArrow, in_floats: bool = False) -> Plant | None:
    """The optic as a plant, or `None` unless it is linear-quadratic."""
    if optic.dom.backward != R or optic.cod.backward != R:
        return None
    return optic.view(_float_plant if in_floats or arithmetic_of(optic).is_float else _exact_plant)


def arithmetic_of(optic: SomeArrow) -> Arithmetic:
    triples = (part.content for part in terms.generators(optic))
    given = (triple for triple in triples if isinstance(triple, Representative))
    return arithmetic(*(half for t in given for half in (t.forward, t.backward)))


def _exact_plant(optic: SomeArrow) -> Plant | None:
    return _composite(optic, _exact_plant, in_floats=False)


def _float_plant(optic: SomeArrow) -> Plant | None:
    return _composite(optic, _float_plant, in_floats=True)


def _composite(
    optic: SomeArrow, of_piece: Callable[[SomeArrow], Plant | None], in_floats: bool
) -> Plant | None:
    if len(parts := pieces(optic)) > 1:
        plants = [found for part in parts if (found := part.view(of_piece))]
        return reduce(Plant.then, plants) if len(plants) == len(parts) else None
    passes = _passes(representative(optic), in_floats)
    return passes and Plant(passes.kernel, passes.payoff.pulled(passes.memory), passes.discount)


class _Passes(NamedTuple):
    memory: Gaussian
    kernel: Gaussian
    joint: Any
    """The covariance of the residual with the result."""
    payoff: Form
    """A function of the residual."""
    discount: Any


def _passes(triple: Representative, in_floats: bool) -> _Passes | None:
    if not (there := law(triple.forward, in_floats)):
        return None
    if not (back := form(triple.backward, in_floats)) or has_entries(back.matrix[-1]):
        return None
    size = dimension(triple.residual)
    kept, passed = slice(0, size), slice(size, None)
    return _Passes(
        there.marginal(kept),
        there.marginal(passed),
        there.covariance[kept, passed],
        Form(back.matrix[kept, kept], back.vector[kept], back.constant),
        back.vector.item(size),
    )


def plant_normal_form(optic: SomeArrow) -> list[Coefficients] | None:
    """The plant, and how the expected payoff moves with the result's noise `Σ z`.

    That noise moves the residual's mean by `joint @ z`, so no covariance is inverted.
    """
    if not (whole := plant(optic)):
        return None
    passes = _passes(representative(optic), whole.kernel.is_float)
    if passes is None:
        return None
    mean = Gaussian(np.hstack([passes.memory.matrix, passes.joint]), passes.memory.mean)
    moved, size = passes.payoff.pulled(mean), passes.memory.matrix.shape[1]
    tilt = Gaussian(moved.matrix[size:], moved.vector[size:])
    return [whole.kernel, whole.payoff, tilt, constant_form(whole.discount)]


def constant_form(value: Any) -> Form:
    return Form.linear(np.zeros(0, object), value)
