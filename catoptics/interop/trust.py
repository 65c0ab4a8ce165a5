"""When a table, a mask or a model still describes an environment. This module needs Gymnasium.

An environment is a stack of layers: its wrappers, outermost first, and the classes of each. A
description comes from one layer, and is trusted only if no layer above that one can have changed
what it describes. What Gymnasium's own wrappers change is listed here. Any other `step` can change
all that a step does, and any other `reset` where an episode starts.

>>> import gymnasium
>>> lake = wrappers.TransformReward(gymnasium.make("FrozenLake-v1"), abs)
>>> print(changer(lake, Aspect.STEP), changer(lake, Aspect.ACTIONS), sep="; ")
the wrapper TransformReward; None
"""

from collections.abc import Iterator
from enum import Flag, auto
from operator import is_not, ne
from typing import NamedTuple, TypeVar

from gymnasium import ActionWrapper, Env, ObservationWrapper, RewardWrapper, Wrapper, wrappers

A = TypeVar("A")
X = TypeVar("X")


class Aspect(Flag):
    """What a layer can change. A time limit is none of these."""

    NOTHING = 0
    ACTIONS = auto()
    """What an action means."""
    OBSERVATIONS = auto()
    """What an observation means."""
    OUTCOMES = auto()
    """The rewards, the next states and the endings."""
    STARTS = auto()
    """The first observation."""
    STEP = ACTIONS | OBSERVATIONS | OUTCOMES


_SHOWN = Aspect.OBSERVATIONS | Aspect.STARTS

KNOWN: dict[object, Aspect] = {
    Env: Aspect.NOTHING,
    Wrapper: Aspect.NOTHING,
    wrappers.Autoreset: Aspect.NOTHING,
    wrappers.HumanRendering: Aspect.NOTHING,
    wrappers.OrderEnforcing: Aspect.NOTHING,
    wrappers.PassiveEnvChecker: Aspect.NOTHING,
    wrappers.RecordEpisodeStatistics: Aspect.NOTHING,
    wrappers.RecordVideo: Aspect.NOTHING,
    wrappers.RenderCollection: Aspect.NOTHING,
    wrappers.TimeLimit: Aspect.NOTHING,
    ActionWrapper: Aspect.ACTIONS,
    wrappers.StickyAction: Aspect.ACTIONS,
    ObservationWrapper: _SHOWN,
    wrappers.DelayObservation: _SHOWN,
    wrappers.FrameStackObservation: _SHOWN,
    wrappers.TimeAwareObservation: _SHOWN,
    RewardWrapper: Aspect.OUTCOMES,
    wrappers.NormalizeReward: Aspect.OUTCOMES,
    wrappers.RepeatAction: Aspect.OUTCOMES,
    wrappers.MaxAndSkipObservation: Aspect.OBSERVATIONS | Aspect.OUTCOMES,
}
"""What the `step` and `reset` that each class defines can change. It is not inherited."""

_UNKNOWN = {"step": Aspect.STEP, "reset": Aspect.STARTS}


class Cover(NamedTuple):
    name: str
    changes: Aspect
    is_known: bool
    """Whether it is made to change those things. Otherwise it merely has the means."""

    def __str__(self) -> str:
        return self.name


def changer(env: Env[X, A], aspects: Aspect, source: str | None = None) -> Cover | None:
    """A layer that can change one of `aspects`, and a known one if there is any.

    The description comes from the outermost layer with the method `source`, or else from the base.
    """
    found = [layer for layer in _layers(env, source) if layer.changes & aspects]
    return max(found, key=lambda layer: layer.is_known, default=None)


def _layers(env: Env[X, A], source: str | None) -> Iterator[Cover]:
    is_wrapper, kinds = isinstance(env, Wrapper), type(env).__mro__
    title = f"the {'wrapper' if is_wrapper else 'subclass'} {type(env).__name__}"
    # An environment's own `step` and `reset` are those of its most basic class that has them.
    own = {name: kind for kind in kinds for name in _methods(kind) if kind not in KNOWN}
    for owner in env, *kinds:
        if source in vars(owner):
            return
        if isinstance(owner, type) and owner in KNOWN:
            yield Cover(title, KNOWN[owner], is_known=True)
            continue
        for name in _methods(owner):
            if owner is env:
                yield Cover(f"the {name} set on {type(env).__name__}", _UNKNOWN[name], False)
            elif is_wrapper or owner is not own[name]:
                yield Cover(title, _UNKNOWN[name], is_known=False)
    if isinstance(env, Wrapper):
        # Spaces of its own, even equal ones, are a wrapper's word that its `step` has other labels.
        differ = is_not if "step" in own else ne
        if differ(env.action_space, env.env.action_space):
            yield Cover(title, Aspect.ACTIONS, is_known=True)
        if differ(env.observation_space, env.env.observation_space):
            yield Cover(title, _SHOWN, is_known=True)
        yield from _layers(env.env, source)
    elif env.unwrapped is not env:
        yield Cover(f"the adapter {type(env).__name__}", ~Aspect.NOTHING, is_known=False)


def _methods(owner: object) -> list[str]:
    """Those of `step` and `reset` that a class or an instance itself defines."""
    defined = {name: vars(owner)[name] for name in _UNKNOWN if name in vars(owner)}
    return [name for name, f in defined.items() if not getattr(f, "__isabstractmethod__", False)]
