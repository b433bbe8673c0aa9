"""A compile cache that cannot serve stale or damaged code.

numba's own cache notices a change only in a function's own file, trusts whatever it reads, and
fails where it cannot write. Here an entry is one checksummed file, named after all that it
depends on and renamed into place, so nodes of different kinds can share a folder.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import re
import sys
import uuid
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching, compiler, serialize

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^ *from (ucanny_hpc[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


@functools.cache
def _read_module(name: str) -> tuple[bytes, list[str]]:
    """Return a module's source, which is empty if there is none, and the names that it imports."""
    path = _ROOT.joinpath(*name.split(".")).with_suffix(".py")
    source = path.read_bytes() if path.is_file() else b""
    imported = []
    for origin, members in _IMPORT.findall(source):
        is_package = _ROOT.joinpath(*origin.decode().split(".")).is_dir()
        inner = re.findall(rb"\w+", members) if is_package else []
        imported += [origin, *(origin + b"." + member for member in inner)]
    return source, [name.decode() for name in imported]


@functools.cache
def source_digest(module: str) -> str:
    """Return a hash of a module and of all that it imports from this package, at any remove."""
    sources, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name], imported = _read_module(name)
            waiting += imported
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).hexdigest()


@functools.cache
def _announce(message: str) -> None:
    logging.getLogger("ucanny_hpc").warning(message)


class KernelCache(caching.NullCache):
    """The cache of one function, in NUMBA_CACHE_DIR or else the user's cache folder."""

    message = "Compiling for this processor. This happens once, and takes about half a minute."
    versions: tuple[Any, ...] = numba.__version__, sys.version_info

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = function.__name__
        self._digest = source_digest(function.__module__)

    def _path(self, signature: Any, context: Any) -> Path:
        processor = context.codegen().magic_tuple()
        key = (self._digest, tuple(signature), processor, *self.versions)
        folder = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("ucanny_hpc")
        return Path(folder, f"{self._name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}")

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            payload = zlib.decompress(self._path(sig, target_context).read_bytes())
        except (OSError, zlib.error):
            _announce(self.message)
            return None
        target_context.refresh()
        return self._rebuild(target_context, pickle.loads(payload))

    def save_overload(self, sig: Any, cres: Any) -> None:
        context, state = self._reduce(cres)
        path = self._path(sig, context)
        partial = path.with_suffix(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(zlib.compress(serialize.dumps(state), 1))
            partial.replace(path)

    def _reduce(self, compiled: Any) -> tuple[Any, Any]:
        return compiled.target_context, compiled._reduce()

    def _rebuild(self, context: Any, state: Any) -> Any:
        return compiler.CompileResult._rebuild(context, *state)
