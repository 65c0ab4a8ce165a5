"""The commands and their options."""

import argparse
from pathlib import Path
from typing import NoReturn

from catoptics.cli.commands import list_examples, show_version, solve_model
from catoptics.cli.sources import EXAMPLES
from catoptics.cli.values import RISKS, UsageError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See {self.prog} --help")


def command_parser() -> _Parser:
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
        const=show_version,
        default=argparse.SUPPRESS,
        help="show the version",
    )
    commands = parser.add_subparsers(metavar="COMMAND")
    commands.add_parser("examples", help="list the examples").set_defaults(run=list_examples)
    solve = commands.add_parser(
        "solve",
        help="find a model's optimal values and policy",
        description="Find a model's optimal values and policy, with a bound on the error.",
        epilog=f"Examples: {', '.join(EXAMPLES)}.",
    )
    solve.set_defaults(run=solve_model)
    option = solve.add_argument
    option(
        "model", help="an example's name, a CSV or .pomdp file, or a Gymnasium id such as Taxi-v4"
    )
    option("-d", "--discount", help="such as 0.9 or 9/10; 1 means the total reward")
    option("--discount-rate", metavar="RATE", help="for a table of rates; 0 means no discount")
    option("--average", action="store_true", help="the average reward per step, with no discount")
    option("--tol", type=float, help="an error to settle for; by default, the least possible")
    option("--time-limit", type=float, metavar="SECONDS", help="how long to search a .pomdp file")
    option("--horizon", type=int, metavar="PERIODS", help="solve a .pomdp file for so many periods")
    option(
        "--logit", type=float, metavar="SCALE", help="choose by logit, with shocks of this scale"
    )
    option("--risk", metavar="NAME=VALUE", help=f"for a CSV file: one of {', '.join(RISKS)}")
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
