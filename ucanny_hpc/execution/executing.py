"""Bring a store up to a plan: claim it, prepare the study, and drive the tasks."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from ucanny_hpc.errors import InputError
from ucanny_hpc.execution.backend import BackendFactory, Site
from ucanny_hpc.execution.chunking import tasks_per_case
from ucanny_hpc.execution.driver import Driver, Outcome
from ucanny_hpc.execution.local import local_site
from ucanny_hpc.execution.progress import Meter
from ucanny_hpc.execution.signals import raise_if_stopped, stop_on_signals
from ucanny_hpc.execution.tasks import store_case
from ucanny_hpc.settings.segmenter_code import pin_sources
from ucanny_hpc.settings.sweep import Plan
from ucanny_hpc.store.attributes import require_equal
from ucanny_hpc.store.folder import claim, clear, explained_write_errors, state_folder, store_path
from ucanny_hpc.store.group import Metadata, find_group, is_sweep
from ucanny_hpc.store.guard import spare_inputs
from ucanny_hpc.store.permit import Permit, issue_permit
from ucanny_hpc.store.sweep import SweepRoot
from ucanny_hpc.study.prepare import prepare


def execute(
    plan: Plan,
    store: str | os.PathLike[str],
    site: Site | None = None,
    *,
    overwrite: bool = False,
    quiet: bool = False,
    lock_wait: float = 2,
) -> Outcome:
    """Compute what a store lacks of a plan, by default on this machine."""
    folder = store_path(store)
    spare_inputs(folder, plan)
    plan = pin_sources(plan)
    site = site or local_site(plan.settings)
    fewest_tasks = tasks_per_case(site.cores, len(plan.cases))
    with (
        stop_on_signals(),
        claim(folder, lock_wait) as state,
        Meter(folder, plan, quiet) as meter,
        issue_permit(folder) as permit,
    ):
        site.on_claim(state)
        stored = None if overwrite else find_group(folder)
        if stored is not None:
            require_equal(folder, _kind(is_sweep(stored)), _kind(plan.is_sweep))
        drive = _driver(permit, site.start, meter)
        if plan.is_sweep:
            root = _start_sweep(folder, plan, stored, overwrite)
            with drive as driver:
                outcome = driver.run_sweep(plan, root, fewest_tasks)
            if not root.stored_cases():
                clear(folder)
                raise _no_case_measured(outcome.failed)
            return outcome
        # Prepared here, not on a worker, so that a mistake is reported before jobs are queued.
        (case,) = plan.cases
        study = prepare(case.source, case.settings)
        raise_if_stopped()
        if overwrite:
            with explained_write_errors(folder):
                clear(folder)
        backlog = store_case(permit, case, study, fewest_tasks)
        meter.say("\n".join(backlog.choices))
        with drive as driver:
            return driver.run_case(backlog, study)


def _kind(swept: bool) -> dict[str, str]:
    return {"kind": "a sweep" if swept else "a single case"}


def _start_sweep(folder: Path, plan: Plan, stored: Metadata | None, overwrite: bool) -> SweepRoot:
    root = SweepRoot(folder, plan, stored)
    with explained_write_errors(folder):
        if overwrite and find_group(folder) is not None:
            require_one_good_case(plan)
        if stored is None:
            clear(folder)
        if not root.stored_cases():
            root.write()
    return root


def require_one_good_case(plan: Plan) -> None:
    failed = {}
    for case in plan.cases:
        try:
            prepare(case.source, case.settings)
        except InputError as error:
            failed[case.name] = str(error)
        else:
            return
    raise _no_case_measured(failed)


def _no_case_measured(failed: Mapping[str, str]) -> InputError:
    name, message = next(iter(failed.items()))
    return InputError(f"No case of the sweep can be measured. The first, {name}: {message}")


@contextlib.contextmanager
def _driver(permit: Permit, factory: BackendFactory, meter: Meter) -> Iterator[Driver]:
    # The handlers are set again, since starting a backend may replace them.
    with factory(state_folder(permit.store)) as backend, stop_on_signals():
        try:
            yield Driver(permit, backend, meter)
        finally:
            permit.withdraw()
