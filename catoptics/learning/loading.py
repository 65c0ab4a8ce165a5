"""Opening a result that `Learned.save` wrote."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Never, TypeVar, overload

from catoptics.core.errors import CatopticsError
from catoptics.effects import Learner
from catoptics.learning.errors import LearningError
from catoptics.learning.learned import Learned
from catoptics.learning.saving import Path, read
from catoptics.learning.training import Training, Untyped

if TYPE_CHECKING:
    from gymnasium import Env

    from catoptics.interop.environment import Simulator

A = TypeVar("A")
B = TypeVar("B")
M = TypeVar("M")
X = TypeVar("X")


@overload
def load(  # type: ignore[overload-overlap]
    path: Path,
    learner: Learner[M, Never, object],
    env: Simulator[X, A],
    *,
    abstraction: Callable[[X], object] | None = None,
) -> Learned[M, X, A]: ...
@overload
def load(  # type: ignore[overload-overlap]
    path: Path,
    learner: Learner[M, Never, A],
    env: Simulator[X, A],
    *,
    abstraction: Callable[[X], object] | None = None,
) -> Learned[M, X, A]: ...
@overload
def load(
    path: Path,
    learner: Learner[M, Never, object] | Learner[M, Never, int],
    env: Env[X, B],
    *,
    abstraction: Callable[[X], object] | None = None,
) -> Learned[M, X, int]: ...
def load(
    path: Path, learner: object, env: object, *, abstraction: Callable[[X], object] | None = None
) -> Untyped:
    """The result that `learned.save(path)` wrote, to act with or to resume.

    The file holds no code, so give the learner, the environment and any abstraction again. The
    environment takes no step.
    """
    document, arrays = read(path)
    learned = Training(learner, env, 0, None, abstraction).learned
    try:
        learned._restore(path, document, arrays)
    except CatopticsError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as fault:
        raise LearningError(f"{path} is damaged, or does not fit {learner!r}") from fault
    return learned
