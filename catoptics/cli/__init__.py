"""The command line: `catoptics solve` an example, a file or a Gymnasium environment."""

import os
import sys
from collections.abc import Sequence
from io import TextIOWrapper

import catoptics as co
from catoptics.categories.stochastic import SumError
from catoptics.cli.parser import command_parser
from catoptics.cli.values import UsageError
from catoptics.core.errors import DiscountError
from catoptics.interop.header import ColumnError

_AS_OPTIONS: dict[type, str] = {
    SumError: "--normalise",
    DiscountError: "--horizon 10",
    ColumnError: "--column NAME=ROLE, or --ignore NAME for None",
}
"""The options that stand for the argument which an error advises."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        if sys.stdout is None:
            raise UsageError("the standard output is closed")
        options = command_parser().parse_args(arguments)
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
