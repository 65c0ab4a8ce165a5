"""Optional dependencies, and how to get the one that is missing."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from catoptics.core.errors import MissingExtraError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the import of an optional package, so that its absence names the install command."""
    try:
        yield
    except ModuleNotFoundError as missing:
        raise MissingExtraError(
            f"{missing.name} is not installed. "
            f'Run: {sys.executable} -m pip install "catoptics[{extra}]" '
            f'(or, in a clone, pip install ".[{extra}]")'
        ) from missing
