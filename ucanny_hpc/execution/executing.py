"""Bring a store up to a plan: claim it, prepare the study, and drive the tasks."""

import contextlib
import os
import time
from collections.abc import Iterator, Mapping

from ucanny_hpc.compiled.heap import trim_heap
from ucanny_hpc.errors import InputError
from ucanny_hpc.execution.backend import Site
from ucanny_hpc.execution.chunking import tasks_per_case
from ucanny_hpc.execution.driver import Driver, Outcome
from ucanny_hpc.execution.local import local_site
from ucanny_hpc.execution.progress import Meter
from ucanny_hpc.execution.signals import raise_if_stopped, stop_on_signals
from ucanny_hpc.execution.tasks import store_case
from ucanny_hpc.execution.window import SUPERVISE_SECONDS
from ucanny_hpc.settings.segmenter_code import pin_sources
from ucanny_hpc.settings.sweep import Plan
from ucanny_hpc.store.attributes import require_equal
from ucanny_hpc.store.folder import claim, clear, explained_write_errors, state_folder, store_path
from ucanny_hpc.store.group import find_group, is_sweep
from ucanny_hpc.store.guard import spare_inputs
from ucanny_hpc.store.naming import keep_names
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
    site = site or local_site(plan)
    fewest_tasks = tasks_per_case(site.cores, len(plan.cases))
    with stop_on_signals(), claim(folder, lock_wait) as state, issue_permit(folder) as permit:
        site.on_claim(state)
        found = find_group(folder)
        stored, replacing = (None, found is not None) if overwrite else (found, False)
        if stored is not None:
            require_equal(folder, _kind(is_sweep(stored)), _kind(plan.is_sweep))
            plan = keep_names(plan, folder, stored) if plan.is_sweep else plan
        with Meter(folder, plan, quiet) as meter:
            drive = _driver(permit, site, meter, replacing)
            if plan.is_sweep:
                root = SweepRoot(folder, plan, stored)
                if replacing:
                    require_one_good_case(plan)
                with drive as driver:
                    outcome = driver.run_sweep(plan, root, fewest_tasks)
                if not root.stored_cases():
                    clear(folder)
                    raise _no_case_measured(outcome.failed)
                return outcome
            # Prepared here, not on a worker, so that a mistake is reported before jobs are queued.
            (case,) = plan.cases
            study = prepare(case.source, case.settings)
            trim_heap()
            raise_if_stopped()
            with drive as driver:
                backlog = store_case(permit, case, study, fewest_tasks)
                meter.say("\n".join(backlog.choices))
                return driver.run_case(backlog, study)


def _kind(swept: bool) -> dict[str, str]:
    return {"kind": "a sweep" if swept else "a single case"}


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
def _driver(permit: Permit, site: Site, meter: Meter, replacing: bool) -> Iterator[Driver]:
    """Start the workers. A store that is to be replaced stays until one of them is there."""
    # The handlers are set again, since starting a backend may replace them.
    with site.start(state_folder(permit.store)) as backend, stop_on_signals():
        try:
            while replacing and not backend.client.nthreads():
                backend.supervise(0)
                time.sleep(SUPERVISE_SECONDS)
            if replacing or find_group(permit.store) is None:
                with explained_write_errors(permit.store):
                    permit.check()
                    clear(permit.store)
            yield Driver(permit, backend, meter)
        finally:
            permit.withdraw()
