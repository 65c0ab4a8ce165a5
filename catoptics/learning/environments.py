"""A Gymnasium environment as H_E, and an abstraction of it as H_I.

A learner sees a simulator in its model's own labels. It sees any other environment in Gymnasium's
integers, with arrays and dictionaries frozen into tuples.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from itertools import compress, pairwise
from operator import index, itemgetter
from typing import TYPE_CHECKING, Any, Generic, Never, TypeAlias, TypeVar

import numpy as np

from catoptics.core.extras import needs_extra
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob
from catoptics.effects import Do, EnvironmentOps, Handler, Observe, Op
from catoptics.learning.errors import LearningError
from catoptics.learning.observations import frozen, is_discrete, outline_of, require_finite
from catoptics.learning.protocols import Task
from catoptics.learning.table import unhashable
from catoptics.learning.watching import simulator_in, watched_step
from catoptics.models.pairs import Pairs

if TYPE_CHECKING:
    from gymnasium import Env
    from numpy.typing import NDArray

A = TypeVar("A")
S = TypeVar("S")
X = TypeVar("X")

Seen: TypeAlias = tuple[X, Sequence[A], float, bool, bool]
"""An observation, its legal actions, the last reward, and `terminated` and `truncated`."""


_MASKS_KEPT = 2048


class Reset(Op[None]):
    """Begin an episode."""

    __slots__ = ()


def checked(env: object) -> Env[object, object]:
    """A Gymnasium environment. Its observations and actions are checked as they are met."""
    with needs_extra("gym"):
        from gymnasium import Env
    if not isinstance(env, Env):
        raise LearningError(
            f"{env!r} is not a Gymnasium environment. Make one with gymnasium.make(name), "
            "or from a model with simulator(model, start=...)"
        )
    for space in "observation_space", "action_space":
        if not hasattr(env, space):
            raise LearningError(f"{env} has no {space}, which every environment must set")
    return env


class Interface(Generic[X, S, A]):
    """What a learner is shown of an environment. It does not hold the environment itself."""

    generalises = False
    """Whether the learner takes observations as they are, so that they need not be few."""
    is_masked = False
    """Whether a mask has ever ruled an action out."""

    def __init__(
        self, env: Env[object, object], abstraction: Callable[[X], S] | None, generalises: bool
    ) -> None:
        simulator = simulator_in(env)
        from gymnasium.spaces import Dict, Discrete

        space, choices = env.observation_space, env.action_space
        if not isinstance(choices, Discrete):
            raise LearningError(
                f"the actions {choices} are not Discrete. "
                "Wrap the environment so that they are, as with gymnasium.wrappers.DiscretizeAction"
            )
        if abstraction is None and not generalises and not is_discrete(space):
            raise LearningError(
                f"the observations {space} are continuous, and a table has no row "
                "for each. Give abstraction=, a function from an observation to a hashable state, "
                "or give the learner features=Tiles(env.observation_space)"
            )
        if abstraction is not None:
            if not callable(abstraction):
                raise LearningError(f"an abstraction is a function, not {abstraction!r}")
            require_function(abstraction, "an abstraction", "one observation")
        self.abstraction, self.space, self.generalises = abstraction, space, generalises
        self.codes = range(int(choices.start), int(choices.start) + int(choices.n))
        self.pairs: Pairs[object, Any] | None = Pairs.of(simulator.model) if simulator else None
        self.actions: tuple[Any, ...] = tuple(simulator.actions if simulator else self.codes)
        self.sign = simulator.model.sign if simulator else 1
        self.shows_mask = isinstance(space, Dict) and "action_mask" in space.spaces
        is_key = abstraction is None and not generalises
        self.read: Callable[[Any], Any] | None = (
            index if isinstance(space, Discrete) else frozen if is_key else None
        )
        """An observation as a key. There is none where they may be too many to keep."""
        self.legal_at: dict[X, Sequence[A]] = {}
        """The last mask at each such key."""
        self.legal_in: dict[Any, Sequence[A]] = self.legal_at if abstraction is None else {}
        """The last mask in each state that the learner was shown."""

    def viewer(self) -> Callable[[Seen[X, A]], tuple[S, Sequence[A]]]:
        """H_I's view, which abstracts each observation once however often it is asked."""
        abstraction, legal_in = self.abstraction, self.legal_in
        if abstraction is None:
            return itemgetter(0, 1)
        is_kept = not self.generalises
        last: Seen[X, A] | None = None
        shown: tuple[S, Sequence[A]]

        def view(seen: Seen[X, A]) -> tuple[S, Sequence[A]]:
            nonlocal last, shown
            if seen is not last:
                state, actions = shown = abstraction(seen[0]), seen[1]
                last = seen
                try:
                    if actions and is_kept:
                        legal_in[state] = actions
                except TypeError:
                    raise unhashable(state) from None
            return shown

        return view

    def situation(self, observation: X) -> tuple[S, Sequence[A]]:
        """The learner's state, and the actions that the model and the nearest known mask allow."""
        key: Any = observation
        if self.pairs:
            legal = self._legal_in_model[self.pairs.states.index(key)]
            masked = self.legal_at.get(key, legal)
            return self._state(key), tuple(a for a in legal if a in masked) or legal
        if self.read and key not in self.space:
            raise LearningError(f"{observation!r} is not one of the observations {self.space}")
        own = self.allowed_by(key["action_mask"]) if self.shows_mask else None
        if self.read:
            key = self.read(key)
            own = own or self.legal_at.get(key)
        elif self.generalises and self.abstraction is None:
            require_finite(key)
        state = self._state(key)
        if self.generalises:  # No actions means that they are unknown.
            return state, own or (() if self.is_masked and not self.read else self.actions)
        return state, own or self.legal_in.get(state, self.actions)

    def task(self, steps: int) -> Task[S, A]:
        """What a learner that generalises is told."""
        from gymnasium.spaces import flatdim

        is_flat = self.abstraction is None and self.space.is_np_flattenable
        size = flatdim(self.space) if is_flat else None
        return Task(self.space, self.actions, self.vector, size, steps)

    def vector(self, state: S) -> NDArray[np.float64]:
        """A state as a new flat array."""
        numbers: object = (
            self.pairs.states.index(state) if self.pairs and not self.abstraction else state
        )
        try:
            vector = np.array(self._flatten(numbers), float).ravel()
        except (IndexError, KeyError, TypeError, ValueError):
            raise LearningError(f"the state {state!r} is not an array of numbers") from None
        require_finite(vector)
        return vector

    @cached_property
    def _flatten(self) -> Callable[[Any], object]:
        from gymnasium.spaces import Box, flatten

        is_numbers = self.abstraction or isinstance(self.space, Box)
        return np.asarray if is_numbers else partial(flatten, self.space)

    def _state(self, key: Any) -> Any:
        return key if self.abstraction is None else self.abstraction(key)

    @cached_property
    def _legal_in_model(self) -> list[tuple[A, ...]]:
        assert self.pairs
        return legal_actions(self.pairs)

    def allowed_by(self, mask: Sequence[int] | NDArray[np.int8]) -> Sequence[A]:
        bits = np.array(mask, object)  # A ragged list then has the wrong shape or wrong entries.
        is_binary = all(np.isscalar(bit) and bit in (0, 1) for bit in bits.flat)
        if bits.shape != (len(self.actions),) or not is_binary or np.ma.is_masked(mask):
            raise LearningError(
                f"the action mask {mask!r} is not a 0 or 1 for each of {len(self.actions)} actions"
            )
        return tuple(compress(self.actions, mask))

    @property
    def labels(self) -> dict[str, Ob[object]]:
        return {"state": self.pairs.states, "action": self.pairs.actions} if self.pairs else {}

    def outline(self) -> list[object]:
        """What a saved result must have in common with the environment that it is loaded for."""
        return [outline_of(self.space), list(self.actions), list(self.labels.get("state", ()))]

    def continues(self, earlier: Interface[X, S, A]) -> None:
        """Take over what an earlier run saw, which must be of the same states and actions."""
        ours, theirs = (
            (it.space, it.actions, it.pairs and it.pairs.states) for it in (self, earlier)
        )
        if ours != theirs:
            raise LearningError("resume= was learned with other observations or other actions")
        if self.abstraction is not None and earlier.abstraction is None:
            raise LearningError("resume= was learned with no abstraction, so its states are others")
        self.is_masked = earlier.is_masked
        self.legal_at.update(earlier.legal_at)
        self.legal_in.update(earlier.legal_in)


def legal_actions(pairs: Pairs[X, A]) -> list[tuple[A, ...]]:
    """Those of each state of a model, in order."""
    actions = tuple(pairs.actions_at(np.arange(pairs.n_rows)))
    return [actions[first:last] for first, last in pairwise(pairs.starts.tolist())]


def gym_handler(
    env: Env[object, object], interface: Interface[X, S, A], seed: int | None
) -> Handler[EnvironmentOps[Seen[X, A], A] | Reset, Never]:
    """H_E. A state in which the episode has terminated shows no legal action."""
    read = list(interface.pairs.states).__getitem__ if interface.pairs else interface.read
    seen: Any = None
    code_of = dict(zip(interface.actions, interface.codes, strict=True))
    step = watched_step(env, is_masked=lambda: len(seen[1]) < len(code_of))
    ask = env.get_wrapper_attr("action_masks") if env.has_wrapper_attr("action_masks") else None
    shows_mask, legal_at = interface.shows_mask, interface.legal_at
    is_raw = interface.generalises and not read and interface.abstraction is None
    is_table = not interface.generalises
    known: dict[object, Sequence[A]] = {}

    def reset(_: Reset) -> None:
        nonlocal seed
        match env.reset(seed=seed):
            case observation, info if isinstance(info, Mapping):
                seed = None
                see((observation, 0.0, False, False, info))
            case result:
                raise LearningError(f"a reset of {env} gave {result!r}, not (observation, info)")

    def see(result: Any) -> None:
        nonlocal seen
        try:
            observation, reward, terminated, truncated, info = result
            key, reward = read(observation) if read else observation, float(reward)
            terminated, truncated = not not terminated, not not truncated  # noqa: SIM208
            mask = info.get("action_mask")
        except (AttributeError, TypeError, ValueError):
            raise LearningError(
                f"{env} gave {result!r}, which is not (an observation of {interface.space}, "
                "a number as reward, terminated, truncated, info)"
            ) from None
        if is_raw:
            require_finite(key)
        if terminated:
            actions: Sequence[A] = ()
        else:
            if ask or shows_mask:
                mask = ask() if ask else observation.get("action_mask")
            if mask is None:
                actions = interface.actions
            else:
                bits = mask.tobytes() if type(mask) is np.ndarray else _spelled(mask)
                try:
                    actions = known[bits]
                except KeyError:
                    if len(known) == _MASKS_KEPT:
                        known.clear()
                    actions = known[bits] = interface.allowed_by(mask)
                    interface.is_masked |= len(actions) < len(code_of)
            if read and actions and (is_table or mask is not None):
                legal_at[key] = actions
        seen = key, actions, reward, terminated, truncated

    do = Do[A].answer(lambda op: see(step(code_of[op.action])))
    return Reset.answer(reset) | do | Observe[Seen[X, A]].answer(lambda _: seen)


def _spelled(mask: object) -> object:
    """A mask that is no plain array, as a key. One that is malformed matches no other."""
    try:
        return object() if np.ma.is_masked(mask) else np.asarray(mask).tobytes()
    except ValueError:
        return object()
