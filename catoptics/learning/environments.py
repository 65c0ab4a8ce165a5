"""A Gymnasium environment as H_E, and an abstraction of it as H_I.

A learner sees a simulator in its model's own labels. It sees any other environment in Gymnasium's
integers, with arrays and dictionaries frozen into tuples.

>>> frozen({"goal": np.array([3, 1]), "carrying": np.int64(0)})
(('carrying', 0), ('goal', (3, 1)))
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import compress, pairwise
from typing import TYPE_CHECKING, Any, Generic, Never, TypeAlias, TypeVar

import numpy as np

from catoptics.core.arrows import Sense
from catoptics.core.extras import needs_extra
from catoptics.dp.pairs import Pairs
from catoptics.effects import Do, EnvironmentOps, Handler, Observe, Op
from catoptics.learning.errors import LearningError
from catoptics.learning.table import unhashable

if TYPE_CHECKING:
    from catoptics.interop.environment import Simulator

A = TypeVar("A")
S = TypeVar("S")
X = TypeVar("X")

Seen: TypeAlias = tuple[X, Sequence[A], float, bool, bool]
"""An observation, its legal actions, the last reward, and `terminated` and `truncated`."""


class Reset(Op[None]):
    """Begin an episode."""

    __slots__ = ()


def simulator_in(env: Any) -> Simulator[Any, Any] | None:
    """The simulator that `env` is, or wraps without changing its observations or actions."""
    with needs_extra("gym"):
        from gymnasium import ActionWrapper, Env, ObservationWrapper, Wrapper

        from catoptics.interop.environment import Simulator
    if not isinstance(env, Env):
        raise LearningError(
            f"{env!r} is not a Gymnasium environment. Make one with gymnasium.make(name), "
            "or from a model with simulator(model, start=...)"
        )
    inner: Any = env
    while isinstance(inner, Wrapper) and not isinstance(inner, ActionWrapper | ObservationWrapper):
        inner = inner.env
    if not isinstance(inner, Simulator):
        return None
    is_unchanged = inner.observation_space is env.observation_space
    return inner if is_unchanged and inner.action_space is env.action_space else None


class Interface(Generic[X, S, A]):
    """What a learner is shown of an environment. It does not hold the environment itself."""

    def __init__(self, env: Any, abstraction: Callable[[X], S] | None) -> None:
        simulator = simulator_in(env)
        from gymnasium.spaces import Discrete

        if not isinstance(env.action_space, Discrete):
            raise LearningError(
                f"the actions {env.action_space} are not Discrete. "
                "Wrap the environment so that they are, as with gymnasium.wrappers.DiscretizeAction"
            )
        if abstraction is None and not _is_discrete(env.observation_space):
            raise LearningError(
                f"the observations {env.observation_space} are continuous, and a table has no row "
                "for each. Give abstraction=, a function from an observation to a hashable state"
            )
        if abstraction is not None and not callable(abstraction):
            raise LearningError(f"an abstraction is a function, not {abstraction!r}")
        self.abstraction, self.space = abstraction, env.observation_space
        self.codes = range(env.action_space.start, env.action_space.start + env.action_space.n)
        self.pairs = Pairs.of(simulator.model) if simulator else None
        self.actions: tuple[Any, ...] = tuple(simulator.actions if simulator else self.codes)
        self.sign = -1 if simulator and simulator.model.sense is Sense.COST else 1
        plain = _same if simulator else int if isinstance(self.space, Discrete) else frozen
        self.state_of: Callable[[Any], Any] = abstraction or plain
        self.last_legal: dict[S, Sequence[A]] = {}

    def viewer(self) -> Callable[[Seen[X, A]], tuple[S, Sequence[A]]]:
        """H_I's view, which abstracts each observation once however often it is asked."""
        state_of, last_legal = self.state_of, self.last_legal
        last: Any = None
        shown: Any = None

        def view(seen: Seen[X, A]) -> tuple[S, Sequence[A]]:
            nonlocal last, shown
            if seen is not last:
                state, actions = shown = state_of(seen[0]), seen[1]
                last = seen
                try:
                    if actions:
                        last_legal[state] = actions
                except TypeError:
                    raise unhashable(state) from None
            return shown  # type: ignore[no-any-return]

        return view

    def situation(self, observation: X) -> tuple[S, Sequence[A]]:
        """The abstract state, and its legal actions by the model or else by the last mask seen."""
        if self.pairs:
            at = self.pairs.states.index(observation)
            return self.state_of(observation), self._legal_in_model[at]
        if self.abstraction is None and observation not in self.space:
            raise LearningError(f"{observation!r} is not one of the observations {self.space}")
        state = self.state_of(observation)
        return state, self.last_legal.get(state, self.actions)

    @cached_property
    def _legal_in_model(self) -> list[tuple[A, ...]]:
        assert self.pairs
        return legal_actions(self.pairs)

    def continues(self, earlier: Interface[X, S, A]) -> None:
        """Take over what an earlier run saw, which must be of the same states and actions."""
        ours, theirs = (
            (it.space, it.actions, it.pairs and it.pairs.states) for it in (self, earlier)
        )
        if ours != theirs:
            raise LearningError("resume= was learned with other observations or other actions")
        self.last_legal.update(earlier.last_legal)


def legal_actions(pairs: Pairs[X, A]) -> list[tuple[A, ...]]:
    """Those of each state of a model, in order."""
    actions = tuple(pairs.actions_at(np.arange(pairs.n_rows)))
    return [actions[first:last] for first, last in pairwise(pairs.starts.tolist())]


def gym_handler(
    env: Any, interface: Interface[X, S, A], seed: int | None
) -> Handler[EnvironmentOps[Seen[X, A], A] | Reset, Never]:
    """H_E. A state in which the episode has terminated shows no legal action."""
    labels = list(interface.pairs.states) if interface.pairs else None
    code_of = dict(zip(interface.actions, interface.codes, strict=True))
    legal, step = _mask_reader(env, interface.actions), env.step
    seen: Any = None

    def reset(_: Reset) -> None:
        nonlocal seen, seed
        observation, info = env.reset(seed=seed)
        seed = None
        seen = labels[observation] if labels else observation, legal(info), 0.0, False, False

    def do(op: Do[A]) -> None:
        nonlocal seen
        result = step(code_of[op.action])
        try:
            observation, reward, terminated, truncated, info = result
            reward = float(reward)
        except (TypeError, ValueError):
            raise LearningError(
                f"a step of {env} gave {result!r}, which is not "
                "(observation, a number as reward, terminated, truncated, info)"
            ) from None
        actions = () if terminated else legal(info)
        seen = (
            labels[observation] if labels else observation,
            actions,
            reward,
            terminated,
            truncated,
        )

    return Reset.answer(reset) | Do[A].answer(do) | Observe[Any].answer(lambda _: seen)


def _mask_reader(env: Any, actions: tuple[A, ...]) -> Callable[[Any], Sequence[A]]:
    """The legal actions, by `info["action_mask"]` or by the environment's `action_masks()`."""
    ask = env.get_wrapper_attr("action_masks") if env.has_wrapper_attr("action_masks") else None
    known: dict[object, Sequence[A]] = {}

    def legal(info: Any) -> Sequence[A]:
        mask = ask() if ask else info.get("action_mask")
        if mask is None:
            return actions
        key = (mask if type(mask) is np.ndarray else np.asarray(mask)).tobytes()
        if key not in known:
            if np.shape(mask) != (len(actions),) or not np.isin(mask, (0, 1)).all():
                raise LearningError(
                    f"the action mask {mask!r} is not a 0 or 1 for each of {len(actions)} actions"
                )
            known[key] = tuple(compress(actions, mask))
        return known[key]

    return legal


def _is_discrete(space: Any) -> bool:
    from gymnasium import spaces

    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = space.values() if isinstance(space, spaces.Dict) else space.spaces
        return all(map(_is_discrete, parts))
    return space.dtype is not None and space.dtype.kind in "biuU"


def frozen(observation: object) -> object:
    """An observation as a hashable value."""
    if isinstance(observation, np.ndarray | np.generic):
        observation = observation.tolist()
    if isinstance(observation, tuple | list):
        return tuple(map(frozen, observation))
    if isinstance(observation, Mapping):
        return tuple((key, frozen(observation[key])) for key in sorted(observation))
    return observation


def _same(label: X) -> X:
    return label
