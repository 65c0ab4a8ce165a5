"""Gymnasium both ways: an environment's table as a model, and a model as an environment.

>>> from catoptics import solve
>>> lake = from_gymnasium("FrozenLake-v1", discount=0.99)
>>> round(solve(lake).value(0), 4)
0.542
>>> simulator(lake, start=0).reset(seed=1)[0]
0
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from catoptics.core.errors import ModelError
from catoptics.core.extras import needs_extra
from catoptics.core.scalars import Scalar
from catoptics.models.finite import Transition, from_transitions
from catoptics.models.pairs import pair_name
from catoptics.models.stages import Model
from catoptics.simulation.mass import Start

if TYPE_CHECKING:
    from gymnasium import Env

    from catoptics.interop.environment import Simulator

A = TypeVar("A")
T = TypeVar("T")
X = TypeVar("X")

Numbered: TypeAlias = Mapping[int, T] | Sequence[T]
Table: TypeAlias = Numbered[Numbered[Sequence[tuple[float, int, float, bool]]]]
"""`P[state][action]` lists `(probability, next state, reward, terminated)`."""


def from_gymnasium(
    env: Env[X, A] | str | Table,
    discount: Scalar = 1,
    *,
    normalise: bool = False,
    name: str | None = None,
) -> Model[int, int]:
    """The model in the table `P` of an environment, or of the one with this id.

    The table itself serves too. A transition that terminates is an ending. A time limit is no part
    of the model.
    """
    with needs_extra("gym"):
        import gymnasium
    given: object = make(env) if isinstance(env, str) else env
    if isinstance(given, gymnasium.Env):
        title = given.spec.id if given.spec else type(given.unwrapped).__name__
        table = _table(given, title)
    elif isinstance(given, Mapping | list | tuple):
        title, table = "P", given
    else:
        raise ModelError(f"{env!r} is neither a Gymnasium environment, nor its id or its table")
    return from_transitions(_rows(table), discount, normalise=normalise, name=name or title)


def make(name: str, /, **options: object) -> Env[object, object]:
    """`gymnasium.make`, with this library's errors."""
    with needs_extra("gym"):
        import gymnasium
    settings: dict[str, Any] = options
    try:
        return gymnasium.make(name, **settings)
    except (gymnasium.error.Error, ImportError, LookupError, TypeError, ValueError) as fault:
        raise ModelError(f"Gymnasium cannot make {name}: {fault}") from fault


def _table(env: Env[X, A], title: str) -> Table:
    """`P`, if it is all that decides a step."""
    from catoptics.interop.trust import Aspect, changer

    table: Table | None = getattr(env.unwrapped, "P", None)
    if table is None:
        raise ModelError(
            f"{title} has no table of transitions (env.unwrapped.P), so there is no model to "
            "solve. A learner needs none: see catoptics.learning.train"
        )
    if getattr(env.unwrapped, "fickle_passenger", False):
        raise ModelError(f"the table of {title} leaves out its fickle passenger. Turn that off")
    if layer := changer(env, Aspect.STEP):
        raise ModelError(
            f"{layer} can change what a step does, and the table of {title} would not show it. "
            "For the model that the table describes, pass env.unwrapped.P"
        )
    return table


def _rows(table: Table) -> list[Transition[int, int]]:
    rows: list[Transition[int, int]] = []
    for state, choices in _numbered(table, "the table", "state"):
        for action, outcomes in _numbered(choices, f"state {state!r} of the table", "action"):
            try:
                for probability, result, reward, terminated in outcomes:
                    rows.append((state, action, result, probability, reward, terminated))
            except (TypeError, ValueError):
                raise ModelError(
                    f"{outcomes!r}, at {pair_name((state, action))}, is not a list of "
                    "(probability, next state, reward, terminated)"
                ) from None
    return rows


def _numbered(entries: Numbered[T], what: str, key: str) -> Iterable[tuple[int, T]]:
    if not isinstance(entries, Iterable):
        raise ModelError(f"{what} is {entries!r}, and must have an entry for each {key}")
    return entries.items() if isinstance(entries, Mapping) else enumerate(entries)


def simulator(
    step: Model[X, A],
    *,
    start: Start[X] | None = None,
    max_steps: int | None = None,
    render_mode: None = None,
) -> Simulator[X, A]:
    """A Gymnasium environment that draws the model's outcomes.

    An episode begins at `start`, or at any state with equal chance, and is truncated after
    `max_steps`. Observations and actions are positions in the environment's `states` and `actions`.
    It renders nothing, and takes `render_mode` because `gymnasium.make` passes it on.
    """
    with needs_extra("gym"):
        from catoptics.interop.environment import Simulator
    return Simulator(step, start, max_steps, render_mode)
