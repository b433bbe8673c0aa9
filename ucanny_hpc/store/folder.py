"""The store's folder: whose it is, claiming it, and emptying it."""

import contextlib
import errno
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ucanny_hpc.errors import InputError, RunError
from ucanny_hpc.parsing import user_path
from ucanny_hpc.store import lock
from ucanny_hpc.store.array import METADATA, PARTIAL
from ucanny_hpc.store.group import find_group, is_sweep, listed_cases
from ucanny_hpc.store.schema import VARIABLES

ARRAY_FILE = re.compile(rf"{METADATA}|c(\.\d+)+|\w+{PARTIAL}")


def store_path(store: str | os.PathLike[str]) -> Path:
    """Return the path that names a store on every node."""
    if re.match(r"\w{2,}:/", os.fspath(store)):
        raise InputError(f"{store} is an address, but a store is a folder. Give a folder's path.")
    return Path(os.path.realpath(user_path(store)))  # Path.resolve raises on a loop of links


def state_folder(store: Path) -> Path:
    """Return the folder for what belongs to a run and not to its results."""
    return store / ".ucanny"


def is_unwritten(store: Path) -> bool:
    """Return whether a run has taken the folder, but has not yet written its metadata."""
    return state_folder(store).is_dir() and not (store / METADATA).exists()


@contextlib.contextmanager
def claim(store: Path, wait: float = 2) -> Iterator[Path]:
    """Hold the only right to write a store, and give its state folder.

    The folder must be new, empty or a store of ours. It is removed again if it was made here and
    nothing was put in it.
    """
    state = state_folder(store)
    made: list[Path] = []
    try:
        with contextlib.ExitStack() as stack:
            try:
                _require_ours(store)
                made = [folder for folder in (store, *store.parents) if not folder.exists()]
                stack.enter_context(lock.hold(state, wait))
            except OSError as error:
                raise InputError(
                    f"Cannot write to {store}: {error.strerror}. Choose another output."
                ) from None
            yield state
    finally:
        with contextlib.suppress(OSError):
            # Until a store has its metadata, the state folder is what marks it as ours.
            if (store / METADATA).exists() or list(store.iterdir()) == [state]:
                state.rmdir()
            for folder in made:
                folder.rmdir()


def _require_ours(store: Path) -> None:
    group = find_group(store)
    if group is not None and "case" in group["attributes"] and find_group(store.parent):
        raise InputError(
            f"{store} is one case of the sweep {store.parent}. "
            "Run the sweep's study file on that store, or choose another output."
        )
    if group is None and store.exists() and not is_unwritten(store):
        if store.is_dir() and not any(store.iterdir()):
            return
        damaged = (store / "done" / METADATA).exists()
        raise InputError(
            f"{store} exists and is not a ucanny store, so it is left alone, even with "
            "--overwrite. Choose another output."
            + f" If it was one, its {METADATA} has been damaged or replaced."
            * damaged
        )


def is_claimed(store: Path) -> bool:
    """Return whether a live driver holds the store."""
    return lock.is_held(state_folder(store))


def clear(folder: Path) -> None:
    """Remove a store's or a case's arrays, but no file that the user keeps among them."""
    group = find_group(folder)
    if group is not None and is_sweep(group):
        for name in listed_cases(group):
            case = folder / name
            if case.parent == folder and name != ".." and case.is_dir() and not case.is_symlink():
                clear(case)
                with contextlib.suppress(OSError):
                    case.rmdir()
    # From here on, a kill leaves a folder that the next run clears again.
    (folder / METADATA).unlink(missing_ok=True)
    for entry in list(folder.iterdir()):
        if entry.name in VARIABLES and entry.is_dir() and not entry.is_symlink():
            for file in list(entry.iterdir()):
                if ARRAY_FILE.fullmatch(file.name):
                    file.unlink()
            with contextlib.suppress(OSError):
                entry.rmdir()


@contextlib.contextmanager
def explained_write_errors(store: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        raise RunError(
            f"Cannot write to {store}: {error.strerror or error}. Finished samples are kept. "
            f"{'Free some space' if full else 'Put that right'} and run the same command to resume."
        ) from error
