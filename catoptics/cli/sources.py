"""The model that a command names: an example, a file or a Gymnasium environment."""

import argparse
import inspect
import re
import warnings
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeAlias

import catoptics as co
from catoptics.cli.values import (
    UsageError,
    as_column,
    as_discount,
    as_literal,
    as_number,
    as_risk,
    as_setting,
    as_typed,
)
from catoptics.examples.forest import forest
from catoptics.examples.gambler import gambler
from catoptics.examples.gridworld import gridworld, windy_gridworld
from catoptics.examples.inventory import inventory
from catoptics.examples.mccall import mccall
from catoptics.examples.robot import robot
from catoptics.examples.sutton_barto import sutton_barto
from catoptics.interop.gym import make
from catoptics.interop.pomdp import PomdpFile

AnyModel: TypeAlias = co.Model[Any, Any] | co.RateModel[Any, Any]
"""Its states and actions are known only once the command is read."""

EXAMPLES: dict[str, tuple[Callable[..., AnyModel], str]] = {
    "gridworld": (gridworld, "walk to the corner of a grid"),
    "windy_gridworld": (windy_gridworld, "the same, in a wind"),
    "sutton_barto": (sutton_barto, "a 5x5 grid with two cells that teleport"),
    "forest": (forest, "cut a stand of trees, or let it grow"),
    "robot": (robot, "collect cans on a battery"),
    "mccall": (mccall, "accept a wage, or keep searching"),
    "inventory": (inventory, "order stock against a demand that is not trusted"),
    "gambler": (gambler, "stake on coin flips to reach a goal"),
}


def named_model(options: argparse.Namespace) -> tuple[AnyModel, co.Scalar]:
    """The model that the options name, and its discount."""
    name, settings = options.model, dict(map(as_setting, options.set))
    columns = dict(map(as_column, options.column)) | dict.fromkeys(options.ignore)
    if options.discount_rate is not None:
        return _flow(options, columns)
    if options.discount is not None and "discount" in settings:
        raise UsageError("the discount is given twice, by --discount and by --set")
    given = as_discount(settings.pop("discount", options.discount), options.average)
    is_example = (example := name.replace("-", "_")) in EXAMPLES
    is_file = Path(name).exists() or not re.fullmatch(r"[\w.:/-]+-v\d+", name)
    if (columns or options.encoding or options.rewards) and (is_example or not is_file):
        raise UsageError(
            f"--rewards, --column, --ignore and --encoding are for a file, and {name} is not one"
        )
    if options.risk and (is_example or not is_file):
        raise UsageError(f"--risk is for a file, and {name} is not one")
    if is_example:
        if options.normalise:
            raise UsageError(f"--normalise is for a file or an environment, and {name} is neither")
        return _example(example, settings | ({} if given is None else {"discount": given}))
    if is_file and not Path(name).exists():
        near = get_close_matches(name.lower(), EXAMPLES, 1)
        raise UsageError(
            f"{name} is no example, file or Gymnasium id. "
            + (f"Did you mean {near[0]}?" if near else f"The examples are {', '.join(EXAMPLES)}")
        )
    if not given:
        raise UsageError(
            f"{name} needs a discount, such as --discount 0.9, or --average. "
            "A table of rates needs --discount-rate"
        )
    discount = as_typed("the discount", given)
    if is_file:
        if settings:
            raise UsageError("--set is for examples and environments, and a file has no parameters")
        step = co.read_csv(
            name,
            discount,
            rewards=options.rewards,
            risk=options.risk and as_risk(options.risk),
            columns=columns,
            normalise=options.normalise,
            encoding=options.encoding,
        )
        return step, discount
    return _environment(name, settings, discount, options.normalise), discount


def _flow(
    options: argparse.Namespace, columns: dict[str, str | None]
) -> tuple[AnyModel, co.Scalar]:
    if not Path(options.model).exists():
        raise UsageError(f"--discount-rate is for a table of rates, and {options.model} is no file")
    for option in "discount", "set", "risk", "rewards", "normalise":
        if getattr(options, option):
            raise UsageError(f"--{option} is not for a table of rates")
    rate = as_typed("the discount rate", options.discount_rate)
    flow = co.read_csv(
        options.model, discount_rate=rate, columns=columns, encoding=options.encoding
    )
    return flow, rate


def pomdp_file(options: argparse.Namespace) -> PomdpFile | None:
    if not re.search(r"\.(po)?mdp(\.gz)?$", options.model, re.IGNORECASE):
        return None
    if options.set or options.risk or options.rewards or options.column or options.ignore:
        raise UsageError(
            f"--set, --risk, --rewards, --column and --ignore are not for {options.model}"
        )
    if options.discount_rate is not None:
        raise UsageError(f"--discount-rate is for a table of rates, and not {options.model}")
    discount = as_discount(options.discount, options.average)
    given = None if discount is None else float(as_number("the discount", discount))
    return co.read_pomdp(
        options.model, given, normalise=options.normalise, encoding=options.encoding
    )


def _environment(
    name: str, settings: dict[str, str], discount: co.Scalar, normalise: bool
) -> AnyModel:
    values = {key: as_literal(text) for key, text in settings.items()}
    with warnings.catch_warnings(record=True):  # Gymnasium warns of what it then raises.
        env = make(name, **values)
    for key, default in defaults_of(type(env.unwrapped)).items():
        # Gymnasium would take any word for true, even "no".
        if isinstance(default, bool) and values.get(key, default) not in (True, False):
            raise UsageError(f"{key} is {settings[key]}, and must be true or false")
    return co.from_gymnasium(env, discount, normalise=normalise)


def _example(name: str, settings: dict[str, str]) -> tuple[AnyModel, co.Scalar]:
    example, _ = EXAMPLES[name]
    values = defaults_of(example)
    for key, text in settings.items():
        if key not in values:
            raise UsageError(f"{name} has no parameter {key}, only {', '.join(values)}")
        values[key] = as_number(key, text)
        if example.__annotations__[key] is int and not isinstance(values[key], int):
            raise UsageError(f"{key} is {text}, and must be an integer")
    return example(**values), values["discount"]


def defaults_of(example: Callable[..., object]) -> dict[str, co.Scalar]:
    return {name: given.default for name, given in inspect.signature(example).parameters.items()}
