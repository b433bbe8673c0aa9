"""A file that lets one run's tasks write, wherever they are.

Workers can outlive their driver. They look for its permit between slices of work and before
each write, so removing it stops them promptly, and keeps them out of the next run's way.
"""

import contextlib
import socket
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ucanny_hpc.errors import RunError
from ucanny_hpc.store.array import PARTIAL_PATTERN
from ucanny_hpc.store.folder import explained_write_errors, state_folder

PREFIX = "run-"


@dataclass(frozen=True)
class Permit:
    store: Path
    name: str

    @property
    def file(self) -> Path:
        return state_folder(self.store) / self.name

    def withdraw(self) -> None:
        self.file.unlink(missing_ok=True)

    def check(self) -> None:
        if not self.file.exists():
            raise RunError(
                f"A worker on {socket.gethostname()} cannot find this run in {self.store}. "
                "Either the store was moved or removed, or it is not on a file system that all "
                "workers share."
            )


@contextlib.contextmanager
def issue_permit(store: Path) -> Iterator[Permit]:
    """Withdraw what a killed driver left, and give a new permit. The store must be claimed."""
    permit = Permit(store, PREFIX + uuid.uuid4().hex)
    state = state_folder(store)
    with explained_write_errors(store):
        for leftover in [*state.glob(f"{PREFIX}*"), *state.glob(PARTIAL_PATTERN)]:
            leftover.unlink()
        for leftover in list(store.glob(PARTIAL_PATTERN)):
            leftover.unlink()
        permit.file.touch()
    try:
        yield permit
    finally:
        permit.withdraw()
