"""Keeping worker jobs in the queue, and knowing when that is hopeless."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ucanny_hpc.errors import RunError
from ucanny_hpc.slurm import commands
from ucanny_hpc.slurm.commands import Job, SlurmError
from ucanny_hpc.slurm.ledger import quote_log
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
    """Keeps `size` jobs queued or running.

    A setback is a look at the queue that finds jobs refused, or ended with no task finished since
    they started. After three in a row nothing is replaced, and the run ends with its last job.
    """

    def __init__(
        self,
        name: str,
        size: int,
        submit: Callable[[], str],
        log_of: Callable[[str], Path],
        connected_jobs: Callable[[], set[str]],
    ) -> None:
        self._name = name
        self._size = size
        self._submit = submit
        self._log_of = log_of
        self._connected_jobs = connected_jobs
        self._tracked: dict[str, _Tracked] = {}
        self._connected: set[str] = set()
        self._progress = 0
        self._setbacks = 0
        self._cause = ""
        self._said: set[str] = set()
        self._next_look = self._changed = self._answered = time.monotonic()

    def supervise(self, finished_tasks: int) -> None:
        now = time.monotonic()
        if finished_tasks > self._progress:
            self._progress, self._setbacks = finished_tasks, 0
        if (connected := self._connected_jobs()) != self._connected:
            self._connected, self._changed = connected, now
            self._next_look = min(self._next_look, now + 1)
        if now < self._next_look:
            return
        self._next_look = now + min(max(1, (now - self._changed) / 4), LONGEST_PAUSE)
        try:
            jobs = {job.id: job for job in commands.jobs(self._name)}
            self._answered = now
            alive = self._drop_lost(jobs, now)
        except SlurmError as error:
            if not connected and now - self._answered > OUTAGE_LIMIT:
                raise RunError(f"SLURM has stopped answering: {error}") from None
            self._say(f"SLURM does not answer; trying again. {error}")
            return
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
                commands.cancel(job_id)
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
        # A few at a time, so that a large pool does not hold up the driver.
        while len(self._tracked) < self._size and time.monotonic() - now < 2:
            try:
                self._tracked[self._submit()] = _Tracked(self._progress, now)
            except SlurmError as error:
                # A limit on queued jobs is no failure while some of ours are in the queue.
                self._say(f"SLURM refused a worker job: {error}")
                if not self._tracked:
                    self._setbacks += 1
                    self._cause = f"SLURM refused the last one: {error}"
                return

    def _say(self, message: str, once_for: str | None = None) -> None:
        if (once_for or message) not in self._said:
            self._said.add(once_for or message)
            logger.warning("%s", message)
