"""`python -m proofs [NAME ...]`: one line for each theorem. It exits 0 if all are as expected."""

import argparse
import sys
from importlib import import_module

from catoptics import CatopticsError
from proofs import NAMES, expected


def check(name: str) -> bool:
    theorem = import_module(f"proofs.{name}")
    remark = str(theorem.__doc__).splitlines()[0]
    try:
        verdict = theorem.verdict()
    except CatopticsError as error:
        status, remark = "error", str(error)
    else:
        status = verdict.status
        remark += "" if verdict.proved else f" [{verdict.explanation}]"
    surprise = "" if status == expected(name) else f" EXPECTED {expected(name)}."
    print(f"{status:9} {name:{max(map(len, NAMES))}}  {remark}{surprise}", flush=True)
    return not surprise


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
