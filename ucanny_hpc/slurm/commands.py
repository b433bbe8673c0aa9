"""sbatch, squeue, sinfo and scancel."""

import os
import subprocess
import time
from collections.abc import Iterable
from dataclasses import dataclass

from ucanny_hpc.errors import RunError

_TIMEOUT = 60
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
# Pending reasons that no amount of free nodes will clear, and what the user can do.
_CURES = {
    "PartitionDown": "choose another `queue`",
    "PartitionInactive": "choose another `queue`",
    "PartitionTimeLimit": "shorten `walltime`",
    "MaxWallDurationPerJob": "shorten `walltime`",
    "PartitionConfig": "ask for less, or choose another `queue`",
    "PartitionNodeLimit": "ask for less, or choose another `queue`",
    "PerJob": "ask for fewer `cores` or less `memory`",
    "PerNode": "ask for fewer `cores` or less `memory`",
    "BadConstraints": "correct `job-extra-directives`",
    "InvalidAccount": "correct `account`",
    "AccountNotAllowed": "correct `account`",
    "InvalidQOS": "correct the --qos directive",
    "QOSNotAllowed": "correct the --qos directive",
    "DependencyNeverSatisfied": "remove the --dependency directive",
    "launch failed requeued held": "check `log-directory` and `job-extra-directives`",
}


class SlurmError(RunError):
    """A SLURM command failed. The message is its own."""


@dataclass(frozen=True)
class Job:
    id: str
    name: str
    state: str
    reason: str
    partition: str
    nodes: str
    time_left: str
    start: str

    @property
    def ended(self) -> bool:
        return self.state in _ENDED

    @property
    def cure(self) -> str | None:
        """What to change in the profile, if the job will never start as it is."""
        # A job that may use several partitions shows the reason of only one.
        if self.state != "PENDING" or "," in self.partition:
            return None
        return next((cure for reason, cure in _CURES.items() if reason in self.reason), None)


@dataclass(frozen=True)
class Partition:
    name: str
    state: str
    time_limit: str


def _call(*command: str, script: str = "") -> str:
    # These variables hold a user's own filters and formats, which would hide or spare our jobs.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("SQUEUE_", "SINFO_", "SCANCEL_"))
    }
    try:
        result = subprocess.run(
            command,
            input=script,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            env=environment,
            timeout=_TIMEOUT,
            start_new_session=True,  # so that a second Ctrl-C does not stop scancel
        )
    except FileNotFoundError:
        raise SlurmError(
            f"There is no {command[0]} here. Run this on the cluster's login node."
        ) from None
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{command[0]} gave no answer in {_TIMEOUT} s.") from None
    if result.returncode:
        raise SlurmError(result.stderr.strip() or f"{command[0]} failed without a message.")
    return result.stdout


def submit(script: str, options: Iterable[str]) -> str:
    """Queue a batch script and return the job's id."""
    answer = _call("sbatch", "--parsable", *options, script=script)
    return answer.split()[-1].split(";")[0]


def try_submit(script: str, options: Iterable[str]) -> None:
    """Raise SlurmError if sbatch would reject the script."""
    _call("sbatch", "--test-only", *options, script=script)


def jobs(*names: str, only_mine: bool = True) -> list[Job]:
    """The jobs of these names, oldest first. SLURM forgets ended ones within minutes."""
    lines = _call(
        "squeue",
        "--noheader",
        "--all",
        "--states=all",
        "--sort=i",
        *([f"--user={os.getuid()}"] if only_mine else []),
        f"--name={','.join(names)}",
        "--format=%i|%j|%T|%r|%P|%N|%L|%S",
    )
    return [Job(*line.split("|")) for line in lines.splitlines()]


def partitions() -> list[Partition]:
    lines = _call("sinfo", "--noheader", "--all", "--format=%R|%a|%l").splitlines()
    return [Partition(*line.split("|")) for line in lines]


def cancel(job_id: str) -> None:
    _call("scancel", "--quiet", job_id)


def cancel_named(name: str, *, only_pending: bool = False, wait: float = 0) -> None:
    """Cancel this user's jobs of a name, and give them `wait` seconds to leave the queue."""
    states = ["--state=PENDING"] if only_pending else []
    _call("scancel", "--quiet", f"--user={os.getuid()}", f"--name={name}", *states)
    deadline = time.monotonic() + wait
    pause = 0.1
    while time.monotonic() < deadline and not all(job.ended for job in jobs(name)):
        time.sleep(pause)
        pause = min(1.5 * pause, 3)


def seconds(duration: str) -> float:
    """Read one of SLURM's durations: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S."""
    if duration.lower() in ("unlimited", "infinite"):
        return float("inf")
    days, dash, clock = duration.rpartition("-")
    parts = [int(part) for part in clock.split(":")]
    units = (3600, 60, 1) if dash or len(parts) > 2 else (60, 1)
    total = sum(part * unit for part, unit in zip(parts, units[: len(parts)], strict=True))
    return total + (86400 * int(days) if dash else 0)
