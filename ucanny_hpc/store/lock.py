"""One driver for a store, on file systems whose `flock` is local to a node, or absent.

A driver puts a file of its own in the state folder, and holds the store if it then sees no other
that is alive. Of two that come together, at least one sees the other. A file is alive while it is
locked. If it is not, that proves a death only on the node that made it, so its driver also touches
it every second, and from other nodes a long silence is the proof.
"""

import contextlib
import fcntl
import logging
import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from ucanny_hpc.errors import InputError

logger = logging.getLogger(__name__)

BEAT_SECONDS = 1
SILENCE_SECONDS = 60
CLOCK_SECONDS = 300  # how far the nodes' clocks may differ, which is SLURM's own limit
RETRY_SECONDS = 0.1


@contextlib.contextmanager
def hold(state: Path, wait: float) -> Iterator[None]:
    """Hold a store's state folder, or raise InputError if another does for `wait` seconds."""
    deadline = time.monotonic() + wait
    dead: set[Path] = set()
    while True:
        state.mkdir(parents=True, exist_ok=True)
        # The last holder may remove the folder at any moment.
        with contextlib.suppress(FileNotFoundError), contextlib.ExitStack() as stack:
            own = stack.enter_context(_beating_file(state))
            if _files(state) - dead == {own}:
                holding = stack.pop_all()
                break
        ended = {file for file in _files(state) - dead if not _is_alive(file, SILENCE_SECONDS)}
        dead |= ended
        if not ended and time.monotonic() >= deadline:
            raise InputError(
                f"Another run is writing to {state.parent}. Wait for it, stop it, or choose "
                "another output. `ucanny status` shows how far it is."
            )
        time.sleep(random.uniform(0, RETRY_SECONDS))  # at random, so that two do not keep meeting
    with holding:
        for file in dead:
            file.unlink(missing_ok=True)
        yield


def is_held(state: Path) -> bool:
    """Return soon whether a driver seems alive. One lost on another node does, for a minute."""
    return any(
        _is_alive(file, 3 * BEAT_SECONDS, trusted_age=SILENCE_SECONDS) for file in _files(state)
    )


def _files(state: Path) -> set[Path]:
    try:
        return {file for file in state.iterdir() if file.name.startswith("lock")}
    except OSError:
        return set()


@contextlib.contextmanager
def _beating_file(state: Path) -> Iterator[Path]:
    file, released = state / f"lock-{uuid.uuid4().hex}", threading.Event()

    def beat() -> None:
        while not released.wait(BEAT_SECONDS):
            with contextlib.suppress(OSError):
                os.utime(file)

    try:
        with file.open("xb", buffering=0) as stream:
            # The node is named only once the lock is held, since the name says to trust the lock.
            with contextlib.suppress(OSError):
                fcntl.flock(stream, fcntl.LOCK_EX)
                stream.write(socket.gethostname().encode())
            threading.Thread(target=beat, daemon=True).start()
            yield file
    finally:
        released.set()
        with contextlib.suppress(OSError):
            file.unlink()


def _is_alive(file: Path, patience: float, trusted_age: float = 0) -> bool:
    """A beat that is younger than `trusted_age` will do. Otherwise a new one is waited for."""
    try:
        with file.open("rb") as stream:
            node = stream.read()
            try:
                fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
            except OSError:
                pass  # this file system has no locks
            else:
                if node == socket.gethostname().encode():
                    return False
        beat, began = _last_beat(file), time.monotonic()
        age = abs(time.time() - beat)
        if not trusted_age <= age <= SILENCE_SECONDS + CLOCK_SECONDS:
            return age < trusted_age
        announced = False
        while _last_beat(file) == beat:
            if (waited := time.monotonic() - began) > patience:
                return False
            if waited > 5 * BEAT_SECONDS and not announced:
                logger.warning("Waiting %d s to be sure that the last run has ended.", patience)
                announced = True
            time.sleep(RETRY_SECONDS)
    except FileNotFoundError:
        return False
    return True


def _last_beat(file: Path) -> float:
    with file.open("rb") as stream:  # opening gets past what NFS has cached
        return os.fstat(stream.fileno()).st_mtime
