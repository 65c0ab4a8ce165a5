"""Each page's Python blocks, taken together, are a program that runs and type-checks."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def program(page):
    """With the prose blanked, so that an error gives the page's own line number."""
    lines, is_code = [], False
    for line in page.read_text(encoding="utf-8").splitlines():
        is_fence = line.startswith("```")
        lines.append(line if is_code and not is_fence else "")
        is_code = line == "```python" if is_fence else is_code
    return "\n".join(lines)


WITH_CODE = [page for page in PAGES if program(page).strip()]


def written(page, folder):
    path = folder / f"page_{page.stem.replace('-', '_')}.py"
    path.write_text(program(page), encoding="utf-8")
    return path


@pytest.mark.parametrize("page", WITH_CODE, ids=lambda page: page.name)
def test_the_code_runs(page, tmp_path):
    command = [sys.executable, written(page, tmp_path)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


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
