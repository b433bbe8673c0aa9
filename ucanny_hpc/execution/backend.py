"""What the driver needs from a place where tasks run."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Backend:
    """A Dask client, and a hook that looks after its workers.

    The driver calls `supervise` about once a second with the number of tasks finished so far.
    An exception from it ends the run, with every finished sample kept.
    """

    client: "Client"
    supervise: Callable[[int], None] = lambda finished_tasks: None
    advice: str = ""  # added to the message when a task fails, such as where the logs are


# Called with the store's state folder, while the driver holds the store's lock.
BackendFactory = Callable[[Path], AbstractContextManager[Backend]]


@dataclass(frozen=True)
class Site:
    """A place where a run's tasks can go."""

    cores: int  # or GPUs
    start: BackendFactory
    # Called with the state folder as soon as the store is held, to end what a killed run left.
    on_claim: Callable[[Path], None] = lambda state: None
