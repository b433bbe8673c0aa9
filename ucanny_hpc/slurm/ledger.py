"""The names and files that tie SLURM jobs to a store."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path

from ucanny_hpc.slurm.commands import Queue, SlurmError
from ucanny_hpc.store.array import write_atomically
from ucanny_hpc.terminal import count, printable

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ledger:
    """Derived from the store's path alone, so that any later process finds the same jobs."""

    state: Path

    @property
    def folder(self) -> Path:
        return self.state.resolve() / "slurm"

    @property
    def name(self) -> str:
        return f"ucanny-{hashlib.sha256(bytes(self.folder)).hexdigest()[:10]}"

    @property
    def workers(self) -> Queue:
        return self._queue("worker")

    @property
    def drivers(self) -> Queue:
        return self._queue("driver")

    def _queue(self, role: str) -> Queue:
        name = f"{self.name}-{role}"
        record = self.folder / f"{name}.cluster"
        return Queue(name, record.read_text() if record.exists() else "")

    def record(self, queue: Queue) -> None:
        """Note which of the site's clusters these jobs go to, before the first does."""
        write_atomically(self.folder / f"{queue.name}.cluster", queue.cluster.encode())

    @property
    def driver_log(self) -> Path:
        return self.folder / "driver.log"

    @property
    def ending(self) -> Path:
        """How a submitted run ended. Empty until its driver says."""
        return self.folder / "ending.txt"

    def read_ending(self) -> str | None:
        return self.ending.read_text(errors="replace") if self.ending.exists() else None

    @property
    def key_pointer(self) -> Path:
        """Holds the name of the folder with the run's key, which is never in the store."""
        return self.folder / "key-folder.txt"

    def remove_keys(self) -> None:
        if self.key_pointer.exists():
            for key in Path(self.key_pointer.read_text()).glob(f".{self.name}-*"):
                key.unlink(missing_ok=True)
            self.key_pointer.unlink(missing_ok=True)


def clear_leftovers(state: Path) -> None:
    """Cancel the workers and remove the key of a driver that was killed. Needs the store's lock."""
    ledger = Ledger(state)
    if not ledger.folder.exists():
        return
    ledger.remove_keys()
    try:
        if workers := ledger.workers.alive():
            logger.warning("Cancelling %s left by an earlier run.", count(len(workers), "job"))
            ledger.workers.cancel_all()
        drivers = ledger.drivers.alive()
    except SlurmError:  # the store may have been copied off its cluster
        drivers = []
    if not drivers:
        ledger.ending.unlink(missing_ok=True)


def quote_log(path: Path, lines: int = 12) -> str:
    """The end of a job's log and its path, for a message."""
    if not path.exists():
        return f"It wrote no log at {path}. Can the compute nodes write to that folder?"
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 8192))
        text = file.read().decode(errors="replace")
    last = [line for line in text.splitlines() if line.strip()][-lines:]
    return "\n".join([f"Its log, {path}, ends:", *(f"    {printable(line)}" for line in last)])
