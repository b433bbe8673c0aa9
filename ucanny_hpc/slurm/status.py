"""A store's jobs, and how its submitted run ended, as lines of text."""

from collections import defaultdict
from pathlib import Path

from ucanny_hpc.slurm import commands
from ucanny_hpc.slurm.commands import Job, SlurmError
from ucanny_hpc.slurm.ledger import Ledger, quote_log
from ucanny_hpc.store.folder import is_claimed

_MEANINGS = {
    "Priority": "other jobs go first",
    "Resources": "no nodes are free",
    "Dependency": "another job must end first",
    "None": "just queued",
}
_IDS_SHOWN = 8


def describe_pending(job: Job) -> str:
    meaning = f"it cannot start, so {job.cure}" if job.cure else _MEANINGS.get(job.reason)
    start = f", expected to start at {job.start}" if job.start[0].isdigit() else ""
    return f"pending in {job.partition} for {job.reason}{f' ({meaning})' if meaning else ''}{start}"


def describe_jobs(state: Path) -> list[str]:
    ledger = Ledger(state)
    if not ledger.folder.exists():
        return []
    ending = ledger.ending.read_text(errors="replace") if ledger.ending.exists() else None
    try:
        jobs = commands.jobs(ledger.driver_name, ledger.worker_name, only_mine=False)
    except SlurmError as error:
        under_way = ending == "" or ledger.key_pointer.exists()
        return (f"The queue is not known. {error}" if under_way else ending or "").splitlines()
    alive = [job for job in jobs if not job.ended]
    lines = _describe_alive(alive, ledger)
    if any(job.name == ledger.driver_name for job in alive):
        lines.append(f"Log: {ledger.driver_log}")
    elif ending:
        lines += ending.splitlines()
    elif ending is not None and not is_claimed(state.parent):
        lines += _describe_silent_end(jobs, ledger).splitlines()
    return lines


def _describe_alive(jobs: list[Job], ledger: Ledger) -> list[str]:
    groups: dict[tuple[str, str, str], list[Job]] = defaultdict(list)
    for job in jobs:
        role = "Driver" if job.name == ledger.driver_name else "Worker"
        groups[role, job.state, job.reason].append(job)
    lines = []
    for (role, state, _), (first, *others) in sorted(groups.items(), key=lambda item: item[0][0]):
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


def _describe_silent_end(jobs: list[Job], ledger: Ledger) -> str:
    drivers = [job for job in jobs if job.name == ledger.driver_name]
    fate = f"job {drivers[-1].id} ended as {drivers[-1].state}" if drivers else "left the queue"
    if not ledger.driver_log.exists() and not (drivers and drivers[-1].state == "FAILED"):
        return f"The submitted run never started: its driver {fate}. Submit it again."
    return f"The submitted run failed: its driver {fate}. {quote_log(ledger.driver_log)}"
