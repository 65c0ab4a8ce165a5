"""mypy and Pyright, both strict and without plugins, on every program in `programs`.

A line that ends with `# rejected` must be a type error for both, and no other line may be. The
errors name no category that their program does not use. In a valid program, the type of every
variable is revealed, and must hold no `Any`.
"""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[2]
PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.py"))
VALID = [path for path in PROGRAMS if path.stem.endswith("_valid")]

# A typo, or the unknown type that an error leaves behind, is no proof of a rejection.
BESIDE_THE_POINT = re.compile("name-defined|syntax|import|reportUndefined|reportUnknown|Import")


class Finding(NamedTuple):
    file: str
    line: int
    rule: str | None
    """`None` for a revealed type."""
    message: str


def output(*command):
    done = subprocess.run(
        [sys.executable, "-m", *command], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode in (0, 1), done.stdout + done.stderr
    assert done.stdout, done.stderr
    return done.stdout


def mypy(folder):
    lines = output("mypy", "--strict", "--follow-imports=silent", "--output=json", folder)
    for found in map(json.loads, lines.splitlines()):
        is_error = found["severity"] == "error"
        if is_error or found["message"].startswith("Revealed type"):
            rule = found["code"] if is_error else None
            yield Finding(Path(found["file"]).name, found["line"], rule, found["message"])


def pyright(folder):
    # A bare `f >> g` is an unused expression, for which every such line would be rejected.
    settings = {"typeCheckingMode": "strict", "reportUnusedExpression": False}
    (folder / "pyrightconfig.json").write_text(json.dumps(settings | {"extraPaths": [str(ROOT)]}))
    report = output("pyright", "--outputjson", "--pythonpath", sys.executable, "--project", folder)
    for found in json.loads(report)["generalDiagnostics"]:
        rule = None if found["severity"] == "information" else found.get("rule", "syntax")
        line = found["range"]["start"]["line"] + 1
        yield Finding(Path(found["file"]).name, line, rule, found["message"])


def with_reveals(source):
    """The program with `reveal_type` after each assignment, on the same line."""
    lines = source.encode().splitlines()  # The parser counts columns in bytes.
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Assign):
            names = [part for target in node.targets for part in ast.walk(target)]
            stored = [n.id for n in names if isinstance(n, ast.Name) and type(n.ctx) is ast.Store]
            reveals = "".join(f"; reveal_type({name})" for name in stored).encode()
            line, end = lines[node.end_lineno - 1], node.end_col_offset
            lines[node.end_lineno - 1] = line[:end] + reveals + line[end:]
    return b"\n".join(lines).decode() + "\n"


def holds_any(revealed):
    """`Program`, a generator that is sent anything, has the one `Any` that is allowed."""
    rest = revealed.replace(", Any, ", ", ", revealed.count("Generator["))
    return re.search(r"\b(Any|Unknown)\b", rest)


def blames_a_stranger(error):
    """Whether it speaks of Euc or Gauss, in a program that uses neither."""
    source = (PROGRAMS[0].parent / error.file).read_text(encoding="utf-8")
    return re.search("EucCat|GaussCat", error.message) and not re.search("Euc|Gauss", source)


def marked(path):
    lines = enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
    return {(path.name, number) for number, line in lines if line.endswith("# rejected")}


@pytest.mark.parametrize("checker", [mypy, pyright])
def test_exactly_the_marked_lines_are_rejected(checker, tmp_path):
    for path in PROGRAMS:
        source = path.read_text(encoding="utf-8")
        copy = with_reveals(source) if path in VALID else source
        (tmp_path / path.name).write_text(copy, encoding="utf-8")
    findings = list(checker(tmp_path))
    errors = [found for found in findings if found.rule]
    revealed = [found for found in findings if not found.rule]
    expected = set().union(*map(marked, PROGRAMS))
    rejected = {error[:2] for error in errors if not BESIDE_THE_POINT.search(error.rule)}
    faults = [
        *(f"{file}:{line} is accepted" for file, line in sorted(expected - rejected)),
        *(f"{e.file}:{e.line} is rejected: {e.message}" for e in errors if e[:2] not in expected),
        *(f"{r.file}:{r.line} reveals Any: {r.message}" for r in revealed if holds_any(r.message)),
        *(f"{e.file}:{e.line} misleads: {e.message}" for e in errors if blames_a_stranger(e)),
    ]
    assert not faults, "\n".join(faults)
    assert {found.file for found in revealed} >= {path.name for path in VALID}


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_no_program_silences_a_checker(path):
    source = path.read_text(encoding="utf-8")
    assert not re.search(r"\bcast\(|\bAny\b|# *(type|pyright|mypy):", source)
    assert not re.search("(?m)^_ = .*# rejected", source), "mypy may reject it for rebinding `_`"
    assert bool(marked(path)) == (path not in VALID)


def test_there_are_at_least_forty_distinct_mis_wirings():
    lines = (PROGRAMS[0].parent / "core_invalid.py").read_text(encoding="utf-8").splitlines()
    assert len({line for line in lines if line.endswith("# rejected")}) >= 40
