"""Options, after Sutton, Precup and Singh: a policy and a test for stopping, as one action.

>>> from catoptics import solve
>>> from catoptics.examples.gridworld import gridworld
>>> step = gridworld()
>>> left = option(step, lambda cell: "L", lambda cell: cell[0] == 0)
>>> up = option(step, lambda cell: "U", lambda cell: cell[1] == 0)
>>> best = solve(from_options({"left": left, "up": up}))
>>> best.value((3, 3)) == solve(step).value((3, 3))
True
"""

from collections.abc import Callable, Hashable, Mapping
from functools import partial, reduce
from typing import TypeVar, overload

import numpy as np

from catoptics.categories.mark import MarkCat
from catoptics.core.arrows import difference
from catoptics.core.display import clipped
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import Finite, restricted
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob
from catoptics.core.scalars import Positions
from catoptics.models.lifting import over_mark
from catoptics.models.loops import Loop, Test, closed, passing
from catoptics.models.pairs import Pairs, check_model
from catoptics.models.policies import Policy
from catoptics.models.stages import Model, Stage
from catoptics.models.summaries import of_summary, summary
from catoptics.models.traces import until
from catoptics.numerics.solvers.chains import stacked, weighted
from catoptics.optics.backup import backup
from catoptics.optics.blocks import Blocks
from catoptics.optics.representatives import Recipe

A = TypeVar("A")
N = TypeVar("N", bound=Hashable)
X = TypeVar("X")
Y = TypeVar("Y")


def option(step: Model[X, A], policy: Policy[MarkCat, X, A], stop: Test[X]) -> Stage[X, X]:
    """Follow `policy` for one step, and then until `stop` holds: `loop >> until(loop, stop)`."""
    loop: Stage[X, X] = closed(step, policy)
    return loop >> until(loop, stop)


@overload
def from_options(
    options: Mapping[N, Loop[X]],
    *,
    legal: Callable[[X, N], bool] | None = None,
    name: str = "options",
) -> Model[X, N]: ...
@overload
def from_options(
    options: Mapping[N, Loop[X]],
    *,
    legal: Callable[[X, N], bool] | None = None,
    beside: Model[X, A],
    name: str = "options",
) -> Model[X, A | N]: ...
def from_options(
    options: Mapping[N, Loop[X]],
    *,
    legal: Callable[[X, N], bool] | None = None,
    beside: Model[X, A] | None = None,
    name: str = "options",
) -> object:
    """The model whose actions are the names of these stages `(X, R) -> (X, R)`.

    `legal(x, name)` says where each may begin. The actions of the model `beside` are offered too.
    """
    if not isinstance(options, Mapping) or not options:
        raise WiringError(
            f"options are a mapping from names to stages, not {clipped(repr(options))}"
        )
    parts = list(map(closed, options.values()))
    states: Ob[X] = parts[0].dom.forward
    names: list[Hashable] = list(options)
    if legal is not None:
        require_function(legal, "legal", "a state", "an option's name")
    # For each row of each part: its state and its action, and whether it may be taken.
    owners = [np.arange(len(states))] * len(parts)
    actions = [np.full(len(states), k) for k in range(len(parts))]
    is_legal = [passing(states, partial(_may_begin, legal, key), "legal") for key in options]
    if beside is not None:
        check_model(beside)
        own = Pairs.of(beside)
        if shared := [key for key in options if key in own.actions]:
            raise ModelError(f"{shared[0]!r} is an option and an action of {beside}. Rename one")
        parts.append(over_mark(beside))
        owners.append(own.owners)
        actions.append(len(names) + own.action_positions(np.arange(own.n_rows)))
        is_legal.append(np.ones(own.n_rows, bool))
        names += own.actions
    for part in parts:
        if part.cod.forward != states:
            raise WiringError(
                f"{part.signature} has other states than {parts[0].signature}: "
                f"{difference(part.cod.forward, states)}"
            )
        next(filter(lambda other: other.sense, parts), part)._meets(part, "beside")
    positions = np.concatenate(owners) * len(names) + np.concatenate(actions)
    [rows] = np.nonzero(np.concatenate(is_legal))
    rows = rows[np.argsort(positions[rows])]
    pairs = Pairs(restricted(states @ Finite("Option", names), positions[rows]))
    return _gathered(pairs.legal, rows, *parts).named(name)


def _may_begin(legal: Callable[[X, N], bool] | None, key: N, state: X) -> bool:
    return legal is None or legal(state, key)


def _gathered(dom: Ob[Y], rows: Positions, *parts: Stage[object, X]) -> Stage[Y, X]:
    """The stage that has these rows, of all the parts' rows in turn."""
    in_floats = any(backup(part).is_float for part in parts)
    each = zip(*(summary(part, "A model of options") for part in parts), strict=True)
    whole = (reduce(stacked, (weighted(m, in_floats) for m in block)) for block in each)
    sense = next(filter(None, (part.sense for part in parts)), None)
    recipe = Recipe(partial(_gathered, dom, rows), parts)
    return of_summary(
        dom, parts[0].cod.forward, Blocks(*(m.take(rows) for m in whole)), sense, recipe
    )
