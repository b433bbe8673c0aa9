"""A submitted run as a relay of driver jobs.

Each driver queues its successor before it does anything else, so the run survives even a kill -9
or a lost node. It cancels the successor when the run has ended, well or badly.
"""

import contextlib
import json
import logging
import math
import os
import signal
import time
from dataclasses import dataclass, replace
from pathlib import Path

from ucanny_hpc.errors import InputError, RunError
from ucanny_hpc.slurm.commands import Job, SlurmError, seconds
from ucanny_hpc.slurm.ledger import Ledger, quote_log
from ucanny_hpc.slurm.profile import Profile
from ucanny_hpc.slurm.scripts import Batch, driver_batch
from ucanny_hpc.store.folder import state_folder

logger = logging.getLogger(__name__)

DRIVER_MODULE = "ucanny_hpc.slurm.submitting"
MAX_IDLE_DRIVERS = 3
HAND_OVER_SECONDS = 120  # before the wall time ends, or a quarter of it if that is less


class HandOver(KeyboardInterrupt):
    """The driver's wall time is nearly over."""


@dataclass(frozen=True)
class Request:
    """What a driver job is told. It travels in the batch script, out of others' reach."""

    store: str
    profile: Profile
    plan_hash: str  # the plan is too long for a script, and can name code to run
    replaces: int | None = None  # the stamp of the store to overwrite, whichever driver gets to it
    done_before: int | None = None  # samples in the store when the previous driver started
    idle_drivers: int = 0

    @classmethod
    def from_json(cls, text: str) -> "Request":
        values = json.loads(text)
        return cls(**values | {"profile": Profile.model_construct(**values["profile"])})

    @property
    def ledger(self) -> Ledger:
        return Ledger(state_folder(Path(self.store)))

    def batch(self, after: str | None = None) -> Batch:
        values = vars(self) | {"profile": dict(self.profile)}
        return driver_batch(self.profile, self.ledger, DRIVER_MODULE, values, after)


def refuse_second_run(ledger: Ledger) -> None:
    if queued := ledger.drivers.alive():
        raise InputError(
            f"A run on this store is already submitted, as job {queued[0].id}. Wait for it, or "
            f"stop it with `{ledger.drivers.how_to_cancel(queued[0].id)}`."
        )


def start(request: Request) -> str:
    """Queue the first driver and return its job's id. Needs the store's lock."""
    ledger, batch = request.ledger, request.batch()
    ledger.driver_log.unlink(missing_ok=True)
    ledger.ending.write_text("")
    ledger.record(batch.queue)
    job_id = batch.submit()
    time.sleep(1)  # SLURM needs a moment to give a reason
    with contextlib.suppress(SlurmError):  # the job is queued, and `status` gives its reason too
        for job in batch.queue.jobs():
            if job.cure:
                batch.queue.cancel(job_id)
                ledger.ending.unlink()
                raise InputError(
                    f"The driver's job cannot start in the partition {job.partition}: SLURM gives "
                    f"the reason {job.reason}. In the profile, {job.cure}."
                )
    return job_id


class Leg:
    """This driver job's part of the relay."""

    def __init__(self, request: Request) -> None:
        self._request, self._ledger = request, request.ledger
        self._job_id = os.environ["SLURM_JOB_ID"]
        self._successor = request
        self._queued = False

    def begin(self, done: int) -> None:
        """Queue the successor, and have HandOver raised shortly before the wall time ends."""
        request = self._request
        idle = request.idle_drivers + 1 if done == request.done_before else 0
        if idle >= MAX_IDLE_DRIVERS:
            raise RunError(
                "Three drivers in a row ended with no sample finished. If they were waiting for "
                "workers, lengthen `walltime` under `driver` in the profile. If they were killed, "
                f"raise `memory` there. {quote_log(self._ledger.driver_log)}"
            )
        logger.warning("Driver job %s starts at %s.", self._job_id, time.strftime("%F %T"))
        self._successor = replace(request, done_before=done, idle_drivers=idle)
        left = math.inf
        try:
            left = seconds(self._own_job().time_left)
            self.queue_successor()
        except SlurmError as error:
            logger.warning("No successor is queued yet. %s", error)
        if math.isfinite(left):
            signal.signal(signal.SIGALRM, _hand_over)
            signal.alarm(max(1, round(left - min(HAND_OVER_SECONDS, left / 4))))

    def queue_successor(self) -> None:
        if not self._queued:
            self._successor.batch(after=self._job_id).submit()
            self._queued = True

    def give_up_successor(self) -> None:
        """Leave its place in the queue to a worker. It is queued again at the hand-over."""
        if self._queued:
            self._ledger.drivers.cancel_all(only_pending=True)
            self._queued = False
            logger.warning("The successor makes room. If this driver is killed, submit again.")

    def is_out_of_time(self) -> bool:
        """Whether a SIGTERM came from the wall time, which an operator can shorten."""
        with contextlib.suppress(SlurmError):
            return self._own_job().reason == "TimeLimit"
        return False

    def conclude(self, ending: str) -> None:
        """End the relay, and tell `status` why."""
        signal.alarm(0)
        with contextlib.suppress(OSError):  # on a full disk, `status` quotes the log instead
            self._ledger.ending.write_text(f"{ending}\nLog: {self._ledger.driver_log}")
        with contextlib.suppress(SlurmError):  # then the successor starts, and finds the ending
            self._ledger.drivers.cancel_all(only_pending=True)

    def _own_job(self) -> Job:
        for job in self._ledger.drivers.jobs():
            if job.id == self._job_id:
                return job
        raise SlurmError(f"squeue does not list job {self._job_id}.")


def _hand_over(signal_number: int, frame: object) -> None:
    raise HandOver
