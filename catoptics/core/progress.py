"""A progress bar that shows itself only to a person, and only once the work has proved long."""

import sys
import time
import warnings
from types import TracebackType
from typing import TYPE_CHECKING, Never, Self

if TYPE_CHECKING:
    from tqdm import tqdm

PATIENCE = 3.0
"""Seconds of work before a bar appears."""


class Progress:
    """Counts steps of work. Quick work never imports `tqdm`, and a pipe never sees the bar."""

    def __init__(self, title: str, total: int | None = None) -> None:
        self._title, self._total, self._done = title, total, 0
        self._due = time.monotonic() + PATIENCE
        self._bar: tqdm[Never] | None = None

    def advance(self, steps: int = 1, **figures: float) -> None:
        """Count `steps` more, and show `figures` beside the bar."""
        self._done += steps
        if self._bar is None and time.monotonic() > self._due and _someone_is_watching():
            # A notebook with no widgets gets a bar in text, and needs no warning about it.
            with warnings.catch_warnings(action="ignore"):
                from tqdm.auto import tqdm

            self._bar = tqdm(desc=self._title, total=self._total, initial=self._done, leave=False)
        elif self._bar is not None:
            self._bar.set_postfix(figures, refresh=False)
            self._bar.update(steps)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._bar is not None:
            self._bar.close()


def _someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
