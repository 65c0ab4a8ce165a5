"""`python -m proofs [NAME ...]`: checks each theorem and near miss, and exits 0 if all is well."""

import argparse
import sys
from collections.abc import Callable
from importlib import import_module
from textwrap import shorten

from catoptics import Verdict
from proofs import NAMES, expected


def report(name: str, title: str, claim: Callable[[], Verdict], wanted: str) -> bool:
    """Prints one line, and returns whether the claim has the wanted status."""
    try:
        verdict = claim()
    except Exception as error:  # A broken library may raise anything, and the rest must still run.
        status, remark = "error", f"{type(error).__name__}: {error}"
    else:
        status, remark = verdict.status, "" if verdict.proved else verdict.explanation
    remark = f" [{shorten(remark, 100) if status == wanted else remark}]" if remark else ""
    surprise = "" if status == wanted else f" EXPECTED {wanted}."
    print(f"{status:9} {name:{max(map(len, NAMES))}}  {title}{remark}{surprise}", flush=True)
    return not surprise


def check(name: str) -> bool:
    theorem = import_module(f"proofs.{name}")
    title = f"{str(theorem.__doc__).splitlines()[0]} ({theorem.SCOPE})"
    holds = report(name, title, theorem.verdict, expected(name))
    if expected(name) == "refuted":
        return holds
    return report("  near miss", theorem.near_miss.__doc__, theorem.near_miss, "refuted") and holds


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("python -m proofs", description="Check the theorems.")
    parser.add_argument("prefixes", nargs="*", metavar="NAME", help="only those that start so")
    prefixes = parser.parse_args(arguments).prefixes or [""]
    for prefix in prefixes:
        if not any(name.startswith(prefix) for name in NAMES):
            parser.error(f"no theorem's name starts with {prefix}")
    names = sorted((name for name in NAMES if name.startswith(tuple(prefixes))), key=expected)
    results = [check(name) for name in names]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
