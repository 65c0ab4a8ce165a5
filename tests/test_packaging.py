"""What a user has after the README's first command, which installs no extra."""

import re
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import catoptics as co

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def first_block(language):
    return re.search(rf"(?s)```{language}\n(.*?)```", README)[1]


def installed_with(requirements):
    for each in map(Requirement, requirements):
        if each.marker is None or each.marker.evaluate({"extra": ""}):
            yield canonicalize_name(each.name)
            yield from installed_with(metadata.requires(each.name) or [])


@pytest.fixture(scope="module")
def absent():
    present = {"catoptics", *installed_with(PROJECT["dependencies"])}
    return [
        module
        for module, owners in metadata.packages_distributions().items()
        if present.isdisjoint(map(canonicalize_name, owners))
        and module not in sys.stdlib_module_names
    ]


@pytest.fixture
def run_without_extras(absent, tmp_path):
    def run(code):
        hide = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
        command = [sys.executable, "-c", hide + code]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_the_first_example_runs_after_the_first_command(run_without_extras):
    _, install, command = first_block("sh").split(" && ")
    assert install == ".venv/bin/pip install ."
    main = f"from catoptics.cli import main; sys.exit(main({command.split()[1:]}))"
    done = run_without_extras(first_block("python") + main)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("mend 21.0997")


@pytest.mark.parametrize(
    ("call", "extra"), [("co.draw(forest())", "plot"), ("co.solve(forest()).to_frame()", "pandas")]
)
def test_a_call_that_lacks_an_extra_names_it(run_without_extras, call, extra):
    imports = "import catoptics as co; from catoptics.examples.forest import forest\n"
    error = run_without_extras(imports + call).stderr.splitlines()[-1]
    assert "MissingExtraError" in error and f"catoptics[{extra}]" in error
    assert extra in PROJECT["optional-dependencies"]


def test_the_command_line_gives_the_version(run_without_extras):
    done = run_without_extras("from catoptics.cli import main; main(['--version'])")
    assert done.stdout.split() == ["catoptics", co.__version__]
