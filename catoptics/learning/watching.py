"""Using the labels and the masks of an environment from outside its wrappers.

A wrapper or a subclass with a `step` of its own can change the actions or the observations, but
most only log or reshape rewards. A simulator and the toy-text environments record the action that
reaches them, so there each step is checked. Elsewhere a mask from beneath such a layer is refused.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from catoptics.core.errors import ModelError
from catoptics.learning.errors import LearningError

if TYPE_CHECKING:
    from gymnasium import Env

    from catoptics.interop.environment import Simulator


def simulator_in(env: Env[object, object]) -> Simulator[object, object] | None:
    """The simulator that `env` is or wraps, unless a wrapper is known to relabel it."""
    from catoptics.interop.environment import Simulator
    from catoptics.interop.trust import Aspect, changer

    base: object = env.unwrapped
    layer = changer(env, Aspect.ACTIONS | Aspect.OBSERVATIONS)
    return base if isinstance(base, Simulator) and not (layer and layer.is_known) else None


def watched_step(
    env: Env[object, object], is_masked: Callable[[], bool]
) -> Callable[[int], object]:
    """`env.step`, which raises rather than rely on a label or a mask that no longer holds.

    `is_masked` says whether a mask rules out any action now.
    """
    from catoptics.interop.trust import Aspect, changer

    base, simulator = env.unwrapped, simulator_in(env)
    over_mask = changer(env, Aspect.ACTIONS, source="action_masks")
    over_labels = simulator and changer(env, Aspect.ACTIONS | Aspect.OBSERVATIONS)
    if not over_mask and not over_labels:
        return env.step

    def relabelled(what: str, kind: str) -> LearningError:
        return LearningError(
            f"{over_labels} changed {what} of {simulator}, whose labels are then wrong. Make "
            f"that change in a gymnasium.{kind}, and the learner will see integers"
        )

    def check(action: int) -> None:
        if hasattr(base, "lastaction") and base.lastaction in (action, None):
            return
        if over_labels:
            raise relabelled("an action", "ActionWrapper")
        if is_masked():
            raise LearningError(
                f"{over_mask} can change what an action of {env} does, so a mask from beneath it "
                "may not hold. Give it, or a wrapper around it, a method action_masks() that "
                "returns the mask of its own actions"
            )

    def step(action: int) -> object:
        try:
            result = env.step(action)
        except ModelError:  # A simulator refuses an action that was changed into an illegal one.
            check(action)
            raise
        check(action)
        if simulator and result[0] != simulator.position:
            raise relabelled("an observation", "ObservationWrapper")
        return result

    return step
