"""The whole solution of a finite model, over the range of its one symbol.

Solve exactly at a rational point that no piece covers yet. That policy's value and advantages are
rational functions, and it stays optimal up to the nearest points at which one of them changes sign.

>>> from sympy import Symbol
>>> from catoptics.examples.robot import robot
>>> whole = solve_parametric(robot(discount=Symbol("beta")))
>>> whole.breakpoints, [piece.policy("low") for piece in whole.pieces]
((5/9,), ['wait', 'recharge'])
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from sympy import Symbol

from catoptics.core.errors import ModelError, NoValueError, UndecidedError
from catoptics.core.progress import Progress
from catoptics.core.scalars import Real
from catoptics.dp.methods import solve
from catoptics.models import policies
from catoptics.models.flows import RateModel
from catoptics.models.lifting import over_mark
from catoptics.models.pairs import check_model
from catoptics.models.policies import Step
from catoptics.optics.boundaries import require_mean
from catoptics.prover.algebraic import Algebraic
from catoptics.prover.ratios import univariate
from catoptics.verify.finite import FOR_CONTINUOUS
from catoptics.verify.flows import stepwise
from catoptics.verify.intervals import Cells, intervals_of
from catoptics.verify.optimality import GraphRegion, Optimality, graph_regions
from catoptics.verify.pieces import ParametricSolution, Piece
from catoptics.verify.subdomains import Segment, all_of
from catoptics.verify.validity import domain_of

A = TypeVar("A")
C = TypeVar("C")
D = TypeVar("D")
X = TypeVar("X")


def solve_parametric(
    step: Step[C, D, X, A] | RateModel[X, A], parameter: object = None, *, given: object = None
) -> ParametricSolution[X, A]:
    """The optimal policy and value at every value of a model's one symbol, with exact breakpoints.

    The symbol may stand in the discount, the probabilities and the rewards. It ranges over `given`,
    or else over wherever the model is valid and its discount is below 1.
    """
    step, given = stepwise(step, given)
    check_model(step)
    model = over_mark(step, FOR_CONTINUOUS)
    require_mean(model, "solve_parametric, unlike optimal_when,")
    symbol = _only_symbol(model, parameter)
    domain = domain_of([model], given)
    if others := domain.symbols - {symbol}:
        raise ModelError(f"given mentions {_names(others)}, and may only mention {symbol}")
    found: list[tuple[Piece[X, A], GraphRegion]] = []
    with Progress("Finding pieces") as progress:
        for part in graph_regions(domain, model):
            field = part.region.field
            if others := frozenset(field.atoms) - {symbol}:
                raise ModelError(
                    f"the model holds {_names(others)}, so it is no rational function of {symbol} "
                    "with rational coefficients. Use is_optimal or optimal_when"
                )
            if not isinstance(part.region, Segment):
                intervals_of(domain.facts, field)  # Raises, naming a bound that it cannot read.
                raise ModelError(f"{symbol} must range over an interval. Assume only its sign")
            found += ((p, part) for p in _cover(model, part, part.region, progress))
    found.sort(key=lambda pair: pair[0].interval.order)
    return ParametricSolution(symbol, tuple(_merged(model, found)))


def _only_symbol(step: Step[C, D, X, A], parameter: object) -> Symbol:
    free = step.symbols
    if not free:
        raise ModelError(f"{step} has no free symbol. Use solve")
    if parameter is not None and parameter not in {*free, *map(str, free)}:
        raise ModelError(
            f"{parameter} is not a parameter of {step}, which has {_names(free)}. "
            "Symbols with one name differ if their assumptions do"
        )
    if len(free) > 1:
        domain_of([step], None)  # Names two symbols that only look alike.
        raise ModelError(
            f"{step} has the symbols {_names(free)}. Fix all but one with step.subs, "
            "or ask optimal_when about one policy"
        )
    return next(iter(free))


def _names(symbols: Iterable[object]) -> str:
    return ", ".join(sorted(map(str, symbols)))


def _cover(
    step: Step[C, D, X, A], part: GraphRegion, segment: Segment, progress: Progress
) -> list[Piece[X, A]]:
    [symbol], gaps = segment.field.atoms, [segment.interval]
    pieces: list[Piece[X, A]] = []
    while gaps:
        point = (gap := gaps.pop()).sample
        interval = next((piece.interval for piece in pieces if point in piece.interval), None)
        if interval is None:
            policy = policies.choice(step, _policy_at(step, symbol, point))
            own = Optimality(step, policies.policy(step, policy) >> step, part)
            interval = Cells(all_of(own.requirements), segment.interval).around(point)
            # A sample that fell on a tie may have given a piece of one point, inside this one.
            pieces = [piece for piece in pieces if piece.interval.sample not in interval]
            pieces.append(Piece(policy, interval, segment.field, own.values))
            progress.advance()
        gaps += gap.without(interval)
    return pieces


def _policy_at(step: Step[C, D, X, A], symbol: Symbol, point: Algebraic) -> Callable[[X], A]:
    number: Real = point.to_sympy()
    if point.rational is None:
        raise UndecidedError(
            f"which loops are endless changes at {symbol} = {number}, where the model is not "
            "rational and cannot be solved exactly. Keep that point out with given="
        )
    try:
        best = solve(step.subs(symbol, number))
        if any(abs(value) == math.inf for value in best.values):
            raise NoValueError("the total is infinite from some state")
    except NoValueError as fault:
        raise NoValueError(
            f"at {symbol} = {number}, {fault}. Narrow the range with given="
        ) from None
    return best.policy


def _merged(
    step: Step[C, D, X, A], found: list[tuple[Piece[X, A], GraphRegion]]
) -> list[Piece[X, A]]:
    """The pieces, with each single point joined to a neighbour whose policy is optimal there."""
    pieces: list[tuple[Piece[X, A], GraphRegion]] = []
    for piece, part in found:
        while pieces and pieces[-1][0].interval.meets(piece.interval):
            last, below = pieces[-1]
            whole = last.interval.through(piece.interval)
            if piece.interval.is_point and _serves(step, last, piece, part):
                piece, part = replace(last, interval=whole), below
            elif last.is_like(piece) or (
                last.interval.is_point and _serves(step, piece, last, below)
            ):
                piece = replace(piece, interval=whole)
            else:
                break
            pieces.pop()
        pieces.append((piece, part))
    return [piece for piece, _ in pieces]


def _serves(
    step: Step[C, D, X, A], wide: Piece[X, A], narrow: Piece[X, A], part: GraphRegion
) -> bool:
    """Whether a piece's policy and formulas are right at another's one point."""
    point = narrow.interval.sample
    if point in wide.interval:
        return True
    own = Optimality(step, policies.policy(step, wide.policy) >> step, part)
    return Cells(all_of(own.requirements), narrow.interval).hold(narrow.interval) and all(
        point.sign_of(univariate(claimed.bottom))
        and not point.sign_of(univariate((claimed - true).top))
        for claimed, true in zip(wide.ratios, own.values, strict=True)
    )
