"""The command line: `catoptics solve` an example, a CSV table or a Gymnasium environment."""

import argparse
import inspect
import json
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import ROUND_CEILING, Context
from difflib import get_close_matches
from fractions import Fraction
from io import TextIOWrapper
from pathlib import Path
from typing import Any, NoReturn, TextIO

import catoptics as co
from catoptics.core.arrows import Sense, SomeArrow
from catoptics.examples.forest import forest
from catoptics.examples.gambler import gambler
from catoptics.examples.gridworld import gridworld, windy_gridworld
from catoptics.examples.mccall import mccall
from catoptics.examples.robot import robot
from catoptics.examples.sutton_barto import sutton_barto
from catoptics.interop.gym import make
from catoptics.interop.writing import replacing, result_columns

EXAMPLES: dict[str, tuple[Callable[..., SomeArrow], str]] = {
    "gridworld": (gridworld, "walk to the corner of a grid"),
    "windy_gridworld": (windy_gridworld, "the same, in a wind"),
    "sutton_barto": (sutton_barto, "a 5x5 grid with two cells that teleport"),
    "forest": (forest, "cut a stand of trees, or let it grow"),
    "robot": (robot, "collect cans on a battery"),
    "mccall": (mccall, "accept a wage, or keep searching"),
    "gambler": (gambler, "stake on coin flips to reach a goal"),
}

_LONGEST_FRACTION = 24
"""Characters up to which the readable table shows exact values."""


class UsageError(co.CatopticsError):
    """A command that cannot be run as typed."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See {self.prog} --help")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        options = _parser().parse_args(arguments)
        options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader has left, as `head` does. Exiting must not flush again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (co.CatopticsError, OSError) as fault:
        cause = str(fault)
        if isinstance(fault, OSError) and fault.filename:
            cause = f"{fault.filename}: {fault.strerror}"
        print("catoptics: error:", *cause.splitlines(), file=sys.stderr)
        return 2 if isinstance(fault, UsageError) else 1
    return 0


def _parser() -> _Parser:
    parser = _Parser(
        prog="catoptics",
        description="Dynamic programming as optic composition.",
        epilog="Try: catoptics solve gridworld",
    )
    parser.set_defaults(run=lambda _: parser.print_help())
    parser.add_argument(
        "--version",
        dest="run",
        action="store_const",
        const=_version,
        default=argparse.SUPPRESS,
        help="show the version",
    )
    commands = parser.add_subparsers(metavar="COMMAND")
    commands.add_parser("examples", help="list the examples").set_defaults(run=_examples)
    solve = commands.add_parser(
        "solve",
        help="find a model's optimal values and policy",
        description="Find a model's optimal values and policy, with a bound on the error.",
        epilog=f"Examples: {', '.join(EXAMPLES)}.",
    )
    solve.set_defaults(run=_solve)
    option = solve.add_argument
    option("model", help="an example's name, a CSV file, or a Gymnasium id such as FrozenLake-v1")
    option("-d", "--discount", help="such as 0.9 or 9/10; 1 means the total reward")
    option("--tol", type=float, help="an error to settle for; by default, the least possible")
    option(
        "-s",
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a parameter of the example or the environment; may be repeated",
    )
    option("-f", "--format", choices=["table", "csv", "json"], help="by default, as FILE ends")
    option("-o", "--output", type=Path, metavar="FILE", help="write there, not to the terminal")
    option("--encoding", help="of a CSV file that is not Unicode, such as cp1252")
    return parser


def _version(_: argparse.Namespace) -> None:
    from importlib.metadata import version

    print("catoptics", version("catoptics"))


def _examples(_: argparse.Namespace) -> None:
    for name, (example, story) in EXAMPLES.items():
        defaults = (f"{key}={value}" for key, value in _defaults(example).items())
        print(f"{name:17}{story}\n{'':19}{' '.join(defaults)}")


def _defaults(example: Callable[..., SomeArrow]) -> dict[str, Any]:
    return {name: given.default for name, given in inspect.signature(example).parameters.items()}


def _solve(options: argparse.Namespace) -> None:
    output: Path | None = options.output
    if (
        output
        and output.exists()
        and Path(options.model).exists()
        and output.samefile(options.model)
    ):
        raise UsageError(f"the output would replace the model, {output}. Choose another file")
    step, discount = _model(options)
    best = co.solve(step, tol=options.tol)
    goal = "least costs" if step.sense is Sense.COST else "optimal values"
    summary = (
        f"{options.model} at discount {discount}: {goal} of {len(best.states):,} states, "
        f"error bound {_rounded_up(best.error_bound)}"
    )
    form = options.format or (output.suffix[1:].lower() if output else "table")
    with replacing(output or sys.stdout) as text:
        if form == "csv":
            co.write_csv(best, text)
        elif form == "json":
            facts = {"model": options.model, "discount": float(discount)}
            _write_json(facts | {"sense": (step.sense or Sense.REWARD).name.lower()}, best, text)
        else:
            text.writelines(f"{line}\n" for line in (*_table(best), "", summary))
    if output:
        print(summary)


def _model(options: argparse.Namespace) -> tuple[SomeArrow, Any]:
    """The model that the options name, and its discount."""
    name, settings = options.model, dict(map(_setting, options.set))
    discount = options.discount or settings.pop("discount", None)
    if (example := name.replace("-", "_")) in EXAMPLES:
        return _example(example, settings | ({"discount": discount} if discount else {}))
    is_file = Path(name).exists() or not re.fullmatch(r"[\w.:/-]+-v\d+", name)
    if is_file and not Path(name).exists():
        near = get_close_matches(name.lower(), EXAMPLES, 1)
        raise UsageError(
            f"{name} is no example, file or Gymnasium id. "
            + (f"Did you mean {near[0]}?" if near else f"The examples are {', '.join(EXAMPLES)}")
        )
    if not discount:
        raise UsageError(f"{name} needs a discount, such as --discount 0.9")
    exact = _number("the discount", discount)
    discount = float(exact) if "." in discount else exact
    if is_file:
        if settings:
            raise UsageError("--set is for examples and environments, and a file has no parameters")
        return co.read_csv(name, discount, encoding=options.encoding), discount
    with warnings.catch_warnings(record=True):  # Gymnasium warns of what it then raises.
        env = make(name, **{key: _literal(value) for key, value in settings.items()})
    return co.from_gymnasium(env, discount), discount


def _example(name: str, settings: dict[str, str]) -> tuple[SomeArrow, Any]:
    example, _ = EXAMPLES[name]
    values = _defaults(example)
    for key, text in settings.items():
        if key not in values:
            raise UsageError(f"{name} has no parameter {key}, only {', '.join(values)}")
        values[key] = _number(key, text)
        if example.__annotations__[key] is int and not isinstance(values[key], int):
            raise UsageError(f"{key} is {text}, and must be an integer")
    return example(**values), values["discount"]


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise UsageError(f"--set takes NAME=VALUE, not {text!r}")
    return name.strip(), value.strip()


def _number(what: str, text: str) -> int | Fraction:
    with suppress(ValueError, ZeroDivisionError):
        if not re.search(r"[eE][+-]?\d{3}", text):
            value = Fraction(text)
            return int(value) if value.denominator == 1 else value
    raise UsageError(f"{what} is {text!r}, which is not a number such as 0.9 or 9/10")


def _literal(text: str) -> object:
    """A flag, a number or a list, as in JSON. Anything else is text."""
    with suppress(ValueError):
        return json.loads(text.lower() if text.lower() in ("true", "false") else text)
    return text


def _rounded_up(bound: float) -> str:
    """Two digits that are still a bound."""
    return (
        f"{Context(2, ROUND_CEILING).create_decimal(repr(float(bound))):g}"
        if bound
        else "0 (exact)"
    )


def _table(best: co.Solution[Any, Any]) -> Iterator[str]:
    columns: dict[str, Any] = result_columns(best)
    cells = {
        "state": list(map(_printable, columns["state"])),
        "action": list(map(_printable, columns["action"])),
        "value": [f"{value:.10g}" for value in columns["value"]],
    }
    if max(map(len, columns.get("exact_value", [])), default=99) <= _LONGEST_FRACTION:
        cells["exactly"] = columns["exact_value"]
    widths = [max(len(name), *map(len, column)) for name, column in cells.items()]
    for row in (cells, *zip(*cells.values(), strict=True)):
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _printable(label: object) -> str:
    """A label that can neither break a line nor steer the terminal."""
    return str(label) if str(label).isprintable() else repr(label)


def _write_json(facts: dict[str, Any], best: co.Solution[Any, Any], text: TextIO) -> None:
    columns = result_columns(best)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    print(json.dumps(facts | {"error_bound": best.error_bound, "states": rows}), file=text)
