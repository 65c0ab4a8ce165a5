"""Comparing learners over seeds.

Each run has its own copy of the learner and of the environment, and all its draws follow from its
seed. So the result does not depend on how the runs are shared among workers.

>>> import catoptics as co
>>> from catoptics.learning import QLearning
>>> rows = [("ill", "rest", "well", 1, -1), ("ill", "work", "ill", 1, 0),
...         ("well", "work", "well", 1, 2)]
>>> env = co.simulator(co.from_transitions(rows, discount=0.9), start="ill", max_steps=10)
>>> result = compare({"Q": QLearning(discount=0.9)}, env, steps=500, seeds=3, workers=1)
>>> round(result.optimum, 9), result.gaps["Q"]
(17.0, <Curve of 3 seeds: 0 ± 0 after 500 steps>)
"""

from __future__ import annotations

import math
import warnings
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from copy import deepcopy
from dataclasses import dataclass, field
from operator import attrgetter
from random import Random
from statistics import fmean
from typing import TYPE_CHECKING, Generic, Never, Protocol, TypeGuard, TypeVar

import numpy as np

from catoptics.core.arrows import Arrow
from catoptics.core.progress import Progress
from catoptics.core.scalars import require_count
from catoptics.learning.curves import Comparison, Curve
from catoptics.learning.environments import checked, legal_actions
from catoptics.learning.errors import LearningError, attach
from catoptics.learning.gaps import Judge
from catoptics.learning.learned import Learned
from catoptics.learning.schedules import Rate
from catoptics.learning.training import Training
from catoptics.learning.watching import simulator_in
from catoptics.learning.workers import Cluster, results
from catoptics.models.pairs import Pairs, check_model
from catoptics.models.stages import Model
from catoptics.simulation.mass import Start

if TYPE_CHECKING:
    from gymnasium import Env

A = TypeVar("A")
B = TypeVar("B")
M = TypeVar("M")
O = TypeVar("O")
X = TypeVar("X")
Y = TypeVar("Y")


class SomeLearner(Protocol):
    """Any `Learner`, with its types forgotten. Those of one comparison differ in their memory."""

    def initial(self, random: Random, /) -> object: ...
    @property
    def choice(self) -> Callable[[Never, Never, Never], tuple[object, object]]: ...
    @property
    def reward(self) -> Callable[[Never, float, Never, Never], object]: ...
    @property
    def end(self) -> Callable[[Never, bool, Never, Never], object]: ...
    @property
    def estimates(self) -> Callable[[Never, Never, Never], Sequence[float]]: ...


@dataclass
class _Run:
    """One entry in each list for each checkpoint."""

    name: str
    seed: int
    rewards: list[float] = field(default_factory=list)
    returns: list[float] = field(default_factory=list)
    policies: list[tuple[object, ...]] = field(default_factory=list)
    gaps: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class _Setting(Generic[Y]):
    """All that the runs have in common. Calling it makes one run."""

    env: object
    abstraction: Callable[[Y], object] | None
    checkpoints: list[int]
    legal: Mapping[object, Sequence[object]]
    """The actions in each state of the model, if there is one."""

    def __call__(self, name: str, learner: SomeLearner, seed: int) -> _Run:
        with checked(self.env() if _is_maker(self.env) else deepcopy(self.env)) as env:
            last, abstraction = self.checkpoints[-1], deepcopy(self.abstraction)
            training = Training(deepcopy(learner), env, last, seed, abstraction)
            learned, run = training.learned, _Run(name, seed)
            before = 0, 0.0, 0

            def measure() -> None:
                nonlocal before
                steps, total, episodes = before
                before = learned.steps, learned.total_reward, len(learned.returns)
                run.rewards.append((learned.total_reward - total) / (learned.steps - steps))
                recent = learned.returns[episodes:] or run.returns[-1:] or [math.nan]
                run.returns.append(fmean(recent))
                run.policies.append(tuple(_greedy(learned, *both) for both in self.legal.items()))

            training.run(last, self.checkpoints[:-1], measure)
            measure()
        return run


def _greedy(learned: Learned[M, X, A], state: X, legal: Sequence[A]) -> A:
    """The best action that both the model and the environment's mask allow."""
    return learned.policy(state, [a for a in learned._allowed(state) if a in legal] or legal)


def compare(
    learners: Mapping[str, SomeLearner] | Sequence[SomeLearner],
    env: Env[O, B] | Callable[[], Env[O, B]],
    *,
    steps: int,
    seeds: int | Iterable[int] = 10,
    points: int = 20,
    abstraction: Callable[[Y], object] | None = None,
    model: Model[X, A] | None = None,
    start: Start[X] | None = None,
    confidence: float = 0.95,
    workers: int | None = None,
    client: Cluster | None = None,
) -> Comparison:
    """Train each learner once for each seed, and measure it at `points` even checkpoints.

    `env` is copied for each run, or called if it is a function. The gap to the optimum is measured
    on `model`, from `start`; a simulator brings each, unless a wrapper can have changed it. The
    runs share `workers` processes, by default one for each core, or go to a Dask `client`.

    Ctrl-C returns the runs that have finished, marked `interrupted`; any other exception carries
    them as its attribute `compared`.
    """
    named, chosen = _named(learners), _seeds(seeds)
    steps = require_count(steps, "steps", 1, LearningError)
    points = min(require_count(points, "points", 1, LearningError), steps)
    if Rate("the confidence", 1).constant(confidence) in (0, 1):
        raise LearningError(f"the confidence must lie strictly between 0 and 1, not {confidence}")
    with checked(env()) if _is_maker(env) else nullcontext(checked(env)) as sample:
        for learner in named.values():  # Refuses bad input before any worker starts.
            Training(learner, sample, steps, 0, abstraction)
        judge = _judge(sample, model, start)

    checkpoints = [steps * k // points for k in range(1, points + 1)]
    legal = dict(zip(judge.pairs.states, legal_actions(judge.pairs), strict=True)) if judge else {}
    # Seed by seed, so that every learner has its share of an interrupted comparison.
    jobs = [(name, learner, seed) for seed in chosen for name, learner in named.items()]
    runs = results(_Setting(env, abstraction, checkpoints, legal), jobs, workers, client)
    finished: dict[tuple[str, int], _Run] = {}

    def curves(figure: Callable[[_Run], list[float]]) -> dict[str, Curve]:
        found = {}
        for name in named:
            if done := tuple(seed for seed in chosen if (name, seed) in finished):
                table = np.array([figure(finished[name, seed]) for seed in done])
                found[name] = Curve(np.array(checkpoints), table, confidence, done)
        return {} if all(np.isnan(curve.runs).all() for curve in found.values()) else found

    def comparison() -> Comparison:
        rewards, returns, gaps = (curves(attrgetter(f)) for f in ("rewards", "returns", "gaps"))
        optimum = judge.optimum if judge else None
        return Comparison(chosen, rewards, returns, gaps, optimum, len(finished) < len(jobs))

    try:
        with Progress("Comparing", len(jobs)) as progress, closing(runs):
            for run in runs:
                run.gaps, run.policies = list(map(judge.gap, run.policies)) if judge else [], []
                finished[run.name, run.seed] = run
                progress.advance()
    except KeyboardInterrupt:
        share = f"{len(finished):,} of {len(jobs):,} runs"
        warnings.warn(f"the comparison was interrupted after {share}", stacklevel=2)
    except BaseException as error:
        what = f"The comparison of the {len(finished):,} runs that finished"
        attach(error, "compared", comparison(), what)
        raise
    return comparison()


def _is_maker(env: object) -> TypeGuard[Callable[[], object]]:
    return callable(env) and not isinstance(env, Arrow)  # A model is a likely slip.


def _named(learners: Mapping[str, SomeLearner] | Sequence[SomeLearner]) -> dict[str, SomeLearner]:
    if not isinstance(learners, Mapping | Sequence) or not learners:
        raise LearningError(f"compare takes a list or a dictionary of learners, not {learners!r}")
    if isinstance(learners, Mapping):
        return dict(learners)
    return dict(zip(_numbered([type(x).__name__ for x in learners]), learners, strict=True))


def _numbered(names: list[str]) -> Iterator[str]:
    met: Counter[str] = Counter()
    for name in names:
        met[name] += 1
        yield f"{name} {met[name]}" if names.count(name) > 1 else name


def _seeds(seeds: int | Iterable[int]) -> tuple[int, ...]:
    if not isinstance(seeds, Iterable) or getattr(seeds, "ndim", 1) == 0:
        return tuple(range(require_count(seeds, "the number of seeds", 1, LearningError)))
    chosen = tuple(require_count(seed, "a seed", 0, LearningError) for seed in seeds)
    if not chosen or len(set(chosen)) < len(chosen):
        raise LearningError(f"the seeds must be one or more different numbers, not {chosen}")
    return chosen


def _judge(
    env: Env[object, object], model: Model[X, A] | None, start: Start[X] | None
) -> Judge | None:
    """For the model and the start that are given, or else those that describe the environment."""
    from catoptics.interop.trust import Aspect, changer

    simulator, moves_start = simulator_in(env), changer(env, Aspect.STARTS)
    own = simulator.start if simulator else getattr(env.unwrapped, "initial_state_distrib", None)
    begin: object = start if start is not None or moves_start else own
    if model is None:
        if simulator and begin is not None and not changer(env, Aspect.STEP):
            return Judge(simulator.model, begin)
        if start is not None:
            raise LearningError("start= says where a model's values are read, so give model= too")
        return None
    if begin is None:
        cause = f"{moves_start} can change" if moves_start else f"{env} does not say"
        raise LearningError(f"{cause} where episodes begin. Give start=")
    check_model(model)
    pairs = Pairs.of(model)
    sets: list[tuple[str, Iterable[object], Container[object]]] = [
        ("state", pairs.states, simulator.states if simulator else env.observation_space),
        ("action", pairs.actions, simulator.actions if simulator else env.action_space),
    ]
    for kind, ours, theirs in sets:
        if strangers := [label for label in ours if label not in theirs]:
            raise LearningError(f"the model's {kind} {strangers[0]!r} is not one that {env} has")
    return Judge(model, begin)
