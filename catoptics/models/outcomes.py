"""Transitions whose reward, or whose ending, is drawn together with the next state.

The residual of such a model is the outcome that was drawn, so that the backward pass can read it.
"""

import unicodedata
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar, cast

import numpy as np

from catoptics.categories.affine import Affine
from catoptics.categories.conv import Conv
from catoptics.categories.mark import Mark, MarkCat
from catoptics.categories.stochastic import distributions, factored
from catoptics.core.arrows import Arrow, Sense, SomeArrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import Finite, restricted
from catoptics.core.objects import Ob
from catoptics.core.scalars import Numbers, Positions, Scalar, number, numbers
from catoptics.core.tables import require_finite
from catoptics.models.chance_limits import ListedLimits, Reader
from catoptics.models.pairs import Pairs, pair_name
from catoptics.models.risks import at_risk, distinct, landing
from catoptics.models.stages import Model
from catoptics.numerics.risks import Risk
from catoptics.numerics.sparse import Sparse, row_of
from catoptics.optics.backup import backup
from catoptics.optics.construction import optic
from catoptics.risk import EpsteinZin, Intervals

A = TypeVar("A")
X = TypeVar("X")
X_co = TypeVar("X_co", covariant=True)


@dataclass(frozen=True)
class Outcome(Generic[X_co]):
    """A next state with a reward or a cost of its own, which adds to the pair's.

    If it `ends`, nothing is paid afterwards.
    """

    state: X_co
    reward: Scalar = 0
    ends: bool = False
    cost: Scalar = field(default=0, kw_only=True)


def unpacked(
    results: Sequence[X | Outcome[X]], sense: Sense | None
) -> tuple[Sequence[X], Numbers | None, Positions | None, Sense | None]:
    """The next states, payoffs and endings of a mixture of bare states and outcomes."""
    if not any(issubclass(kind, Outcome) for kind in set(map(type, results))):
        return cast("Sequence[X]", results), None, None, sense
    outcomes = [result if isinstance(result, Outcome) else Outcome(result) for result in results]
    amounts = {
        Sense.REWARD: numbers(outcome.reward for outcome in outcomes),
        Sense.COST: numbers(outcome.cost for outcome in outcomes),
    }
    senses = {kind for kind, paid in amounts.items() if kind is sense or (paid != 0).any()}
    if len(senses) > 1:
        raise WiringError("the model has both rewards and costs. Negate one kind")
    sense = next(iter(senses), None)
    ends = endings([outcome.ends for outcome in outcomes], lambda k: repr(outcomes[k]))
    return [outcome.state for outcome in outcomes], amounts[sense or Sense.REWARD], ends, sense


def endings(flags: Sequence[object], place: Callable[[int], str]) -> Positions:
    """Flags as an array. Text, NaN and pandas' NA are neither true nor false."""
    if not set(map(type, flags)) <= {bool, np.bool_}:
        for k, flag in enumerate(flags):
            if not isinstance(flag, Hashable) or flag not in {False, True}:
                raise ModelError(f"terminated is {flag!r} at {place(k)}, not True or False")
    return np.array(flags, bool)


def pair_places(
    pairs: Ob[tuple[X, A]], spelled: Callable[[tuple[X, A]], str] = pair_name
) -> Callable[[int], str]:
    return lambda row: spelled(pairs.label(row))


def from_kernel(
    kernel: Arrow[MarkCat, tuple[X, A], X],
    payoffs: Numbers,
    discount: Scalar,
    sense: Sense | None,
    risk: Risk | None = None,
    read: Reader | None = None,
) -> Model[X, A]:
    """The paper's λ: the residual is the pair, and the payoff depends on nothing else."""
    require_finite(payoffs, "cost" if sense is Sense.COST else "reward", pair_places(kernel.dom))
    payoff = Affine(kernel.dom, payoffs, number(discount))
    if risk is not None:
        return _checked(at_risk(kernel, payoff, sense, risk, pair_places(kernel.dom), read))
    return _checked(optic(Mark.graph(kernel), Conv.from_affine(payoff, sense), kernel.name))


def from_outcomes(
    pairs: Ob[tuple[X, A]],
    moves: Sparse,
    payoffs: Numbers,
    ends: Positions | None,
    discount: Scalar,
    sense: Sense | None,
    name: str,
    normalise: bool,
    spelled: Callable[[tuple[X, A]], str] = pair_name,
    risk: Risk | None = None,
    lines: Positions | None = None,
) -> Model[X, A]:
    """A model from a row of outcomes for each pair, with a payoff and an ending for each entry.

    For a table, `lines` has the row that each entry came from, counted from 1, or else 0.
    """
    entries = _by_entry(moves)
    is_barred = (payoffs == -(sense or Sense.REWARD).value * np.inf) & (moves.weights != 0)
    if is_barred.any():
        legal = np.flatnonzero(moves.row_sums(is_barred) == 0)
        pairs, entries = restricted(pairs, legal), entries.take(legal)
    states, place = Pairs(pairs).states, pair_places(pairs, spelled)
    draw = distributions(entries, place, normalise)
    # Within limits, nature may pick an outcome that has no chance of its own.
    listing = entries if isinstance(risk, Intervals) and risk.limits else draw
    kept = listing.columns if listing.count < moves.count else slice(None)
    columns, payoffs = moves.columns[kept], payoffs[kept]
    what = "cost" if sense is Sense.COST else "reward"
    require_finite(payoffs, what, lambda entry: place(row_of(listing.starts, entry)))
    ends = ends[kept].copy() if ends is not None and ends[kept].any() else None

    firsts = payoffs[listing.starts[:-1]]
    if ends is None and (payoffs == np.repeat(firsts, listing.lengths)).all():
        chances = draw.recolumned(
            len(states), columns if listing is draw else moves.columns[draw.columns]
        )
        kernel = Mark.from_factors(pairs, states, factored(chances, place), name)
        read = ListedLimits(pairs, states, listing, columns, lines, place)
        return from_kernel(kernel, firsts, discount, sense, risk, read)
    if isinstance(risk, EpsteinZin):
        is_odd = payoffs != np.repeat(firsts, listing.lengths) if ends is None else ends
        raise ModelError(
            "EpsteinZin needs one reward for each pair, and no endings, unlike "
            f"{place(row_of(listing.starts, int(is_odd.argmax())))}"
        )
    if risk is not None:
        numbering, first = distinct(columns, payoffs, *([] if ends is None else [ends]))
        kinds, results = Finite[int]("Outcome", range(len(first))), columns[first]
        chances = draw.recolumned(len(first), numbering[listing.columns.searchsorted(draw.columns)])
        read = ListedLimits(pairs, states, listing, numbering, lines, place, results)
        drawn = Mark.generator(pairs, kinds, chances.canonical(), name)
        now = at_risk(drawn, Affine(pairs), sense, risk, place, read)
        paid = Affine(
            Finite[int]("Outcome", range(listing.count)), payoffs, number(discount), ends
        ).at(kinds, first)
        return _checked((now >> landing(paid, states, results, sense)).named(name))
    moves = draw.recolumned(len(states), columns)
    return drawing(pairs, states, moves, payoffs, ends, discount, sense, name)


def drawing(
    dom: Ob[A],
    cod: Ob[X],
    moves: Sparse,
    payoffs: Numbers,
    ends: Positions | None,
    discount: Scalar | Numbers,
    sense: Sense | None,
    name: str,
) -> SomeArrow:
    """The stage that draws one entry of these checked chances, and pays and ends as that does."""
    outcomes = Finite[int]("Outcome", range(moves.count))
    drawn = Mark.generator(dom, outcomes, _by_entry(moves), name)
    land = Mark.generator(outcomes, cod, Sparse(len(cod), moves.columns), "next")
    ends = ends if ends is not None and ends.any() else None
    rates = discount if isinstance(discount, np.ndarray) else number(discount)
    backward = Conv.from_affine(Affine(outcomes, payoffs, rates, ends), sense)
    step: SomeArrow = optic(drawn >> Mark.graph(land), backward, name)
    return _checked(step) if step.symbols else step


def _by_entry(matrix: Sparse) -> Sparse:
    """The same rows, with a column for each entry."""
    return matrix.recolumned(matrix.count, np.arange(matrix.count, dtype=np.int32))


class Entries(NamedTuple):
    """A table of transitions in any order, with positions in place of labels."""

    sources: Positions
    chosen: Positions
    results: Positions
    weights: Numbers
    payoffs: Numbers
    ends: Positions


def from_entries(
    states: Ob[X],
    actions: Ob[A],
    entries: Entries,
    discount: Scalar,
    sense: Sense,
    name: str,
    normalise: bool,
    origin: Callable[[int], str] = "".format,
    risk: Risk | None = None,
) -> Model[X, A]:
    """A model from a table. `origin` says where the k-th entry came from, for an error."""
    sources, chosen, *_ = entries

    def spelled(pair: tuple[X, A]) -> str:
        is_its = (sources == states.index(pair[0])) & (chosen == actions.index(pair[1]))
        where = origin(int(is_its.argmax()))
        return pair_name(pair) + where + _lookalike(states, pair[0]) + _lookalike(actions, pair[1])

    pairs, moves, payoffs, ends = by_pair(states, actions, entries, origin)
    lines = None
    if isinstance(risk, Intervals) and risk.limits:
        lines = by_pair(states, actions, entries._replace(payoffs=np.arange(len(sources)) + 1))[2]
    return from_outcomes(
        pairs, moves, payoffs, ends, discount, sense, name, normalise, spelled, risk, lines
    )


def by_pair(
    states: Ob[X], actions: Ob[A], entries: Entries, origin: Callable[[int], str] = "".format
) -> tuple[Ob[tuple[X, A]], Sparse, Numbers, Positions]:
    """The pairs that have entries, and those entries in order. Each final state gets an ending."""
    sources, chosen, results, weights, payoffs, ends = entries
    # A state with no rows is final if the process never goes on from it. It is then worth 0.
    is_final = np.bincount(sources, minlength=len(states)) == 0
    if (is_stuck := is_final[results] & ~ends & (weights != 0)).any():
        k = int(is_stuck.argmax())
        stuck, pair = states.label(results[k]), (states.label(sources[k]), actions.label(chosen[k]))
        raise ModelError(
            f"state {stuck!r}{_lookalike(states, stuck)} has no action, yet "
            f"{pair_name(pair)}{origin(k)} leads to it. "
            "Give it rows, or mark the transitions into it as terminated"
        )
    final, n_actions = np.flatnonzero(is_final), len(actions)
    columns = [sources.astype(np.int64) * n_actions + chosen, results, weights, payoffs, ends]
    if len(final):
        ones = np.ones(len(final), weights.dtype)
        rows = final * n_actions, final, ones, np.zeros(len(final), payoffs.dtype), ones == 1
        columns = list(map(np.append, columns, rows))
    if (columns[0][1:] < columns[0][:-1]).any():
        order = np.argsort(columns[0], kind="stable")
        columns = [column[order] for column in columns]
    positions, results, weights, payoffs, ends = columns
    firsts = np.flatnonzero(np.append(True, positions[1:] != positions[:-1]))
    moves = Sparse(len(states), results, np.append(firsts, len(results)), weights)
    return restricted(states @ actions, positions[firsts]), moves, payoffs, ends


def _lookalike(labels: Ob[X], label: X) -> str:
    """For an error: another label that differs from this one only in case or punctuation."""

    def letters(text: object) -> str:
        return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", str(text)).casefold()))

    if not isinstance(label, str) or not (own := letters(label)):
        return ""
    twins = (other for other in labels if other != label and letters(other) == own)
    return next((f" ({label!r} and {twin!r} are two labels)" for twin in twins), "")


def _checked(step: SomeArrow) -> Model[X, A]:
    """Preparing K now shows a float beside a symbol while the caller can still see why."""
    backup(step)
    return step
