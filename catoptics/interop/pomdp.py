"""Reading a partially observed model in Cassandra's `.pomdp` format."""

import gzip
import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from catoptics.categories.affine import check_discount
from catoptics.categories.mark import Distribution, Mark
from catoptics.categories.stochastic import distributions
from catoptics.core.arrows import Sense
from catoptics.core.errors import ModelError
from catoptics.core.finite import Finite
from catoptics.core.scalars import Positions, Real, Scalar
from catoptics.core.tables import constant
from catoptics.interop.cassandra import Label, Statements
from catoptics.interop.files import File, opened
from catoptics.interop.rules import ENTRIES
from catoptics.models.outcomes import from_outcomes
from catoptics.models.stages import Stage, stage
from catoptics.numerics.sparse import Sparse

_MISS = 1e-5
"""How far from 1 any row may sum. Published files miss it by nearly this much."""

FileModel: TypeAlias = Stage[tuple[Label, Label], Any]
"""Only the file says whether it ends in a state, or in a state and an observation."""


@dataclass(frozen=True)
class PomdpFile:
    step: FileModel
    """An optic `(State @ Action, R) -> (State @ Observation, R)`, or a plain model."""
    start: Distribution[Label]
    discount: Real
    has_observations: bool


def read_pomdp(
    file: File,
    discount: Scalar | None = None,
    *,
    normalise: bool = False,
    encoding: str | None = None,
) -> PomdpFile:
    """The model and the start belief of a `.pomdp` file, which may be compressed as `.gz`.

    A file that declares no observations gives a plain model. `discount` replaces the file's. With
    `normalise=True`, each row of probabilities is divided by its sum.
    """
    name = Path(file).name if isinstance(file, str | os.PathLike) else "the file"
    said = Statements(_text(file, name, encoding), name)
    if discount is None and said.discount is None:
        raise ModelError(f"{name} has no discount. Add a line such as 'discount: 0.95'")
    rate: Real = constant(said.discount if discount is None else discount, "the discount")
    check_discount(rate)
    step = _model(said, rate, normalise, name.partition(".")[0] or "step")
    states, (chosen, chances) = said.sets["states"], said.start()
    row = Sparse.of_rows(states.size, np.array([len(chosen)]), chosen, chances)
    where = said.declared.get("start")
    row = distributions(_rounded(row), lambda _: f"the start ({said.place(where)})", normalise)
    start = Distribution(zip(states.labels(row.columns), row.weights.tolist(), strict=True))
    return PomdpFile(step, start, rate, "observations" in said.sets)


def _text(file: File, name: str, encoding: str | None) -> str:
    try:
        if isinstance(file, str | os.PathLike) and name.lower().endswith(".gz"):
            return gzip.decompress(Path(file).read_bytes()).decode(encoding or "utf-8")
        with opened(file, encoding) as text:
            return text.read()
    except (UnicodeError, LookupError) as fault:
        raise ModelError(
            f"{name} cannot be read as text: {fault}. Name its encoding, such as cp1252"
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as fault:
        raise ModelError(f"{name} is damaged: {fault}") from None


def _model(said: Statements, discount: Real, normalise: bool, name: str) -> FileModel:
    states, actions, rewards = said.sets["states"], said.sets["actions"], said.tables["R"]
    by_action = _kernel(said, "T", normalise)
    sources, chosen = np.divmod(np.arange(by_action.shape[0]), actions.size)
    moves = by_action.take(chosen * states.size + sources)
    places = np.stack([chosen[moves.rows], sources[moves.rows], moves.columns])

    def plain(places: Positions) -> FileModel:
        payoffs, pairs = rewards.at(places), states @ actions
        return from_outcomes(pairs, moves, payoffs, None, discount, said.sense, name, False)

    if (observations := said.sets.get("observations")) is None:
        return plain(places)
    sights = _kernel(said, "O", normalise)
    if not rewards.names(3):
        sense = Mark.generator(actions @ states, observations, sights, "sense")
        from catoptics.hidden import observed  # Here, since it loads Numba.

        return observed(plain(np.vstack([places, np.zeros(moves.count, int)])), sense)
    # The reward depends on the observation, so the two are drawn together.
    rows = places[0] * states.size + places[2]
    ENTRIES.check(sights.lengths[rows].sum(), f"Listing the outcomes of {name}")
    seen = sights.take(rows)
    places = np.vstack([places[:, seen.rows], seen.columns])
    outcomes, ends = Finite[int]("Outcome", range(seen.count)), states @ observations
    weights = moves.weights[seen.rows] * seen.weights
    draw = Sparse(seen.count, np.arange(seen.count), seen.starts[moves.starts], weights)
    land = Sparse(len(ends), places[2] * observations.size + places[3])
    landed, paid = Mark.generator(outcomes, ends, land, "next"), rewards.at(places)
    is_cost = said.sense is Sense.COST
    pay = stage(landed, 0 if is_cost else paid, discount, cost=paid if is_cost else None)
    return stage(Mark.generator(states @ actions, outcomes, draw, name)) >> pay


def _kernel(said: Statements, kind: str, normalise: bool) -> Sparse:
    """The checked probabilities of `T:` or `O:`, with a row for each action and state."""
    table, pairs = said.tables[kind], said.sets["actions"] @ said.sets["states"]
    (actions, states, columns), weights = table.entries()

    def place(row: int) -> str:
        action, state = pairs.label(row)
        origin = table.origin(divmod(row, table.shape[1]))
        return f"'{kind}: {action} : {state}' ({said.place(origin)})"

    rows, lengths = np.unique(actions * table.shape[1] + states, return_counts=True)
    if len(rows) < len(pairs):
        missing = int(np.append(rows != np.arange(len(rows)), True).argmax())
        raise ModelError(f"there are no probabilities at {place(missing)}")
    matrix = Sparse.of_rows(table.shape[2], lengths, columns, weights)
    return distributions(_rounded(matrix), place, normalise)


def _rounded(matrix: Sparse) -> Sparse:
    sums = matrix.row_sums(matrix.weights)
    scales = np.where(abs(sums - 1) <= _MISS, sums, 1)
    return matrix.reweighted(matrix.weights / scales.repeat(matrix.lengths))
