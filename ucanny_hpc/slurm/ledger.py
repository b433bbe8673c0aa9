"""The names and files that tie SLURM jobs to a store."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path

from ucanny_hpc.slurm import commands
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
    def worker_name(self) -> str:
        return f"{self.name}-worker"

    @property
    def driver_name(self) -> str:
        return f"{self.name}-driver"

    @property
    def driver_log(self) -> Path:
        return self.folder / "driver.log"

    @property
    def ending(self) -> Path:
        """How a submitted run ended. Empty until its driver says."""
        return self.folder / "ending.txt"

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
        jobs = commands.jobs(ledger.worker_name, ledger.driver_name)
        names = [job.name for job in jobs if not job.ended]
        if workers := names.count(ledger.worker_name):
            logger.warning("Cancelling %s left by an earlier run.", count(workers, "job"))
            commands.cancel_named(ledger.worker_name)
    except commands.SlurmError:  # the store may have been copied off its cluster
        names = []
    if ledger.driver_name not in names:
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
