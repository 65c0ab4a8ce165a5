"""Keeping compiled kernels on disk between runs.

Numba's own cache misses an edit to a callee in another file, and raises if a file is damaged or the
disk is full. Its index is also written apart from its code, so the two can disagree. Here each
compiled signature is one file, and any file that fails its checksum is compiled afresh.
"""

import hashlib
import inspect
import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps


class KernelCache(FunctionCache):
    """In the folder that Numba would use. With no folder to write to, it raises `RuntimeError`."""

    def __init__(self, function: Callable[..., object]) -> None:
        FunctionCache.__init__(self, function)
        self._function = function

    def load_overload(self, sig: object, target_context: Any) -> object:
        target_context.refresh()
        path = self._path(sig, target_context)
        with suppress(OSError):
            checksum, _, code = path.read_bytes().partition(b"\n")
            if checksum == self._checksum(path, code):
                return CompileResult._rebuild(target_context, *pickle.loads(code))
        return None

    def save_overload(self, sig: object, data: Any) -> None:
        if data.library.has_dynamic_globals:  # It holds addresses of this process.
            return
        path, code = self._path(sig, data.target_context), dumps(data._reduce())
        draft = path.with_name(uuid.uuid4().hex)
        with suppress(OSError):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(self._checksum(path, code) + b"\n" + code)
                os.replace(draft, path)
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, signature: object, context: Any) -> Path:
        target = sys.version, context.codegen().magic_tuple()
        key = _digest([*_layouts(signature), target])[:16]
        name = f"{self._function.__module__}.{self._function.__name__}"
        return Path(self.cache_path, f"{name}-{key}.nbc")

    def _checksum(self, path: Path, code: bytes) -> bytes:
        """Of the code, and of all that it was compiled from."""
        tools = numba.__version__, np.__version__, numba.config.__dict__["BOUNDSCHECK"]
        sources = _sources(self._function, {__name__, self._function.__module__}, set())
        return _digest([path.name, tools, *sources, hashlib.sha256(code).digest()]).encode()


def _digest(parts: list[object]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _layouts(kind: object) -> Iterator[object]:
    """A Numba type or a signature, with the field names of its named tuples."""
    yield str(kind), getattr(kind, "fields", None)
    for part in kind if isinstance(kind, tuple) else getattr(kind, "types", ()):
        yield from _layouts(part)


def _sources(value: object, homes: set[str], seen: set[object]) -> Iterator[object]:
    """What compiling `value` reads: constants, and the functions of the packages of `homes`."""
    function = inspect.unwrap(value) if callable(value) else value
    if isinstance(value, type):
        yield value, getattr(value, "_fields", None)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.tolist()
    elif isinstance(value, tuple):
        yield [list(_sources(part, homes, seen)) for part in value]
    elif isinstance(value, Number | np.generic | str | bytes | None):
        yield value
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        yield from _sources(value.co_consts, homes, seen)
    elif isinstance(function, FunctionType) and function not in seen:
        seen.add(function)
        yield function.__module__, function.__qualname__
        if function.__module__.split(".")[0] in {home.split(".")[0] for home in homes}:
            options = getattr(value, "targetoptions", {})
            yield {key: sorted(x) if isinstance(x, set) else x for key, x in options.items()}
            read = function.__code__, function.__defaults__, *_free_values(function)
            yield from _sources(read, homes, seen)


def _free_values(function: FunctionType) -> list[object]:
    """What its names may refer to: in its closure, its module, and the modules that it names."""
    names = list(_names(function.__code__))
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    values += [function.__globals__.get(name) for name in names]
    modules = [vars(value) for value in values if isinstance(value, ModuleType)]
    return values + [module.get(name) for module in modules for name in names]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
