"""The command line: `catoptics solve` an example, a file or a Gymnasium environment."""

import argparse
import inspect
import json
import os
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from fractions import Fraction
from io import TextIOWrapper
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

import catoptics as co
from catoptics.categories.stochastic import SumError
from catoptics.core.arrows import Sense
from catoptics.examples.forest import forest
from catoptics.examples.gambler import gambler
from catoptics.examples.gridworld import gridworld, windy_gridworld
from catoptics.examples.inventory import inventory
from catoptics.examples.mccall import mccall
from catoptics.examples.robot import robot
from catoptics.examples.sutton_barto import sutton_barto
from catoptics.hidden.pomdp.models import DiscountError
from catoptics.interop import reports, results
from catoptics.interop.files import replacing
from catoptics.interop.gym import make
from catoptics.interop.header import ColumnError
from catoptics.interop.pomdp import PomdpFile

AnyModel: TypeAlias = co.Model[Any, Any]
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

_RISKS: dict[str, Callable[[co.Scalar], co.Risk]] = {
    "entropic": co.risk.Entropic,
    "cvar": co.risk.CVaR,
    "l1": co.risk.L1Ball,
    "intervals": lambda width: co.risk.Intervals(relative=width),
}

_FORMATS = {"": "table", ".txt": "table", ".csv": "csv", ".json": "json"}

_AS_OPTIONS: dict[type, str] = {
    SumError: "--normalise",
    DiscountError: "--horizon 10",
    ColumnError: "--column NAME=ROLE, or --ignore NAME for None",
}
"""The options that stand for the argument which an error advises."""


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
        if sys.stdout is None:
            raise UsageError("the standard output is closed")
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
        if option := _AS_OPTIONS.get(type(fault)):
            cause += f" (on the command line: {option})"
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
    option(
        "model", help="an example's name, a CSV or .pomdp file, or a Gymnasium id such as Taxi-v4"
    )
    option("-d", "--discount", help="such as 0.9 or 9/10; 1 means the total reward")
    option("--average", action="store_true", help="the average reward per step, with no discount")
    option("--tol", type=float, help="an error to settle for; by default, the least possible")
    option("--time-limit", type=float, metavar="SECONDS", help="how long to search a .pomdp file")
    option("--horizon", type=int, metavar="PERIODS", help="solve a .pomdp file for so many periods")
    option(
        "--logit", type=float, metavar="SCALE", help="choose by logit, with shocks of this scale"
    )
    option("--risk", metavar="NAME=VALUE", help=f"for a CSV file: one of {', '.join(_RISKS)}")
    option(
        "-s",
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a parameter of the example or the environment; may be repeated",
    )
    option(
        "-f",
        "--format",
        type=str.lower,
        choices=["table", "csv", "json"],
        help="by default, as FILE ends",
    )
    option("-o", "--output", type=Path, metavar="FILE", help="write there, not to the terminal")
    option("--rewards", metavar="FILE", help="a second CSV file, which has the rewards or costs")
    option(
        "--column",
        action="append",
        default=[],
        metavar="NAME=ROLE",
        help="what a column of a CSV file is, such as is_end=terminated; may be repeated",
    )
    option(
        "--ignore",
        action="append",
        default=[],
        metavar="NAME",
        help="a column of a CSV file to leave unread; may be repeated",
    )
    option(
        "--normalise",
        action="store_true",
        help="divide the probabilities of each state and action by their sum",
    )
    option("--encoding", help="of a file that is not Unicode, such as cp1252")
    return parser


def _version(_: argparse.Namespace) -> None:
    from importlib.metadata import version

    print("catoptics", version("catoptics"))


def _examples(_: argparse.Namespace) -> None:
    for name, (example, story) in EXAMPLES.items():
        defaults = (f"{key}={value}" for key, value in _defaults(example).items())
        print(f"{name:17}{story}\n{'':19}{' '.join(defaults)}")


def _defaults(example: Callable[..., object]) -> dict[str, co.Scalar]:
    return {name: given.default for name, given in inspect.signature(example).parameters.items()}


def _solve(options: argparse.Namespace) -> None:
    output: Path | None = None if options.output == Path("-") else options.output
    form = options.format or _FORMATS.get(output.suffix.lower() if output else "")
    if form is None:
        raise UsageError(f"{output} must end in .csv, .json or .txt, unless --format is given")
    if (
        output
        and output.exists()
        and Path(options.model).exists()
        and output.samefile(options.model)
    ):
        raise UsageError(f"the output would replace the model, {output}. Choose another file")
    file = _pomdp_file(options)
    step, discount = (file.step, file.discount) if file else _model(options)
    report = _report(options, step, file)
    criterion = "on average per step" if options.average else f"at discount {discount}"
    summary = f"{options.model} {criterion}: {report.summary}"
    with replacing(output or sys.stdout) as text:
        if form == "csv":
            co.write_csv(report.result, text)
        elif form == "json":
            sense = (step.sense or Sense.REWARD).name.lower()
            facts = {"model": options.model, "discount": float(discount), "sense": sense}
            print(results.as_json({**facts, **report.facts}, report.result, report.noun), file=text)
        else:
            text.writelines(f"{line}\n" for line in (*report.readable(), "", summary))
    if output:
        print(summary)


def _pomdp_file(options: argparse.Namespace) -> PomdpFile | None:
    if not re.search(r"\.(po)?mdp(\.gz)?$", options.model, re.IGNORECASE):
        return None
    if options.set or options.risk or options.rewards or options.column or options.ignore:
        raise UsageError(
            f"--set, --risk, --rewards, --column and --ignore are not for {options.model}"
        )
    discount = _discount(options.discount, options.average)
    given = None if discount is None else float(_number("the discount", discount))
    return co.read_pomdp(
        options.model, given, normalise=options.normalise, encoding=options.encoding
    )


def _report(options: argparse.Namespace, step: AnyModel, file: PomdpFile | None) -> reports.Report:
    if not (file and file.has_observations):
        if options.time_limit is not None or options.horizon is not None:
            raise UsageError("--time-limit and --horizon are for a .pomdp file with observations")
        choice = co.Best() if options.logit is None else co.Logit(options.logit)
        return reports.of_states(step, options.tol, choice, options.average)
    if options.logit is not None or options.average:
        raise UsageError("--logit and --average are for a model whose state is seen")
    if options.horizon is None:
        return reports.of_controller(file, options.tol, options.time_limit)
    if options.horizon < 1 or options.tol is not None or options.time_limit is not None:
        raise UsageError("--horizon takes at least 1 period, and neither --tol nor --time-limit")
    return reports.of_horizon(file, options.horizon)


def _discount(given: str | None, is_average: bool) -> str | None:
    if is_average and given is not None and _number("the discount", given) != 1:
        raise UsageError(f"--average does not discount, so leave out the discount {given}")
    return given or "1" if is_average else given


def _model(options: argparse.Namespace) -> tuple[AnyModel, co.Scalar]:
    """The model that the options name, and its discount."""
    name, settings = options.model, dict(map(_setting, options.set))
    if options.discount is not None and "discount" in settings:
        raise UsageError("the discount is given twice, by --discount and by --set")
    given = _discount(settings.pop("discount", options.discount), options.average)
    columns = dict(map(_column, options.column)) | dict.fromkeys(options.ignore)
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
        raise UsageError(f"{name} needs a discount, such as --discount 0.9, or --average")
    exact = _number("the discount", given)
    discount = float(exact) if "." in given else exact
    if is_file:
        if settings:
            raise UsageError("--set is for examples and environments, and a file has no parameters")
        step = co.read_csv(
            name,
            discount,
            rewards=options.rewards,
            risk=options.risk and _risk(options.risk),
            columns=columns,
            normalise=options.normalise,
            encoding=options.encoding,
        )
        return step, discount
    return _environment(name, settings, discount, options.normalise), discount


def _risk(text: str) -> co.Risk:
    name, _, value = text.lower().partition("=")
    if name not in _RISKS or not value:
        raise UsageError(f"--risk takes one of {', '.join(_RISKS)} and a number, such as cvar=0.1")
    exact = _number(f"the value of {name}", value)
    return _RISKS[name](float(exact) if "." in value else exact)


def _environment(
    name: str, settings: dict[str, str], discount: co.Scalar, normalise: bool
) -> AnyModel:
    values = {key: _literal(text) for key, text in settings.items()}
    with warnings.catch_warnings(record=True):  # Gymnasium warns of what it then raises.
        env = make(name, **values)
    for key, default in _defaults(type(env.unwrapped)).items():
        # Gymnasium would take any word for true, even "no".
        if isinstance(default, bool) and values.get(key, default) not in (True, False):
            raise UsageError(f"{key} is {settings[key]}, and must be true or false")
    return co.from_gymnasium(env, discount, normalise=normalise)


def _example(name: str, settings: dict[str, str]) -> tuple[AnyModel, co.Scalar]:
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


def _column(text: str) -> tuple[str, str | None]:
    name, equals, role = text.rpartition("=")
    if not equals:
        raise UsageError(f"--column takes NAME=ROLE, such as is_end=terminated, not {text!r}")
    return name, role


def _number(what: str, text: str) -> int | Fraction:
    with suppress(ValueError, ZeroDivisionError):
        if not re.search(r"[eE][+-]?\d{3}", text):
            value = Fraction(text)
            return int(value) if value.denominator == 1 else value
    raise UsageError(f"{what} is {text!r}, which is not a number such as 0.9 or 9/10")


def _literal(text: str) -> object:
    """A fraction, or else a flag, a number or a list as in JSON. Anything else is text."""
    if re.fullmatch(r"\d+/\d+", text):
        return float(_number("a parameter", text))
    with suppress(ValueError):
        return json.loads(text.lower() if text.lower() in ("true", "false") else text)
    return text
