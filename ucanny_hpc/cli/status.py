"""`ucanny status`: how far a store is, and what is working on it."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ucanny_hpc.terminal import count, duration, printable

if TYPE_CHECKING:
    from ucanny_hpc.slurm.status import Activity
    from ucanny_hpc.store.progress import Progress

LISTED_CASES = 20


def status(
    store: Annotated[Path, typer.Argument(metavar="STORE", help="A store, finished or not.")],
    verify: Annotated[
        bool, typer.Option("--verify", help="Also read every chunk and test its checksum.")
    ] = False,
) -> None:
    """Show a run's progress, its time left and its cluster jobs."""
    from ucanny_hpc.api.status import status as read_status
    from ucanny_hpc.slurm.status import describe_activity, read_activity
    from ucanny_hpc.store.folder import store_path

    progress = read_status(store, verify=verify)
    activity = read_activity(store_path(store))
    jobs = describe_activity(activity, progress.running)
    print(printable("\n".join([*_describe(progress), _verdict(progress, activity), *jobs])))


def _describe(progress: "Progress") -> Iterator[str]:
    percent = 100 * progress.done // max(1, progress.total)
    if progress.cases:
        yield f"Samples: {progress.done:,} of {progress.total:,} done ({percent}%)"
    else:
        yield "Samples: none yet"
    if progress.cases and progress.cases[0].name:
        failed = [case for case in progress.cases if case.failure]
        pending = [case for case in progress.cases if case.done < case.total and not case.failure]
        finished = len(progress.cases) - len(failed) - len(pending)
        yield f"Cases: {finished:,} of {len(progress.cases):,} finished, {len(failed):,} failed"
        yield from (f"  {case.name} failed: {case.failure}" for case in failed)
        yield from (f"  {c.name}: {c.done:,} of {c.total:,}" for c in pending[:LISTED_CASES])
        if len(pending) > LISTED_CASES:
            yield f"  and {len(pending) - LISTED_CASES:,} more"
    if damaged := sum(case.damaged_chunks for case in progress.cases):
        yield f"Damaged or missing: {count(damaged, 'chunk')}"


def _verdict(progress: "Progress", activity: "Activity") -> str:
    if progress.running:
        left = progress.seconds_left
        return "State: running" + ("" if left is None else f", about {duration(left)} left")
    if activity.submitted:
        return "State: submitted"
    if progress.finished:
        return "State: finished"
    if activity.outage:
        return "State: not running at present"
    if progress.cases and all(c.failure or c.done == c.total for c in progress.cases):
        return "State: finished, but for the faults above. The same command tries them again."
    return "State: stopped before the end. The same command resumes the run."
