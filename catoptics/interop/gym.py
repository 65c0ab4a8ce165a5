"""Gymnasium both ways: an environment's table as a model, and a model as an environment.

>>> from catoptics import solve
>>> lake = from_gymnasium("FrozenLake-v1", discount=0.99)
>>> round(solve(lake).value(0), 4)
0.542
>>> simulator(lake, start=0).reset(seed=1)[0]
0
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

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
X = TypeVar("X")


def from_gymnasium(
    env: Env[X, A] | str, discount: Scalar = 1, *, normalise: bool = False, name: str | None = None
) -> Model[int, int]:
    """The model in the table `P` of an environment, or of the one with this id.

    A transition that terminates is an ending. A time limit is no part of the model.
    """
    with needs_extra("gym"):
        import gymnasium
    made: Any = make(env) if isinstance(env, str) else env
    if not isinstance(made, gymnasium.Env):
        raise ModelError(f"{env!r} is neither a Gymnasium environment nor the id of one")
    title = made.spec.id if made.spec else type(made.unwrapped).__name__
    return from_transitions(
        _rows(_table(made, title)), discount, normalise=normalise, name=name or title
    )


def make(name: str, /, **options: object) -> Env[object, object]:
    """`gymnasium.make`, with this library's errors."""
    with needs_extra("gym"):
        import gymnasium
    settings: dict[str, Any] = options
    try:
        return gymnasium.make(name, **settings)
    except (gymnasium.error.Error, ImportError, LookupError, TypeError, ValueError) as fault:
        raise ModelError(f"Gymnasium cannot make {name}: {fault}") from fault


def _table(env: Any, title: str) -> Any:
    """`P`, if it is all that decides a step."""
    from gymnasium import Wrapper, wrappers

    onlookers = (
        wrappers.TimeLimit,
        wrappers.OrderEnforcing,
        wrappers.PassiveEnvChecker,
        wrappers.Autoreset,
        wrappers.RecordEpisodeStatistics,
        wrappers.RecordVideo,
        wrappers.RenderCollection,
        wrappers.HumanRendering,
    )
    if not hasattr(env.unwrapped, "P"):
        raise ModelError(
            f"{title} has no table of transitions (env.unwrapped.P), so there is no model to "
            "solve. A learner needs none: see catoptics.learning.train"
        )
    while isinstance(env, Wrapper):
        if not isinstance(env, onlookers) and type(env).step is not Wrapper.step:
            raise ModelError(
                f"the wrapper {type(env).__name__} may change what a step of {title} does, and "
                "the table would not show it. For the model without it, pass env.unwrapped"
            )
        env = env.env
    if getattr(env, "fickle_passenger", False):
        raise ModelError(f"the table of {title} leaves out its fickle passenger. Turn that off")
    return env.P


def _rows(table: Any) -> list[Transition[int, int]]:
    rows: list[Transition[int, int]] = []
    for state, choices in _numbered(table):
        for action, outcomes in _numbered(choices):
            try:
                for probability, result, reward, terminated in outcomes:
                    rows.append((state, action, result, probability, reward, terminated))
            except (TypeError, ValueError):
                raise ModelError(
                    f"{outcomes!r}, at {pair_name((state, action))}, is not a list of "
                    "(probability, next state, reward, terminated)"
                ) from None
    return rows


def _numbered(table: Any) -> Iterable[tuple[Any, Any]]:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def simulator(
    step: Model[X, A], *, start: Start[X] | None = None, max_steps: int | None = None
) -> Simulator[X, A]:
    """A Gymnasium environment that draws the model's outcomes.

    An episode begins at `start`, or at any state with equal chance, and is truncated after
    `max_steps`. Observations and actions are positions in the environment's `states` and `actions`.
    """
    with needs_extra("gym"):
        from catoptics.interop.environment import Simulator
    return Simulator(step, start, max_steps)
