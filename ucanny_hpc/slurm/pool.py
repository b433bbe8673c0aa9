"""Keeping worker jobs in the queue, and knowing when that is hopeless."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ucanny_hpc.errors import RunError
from ucanny_hpc.slurm.commands import Busy, Job, SlurmError, TooManyJobs
from ucanny_hpc.slurm.ledger import quote_log
from ucanny_hpc.slurm.scripts import Batch
from ucanny_hpc.slurm.status import describe_pending

logger = logging.getLogger(__name__)

MAX_SETBACKS = 3
LONGEST_PAUSE = 15  # seconds between looks at the queue, once nothing is changing
STARTUP_LIMIT = 600  # seconds that a job may run without a worker
OUTAGE_LIMIT = 1800  # seconds that SLURM may fail to answer while no worker is connected


@dataclass
class _Tracked:
    progress: int  # tasks finished when the job was last seen waiting
    last_well: float  # when it was last seen waiting or with a worker


class Pool:
    """Keeps `size` jobs queued or running, from a thread, since SLURM can take minutes to answer.

    A setback is a look at the queue that finds jobs refused, or ended with no task finished since
    they started. After three in a row nothing is replaced, and the run ends with its last job.
    `make_room` is called when the site's limit on jobs leaves no place for even one worker.
    """

    def __init__(
        self,
        batch: Batch,
        size: int,
        log_of: Callable[[str], Path],
        connected_jobs: Callable[[], set[str]],
        make_room: Callable[[], None],
    ) -> None:
        self._batch, self._queue, self._size = batch, batch.queue, size
        self._log_of, self._connected_jobs, self._make_room = log_of, connected_jobs, make_room
        self._tracked: dict[str, _Tracked] = {}
        self._connected: set[str] = set()
        self._finished_tasks = self._progress = self._setbacks = 0
        self._cause = ""
        self._said: set[str] = set()
        self._next_look = self._changed = self._answered = time.monotonic()
        self._thread = ThreadPoolExecutor(1)
        self._keeping: Future[None] | None = None

    def supervise(self, finished_tasks: int) -> None:
        """Start the thread at the first call, and raise what has ended it."""
        self._finished_tasks = finished_tasks
        self._keeping = self._keeping or self._thread.submit(self._keep)
        if self._keeping.done():
            self._keeping.result()

    def close(self) -> None:
        self._queue.abandon.set()
        self._thread.shutdown()

    def _keep(self) -> None:
        while not self._queue.abandon.is_set():
            now = time.monotonic()
            if (connected := self._connected_jobs()) != self._connected:
                self._connected, self._changed = connected, now
                self._next_look = min(self._next_look, now + 1)
            if now >= self._next_look:
                self._next_look = now + min(max(1, (now - self._changed) / 4), LONGEST_PAUSE)
                try:
                    self._look(now)
                    self._answered = now
                except SlurmError as error:
                    if not connected and now - self._answered > OUTAGE_LIMIT:
                        raise RunError(f"SLURM has stopped answering: {error}") from None
                    self._say(f"SLURM does not answer; trying again. {error}")
            self._queue.abandon.wait(0.5)

    def _look(self, now: float) -> None:
        jobs = {job.id: job for job in self._queue.jobs()}
        if self._finished_tasks > self._progress:
            self._progress, self._setbacks = self._finished_tasks, 0
        for job in jobs.values():
            # An sbatch that gave no answer may still have queued its job.
            if job.state in ("PENDING", "RUNNING"):
                self._tracked.setdefault(job.id, _Tracked(self._progress, now))
        alive = self._drop_lost(jobs, now)
        self._report_waiting(alive)
        if self._setbacks < MAX_SETBACKS:
            self._fill(now)
        elif all(job.state == "PENDING" for job in alive):
            raise RunError(f"Worker jobs failed three times without progress. {self._cause}")

    def _drop_lost(self, jobs: dict[str, Job], now: float) -> list[Job]:
        alive = []
        setback = False
        for job_id, tracked in list(self._tracked.items()):
            job = jobs.get(job_id)
            if job is None or job.ended:
                fate = f"ended as {job.state}" if job else "left the queue"
            elif job.state == "RUNNING" and now - tracked.last_well > STARTUP_LIMIT:
                self._queue.cancel(job_id)
                fate = f"had no worker for {STARTUP_LIMIT} s"
            else:
                if job.state != "RUNNING" or job_id in self._connected:
                    tracked.last_well = now
                if job.state == "PENDING":
                    tracked.progress = self._progress
                alive.append(job)
                continue
            del self._tracked[job_id]
            logger.warning("Job %s %s. Log: %s", job_id, fate, self._log_of(job_id))
            if tracked.progress == self._progress:
                setback = True
                self._cause = f"Job {job_id} {fate}. {quote_log(self._log_of(job_id))}"
        self._setbacks += setback
        return alive

    def _report_waiting(self, alive: list[Job]) -> None:
        if not alive or any(job.state != "PENDING" for job in alive):
            return
        first = alive[0]
        if all(job.cure for job in alive):
            raise RunError(
                f"No worker job can start in the partition {first.partition}: SLURM gives the "
                f"reason {first.reason}. In the profile, {first.cure}."
            )
        if first.reason != "None":
            self._say(f"Waiting for workers: {describe_pending(first)}.", once_for=first.reason)

    def _fill(self, now: float) -> None:
        # A few at a time, so that a large pool still has its lost jobs noticed.
        deadline = time.monotonic() + 2
        while len(self._tracked) < self._size and time.monotonic() < deadline:
            try:
                self._tracked[self._batch.submit()] = _Tracked(self._progress, now)
            except SlurmError as error:
                # No refusal is a failure while some of our jobs are in the queue.
                if isinstance(error, Busy) and not self._tracked:
                    raise
                self._say(f"SLURM refused a worker job: {error}")
                if not self._tracked:
                    if isinstance(error, TooManyJobs):
                        self._make_room()
                    self._setbacks += 1
                    self._cause = f"SLURM refused the last one: {error}"
                return

    def _say(self, message: str, once_for: str | None = None) -> None:
        if (once_for or message) not in self._said and not self._queue.abandon.is_set():
            self._said.add(once_for or message)
            logger.warning("%s", message)
