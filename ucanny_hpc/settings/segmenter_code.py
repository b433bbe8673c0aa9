"""Imports a user's segmenter, and fingerprints its source so that no store mixes two versions."""

import ast
import contextlib
import hashlib
import importlib
import importlib.util
import operator
import sys
import threading
import traceback
import weakref
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import suggest
from ucanny_hpc.settings.segmenter import Segmenter, source_file
from ucanny_hpc.settings.sweep import Case, Plan

# sys.exit in a user's code must not end the program in silence.
FAILURES = (Exception, SystemExit)


class Code(NamedTuple):
    function: Callable[..., Any]
    fingerprint: str


_loaded: dict[tuple[str, str], Code] = {}
_imported_here: weakref.WeakSet[ModuleType] = weakref.WeakSet()
_lock = threading.Lock()


def load_code(segmenter: Segmenter) -> Code:
    """Return the version of a segmenter that its fingerprint names, or else the present one."""
    code = _loaded.get((segmenter.with_folder(), segmenter.fingerprint)) or _load_present(segmenter)
    if segmenter.fingerprint not in ("", code.fingerprint):
        raise InputError(
            f"The source of the segmenter {segmenter} has changed since this study began. Put "
            "the earlier version back, or run the study again with --overwrite."
        )
    return code


def pin_sources(plan: Plan) -> Plan:
    """Hold all cases to the sources as they are now, since the last may be prepared hours later."""
    pinned: dict[str, Segmenter] = {}

    def pin(case: Case) -> Case:
        if (segmenter := case.settings.segmenter) is None:
            return case
        if (name := segmenter.with_folder()) not in pinned:
            pinned[name] = replace(segmenter, fingerprint=load_code(segmenter).fingerprint)
        return replace(case, settings=case.settings.replace(segmenter=pinned[name]))

    return Plan(tuple(map(pin, plan.cases)))


def _load_present(segmenter: Segmenter) -> Code:
    with _lock:
        if segmenter.folder is None:
            module = _import(segmenter)
            function = _function(segmenter, module)
            code = Code(function, _fingerprint_imported(module, function))
            _loaded[segmenter.with_folder(), code.fingerprint] = code
            return code
        sources = _own_sources(segmenter.folder, segmenter.module)
        key = segmenter.with_folder(), _fingerprint(sources)
        if key not in _loaded:
            with _afresh(segmenter.folder, sources):
                _loaded[key] = Code(_function(segmenter, _import(segmenter)), key[1])
        return _loaded[key]


def describe_failure(error: BaseException, module: str) -> str:
    """Return an exception as one sentence, with the last line of the user's module that it met."""
    place = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__") == module:
            place = f" ({Path(frame.f_code.co_filename).name}, line {line})"
    return f"{type(error).__name__}: {error}".strip(": .") + f"{place}."


def _import(segmenter: Segmenter) -> ModuleType:
    name, folder = segmenter.module, segmenter.folder
    if folder and not source_file(folder, name):
        raise InputError(f"The segmenter's module {name} is not in {folder}. Check the path.")
    try:
        return importlib.import_module(name)
    except FAILURES as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise InputError(
                f"The segmenter's module {name} was not found. Put {name.replace('.', '/')}.py in "
                "the working folder or beside the study file, or install it."
            ) from None
        raise InputError(
            f"The segmenter's module {name} could not be imported. {describe_failure(error, name)}"
        ) from error


def _function(segmenter: Segmenter, module: ModuleType) -> Callable[..., Any]:
    with contextlib.suppress(AttributeError):
        if callable(function := operator.attrgetter(segmenter.function)(module)):
            return function
    own = [
        name
        for name, value in vars(module).items()
        if callable(value) and getattr(value, "__module__", "").startswith(module.__name__)
    ]
    if segmenter.module == "__main__":
        cure = "Workers in other processes cannot see a script or notebook: move it to a file."
    else:
        cure = suggest(segmenter.function, own) if own else "Define it there."
    raise InputError(
        f"The segmenter's module {segmenter.module} has no function {segmenter.function}. {cure}"
    )


def _own_sources(folder: Path, module: str) -> dict[str, Path]:
    """Return the files of a module and of all that it imports from the same folder."""
    sources: dict[str, Path] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if not name or name in sources or name.partition(".")[0] == "ucanny_hpc":
            continue
        waiting.append(parent := name.rpartition(".")[0])
        if file := source_file(folder, name):
            sources[name] = file
            # Importing the file says what is wrong with it.
            with contextlib.suppress(SyntaxError, ImportError):
                waiting += _imports(file, name if file.name == "__init__.py" else parent)
    return sources


def _imports(file: Path, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(_read(file))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the segmenter's file {file}: {error.strerror}.") from None


def _fingerprint(sources: dict[str, Path]) -> str:
    contents = [(name, _read(file)) for name, file in sorted(sources.items())]
    return hashlib.sha256(repr(contents).encode()).hexdigest()[:32]


def _fingerprint_imported(module: ModuleType, function: Callable[..., Any]) -> str:
    if module.__name__ != "__main__" and (file := getattr(module, "__file__", None)):
        return _fingerprint({module.__name__: Path(file)})
    from dask.tokenize import tokenize

    # A notebook has no file. This covers the function's code and the globals that it uses.
    return tokenize(function)


@contextlib.contextmanager
def _afresh(folder: Path, sources: dict[str, Path]) -> Iterator[None]:
    """Have imports run these files as they now are. Modules that the user imported are put back."""
    # A folder without __init__.py has no source, but holds on to its modules like any package.
    names = {name.rsplit(".", depth)[0] for name in sources for depth in range(name.count(".") + 1)}
    earlier = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    for file in sources.values():
        # Python takes its bytecode for current after an edit of the same size in the same second.
        with contextlib.suppress(OSError):
            Path(importlib.util.cache_from_source(str(file))).unlink()
    importlib.invalidate_caches()
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        for name in names & set(sys.modules):
            _imported_here.add(sys.modules[name])
            if name in earlier and earlier[name] not in _imported_here:
                sys.modules[name] = earlier[name]
        sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # for imports inside the function
