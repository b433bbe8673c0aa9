"""sbatch, squeue, sinfo and scancel."""

import contextlib
import os
import re
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass, field

from ucanny_hpc.errors import RunError
from ucanny_hpc.slurm import reasons

_TIMEOUT = 60
_POLL_SECONDS = 0.2
# A user's own filters and formats would hide or spare our jobs, and the others would turn a job
# into many, or make sbatch wait for it. Other SBATCH_ variables serve where a profile is silent.
_IGNORED = re.compile(r"(SQUEUE|SINFO|SCANCEL)_.*|SBATCH_(ARRAY_INX|WAIT)|(SBATCH|SLURM)_CLUSTERS")
_BUSY = re.compile(r"temporarily un|Unable to contact|timed out|backup in standby")
_ENDED = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}


class SlurmError(RunError):
    """A SLURM command failed. The message is its own."""


class Busy(SlurmError):
    """SLURM is down or full, through no fault of the job."""


class TooManyJobs(SlurmError):
    """The user has as many jobs in the queue as the site allows."""


@dataclass(frozen=True)
class Job:
    id: str
    state: str
    partition: str
    nodes: str
    time_left: str
    start: str
    reason: str

    @property
    def ended(self) -> bool:
        return self.state in _ENDED

    @property
    def cure(self) -> str | None:
        """What to change in the profile, if the job will never start as it is."""
        # A job that may use several partitions shows the reason of only one.
        if self.state != "PENDING" or "," in self.partition:
            return None
        return reasons.cure(self.reason)


@dataclass(frozen=True)
class Partition:
    name: str
    state: str
    time_limit: str
    job_size: str  # in nodes, as "1-infinite"

    @property
    def takes_one_node(self) -> bool:
        return self.job_size.partition("-")[0] in ("0", "1")


@dataclass(frozen=True)
class Queue:
    """The jobs of one name, on one cluster of the site. By default that is this node's own."""

    name: str
    cluster: str = ""
    abandon: threading.Event = field(default_factory=threading.Event)  # ends a call that hangs

    def submit(self, script: str, options: list[str]) -> str:
        """Queue a batch script and return the job's id."""
        answer = self._call("sbatch", "--parsable", *options, script=script)
        return answer[-1].split()[-1].split(";")[0]

    def try_submit(self, script: str, options: list[str]) -> None:
        """Raise SlurmError if sbatch would reject the script."""
        try:
            self._call("sbatch", "--test-only", *options, script=script)
        except SlurmError as error:
            if "node configuration is not available" not in str(error):
                raise
            # The test says this of drained nodes too, for which a real job, here empty, waits.
            silent = ["--output=/dev/null", "--error=/dev/null"]
            self.cancel(self.submit("#!/bin/sh\n", options + silent))

    def jobs(self, *, only_mine: bool = True) -> list[Job]:
        """Return the jobs, oldest first. SLURM forgets ended ones within minutes."""
        lines = self._call(
            "squeue",
            "--noheader",
            "--all",
            "--states=all",
            "--sort=i",
            *([f"--user={os.getuid()}"] if only_mine else []),
            f"--name={self.name}",
            "--format=%i|%T|%P|%N|%L|%S|%r",
        )
        return [Job(*line.split("|", 6)) for line in lines]

    def alive(self) -> list[Job]:
        return [job for job in self.jobs() if not job.ended]

    def partitions(self) -> list[Partition]:
        lines = self._call("sinfo", "--noheader", "--all", "--format=%R|%a|%l|%s")
        return [Partition(*line.split("|")) for line in lines]

    def cancel(self, job_id: str) -> None:
        self._call("scancel", "--quiet", job_id)

    def cancel_all(self, *, only_pending: bool = False, wait: float = 0) -> None:
        """Cancel this user's jobs, and give them `wait` seconds to leave the queue."""
        states = ["--state=PENDING"] if only_pending else []
        self._call("scancel", "--quiet", f"--user={os.getuid()}", f"--name={self.name}", *states)
        deadline = time.monotonic() + wait
        pause = 0.1
        while time.monotonic() < deadline and self.alive():
            time.sleep(pause)
            pause = min(1.5 * pause, 3)

    def how_to_cancel(self, which: str) -> str:
        """Return a command for the user."""
        return " ".join(["scancel", *self._where, which])

    @property
    def _where(self) -> list[str]:
        return [f"--clusters={self.cluster}"] if self.cluster else []

    def _call(self, program: str, *arguments: str, script: str = "") -> list[str]:
        output = _run([program, *self._where, *arguments], script, self.abandon)
        # Asked about a cluster, squeue and sinfo name it first, even with --noheader.
        return [line for line in output.splitlines() if line and not line.startswith("CLUSTER: ")]


def _run(command: list[str], script: str, abandon: threading.Event) -> str:
    environment = {k: value for k, value in os.environ.items() if not _IGNORED.fullmatch(k)}
    with contextlib.ExitStack() as stack:
        # Not a pipe, since `communicate` sends no more input once it has timed out.
        source = stack.enter_context(tempfile.TemporaryFile())
        source.write(os.fsencode(script))
        source.seek(0)
        try:
            process = subprocess.Popen(
                command,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                errors="surrogateescape",
                env=environment,
                start_new_session=True,  # so that a second Ctrl-C does not stop scancel
            )
        except FileNotFoundError:
            raise SlurmError(
                f"There is no {command[0]} here. Run this on the cluster's login node."
            ) from None
        stack.enter_context(process)
        stack.callback(process.kill)
        deadline = time.monotonic() + _TIMEOUT
        while not abandon.is_set() and time.monotonic() < deadline:
            with contextlib.suppress(subprocess.TimeoutExpired):
                output, errors = process.communicate(timeout=_POLL_SECONDS)
                if process.returncode:
                    raise _error(errors.strip() or f"{command[0]} failed without a message.")
                return output
    raise Busy(f"{command[0]} gave no answer in {_TIMEOUT} s.")


def _error(message: str) -> SlurmError:
    if "SubmitJob" in message:
        return TooManyJobs(f"{message}\nThe site limits your queued jobs. {reasons.FEWER_JOBS}")
    return Busy(message) if _BUSY.search(message) else SlurmError(message)


def seconds(duration: str) -> float:
    """Read one of SLURM's durations: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S."""
    if duration.lower() in ("unlimited", "infinite"):
        return float("inf")
    days, dash, clock = duration.rpartition("-")
    parts = [int(part) for part in clock.split(":")]
    units = (3600, 60, 1) if dash or len(parts) > 2 else (60, 1)
    total = sum(part * unit for part, unit in zip(parts, units[: len(parts)], strict=True))
    return total + (86400 * int(days) if dash else 0)
