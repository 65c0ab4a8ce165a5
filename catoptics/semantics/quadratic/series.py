"""Geometric series of matrices: whether they converge, and their sums.

A series converges if the powers die away on the part of the state that its first term sees. A
fixpoint may exist when they do not, and is then not the sum (erratum 19).

>>> grow = np.diag([0.5, 3.0])
>>> left_sum(grow, np.array([1.0, 0.0]))[0].tolist()
[2.0, 0.0]
>>> left_sum(grow, np.array([1.0, 1e-30]))
Traceback (most recent call last):
catoptics.core.errors.NoValueError: the discounted payoffs do not sum: each is up to 3 times ...
"""

import math
from itertools import accumulate
from typing import TYPE_CHECKING, cast

import numpy as np

from catoptics.categories.euc.arrays import largest
from catoptics.core.errors import ConvergenceError, NoValueError
from catoptics.core.scalars import EPSILON, Numbers, Real, floats, is_float
from catoptics.semantics.quadratic.subspaces import denoised, from_flint, in_flint, span

if TYPE_CHECKING:
    from flint import acb, arb, fmpq_mat, fmpq_poly

DOUBLINGS = 52
"""With more, rounding alone could make the powers of a rotation die away."""

HUGE = 1e150
"""Past this, one more product could overflow."""


def frobenius(matrix: Numbers) -> float:
    return math.sqrt(np.vdot(matrix, matrix))


def squares(power: Numbers) -> list[Numbers] | None:
    """`A, A², A⁴, ...` until they are negligible, or `None` if they never are."""
    found: list[Numbers] = []
    while not (size := frobenius(power)) <= EPSILON:
        if len(found) == DOUBLINGS or not size < HUGE:
            return None
        found.append(power)
        power = power @ power
    return found


def lyapunov_sum(powers: list[Numbers], first: Numbers) -> Numbers:
    """The sum of `(Aᵀ)ᵏ first Aᵏ`, given the `squares` of `A`."""
    for power in powers:
        first = first + power.T @ first @ power
    return first


def left_sum(matrix: Numbers, first: Numbers) -> tuple[Numbers, float]:
    """The sum of the rows `first @ Aᵏ`, and its condition number."""
    seen = span(first[None], matrix)
    step, same = seen.restricted(matrix), np.eye(len(seen.pivots), dtype=matrix.dtype)
    if not is_float(matrix):
        terms = accumulate(same, lambda term, _: term @ step, initial=first[seen.pivots])
        return exact_sum(np.array(list(terms))) @ seen.rows, 1
    if not is_stable(step):
        raise divergence(np.linalg.eigvals(step))
    inverse = np.linalg.inv(same - step)
    return first[seen.pivots] @ inverse @ seen.rows, largest(np.abs(inverse) @ (same + abs(step)))


def exact_sum(terms: Numbers) -> Numbers:
    """The sum of a series `t, L t, L² t, ...` in rationals, for any linear `L`.

    The rows are its first terms, enough for one to depend on those before. That dependence is the
    minimal polynomial `p`. The series converges just if the roots of `p` are inside the unit
    circle, and then to `Σⱼ (pⱼ₊₁ + pⱼ₊₂ + ...) Lʲ t / p(1)`.
    """
    from flint import fmpq_poly

    echelon, rank = _matrix(terms.T).rref()
    minimal = [-echelon[row, rank] for row in range(rank)] + [1]
    if not _has_roots_inside(polynomial := fmpq_poly(minimal)):
        raise divergence(np.array([float(modulus) for modulus in _moduli(polynomial)]))
    shares = np.array([sum(minimal[j + 1 :]) / polynomial(1) for j in range(rank)], object)
    return from_flint(shares @ in_flint(terms[:rank]))


def divergence(roots: Numbers) -> NoValueError:
    return NoValueError(
        f"the discounted payoffs do not sum: each is up to {largest(roots):.6g} times "
        "the last. A Bellman fixpoint may exist, but it is not the value"
    )


def is_stable(matrix: Numbers, discount: Real = 1) -> bool:
    """Whether `β|λ|² < 1` for every eigenvalue: exactly, or in floats by more than rounding."""
    if not is_float(matrix):
        return _has_roots_inside(_matrix(discount * matrix @ matrix).charpoly())
    matrix = matrix * float(discount) ** 0.5
    roots = np.linalg.eigvals(matrix)
    return all(abs(root) < 1 and not _is_marginal(matrix, root) for root in roots)


def growing(matrix: Numbers, discount: Real) -> Numbers:
    """Rows that span the left eigenspaces on which `β|λ|² > 1`, by more than rounding."""
    matrix = floats(matrix) * float(discount) ** 0.5
    if largest(np.linalg.eigvals(matrix)) <= 1:
        return np.zeros((0, len(matrix)))
    from scipy.linalg import schur

    def grows(real: float, imaginary: float) -> bool:
        return abs(root := complex(real, imaginary)) > 1 and not _is_marginal(matrix, root)

    try:
        _, vectors, count = schur(matrix.T, sort=grows)
    except np.linalg.LinAlgError:
        raise ConvergenceError(
            "floats cannot tell the modes of this model that grow from those that do not"
        ) from None
    return denoised(vectors.T[:count], np.ones(1), 64 * EPSILON)


def _is_marginal(matrix: Numbers, root: complex) -> bool:
    """Whether rounding could have moved this eigenvalue off the unit circle.

    A k-fold one moves by ε^(1/k), so the test is that the way back lies in the pseudospectrum.
    """
    if not 0.99 < abs(root) < 1.01:
        return False
    from scipy.linalg import matrix_balance

    balanced, nearest = matrix_balance(matrix, permute=False)[0], root / abs(root)
    shifts = (balanced - z * np.eye(len(matrix)) for z in (nearest, (root + nearest) / 2))
    slack = 4 * len(matrix) * EPSILON * np.linalg.norm(balanced)
    return all(np.linalg.norm(shifted, -2) <= slack for shifted in shifts)


def _has_roots_inside(polynomial: "fmpq_poly") -> bool:
    """Whether all roots lie inside the unit circle: by enclosing them, or by Schur and Cohn."""
    from flint import fmpq_poly

    moduli = _moduli(polynomial)
    if all(modulus < 1 or modulus > 1 for modulus in moduli):  # No ball touches the circle.
        return all(modulus < 1 for modulus in moduli)
    while (degree := polynomial.degree()) > 0:
        if abs(reflection := polynomial[0] / polynomial[degree]) >= 1:
            return False
        mirrored = fmpq_poly(polynomial.coeffs()[::-1])
        polynomial = (polynomial - reflection * mirrored).right_shift(1) / polynomial[degree]
    return True


def _moduli(polynomial: "fmpq_poly") -> list["arb"]:
    """A ball around the absolute value of each root."""
    return [abs(root) for root, _ in cast("list[tuple[acb, int]]", polynomial.complex_roots())]


def _matrix(matrix: Numbers) -> "fmpq_mat":
    from flint import fmpq_mat

    rows, columns = matrix.shape
    return fmpq_mat(rows, columns, list(in_flint(matrix).flat))
