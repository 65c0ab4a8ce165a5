"""Opening a file to read its text, or to replace it only once the new one is complete."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase, RawIOBase, TextIOWrapper
from pathlib import Path
from typing import TextIO, TypeAlias
from uuid import uuid4

from catoptics.core.errors import ModelError, WiringError

File: TypeAlias = str | os.PathLike[str] | TextIO

_STREAMS = "/dev/stdout", "/dev/stderr", "/dev/fd/"
"""The shell may have sent these to a file, whose earlier lines must stay."""


@contextmanager
def opened(file: File, encoding: str | None) -> Iterator[TextIO]:
    """The text of a file, which is Unicode unless `encoding` says otherwise."""
    if not isinstance(file, str | os.PathLike):
        yield _text_file(file, "read")
        return
    with open(file, "rb") as binary:
        try:
            text = TextIOWrapper(
                binary, encoding or json.detect_encoding(binary.peek()), newline=""
            )
        except LookupError:
            raise ModelError(f"{encoding!r} is not the name of an encoding") from None
        with text:
            yield text


@contextmanager
def replacing(file: File) -> Iterator[TextIO]:
    """A file to write, which takes the place of the old one if no error comes first."""
    if not isinstance(file, str | os.PathLike):
        yield _text_file(file, "write")
        return
    path = os.fspath(file)
    is_special = os.path.exists(path) and not os.path.isfile(path)
    if is_special or path.startswith(_STREAMS) or not os.path.basename(path):
        # A pipe or a device has no old text to replace, and `open` refuses a folder.
        with open(path, "a", encoding="utf-8", newline="") as text:
            yield text
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("x", encoding="utf-8", newline="") as text:
            if target.exists():
                target.open("a").close()  # Renaming would get round a file that is read-only.
                shutil.copymode(target, draft)
            yield text
            text.flush()
            os.fsync(text.fileno())
        draft.replace(target)
    except OSError as fault:
        if fault.filename == str(draft):
            fault.filename = path
        raise
    finally:
        draft.unlink(missing_ok=True)


def _text_file(file: TextIO, method: str) -> TextIO:
    if not hasattr(file, method) or isinstance(file, BufferedIOBase | RawIOBase):
        raise WiringError(f"a path or a file open as text is needed, not a {type(file).__name__}")
    return file
