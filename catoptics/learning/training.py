"""Training is one program, under the paper's four handlers.

>>> import catoptics as co
>>> from catoptics.learning import QLearning
>>> rows = [("ill", "rest", "well", 1, -1), ("ill", "work", "ill", 1, 0),
...         ("well", "work", "well", 1, 2)]
>>> env = co.simulator(co.from_transitions(rows, discount=0.9), start="ill", max_steps=10)
>>> train(QLearning(discount=0.9), env, steps=2000, seed=0).policy("ill")
'rest'
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import deepcopy
from itertools import chain
from random import Random
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, overload

import numpy as np

from catoptics import effects as fx
from catoptics.core.progress import Progress
from catoptics.core.scalars import require_count
from catoptics.learning.environments import Interface, Reset, Seen, checked, gym_handler
from catoptics.learning.errors import LearningError, attach
from catoptics.learning.learned import Learned
from catoptics.learning.protocols import Generalising, Saving

if TYPE_CHECKING:
    from gymnasium import Env

    from catoptics.interop.environment import Simulator

A = TypeVar("A")
B = TypeVar("B")
M = TypeVar("M")
S = TypeVar("S")
X = TypeVar("X")

Untyped: TypeAlias = Learned[Any, Any, Any]
"""Which of `train`'s overloads applies depends on the environment, so the types are erased here."""

_BETWEEN_REPORTS = 500


class Pause(fx.Op[None]):
    """Let the caller look at what has been learned so far."""


def episodes(
    log: Learned[M, X, A], pauses: Iterable[int], last: int
) -> fx.Program[fx.LearningOps[A] | fx.EnvironmentOps[Seen[X, A], A] | Reset | Pause, None]:
    """Play until `log` has `last` steps. The episode that is under way then is cut short."""
    # For speed, these four are reused, and yielded without `from`.
    choice, observe = fx.Choice[A](), fx.Observe[Seen[X, A]]()
    act, pay = fx.Do[Any](None), fx.Reward(0.0)
    is_playing, gain = False, 0.0
    try:
        for stop in chain(pauses, [last]):
            while log.steps < stop:
                if not is_playing:
                    yield from Reset()
                    is_playing, gain = True, 0.0
                act.action = yield choice
                yield act
                _, _, reward, terminated, truncated = yield observe
                pay.value = reward
                yield pay
                gain += reward
                log.total_reward += reward
                log.steps += 1
                if terminated or truncated:
                    log.returns.append(gain)
                    yield from fx.End(bool(terminated))
                    is_playing = False
            if stop < last:
                yield from Pause()
        if is_playing:
            yield from fx.End(terminated=False)
    except BaseException:
        if is_playing:
            with suppress(Exception):  # The first fault is the one to report.
                yield from fx.End(terminated=False)
        raise


class Training:
    """One run, checked and ready. `learned` is up to date whenever it pauses or stops."""

    def __init__(
        self,
        learner: Any,
        env: object,
        steps: int,
        seed: int | None,
        abstraction: Callable[[X], object] | None,
        resume: Untyped | None = None,
    ) -> None:
        if resume is not None and not isinstance(resume, Learned):
            raise LearningError(f"resume= takes what train returned, not {resume!r}")
        if resume and abstraction is None:
            abstraction = resume._interface.abstraction
        env = checked(env)
        generalises = isinstance(learner, Generalising) and learner.generalises is True
        self._interface: Interface[Any, object, object] = Interface(env, abstraction, generalises)
        if generalises:
            learner = learner.prepared(
                self._interface.task(steps + (resume.steps if resume else 0))
            )
        if seed is not None:
            seed = require_count(seed, "a seed", 0, LearningError)
        # Separate streams, which a resumed run does not repeat.
        key = None if seed is None else [seed, resume.steps if resume else 0]
        ours, theirs = np.random.SeedSequence(key).generate_state(2, np.uint64).tolist()
        # Many environments hand their seed to code that takes only 31 or 32 bits.
        self._world, random = gym_handler(env, self._interface, theirs % 2**31), Random(ours)
        self._learning = fx.learner_handler(learner, random)
        self.learned: Untyped = Learned(
            learner, self._interface, random, self._learning.initial(), []
        )
        if resume:
            self._take_over(resume)
        self._cell = fx.Cell(self.learned.memory)

    def _take_over(self, earlier: Untyped) -> None:
        learned = self.learned
        if type(earlier.memory) is not type(learned.memory):
            raise LearningError(f"{learned._learner!r} cannot use the memory of {earlier!r}")
        self._interface.continues(earlier._interface)
        old, new = earlier._learner, learned._learner
        generalises = self._interface.generalises or earlier._interface.generalises
        if generalises and isinstance(old, Saving) and isinstance(new, Saving):
            learned.memory = new.restored(deepcopy(old.saved(earlier.memory)), learned._random)
        else:  # The copy draws from this run's stream, wherever the memory kept the earlier one.
            learned.memory = deepcopy(earlier.memory, {id(earlier._random): learned._random})
        learned.returns = earlier.returns.copy()
        learned.steps, learned.total_reward = earlier.steps, earlier.total_reward

    def run(self, last: int, pauses: Iterable[int], on_pause: Callable[[], object]) -> None:
        def pause(_: Pause) -> None:
            self.learned.memory = self._cell.value
            on_pause()

        def same(action: object) -> object:
            return action

        act = fx.action_handler(same)
        learning = self._learning.keeping(self._cell)
        interface = fx.interface_handler(self._interface.viewer())
        world = self._world | Pause.answer(pause)
        program = episodes(self.learned, pauses, last)
        try:
            fx.run(world(interface(learning(act(program)))))
        finally:
            self.learned.memory = self._cell.value


# The first two take a learner of any states and actions, such as one without type arguments.
@overload
def train(  # type: ignore[overload-overlap]
    learner: fx.Learner[M, object, object],
    env: Simulator[X, A],
    *,
    steps: int,
    seed: int | None = None,
    abstraction: Callable[[X], object] | None = None,
    resume: Learned[M, X, A] | None = None,
) -> Learned[M, X, A]: ...
@overload
def train(
    learner: fx.Learner[M, object, object],
    env: Env[X, B],
    *,
    steps: int,
    seed: int | None = None,
    abstraction: Callable[[X], object] | None = None,
    resume: Learned[M, X, int] | None = None,
) -> Learned[M, X, int]: ...
@overload
def train(  # type: ignore[overload-overlap]
    learner: fx.Learner[M, X, A],
    env: Simulator[X, A],
    *,
    steps: int,
    seed: int | None = None,
    resume: Learned[M, X, A] | None = None,
) -> Learned[M, X, A]: ...
@overload
def train(  # type: ignore[overload-overlap]
    learner: fx.Learner[M, S, A],
    env: Simulator[X, A],
    *,
    steps: int,
    seed: int | None = None,
    abstraction: Callable[[X], S],
    resume: Learned[M, X, A] | None = None,
) -> Learned[M, X, A]: ...
@overload
def train(
    learner: fx.Learner[M, X, int],
    env: Env[X, B],
    *,
    steps: int,
    seed: int | None = None,
    resume: Learned[M, X, int] | None = None,
) -> Learned[M, X, int]: ...
@overload
def train(
    learner: fx.Learner[M, S, int],
    env: Env[X, B],
    *,
    steps: int,
    seed: int | None = None,
    abstraction: Callable[[X], S],
    resume: Learned[M, X, int] | None = None,
) -> Learned[M, X, int]: ...
def train(
    learner: object,
    env: object,
    *,
    steps: int,
    seed: int | None = None,
    abstraction: Callable[[X], object] | None = None,
    resume: Untyped | None = None,
) -> Untyped:
    """Let a learner take `steps` steps in a Gymnasium environment with discrete actions.

    `abstraction` maps an observation to the state that the learner sees. `resume` goes on from a
    copy of an earlier result. Ctrl-C returns what has been learned, marked `interrupted`; any other
    exception carries it as its attribute `learned`.
    """
    steps = require_count(steps, "steps", 0, LearningError)
    training = Training(learner, env, steps, seed, abstraction, resume)
    learned = training.learned
    first, last = learned.steps, learned.steps + steps
    pauses = range(first + _BETWEEN_REPORTS, last, _BETWEEN_REPORTS)
    try:
        with Progress("Training", steps) as progress:
            training.run(last, pauses, lambda: progress.advance(_BETWEEN_REPORTS))
    except KeyboardInterrupt:
        learned.interrupted = True
        done = learned.steps - first
        warnings.warn(f"training was interrupted after {done:,} of {steps:,} steps", stacklevel=2)
    except BaseException as error:
        learned.interrupted = True
        attach(error, "learned", learned, f"What train learned in {learned.steps:,} steps")
        raise
    return learned
