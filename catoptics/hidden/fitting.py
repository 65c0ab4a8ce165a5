"""Expectation maximisation: smooth under the present model, and fit the next one to that."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, Literal, TypeAlias, TypeVar, get_args, overload

from catoptics.categories.gauss import GaussCat
from catoptics.categories.mark import Mark, MarkCat
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import ConvergenceError, ModelError
from catoptics.core.finite import Unit
from catoptics.core.progress import Progress
from catoptics.core.scalars import require_count, require_tolerance
from catoptics.hidden.chains import fitting as chains
from catoptics.hidden.chains.inference import FloatChain
from catoptics.hidden.inference import Series
from catoptics.hidden.kalman import fitting as kalman
from catoptics.hidden.kalman.inference import FloatKalman
from catoptics.hidden.records import Emissions, Normals, Record, of_sequences

C = TypeVar("C")
E = TypeVar("E", FloatChain[object], FloatKalman[object])
O = TypeVar("O")
S = TypeVar("S")
X = TypeVar("X")

Part: TypeAlias = Literal["move", "sense", "start", "move.mean", "sense.mean", "start.mean"]


@dataclass(frozen=True, eq=False, repr=False)
class MaximumLikelihood(Generic[C, X, S]):
    """A fitted model, whose parts `infer` takes. It is at best a local maximum."""

    move: Arrow[C, X, X]
    sense: S
    start: Arrow[C, Unit, X]
    log_likelihoods: list[float]
    """That of the given model, and of each one after it. The last is this one's."""
    converged: bool
    """Whether the last iteration gained no more than `tol`. That is no bound on what is left."""

    def __repr__(self) -> str:
        ending = "" if self.converged else ", not converged"
        return (
            f"<fit on {self.start.cod}: log-likelihood {self.log_likelihoods[-1]:.6g} after "
            f"{len(self.log_likelihoods) - 1:,} iterations{ending}>"
        )


@overload
def fit(  # type: ignore[overload-overlap]
    move: Arrow[C, X, X],
    sense: Arrow[C, X, O],
    sequences: Iterable[Series[O]],
    *,
    start: Arrow[C, Unit, X],
    hold: Part | Collection[Part] = (),
    tol: float = 1e-6,
    max_iterations: int = 1000,
) -> MaximumLikelihood[C, X, Arrow[C, X, O]]: ...
@overload
def fit(
    move: Arrow[MarkCat, X, X],
    sense: Normals[X, O],
    sequences: Iterable[Series[object]],
    *,
    start: Arrow[MarkCat, Unit, X],
    hold: Part | Collection[Part] = (),
    tol: float = 1e-6,
    max_iterations: int = 1000,
) -> MaximumLikelihood[MarkCat, X, dict[X, Arrow[GaussCat, Unit, O]]]: ...
def fit(
    move: object,
    sense: object,
    sequences: object,
    *,
    start: SomeArrow,
    hold: Part | Collection[Part] = (),
    tol: float = 1e-6,
    max_iterations: int = 1000,
) -> object:
    """Improve a model until an iteration adds no more than `tol` to the sequences' log-likelihood.

    `hold` names the parts to keep. Holding the mean of a normal part fits only its noise. A chance
    that is 0 stays 0. The result is in floats.

    >>> from catoptics import Finite, I
    >>> Coin = Finite[str]("Coin", "HT")
    >>> toss = Mark.from_matrix(Coin, Coin, [[0.5, 0.5], [0.5, 0.5]])
    >>> first = Mark.from_matrix(I, Coin, [[0.5, 0.5]])
    >>> fit(toss, Mark.id(Coin), ["HHHT", "THH"], start=first).move("H")
    {'H': 0.75, 'T': 0.25}
    """
    tol = require_tolerance(tol, "tol")
    require_count(max_iterations, "max_iterations", 1)
    record = of_sequences(move, sense, sequences, start)
    held = _held(hold, record)
    if start.category == Mark:
        return _settled(_models(record, FloatChain, chains.maximised, held), tol, max_iterations)
    return _settled(_models(record, FloatKalman, kalman.maximised, held), tol, max_iterations)


def _models(
    record: Record[C, object],
    expect: Callable[[Record[C, object]], E],
    maximise: Callable[[Record[C, object], E, Collection[str]], Record[C, object]],
    hold: Collection[str],
) -> Iterator[tuple[Record[C, object], float]]:
    while True:
        expected = expect(record)
        yield record, float(expected.log_likelihood)
        record = maximise(record, expected, hold)


def _settled(
    models: Iterator[tuple[Record[C, X], float]], tol: float, max_iterations: int
) -> MaximumLikelihood[C, X, object]:
    record, first = next(models)
    logs, converged = [first], False
    with Progress("Fitting") as progress:
        while not converged and len(logs) <= max_iterations:
            try:
                better, value = next(models)
            except ModelError as fault:
                raise _degenerate(str(fault), _result(record, logs, False)) from None
            # No iteration lowers the likelihood, until rounding is all that is left of some noise.
            if value < logs[-1] - 1e-8 * (abs(value) + len(record.seen)):
                raise _degenerate("a noise has shrunk to nothing", _result(record, logs, False))
            record, converged = better, value - logs[-1] <= tol
            logs.append(value)
            progress.advance(log_likelihood=value)
    return _result(record, logs, converged)


def _result(
    record: Record[C, X], logs: list[float], converged: bool
) -> MaximumLikelihood[C, X, object]:
    [move], [sense], start = record.moves.distinct, record.senses.distinct, record.start
    if isinstance(sense, Emissions):
        return MaximumLikelihood(
            move, dict(zip(start.cod, sense.normals, strict=True)), start, logs, converged
        )
    return MaximumLikelihood(move, sense, start, logs, converged)


def _degenerate(cause: str, best: MaximumLikelihood[C, X, S]) -> ConvergenceError:
    return ConvergenceError(
        f"The fit matches some observations exactly, so its likelihood has no maximum: {cause}. "
        "Name that part in hold=, or begin from another model. The last sound one is this "
        "error's .best",
        best,
    )


def _held(hold: object, record: Record[C, X]) -> list[str]:
    given = list(hold) if isinstance(hold, Iterable) and not isinstance(hold, str) else [hold]
    parts = list(get_args(Part))
    if record.start.category == Mark:
        parts[3:] = ["sense.mean"] * isinstance(record.senses.distinct[0], Emissions)
    if strangers := [name for name in given if name not in parts]:
        raise ModelError(f"in this model hold may name {parts}, and not {strangers[0]!r}")
    return list(map(str, given))
