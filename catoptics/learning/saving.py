"""Results in a file that runs no code: a NumPy archive of arrays, and one JSON document.

>>> arrays = {}
>>> written = encoded({(0, "a"): [1.5, np.arange(2)]}, arrays, {})
>>> written, decoded(written, arrays, {})
({'dict': [[{'tuple': [0, 'a']}, [1.5, {'array': '0'}]]]}, {(0, 'a'): [1.5, array([0, 1])]})
"""

import json
import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeAlias
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib.format import read_array
from numpy.typing import NDArray

from catoptics.core.objects import Ob
from catoptics.interop.files import replacing
from catoptics.learning.errors import LearningError

Path: TypeAlias = str | os.PathLike[str]
Arrays: TypeAlias = dict[str, NDArray[np.generic]]
Labels: TypeAlias = Mapping[str, Ob[object]]
"""A model's states and actions. One that is not plain data is written as its position."""

FORMAT, VERSION = "catoptics.learned", 1
_PLAIN = {type(None), bool, int, float, str}
_DAMAGE = BadZipFile, EOFError, KeyError, OSError, RuntimeError, ValueError, zlib.error


def write(path: Path, content: Mapping[str, object], labels: Labels) -> None:
    """If this fails, a file that was there before is left as it was."""
    arrays: Arrays = {}
    parts = {name: encoded(part, arrays, labels) for name, part in content.items()}
    text = json.dumps({"format": FORMAT, "version": VERSION, **parts})
    with replacing(_checked(path)) as file:
        document = np.frombuffer(text.encode(), np.uint8)
        np.savez_compressed(file.buffer, allow_pickle=False, document=document, **arrays)


def read(path: Path) -> tuple[dict[str, object], Arrays]:
    """The parts of a file, which are still to be `decoded`, and its arrays."""
    document = None
    with open(_checked(path), "rb") as file, suppress(*_DAMAGE), ZipFile(file) as archive:
        arrays = {
            name.removesuffix(".npy"): read_array(archive.open(name), allow_pickle=False)
            for name in archive.namelist()
        }
        document = json.loads(arrays.pop("document").tobytes())
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise LearningError(f"{path} was not written by learned.save, or has been damaged")
    if document.get("version") != VERSION:
        raise LearningError(
            f"{path} is in version {document.get('version')} of the format, and this release "
            f"reads version {VERSION}. Upgrade catoptics"
        )
    return document, arrays


def _checked(path: Path) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise LearningError(f"the name of a file is needed, not {path!r}")
    return path


def encoded(value: object, arrays: Arrays, labels: Labels) -> object:
    """`value` as JSON. Its arrays are added to `arrays`."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays[name := str(len(arrays))] = value
        return {"array": name}
    if isinstance(value, Mapping):
        return {"dict": [encoded(list(item), arrays, labels) for item in value.items()]}
    if type(value) not in (list, tuple, frozenset):
        for kind, members in labels.items():
            if value in members:
                return {kind: members.index(value)}
    if isinstance(value, list | tuple | frozenset):
        parts = [encoded(part, arrays, labels) for part in value]
        if isinstance(value, frozenset):
            return {"frozenset": sorted(parts, key=json.dumps)}
        return parts if isinstance(value, list) else {"tuple": parts}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, np.number | np.bool_) and type(value.item()) in _PLAIN:
        return value.item()
    if isinstance(value, int | float | str):  # Such as an IntEnum, which JSON writes as its value.
        return value
    raise LearningError(
        f"{value!r} cannot be saved without code. Make each state of numbers, strings and tuples"
    )


def decoded(written: Any, arrays: Arrays, labels: Labels) -> Any:
    if isinstance(written, list):
        return [decoded(part, arrays, labels) for part in written]
    if not isinstance(written, dict):
        return written
    [(kind, content)] = written.items()
    if kind in labels:
        return labels[kind].label(content)
    if kind == "array":
        return arrays[content]
    make: Any = {"dict": dict, "tuple": tuple, "frozenset": frozenset, "bytes": bytes.fromhex}[kind]
    return make(decoded(content, arrays, labels))
