"""Run a study into a store."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ucanny_hpc.errors import InputError
from ucanny_hpc.execution.backend import Backend, BackendFactory
from ucanny_hpc.execution.chunking import planned_cores, tasks_per_case
from ucanny_hpc.execution.driver import Driver, Outcome
from ucanny_hpc.execution.gpus import local_gpu_count, require_own_gpus
from ucanny_hpc.execution.local import core_count, local_backend
from ucanny_hpc.execution.progress import Meter
from ucanny_hpc.execution.signals import raise_if_stopped, stop_on_signals
from ucanny_hpc.execution.tasks import store_case
from ucanny_hpc.settings.files import load as load_plan
from ucanny_hpc.settings.segmenter_code import pin_sources
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.sweep import Plan
from ucanny_hpc.slurm.ledger import clear_leftovers
from ucanny_hpc.store.attributes import require_equal
from ucanny_hpc.store.folder import claim, clear, explained_write_errors, state_folder, store_path
from ucanny_hpc.store.group import Metadata, find_group, is_sweep
from ucanny_hpc.store.permit import Permit, issue_permit
from ucanny_hpc.store.sweep import SweepRoot
from ucanny_hpc.study.prepare import prepare

if TYPE_CHECKING:
    import xarray as xr
    from distributed import Client


def run(
    image: Any,
    store: str | os.PathLike[str],
    *,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    client: "Client | None" = None,
    overwrite: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> "xr.Dataset | xr.DataTree":
    """Measure every object in an image, and return the store as `ucanny_hpc.open` would.

    `image` is a path, a glob, an array, or a study file, which `settings` override. `sweep` maps
    settings to lists of values, such as {"sigma": [1, 2]}, and every combination is a case.
    `client` is a Dask client whose workers can see the store; by default this machine is used.

    Calling it again finishes what is missing. A store that holds another study is refused,
    unless `overwrite` is true. `quiet` silences the progress that goes to standard error.

    >>> data = run("cells.tif", "cells.zarr", samples=1000, noise=5)  # doctest: +SKIP
    >>> data.area.mean("sample")  # doctest: +SKIP
    """
    from ucanny_hpc.api.opening import open as open_store

    plan = load_plan(image, settings, sweep)
    if client is None:
        execute(plan, store, overwrite=overwrite, quiet=quiet)
    elif plan.settings.cluster != "local":
        raise InputError('Give a client or a cluster profile, not both. Set cluster="local".')
    else:
        if plan.settings.on_gpu:
            require_own_gpus(client)
        cores = plan.settings.workers or sum(client.nthreads().values())
        execute(
            plan,
            store,
            overwrite=overwrite,
            quiet=quiet,
            backend=lambda state: _borrowed_backend(client),
            cores=cores,
        )
    return open_store(store)


def execute(
    plan: Plan,
    store: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    quiet: bool = False,
    backend: BackendFactory | None = None,
    cores: int | None = None,
    lock_wait: float = 2,
) -> Outcome:
    """Bring a store up to a plan. By default the plan's `cluster` and `workers` say where."""
    folder = store_path(store)
    plan = pin_sources(plan)
    if backend is None:
        backend, planned = _default_backend(plan.settings)
        cores = cores or planned
    fewest_tasks = tasks_per_case(cores or planned_cores(plan.settings), len(plan.cases))
    with (
        stop_on_signals(),
        claim(folder, lock_wait) as state,
        Meter(folder, plan, quiet) as meter,
        issue_permit(folder) as permit,
    ):
        clear_leftovers(state)
        stored = None if overwrite else find_group(folder)
        if stored is not None:
            require_equal(folder, _kind(is_sweep(stored)), _kind(plan.is_sweep))
        drive = _driver(permit, backend, meter)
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


def _default_backend(settings: Settings) -> tuple[BackendFactory, int]:
    """Return where the settings say to run, and how many cores or GPUs are there."""
    cluster, workers = settings.cluster, settings.workers
    if cluster == "local":
        threads = local_gpu_count(workers) if settings.on_gpu else core_count(workers)
        return lambda state: local_backend(threads, on_gpu=settings.on_gpu), threads
    from ucanny_hpc.slurm.backend import slurm_backend

    return lambda state: slurm_backend(Path(cluster), workers, state), planned_cores(settings)


@contextlib.contextmanager
def _borrowed_backend(client: "Client") -> Iterator[Backend]:
    from ucanny_hpc.execution import versions

    client.run(versions.require_versions, versions.versions())
    yield Backend(client)
