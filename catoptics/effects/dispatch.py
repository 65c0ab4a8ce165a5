"""Which clause answers an operation.

Python erases type arguments, so a clause for `Choice[str]` would catch a `Choice[int]` that the
type checker has left to an outer handler. Here a generic operation with concrete arguments is a
class of its own, and clauses are matched on those arguments.

>>> from catoptics.effects import Choice
>>> issubclass(Choice[int], Choice), issubclass(Choice[int], Choice[str])
(True, False)
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, get_args

from catoptics.effects.errors import EffectError


class Reified:
    """A mixin, placed before `Generic`, under which `Class[int]` is a subclass of `Class`."""

    __slots__ = ()

    @classmethod
    @cache
    def __class_getitem__(cls, item: object) -> object:
        alias = super().__class_getitem__(item)  # type: ignore[misc]
        arguments = get_args(alias)
        if alias.__parameters__:
            return alias
        names = ", ".join(a.__name__ if isinstance(a, type) else repr(a) for a in arguments)
        members = {"__slots__": (), "__module__": cls.__module__, "_reifies": (cls, arguments)}
        return type(f"{cls.__name__}[{names}]", (cls,), members)


def _split(kind: type) -> tuple[type, tuple[object, ...]]:
    """A class as its generic origin and its type arguments, which are none if not written."""
    origin, arguments = vars(kind).get("_reifies", (kind, ()))
    return origin, arguments


class Clause(NamedTuple):
    """One clause of a handler. `form` says how `function` and `request` make the answer."""

    kind: type
    form: str
    function: Callable[..., object]
    request: object = None


class Dispatch:
    """The choice of clauses during one run of one handler."""

    def __init__(self, clauses: Sequence[Clause]) -> None:
        self._clauses = clauses
        self._answered: dict[type, type] = {}

    def clause_for(self, kind: type) -> Clause | None:
        """The clause for the nearest base of `kind` that has one."""
        written = {_split(base)[0]: base for base in reversed(kind.__mro__)}
        for origin in kind.__mro__:
            if origin not in written:
                continue
            fitting = [c for c in self._clauses if _fits(c.kind, written[origin])]
            if len(fitting) > 1:
                raise EffectError(
                    f"{kind.__name__} fits several clauses of one handler: "
                    + " and ".join(clause.kind.__name__ for clause in fitting)
                ) from None
            if fitting:
                self._keep_to_one_type(fitting[0].kind, written[origin])
                return fitting[0]
        return None

    def _keep_to_one_type(self, handled: type, performed: type) -> None:
        """A generic clause cannot know its type arguments, but it has only one set of them."""
        given = _split(performed)[1]
        if given and Any not in given and not _split(handled)[1]:
            first = self._answered.setdefault(handled, performed)
            if _split(first) != _split(performed):
                raise EffectError(
                    f"a generic clause for {handled.__name__} was asked for both {first.__name__} "
                    f"and {performed.__name__}, and cannot tell which is its own; "
                    "declare one of them as a separate operation"
                ) from None


def _fits(handled: type, performed: type) -> bool:
    (origin, wanted), (other, given) = _split(handled), _split(performed)
    # Where either side has no arguments, there is nothing to compare.
    pairs = zip(wanted, given, strict=False)
    return origin is other and all(Any in (a, b) or a == b for a, b in pairs)
