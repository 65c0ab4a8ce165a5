"""Reading the numbers and settings that are typed in a command. No text is evaluated."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction

import catoptics as co

RISKS: dict[str, Callable[[co.Scalar], co.Risk]] = {
    "entropic": co.risk.Entropic,
    "cvar": co.risk.CVaR,
    "l1": co.risk.L1Ball,
    "intervals": lambda width: co.risk.Intervals(relative=width),
}


class UsageError(co.CatopticsError):
    """A command that cannot be run as typed."""


def as_number(what: str, text: str) -> int | Fraction:
    with suppress(ValueError, ZeroDivisionError):
        if not re.search(r"[eE][+-]?\d{3}", text):
            value = Fraction(text)
            return int(value) if value.denominator == 1 else value
    raise UsageError(f"{what} is {text!r}, which is not a number such as 0.9 or 9/10")


def as_typed(what: str, text: str) -> co.Real:
    """A float if it has a decimal point, and otherwise exact."""
    exact = as_number(what, text)
    return float(exact) if "." in text else exact


def as_discount(given: str | None, is_average: bool) -> str | None:
    if is_average and given is not None and as_number("the discount", given) != 1:
        raise UsageError(f"--average does not discount, so leave out the discount {given}")
    return given or "1" if is_average else given


def as_risk(text: str) -> co.Risk:
    name, _, value = text.lower().partition("=")
    if name not in RISKS or not value:
        raise UsageError(f"--risk takes one of {', '.join(RISKS)} and a number, such as cvar=0.1")
    return RISKS[name](as_typed(f"the value of {name}", value))


def as_setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise UsageError(f"--set takes NAME=VALUE, not {text!r}")
    return name.strip(), value.strip()


def as_column(text: str) -> tuple[str, str | None]:
    name, equals, role = text.rpartition("=")
    if not equals:
        raise UsageError(f"--column takes NAME=ROLE, such as is_end=terminated, not {text!r}")
    return name, role


def as_literal(text: str) -> object:
    """A fraction, or else a flag, a number or a list as in JSON. Anything else is text."""
    if re.fullmatch(r"\d+/\d+", text):
        return float(as_number("a parameter", text))
    with suppress(ValueError):
        return json.loads(text.lower() if text.lower() in ("true", "false") else text)
    return text
