"""Reading the arguments of `subs`. Only numbers reach SymPy, which would evaluate text."""

import math
from collections.abc import Iterable, Mapping

from catoptics.core.display import clipped
from catoptics.core.errors import ModelError
from catoptics.core.scalars import Scalar, is_symbolic, number


def bindings(
    given: tuple[object, ...], named: Mapping[str, Scalar], own: frozenset[Scalar], owner: str
) -> dict[Scalar, Scalar]:
    """The new value of each of the symbols `own` that is to be fixed.

    Symbols that belong to other arrows are left out, so that one mapping serves several.
    """
    fixed: dict[Scalar, Scalar] = {}
    names = sorted(set(map(str, own)))
    for key, value in [*_pairs(given), *named.items()]:
        is_name = isinstance(key, str)
        meant = [x for x in own if (str(x) == key if is_name else is_symbolic(key) and x == key)]
        if not meant and (str(key) in names or not getattr(key, "is_symbol", False)):
            hint = ". Symbols with one name differ if their assumptions do" * (str(key) in names)
            raise ModelError(f"{key} is not a parameter of {owner}, which has {names}{hint}")
        if len(meant) > 1:
            raise ModelError(f"{owner} has {len(meant)} symbols called {key}. Give the symbol")
        for symbol in meant:
            if symbol in fixed:
                raise ModelError(f"{symbol} is given two values, {fixed[symbol]} and {value}")
            fixed[symbol] = _value(symbol, value)
    return fixed


def _pairs(given: tuple[object, ...]) -> list[tuple[object, object]]:
    match given:
        case ():
            return []
        case (key, value):
            return [(key, value)]
        case (whole,) if isinstance(whole, Iterable):
            items = list(whole.items() if hasattr(whole, "items") else whole)
            if all(isinstance(item, tuple | list) and len(item) == 2 for item in items):
                return items
    raise ModelError(
        "subs takes name=value, a symbol and its value, or a mapping, "
        f"not {clipped(', '.join(map(repr, given)))}"
    )


def _value(symbol: Scalar, value: object) -> Scalar:
    try:
        read: Scalar = number(value)
    except ModelError as fault:
        raise ModelError(f"cannot fix {symbol}: {fault}") from None
    if isinstance(read, float) and math.isnan(read):
        raise ModelError(f"cannot fix {symbol}: nan is not a number")
    return read
