"""Solving `v = u + W v` over rational functions, one strongly connected component at a time.

W is a matrix of discounted probabilities, so no pivot on the diagonal is identically zero.
"""

from collections.abc import Collection, Sequence
from functools import reduce
from operator import add
from typing import TypeAlias

from flint import fmpq, fmpq_mat, fmpq_mpoly, fmpq_mpoly_ctx, fmpz
from flint.utils.flint_exceptions import DomainError

from catoptics.core.errors import LimitError, NoValueError
from catoptics.core.limits import EXACT_UNKNOWNS, Limit
from catoptics.core.progress import Progress
from catoptics.numerics.solvers.components import by_classes, classes
from catoptics.prover.budget import TooLarge, seconds_left
from catoptics.prover.ratios import Ratio, killable, times

Weights: TypeAlias = dict[int, Ratio]

_INSTEAD = "Fix more of the symbols with subs."
UNKNOWNS = Limit(500, "mutually dependent states", _INSTEAD)

_ONE = -1

_FEW = 6
"""States up to which elimination is quickest whatever the matrix."""


def fixpoint(rows: Sequence[Weights], rewards: Sequence[Ratio]) -> list[Ratio]:
    """The `v` with `v[x] = rewards[x] + sum(rows[x][y] * v[y])`."""
    blocks = classes(rows)
    is_numeric = all(w.constant is not None for row in rows for w in row.values())
    limit = EXACT_UNKNOWNS if is_numeric else UNKNOWNS
    limit.check(max(map(len, blocks)), "Solving this model in symbols")
    with Progress("Solving in symbols", len(rows)) as progress:

        def solve(inner: list[Weights], known: list[Ratio]) -> list[Ratio]:
            if solved := _by_matrices(inner, known):
                progress.advance(len(inner))
            return solved or _by_elimination(inner, known, progress)

        try:
            return by_classes(rows, rewards, blocks, solve)
        except TooLarge:
            raise LimitError(f"The values are too large to write out. {_INSTEAD}") from None


def _by_elimination(rows: list[Weights], rewards: list[Ratio], progress: Progress) -> list[Ratio]:
    """Remove the states one by one, those with the fewest paths through them first.

    Each state's equation is kept as polynomials: `0 = e[_ONE] + sum(e[y] * v[y])`.
    """
    one = rewards[0] * 0 + 1
    equations: list[dict[int, fmpq_mpoly]] = []
    sources: dict[int, set[int]] = {x: set() for x in range(len(rows))}
    for x, (row, reward) in enumerate(zip(rows, rewards, strict=True)):
        terms = row | {x: row.get(x, one * 0) - 1, _ONE: reward}
        equations.append(dict(zip(terms, _over_one_bottom(terms.values())[0], strict=True)))
        for y in row:
            sources[y].add(x)
    pivots = {}
    while sources:
        x = min(sources, key=lambda x: len(sources[x]) * len(equations[x]))
        equation, entering = equations[x], sources.pop(x) - {x}
        pivots[x] = pivot = -equation.pop(x)
        if pivot.is_zero():
            raise NoValueError("a loop never ends and is not discounted, so it has no value")
        for y in equation.keys() - {_ONE}:
            sources[y] = sources[y] - {x} | entering
        for source in entering:
            share = Ratio(equations[source].pop(x), pivot)
            mixed = {y: times(w, share.bottom) for y, w in equations[source].items()}
            for y, w in equation.items():
                mixed[y] = times(w, share.top) + mixed.get(y, 0)
            equations[source] = _primitive(mixed)
        progress.advance()
    values = {_ONE: one}
    for x, pivot in reversed(pivots.items()):
        tops, bottom = _over_one_bottom([values[y] for y in equations[x]])
        values[x] = Ratio(reduce(add, map(times, equations[x].values(), tops)), bottom * pivot)
    return [values[x] for x in range(len(rows))]


def _gcd(a: fmpq_mpoly, b: fmpq_mpoly) -> fmpq_mpoly:
    return killable(fmpq_mpoly.gcd, a, b)


def _over_one_bottom(values: Collection[Ratio]) -> tuple[list[fmpq_mpoly], fmpq_mpoly]:
    common = reduce(lambda a, b: a if a == b else a * (b / _gcd(a, b)), (v.bottom for v in values))
    return [times(value.top, common / value.bottom) for value in values], common


def _primitive(equation: dict[int, fmpq_mpoly]) -> dict[int, fmpq_mpoly]:
    """The equation without the factor that its terms share. Two of them usually show it."""
    terms = sorted(filter(None, equation.values()), key=len)
    if not terms:
        return equation
    common = _gcd(terms[0], terms[-1])
    shares: dict[int, fmpq_mpoly] = {}
    while len(shares) < len(equation):
        for y, w in equation.items():
            try:
                shares[y] = w / common
            except DomainError:
                common, shares = _gcd(common, w), {}
                break
    scale = 1 / terms[0].coefficient(0)
    return {y: w * scale for y, w in shares.items()}


def _by_matrices(rows: list[Weights], rewards: list[Ratio]) -> list[Ratio] | None:
    """The solution if `W = s Q`, for one polynomial `s` and a matrix Q of numbers."""
    size = len(rows)
    if size <= _FEW or sum(map(len, rows)) <= size:
        return None
    unit, numbers = next(iter(rows[0].values())).top, fmpq_mat(size, size)
    for x, row in enumerate(rows):
        for y, w in row.items():
            numbers[x, y] = share = w.top.coefficient(0) / unit.coefficient(0)
            if not w.bottom.is_one() or w.top != unit * share:
                return None
    if not any(rewards):
        return rewards
    # Each monomial of the rewards is a right-hand side of its own.
    tops, common = _over_one_bottom(rewards)
    monomials = list({monomial for top in tops for monomial in top.monoms()})
    right = fmpq_mat([[top[monomial] for monomial in monomials] for top in tops])
    if not unit.is_constant():
        tops, bottom = _by_series(unit, numbers, right, monomials)
        return [Ratio(top, bottom * common) for top in tops]
    system = numbers * -unit.coefficient(0)
    for x in range(size):
        system[x, x] += 1
    solved = (dict(zip(monomials, row, strict=True)) for row in system.solve(right).tolist())
    return [Ratio(unit.context().from_dict(top), common) for top in solved]


def _by_series(
    s: fmpq_mpoly, numbers: fmpq_mat, rewards: fmpq_mat, monomials: Sequence[tuple[int, ...]]
) -> tuple[list[fmpq_mpoly], fmpq_mpoly]:
    """Numerators, and their denominator `D = det(1 - s Q)`: Q's characteristic polynomial reversed.

    They have lower degree in `s`, so they are the first terms of `D · (u + s Q u + s² Q² u + ...)`.
    """
    (matrix, scale), (right, below) = numbers.numer_denom(), rewards.numer_denom()
    determinant, terms = matrix.charpoly().coeffs()[::-1], [right]
    for coefficient in determinant[1:-1]:
        seconds_left()
        terms.append(matrix * terms[-1] + right * coefficient)
    ring = s.context()
    with_s = fmpq_mpoly_ctx.get(("x", ring.nvars() + 1))

    def at_s(coefficients: dict[tuple[int, ...], fmpq | fmpz]) -> fmpq_mpoly:
        return with_s.from_dict(coefficients).compose(s / scale, *ring.gens())

    keys = [(k, *monomial) for k in range(len(terms)) for monomial in monomials]
    tops = [
        at_s(dict(zip(keys, (c for row in series for c in row), strict=True)))
        for series in zip(*(term.tolist() for term in terms), strict=True)
    ]
    return tops, at_s({(k, *[0] * ring.nvars()): c for k, c in enumerate(determinant)}) * below
