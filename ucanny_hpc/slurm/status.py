"""A store's jobs, and how its submitted run ended."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ucanny_hpc.slurm import reasons
from ucanny_hpc.slurm.commands import Job, SlurmError
from ucanny_hpc.slurm.ledger import Ledger, quote_log
from ucanny_hpc.store.folder import state_folder

_IDS_SHOWN = 8


@dataclass(frozen=True)
class Activity:
    """What SLURM and the ledger know of the runs on a store."""

    ledger: Ledger
    drivers: tuple[Job, ...] = ()  # with those that have lately ended
    workers: tuple[Job, ...] = ()
    ending: str | None = None  # of a submitted run; empty until its driver says
    outage: str | None = None  # why the queue is not known, while a run may have jobs in it

    @property
    def submitted(self) -> bool:
        return any(not job.ended for job in self.drivers)


def read_activity(store: Path) -> Activity:
    ledger = Ledger(state_folder(store))
    if not ledger.folder.exists():
        return Activity(ledger)
    ending = ledger.read_ending()
    try:
        drivers = ledger.drivers.jobs(only_mine=False)
        workers = ledger.workers.jobs(only_mine=False)
    except SlurmError as error:
        under_way = ending == "" or ledger.key_pointer.exists()
        return Activity(ledger, ending=ending, outage=str(error) if under_way else None)
    return Activity(ledger, tuple(drivers), tuple(workers), ending)


def describe_pending(job: Job) -> str:
    meaning = f"it cannot start, so {job.cure}" if job.cure else reasons.meaning(job.reason)
    start = f", expected to start at {job.start}" if job.start[0].isdigit() else ""
    return f"pending in {job.partition} for {job.reason}{f' ({meaning})' if meaning else ''}{start}"


def describe_activity(activity: Activity, running: bool) -> list[str]:
    if activity.outage:
        return f"The queue is not known. {activity.outage}".splitlines()
    lines = _describe_alive("Driver", activity.drivers) + _describe_alive(
        "Worker", activity.workers
    )
    if activity.submitted:
        lines.append(f"Log: {activity.ledger.driver_log}")
    elif activity.ending:
        lines += activity.ending.splitlines()
    elif activity.ending is not None and not running:
        lines += _describe_silent_end(activity.drivers, activity.ledger).splitlines()
    return lines


def _describe_alive(role: str, jobs: tuple[Job, ...]) -> list[str]:
    groups: dict[tuple[str, str], list[Job]] = defaultdict(list)
    for job in jobs:
        if not job.ended:
            groups[job.state, job.reason].append(job)
    lines = []
    for (state, _), (first, *others) in groups.items():
        ids = ", ".join(job.id for job in [first, *others][:_IDS_SHOWN])
        if len(others) >= _IDS_SHOWN:
            ids += f" and {len(others) + 1 - _IDS_SHOWN} more"
        if state == "PENDING":
            detail = describe_pending(first)
        elif others:
            detail = state.lower()
        else:
            detail = f"{state.lower()} on {first.nodes}, {first.time_left} of wall time left"
        lines.append(f"{role} job{'s' if others else ''} {ids}: {detail}")
    return lines


def _describe_silent_end(drivers: tuple[Job, ...], ledger: Ledger) -> str:
    fate = f"job {drivers[-1].id} ended as {drivers[-1].state}" if drivers else "left the queue"
    if not ledger.driver_log.exists() and not (drivers and drivers[-1].state == "FAILED"):
        return f"The submitted run never started: its driver {fate}. Submit it again."
    return f"The submitted run failed: its driver {fate}. {quote_log(ledger.driver_log)}"
