"""Each page's Python blocks, taken together, are a program that runs and type-checks.

A text block straight after a Python block shows what that block prints.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
END = "<end of block>"
BLOCK = re.compile(r"(?ms)^```python\n.*?^```$(?:\s*^```text\n(.*?)^```$)?")


def program(page):
    """With the prose blanked, so that an error gives the page's own line number."""
    lines, is_code = [], False
    for line in page.read_text(encoding="utf-8").splitlines():
        is_fence = line.startswith("```")
        lines.append("" if not is_code else f'print("{END}")' if is_fence else line)
        is_code = line == "```python" if is_fence else is_code
    return "\n".join(lines)


WITH_CODE = [page for page in PAGES if program(page).strip()]


def written(page, folder):
    path = folder / f"page_{page.stem.replace('-', '_')}.py"
    path.write_text(program(page), encoding="utf-8")
    return path


def trimmed(text):
    """Without spaces at the ends of lines, which pandas prints and editors remove."""
    return "\n".join(line.rstrip() for line in text.rstrip().splitlines())


@pytest.mark.parametrize("page", WITH_CODE, ids=lambda page: page.name)
def test_the_code_runs_and_prints_what_the_page_shows(page, tmp_path):
    command = [sys.executable, "-X", "utf8", written(page, tmp_path)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    outputs = done.stdout.split(f"{END}\n")[:-1]
    blocks = BLOCK.finditer(page.read_text(encoding="utf-8"))
    for block, printed in zip(blocks, outputs, strict=True):
        if block[1] is not None:
            assert trimmed(printed) == trimmed(block[1])


def test_the_code_type_checks(tmp_path):
    command = [sys.executable, "-m", "mypy", *(written(page, tmp_path) for page in WITH_CODE)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_files_that_a_page_names_exist(page):
    text = page.read_text(encoding="utf-8")
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", text)
    links = [page.parent / link for link in re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", prose)]
    paths = [ROOT / path for path in re.findall(r"`((?:catoptics|proofs|tests)/[\w/.]+)", text)]
    assert [path for path in links + paths if not path.exists()] == []


def test_the_site_builds_without_warnings(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run([*command, "-f", ".mkdocs.yml"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
