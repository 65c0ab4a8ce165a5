"""The cache of compiled kernels never serves stale code, and never stops a run."""

import errno
import importlib
import sys
from pathlib import Path

import numba
import pytest

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")

SOURCES = {
    "constants": "STEP = 1",
    "callee": """
from catoptics.numerics.compiled import inner
from toy.constants import STEP
@inner
def near(x): return x + STEP
@inner
def far(x): return near(x) * 10
@inner
def other(x): return x * 100
""",
    "caller": """
from catoptics.numerics.compiled import kernel
from toy import callee
from toy.callee import far
@kernel
def total(x): return far(x) + callee.other(x)
""",
}


@pytest.fixture
def toy(tmp_path, monkeypatch):
    folder = tmp_path / "toy"
    folder.mkdir()
    for name, source in SOURCES.items():
        (folder / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    return folder


def afresh(x=1):
    """What a new run computes, and whether it took the code from the cache."""
    try:
        total = importlib.import_module("toy.caller").total
        return total(x), bool(total.stats.cache_hits)
    finally:
        for name in "toy", *(f"toy.{name}" for name in SOURCES):
            del sys.modules[name]


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_each_signature_is_compiled_once(toy):
    assert [afresh(), afresh(0.5)] == [(120, False), (65, False)]
    edit(toy / "callee.py", "@inner", "# A comment changes no code.\n@inner")
    assert [afresh(), afresh(0.5)] == [(120, True), (65, True)]


def test_an_edit_to_anything_that_a_kernel_reads_is_seen(toy):
    assert afresh() == (120, False)
    for name, old, new, expected in [
        ("callee", "x + STEP", "x - STEP", 100),
        ("constants", "1", "3", 80),
        ("callee", "x * 100", "x * 200", 180),
    ]:
        edit(toy / f"{name}.py", old, new)
        assert afresh() == (expected, False)


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda old: old[:-9], lambda old: old[:999] + b"?" * 9 + old[1008:]]
)
def test_a_damaged_file_is_replaced(toy, damage):
    afresh()
    for path in toy.glob("__pycache__/*"):
        path.write_bytes(damage(path.read_bytes()))
    assert [afresh(), afresh()] == [(120, False), (120, True)]


def test_a_full_disk_leaves_neither_litter_nor_old_code_in_use(toy, monkeypatch):
    def write_nothing(path, _):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    afresh()
    files = set(toy.glob("__pycache__/*"))
    edit(toy / "constants.py", "1", "2")
    monkeypatch.setattr(Path, "write_bytes", write_nothing)
    assert [afresh(), afresh()] == [(130, False)] * 2
    assert set(toy.glob("__pycache__/*")) == files


def test_with_no_folder_to_write_to(toy, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr("tempfile.TemporaryFile", refuse)
    monkeypatch.setattr("os.makedirs", refuse)
    assert [afresh(), afresh()] == [(120, False)] * 2
