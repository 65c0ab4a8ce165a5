"""The points at which a function is compared with the formula that was read from it.

Python tells an unknown nothing of a library's test of its type, such as `numpy.isscalar`. A branch
of that kind shows at some scale, or near a number in the function.

>>> sorted(Reach(lambda x, limit=250: 0.5 if x > limit else x).constants)
[0.5, 250.0]
"""

import random
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import islice
from numbers import Real
from types import CodeType, FunctionType, MethodType, ModuleType

import numpy as np

from catoptics.core import terms
from catoptics.core.arrows import Arrow
from catoptics.core.scalars import Mask, Numbers

_SCALES = 1.0, 0.37, 2.6, 43.0, 1.7e-3, 5.3e3, 2.9e-9, 7.1e7, 3.1e15
_MOST_OBJECTS, _MOST_ENTRIES, _MOST_CONSTANTS = 400, 8, 24
_LIBRARIES = {"catoptics", "numpy", "scipy", "sympy", "pandas", *sys.stdlib_module_names}


def points(constants: Iterable[float], size: int) -> Numbers:
    """Columns of `size` floats: of every scale and sign, and at and around the constants."""
    values = [0.0, *_SCALES, *(-scale for scale in _SCALES)]
    for constant in constants:
        step = min(abs(constant) / 128, 0.25)
        values += constant, -constant, constant - step, constant + step
    line = np.array(list(dict.fromkeys(values)))
    if size < 2:
        return line[None] if size else np.zeros((0, 1))
    shuffled = np.random.default_rng(0).permuted(np.tile(line, (size, 1)), axis=1)
    return np.hstack([np.tile(line, (size, 1)), shuffled])


def agree(results: Numbers, expected: Numbers, rounding: Numbers) -> Mask:
    """The columns in which a function's results, if any, are as expected, up to rounding."""
    with np.errstate(all="ignore"):
        is_near = abs(results - expected) <= 1e-9 * abs(results) + np.fmax(rounding, 1e-15)
    is_right = (results == expected) | np.isnan(results) | is_near & np.isfinite(results)
    return np.asarray(is_right.all(axis=0))


class Reach:
    """What a function can reach from its code: numbers, and generators of random ones."""

    def __init__(self, function: object) -> None:
        self._held = list(_reachable(function))
        self._states = list(map(_state, self._held))

    @property
    def constants(self) -> list[float]:
        """The nearest come first."""
        reals = (x for x in self._held if isinstance(x, Real))
        found = (float(x) for x in reals if x != 0 and x < 1e300 and not x < -1e300)
        return list(dict.fromkeys(found))[:_MOST_CONSTANTS]

    def has_drawn(self) -> bool:
        """Whether any of those generators has moved on."""
        return list(map(_state, self._held)) != self._states


def _state(held: object) -> object:
    if held is random or type(held) is random.Random:
        return held.getstate()
    if isinstance(held, np.random.Generator):
        return repr(held.bit_generator.state)
    if held is np.random or isinstance(held, np.random.RandomState):
        state = held.get_state(legacy=False)["state"]
        return [np.asarray(part).tobytes() for part in state.values()]
    return None


def _reachable(function: object) -> Iterator[object]:
    """What its code names, and what that holds in turn, breadth first."""
    seen: dict[int, object] = {}
    pending = deque([function])
    while pending and len(seen) < _MOST_OBJECTS:
        if id(held := pending.popleft()) not in seen:
            seen[id(held)] = held
            yield held
            pending += _held_by(held)


def _held_by(held: object) -> Iterable[object]:
    if isinstance(held, Arrow):
        return [part.content for part in terms.generators(held)]
    if isinstance(held, FunctionType):
        return _named_by(held)
    if isinstance(held, CodeType):
        return held.co_consts
    if isinstance(held, partial):
        return *held.args, *held.keywords.values(), held.func
    if isinstance(held, MethodType):
        return held.__func__, held.__self__
    if isinstance(held, np.ndarray):
        return list(held.flat[:_MOST_ENTRIES])
    if isinstance(held, tuple | list | set | frozenset | dict):
        return islice(held.values() if isinstance(held, dict) else held, _MOST_ENTRIES)
    owner = held if isinstance(held, type) else type(held)
    if is_library(owner.__module__):
        return [getattr(held, "__self__", None)]
    attributes = getattr(held, "__dict__", None)
    return [owner, *attributes.values()] if isinstance(attributes, Mapping) else [owner]


def _named_by(function: FunctionType) -> Iterator[object]:
    yield from function.__code__.co_consts
    yield from function.__defaults__ or ()
    yield from (function.__kwdefaults__ or {}).values()
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # The variable is not yet assigned.
            continue
    if not is_library(function.__module__):
        names = list(_names(function.__code__))
        for value in _among(function.__globals__, names):
            yield value
            if isinstance(value, ModuleType):
                yield from _among(vars(value), names)
                if value is np and "random" in names:
                    yield np.random


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _among(scope: Mapping[str, object], names: list[str]) -> list[object]:
    return [scope[name] for name in names if name in scope]


@cache
def is_library(module: str | None) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES
