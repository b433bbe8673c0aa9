"""Queue a run's driver as a SLURM job. Run as a module, this is that job."""

import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from ucanny_hpc.errors import InputError, UcannyError
from ucanny_hpc.execution.backend import Backend, Site
from ucanny_hpc.execution.executing import execute, require_one_good_case
from ucanny_hpc.execution.signals import Stopped, stop_on_signals
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.sweep import Case, Plan
from ucanny_hpc.slurm import relay
from ucanny_hpc.slurm.backend import check_profile, supervised_jobs
from ucanny_hpc.slurm.ledger import clear_leftovers
from ucanny_hpc.slurm.profile_file import profile_for
from ucanny_hpc.store.array import METADATA
from ucanny_hpc.store.attributes import require_same_study
from ucanny_hpc.store.folder import claim, explained_write_errors, store_path
from ucanny_hpc.store.group import find_group, is_sweep
from ucanny_hpc.store.guard import spare_inputs
from ucanny_hpc.store.progress import read_progress
from ucanny_hpc.study.prepare import prepare
from ucanny_hpc.terminal import count, printable

_PLAN = "plan.json"
_LOCK_WAIT = 120  # a network file system can be slow to free the lock of a lost node
_OUT_OF_MEMORY = "The driver ran out of memory. Raise `memory` under `driver` in the profile."
_STOPPED = "The submitted run was cancelled. Finished samples are kept: submit it again to resume."


def submit(plan: Plan, store: str | os.PathLike[str], *, overwrite: bool = False) -> str:
    """Check what can be checked now, queue the driver, and return its job's id.

    The cases and the profile are fixed here, so their files may change while the job waits.
    """
    if plan.settings.cluster == "local":
        raise InputError("Name the site's profile with --cluster site.yaml, or use `ucanny run`.")
    folder = store_path(store)
    spare_inputs(folder, plan)
    cases = [
        [case.name, str(case.source), case.settings.to_typed(), case.swept] for case in plan.cases
    ]
    text = json.dumps(cases).encode()
    profile = profile_for(plan.settings)
    replaces = _stamp(folder) if overwrite else None
    request = relay.Request(str(folder), profile, hashlib.sha256(text).hexdigest(), replaces)
    ledger = request.ledger
    check_profile(request.profile, ledger)
    request.batch().check()
    relay.refuse_second_run(ledger)
    with claim(folder) as state:
        _check_study(plan, folder, overwrite)
        relay.refuse_second_run(ledger)  # again, now that no other can come between
        clear_leftovers(state)
        with explained_write_errors(folder):
            ledger.folder.mkdir(exist_ok=True)
            (ledger.folder / _PLAN).write_bytes(text)
            return relay.start(request)


def _check_study(plan: Plan, folder: Path, overwrite: bool) -> None:
    if plan.is_sweep:
        require_one_good_case(plan)
        return
    study = prepare(plan.cases[0].source, plan.settings)
    if not overwrite and (stored := find_group(folder)) and not is_sweep(stored):
        require_same_study(folder, stored["attributes"], study)


def drive(request: relay.Request) -> int:
    """Be one driver job of a submitted run. Return its exit status."""
    if request.ledger.read_ending():  # the last driver ended the run, but could not cancel this one
        return 0
    leg = relay.Leg(request)
    try:
        try:
            with stop_on_signals():
                # First, since a driver that gives up in `begin` must leave no job either.
                with claim(Path(request.store), _LOCK_WAIT) as state:
                    clear_leftovers(state)
                leg.begin(_samples_done(Path(request.store)))
                failed = _execute(request, leg)
        except (relay.HandOver, Stopped) as stop:
            if isinstance(stop, Stopped) and not leg.is_out_of_time():
                return _conclude(leg, _STOPPED, 128 + stop.signal_number)
            leg.queue_successor()
            print("The wall time is nearly over, so the next driver takes over.", file=sys.stderr)
            return 0
    except MemoryError:
        return _conclude(leg, _OUT_OF_MEMORY, 1)
    except UcannyError as error:
        return _conclude(leg, f"The submitted run failed. {error}", 1)
    except Exception as error:
        _conclude(leg, f"The submitted run failed with {type(error).__name__}: {error}", 1)
        raise
    if failed:
        return _conclude(leg, f"The submitted run ended, and {count(failed, 'case')} failed.", 1)
    return _conclude(leg, "The submitted run finished.", 0)


def _execute(request: relay.Request, leg: relay.Leg) -> int:
    text = (request.ledger.folder / _PLAN).read_bytes()
    if hashlib.sha256(text).hexdigest() != request.plan_hash:
        raise InputError(f"{request.ledger.folder / _PLAN} has changed. Submit the study again.")
    cases = json.loads(text)
    plan = Plan(
        tuple(
            Case(name, Path(source), Settings(**settings), swept)
            for name, source, settings, swept in cases
        )
    )
    profile, workers = request.profile, plan.settings.workers

    @contextlib.contextmanager
    def backend(state: Path) -> Iterator[Backend]:
        with supervised_jobs(profile, workers, state, leg.give_up_successor) as jobs:
            try:
                yield jobs
            except Stopped:
                # Before waiting for the workers to end: scancel follows SIGTERM with SIGKILL.
                if not leg.is_out_of_time():
                    leg.conclude(_STOPPED)
                raise

    site = Site(profile.total_cores(workers), backend)
    overwrite = request.replaces is not None and request.replaces == _stamp(Path(request.store))
    return len(execute(plan, request.store, site, overwrite=overwrite).failed)


def _stamp(store: Path) -> int | None:
    """Return a number that changes when a store is replaced."""
    try:
        return (store / METADATA).stat().st_mtime_ns
    except OSError:
        return None


def _samples_done(store: Path) -> int:
    try:
        return read_progress(store).done
    except InputError:  # the run repairs or replaces such a store, or says what is wrong with it
        return 0


def _conclude(leg: relay.Leg, ending: str, exit_status: int) -> int:
    leg.conclude(ending)
    print(printable(ending), file=sys.stderr)
    return exit_status


if __name__ == "__main__":
    sys.exit(drive(relay.Request.from_json(sys.stdin.read())))
