"""Starting another interpreter, for work that compiled code would not let us interrupt."""

import os
import sys


def interpreter(code: str) -> tuple[list[str], dict[str, str]]:
    """The command and environment that run `code` with our imports, and not the user's program."""
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    return [sys.executable, "-P", "-c", code], os.environ | {"PYTHONPATH": path}
