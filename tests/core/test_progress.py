import os
import subprocess
import sys

import pytest

WORK = """
from catoptics.core import progress
progress.PATIENCE = -1
with progress.Progress("Counting", 3) as bar:
    for _ in range(3):
        bar.advance(bound=0.5)
"""


def test_a_pipe_sees_no_bar():
    run = subprocess.run([sys.executable, "-c", WORK], capture_output=True, check=True)
    assert run.stdout == run.stderr == b""


def test_a_terminal_sees_the_bar():
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run([sys.executable, "-c", WORK], stderr=terminal, check=True)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert b"Counting" in shown.read(4096)


def test_a_notebook_with_no_widgets_gets_no_warning():
    notebook = """
import sys, types
shell = types.SimpleNamespace(config={"IPKernelApp": {}})
sys.modules["IPython"] = types.SimpleNamespace(get_ipython=lambda: shell)
sys.modules.update(ipykernel=None, ipywidgets=None)
"""
    run = subprocess.run([sys.executable, "-c", notebook + WORK], capture_output=True, check=True)
    assert b"Counting" in run.stderr
    assert b"Warning" not in run.stderr
