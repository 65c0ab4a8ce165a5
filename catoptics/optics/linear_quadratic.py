"""Linear-quadratic optics: an affine forward pass, and the backward pass `r -> quadratic + β r`.

On these, composition and K are matrix algebra.

>>> from catoptics import Gauss, stage
>>> found = linear_quadratic(stage(Gauss.affine(R, R, 2, var=3), lambda x: x**2))
>>> int(found(found.payoff).matrix.item()), int(found(found.payoff).constant)
(5, 3)
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple, TypeVar

import numpy as np

from catoptics.categories.euc.arrays import has_entries, symmetrised
from catoptics.categories.euc.coordinates import dimension, is_euclidean
from catoptics.categories.euc.maps import Coefficients, Form, Gaussian
from catoptics.categories.euc.reading import Arithmetic, arithmetic, form, law
from catoptics.core import terms
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.objects import R
from catoptics.core.scalars import Numbers, Real, is_float, is_rational
from catoptics.optics.construction import representative
from catoptics.optics.representatives import Representative
from catoptics.optics.stages import graphed, pieces

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")


class LinearQuadratic(NamedTuple):
    """All that K needs of a linear-quadratic optic."""

    kernel: Gaussian
    payoff: Form
    """The expected payoff, as a function of the input."""
    discount: Real
    """With symbols, an expression."""

    def __call__(self, value: Form) -> Form:
        """K."""
        return self.payoff.plus(value.pulled(self.kernel), self.discount)

    @property
    def absolute(self) -> "LinearQuadratic":
        """With each entry's absolute value. Its K bounds the terms that this one's K rounds."""
        return LinearQuadratic(self.kernel.map(abs), self.payoff.map(abs), self.discount)

    @property
    def size(self) -> int:
        """The number of coordinates of the next state."""
        return len(self.kernel.mean)

    @property
    def is_rational(self) -> bool:
        return all(map(is_rational, [*self.kernel.arrays, *self.payoff.arrays, self.discount]))

    @property
    def in_floats(self) -> "LinearQuadratic":
        return LinearQuadratic(self.kernel.in_floats, self.payoff.in_floats, float(self.discount))

    def like(self, other: Numbers) -> "LinearQuadratic":
        """In floats, if `other` is."""
        return self.in_floats if is_float(other) else self

    def under(self, policy: Gaussian) -> "LinearQuadratic":
        """The closed loop `policy >> self`, for a policy without noise."""
        kernel, rule = self.kernel.like(policy.matrix), policy.like(self.kernel.matrix)
        motion, control = np.hsplit(kernel.matrix, [rule.matrix.shape[1]])
        noise = kernel.covariance if kernel.is_noisy else None
        moved = Gaussian(motion + control @ rule.matrix, kernel.mean + control @ rule.mean, noise)
        return LinearQuadratic(moved, along(self.payoff, policy), self.discount)

    def then(self, other: "LinearQuadratic") -> "LinearQuadratic":
        kernel = self.kernel.then(other.kernel)
        return LinearQuadratic(kernel, self(other.payoff), self.discount * other.discount)


def along(q: Form, policy: Gaussian) -> Form:
    """`x -> q(x, policy(x))`: a pull along the policy's graph, without multiplying by its ones."""
    q, rule = q.like(policy.matrix), policy.like(q.matrix)
    size = rule.matrix.shape[1]

    def moved(rows: Numbers) -> Numbers:
        return np.asarray(rows[:size] + rule.matrix.T @ rows[size:])

    shift = q.matrix[:, size:] @ rule.mean
    constant = q.constant + (q.vector + shift)[size:] @ rule.mean
    return Form(symmetrised(moved(moved(q.matrix).T)), moved(q.vector + 2 * shift), constant)


def linear_quadratic(optic: Arrow[C, A, B], in_floats: bool = False) -> LinearQuadratic | None:
    """The matrices of an optic, or `None` unless it is linear-quadratic."""
    whole: SomeArrow = optic  # Its two ends are pairs, which the type does not say.
    if whole.dom.backward != R or whole.cod.backward != R:
        return None
    if not (is_euclidean(whole.dom.forward) and is_euclidean(whole.cod.forward)):
        return None
    return optic.view(_in_floats if in_floats or arithmetic_of(optic).is_float else _exactly)


def arithmetic_of(optic: Arrow[C, A, B]) -> Arithmetic:
    triples = (part.content for part in terms.generators(optic))
    given = (triple for triple in triples if isinstance(triple, Representative))
    return arithmetic(*(half for t in given for half in (t.forward, t.backward)))


def _exactly(optic: Arrow[C, A, B]) -> LinearQuadratic | None:
    return _composite(optic, _exactly, in_floats=False)


def _in_floats(optic: Arrow[C, A, B]) -> LinearQuadratic | None:
    return _composite(optic, _in_floats, in_floats=True)


def _composite(
    optic: Arrow[C, A, B],
    of_piece: Callable[[Arrow[C, A, B]], LinearQuadratic | None],
    in_floats: bool,
) -> LinearQuadratic | None:
    if len(parts := pieces(optic)) > 1:
        read = [found for part in parts if (found := part.view(of_piece))]
        return reduce(LinearQuadratic.then, read) if len(read) == len(parts) else None
    triple = representative(optic)
    if move := graphed(terms.steps(triple.forward)):  # In a stage, the residual is the input.
        kernel, back = law(move, in_floats), _backward(triple, in_floats)
        return LinearQuadratic(kernel, *back) if kernel and back else None
    if not (passes := _passes(triple, in_floats)):
        return None
    return LinearQuadratic(passes.kernel, passes.payoff.pulled(passes.memory), passes.discount)


class _Passes(NamedTuple):
    memory: Gaussian
    kernel: Gaussian
    joint: Numbers
    """The covariance of the residual with the result."""
    payoff: Form
    """A function of the residual."""
    discount: Real


def _passes(triple: Representative, in_floats: bool) -> _Passes | None:
    if not (there := law(triple.forward, in_floats)) or not (back := _backward(triple, in_floats)):
        return None
    size = dimension(triple.residual)
    kept, passed = slice(0, size), slice(size, None)
    joint = there.covariance[kept, passed]
    return _Passes(there.marginal(kept), there.marginal(passed), joint, *back)


def _backward(triple: Representative, in_floats: bool) -> tuple[Form, Real] | None:
    """The payoff, as a function of the residual, and the discount."""
    if not (back := form(triple.backward, in_floats)) or has_entries(back.matrix[-1]):
        return None
    return Form(back.matrix[:-1, :-1], back.vector[:-1], back.constant), back.vector.item(-1)


def matrix_normal_form(optic: Arrow[C, A, B]) -> list[Coefficients] | None:
    """The matrices, and how the expected payoff moves with the result's noise `Σ z`.

    That noise moves the residual's mean by `joint @ z`, so no covariance is inverted.
    """
    if not (whole := linear_quadratic(optic)):
        return None
    passes = _passes(representative(optic), whole.kernel.is_float)
    if passes is None:
        return None
    mean = Gaussian(np.hstack([passes.memory.matrix, passes.joint]), passes.memory.mean)
    moved, size = passes.payoff.pulled(mean), passes.memory.matrix.shape[1]
    tilt = Gaussian(moved.matrix[size:], moved.vector[size:])
    return [whole.kernel, whole.payoff, tilt, constant_form(whole.discount)]


def constant_form(value: Real) -> Form:
    return Form.linear(np.zeros(0, object), value)
