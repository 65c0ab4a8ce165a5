"""A finite model as a Gymnasium environment. Importing this module needs Gymnasium."""

from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from numbers import Integral
from typing import Generic, TypeAlias, TypeVar

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import NDArray

from catoptics.categories.mark import Distribution
from catoptics.core.arrows import Sense
from catoptics.core.errors import ModelError
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob
from catoptics.core.scalars import require_count
from catoptics.models.lifting import over_mark
from catoptics.models.pairs import Pairs, check_model
from catoptics.models.stages import Model
from catoptics.simulation.draws import thresholds
from catoptics.simulation.legs import (
    pair_positions,
    require_numbers,
)
from catoptics.simulation.mass import Start, starting
from catoptics.simulation.stepper import Stepper

A = TypeVar("A")
X = TypeVar("X")

Info: TypeAlias = dict[str, object]


class Simulator(gymnasium.Env[int, int], Generic[X, A]):
    """Observations are positions in `states`, and actions are positions in `actions`.

    `info["action_mask"]` marks the legal actions, and any other raises. A cost is paid as a
    negative reward. The model's discount is left to the learner.
    """

    lastaction: int | None = None
    """The action of this episode's last step, under the name that toy-text environments use."""

    def __init__(
        self,
        model: Model[X, A],
        start: Start[X] | None = None,
        max_steps: int | None = None,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            raise ModelError(f"a simulator renders nothing: leave out render_mode={render_mode!r}")
        check_model(model)
        over_mark(model)
        require_numbers(model, "a simulator")
        self.model, self._is_cost = model, model.sense is Sense.COST
        self.max_steps = None if max_steps is None else require_count(max_steps, "max_steps", 1)
        self._pairs: Pairs[X, A] = Pairs.of(model)
        self.states: Ob[X] = self._pairs.states
        self.actions: Ob[A] = self._pairs.actions
        size = len(self.states)
        self._start = starting(self.states, np.full(size, 1 / size) if start is None else start)
        self._thresholds = thresholds(self._start)

        rows = np.full(len(self.states @ self.actions), -1)
        rows[pair_positions(model)] = np.arange(self._pairs.n_rows)
        self._rows = rows.reshape(size, -1)
        self._masks = (self._rows >= 0).astype(np.int8)
        self._state, self._elapsed = -1, 0
        self._uniforms: list[float] = []
        # Gymnasium types the elements of a `Discrete` as NumPy's integers, and ours are Python's.
        vars(self).update(observation_space=Discrete(size), action_space=_LegalActions(self))

    @property
    def np_random(self) -> np.random.Generator:
        """Draws are made ahead of need. They are dropped here, since the caller may rewind it."""
        self._uniforms.clear()
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._uniforms.clear()
        self._np_random, self._np_random_seed = generator, -1  # Gymnasium's mark for no known seed.

    @property
    def position(self) -> int:
        """That of the current state in `states`, or -1 before the first reset."""
        return self._state

    @property
    def start(self) -> Distribution[X]:
        """The chance that an episode begins in each state."""
        row = self._start.canonical()
        return Distribution(zip(self.states.labels(row.columns), row.weights.tolist(), strict=True))

    def labelled(self, policy: Callable[[int], int]) -> Callable[[X], A]:
        """A policy on observations as one on the model's states, which `evaluate` takes."""
        require_function(policy, "a policy", "an observation")
        return lambda state: self._label(policy(self.states.index(state)))

    def _label(self, action: object) -> A:
        if not isinstance(action, Integral) or not 0 <= int(action) < len(self.actions):
            raise ModelError(
                f"{action!r} is not one of the simulator's actions, 0 to {len(self.actions) - 1}. "
                "env.actions.index turns a label into one"
            )
        return self.actions.label(int(action))

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[int, Info]:
        super().reset(seed=seed)
        self._uniforms.clear()
        drawn = bisect_right(self._thresholds.data, self._uniform())
        self._state, self._elapsed, self.lastaction = self._start.columns.item(drawn), 0, None
        return self._state, {"action_mask": self._masks[self._state].copy()}

    def step(self, action: int) -> tuple[int, float, bool, bool, Info]:
        self.lastaction = action
        try:
            at = self._rows.item(self._state, action) if self._state >= 0 <= action else -1
        except (IndexError, TypeError, ValueError):
            at = -1
        if at < 0:
            raise self._refusal(action)
        _, state, paid, _, ended = self._stepper.step(at, self._uniform)
        self._state = state
        self._elapsed += 1
        truncated = not ended and self.max_steps is not None and self._elapsed >= self.max_steps
        reward = 0 - paid if self._is_cost else paid
        return state, reward, ended, truncated, {"action_mask": self._masks[state].copy()}

    def _uniform(self) -> float:
        if not self._uniforms:  # A few cost little more than one does.
            self._uniforms = self.np_random.random(32).tolist()
        return self._uniforms.pop()

    @cached_property
    def _stepper(self) -> Stepper:
        return self.model.view(Stepper)

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "_stepper"}

    def _refusal(self, action: object) -> ModelError:
        if self._state < 0:
            return ModelError("the simulator has no state yet. Call reset before step")
        return ModelError(
            f"action {self._label(action)!r} is not legal in "
            f"{self._pairs.state(self._state)}. info['action_mask'] marks those that are"
        )

    def __str__(self) -> str:
        return f"<simulator of {self.model}>"


class _LegalActions(Discrete[np.int64]):
    """With no mask given, `sample` draws an action that is legal now, so random play never raises.

    A seed is usually followed by a reset, so the first draw after one is also legal at the start.
    """

    def __init__(self, env: Simulator[X, A]) -> None:
        super().__init__(len(env.actions))
        self._env, self._is_fresh = env, False

    def seed(self, seed: int | None = None) -> int:
        self._is_fresh = True
        return int(super().seed(seed))

    def sample(
        self, mask: NDArray[np.int8] | None = None, probability: NDArray[np.int8] | None = None
    ) -> np.int64:
        env = self._env
        if mask is None and probability is None:
            mask = env._masks[env._state] if env._state >= 0 else np.ones(self.n, np.int8)
            if self._is_fresh or env._state < 0:
                both = mask & env._masks[env._start.columns].min(axis=0)
                mask = both if both.any() else mask
        action = super().sample(mask, probability)
        self._is_fresh = False
        return action
