"""A scheduler in this process, with workers in supervised SLURM jobs."""

import contextlib
import importlib.util
import logging
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Scheduler, SpecCluster

from ucanny_hpc.errors import InputError
from ucanny_hpc.execution.backend import Backend, Site
from ucanny_hpc.execution.security import NO_HTTP_ROUTES, server_options, write_key
from ucanny_hpc.slurm.commands import Queue, SlurmError
from ucanny_hpc.slurm.ledger import Ledger, clear_leftovers
from ucanny_hpc.slurm.pool import Pool
from ucanny_hpc.slurm.profile import Profile
from ucanny_hpc.slurm.profile_file import read_profile
from ucanny_hpc.slurm.scripts import worker_batch, worker_log
from ucanny_hpc.store.folder import explained_write_errors

logger = logging.getLogger(__name__)

_CANCEL_WAIT = 30


def job_script(profile: Path, state: Path) -> str:
    """The script of one worker job, with placeholders for what only a run knows."""
    return worker_batch(read_profile(profile), Ledger(state)).script


def slurm_site(profile: Profile, workers: int | None) -> Site:
    def start(state: Path) -> contextlib.AbstractContextManager[Backend]:
        check_profile(profile, Ledger(state))
        return supervised_jobs(profile, workers, state)

    return Site(profile.total_cores(workers), start, clear_leftovers)


def check_profile(profile: Profile, ledger: Ledger) -> None:
    """Raise InputError if the profile's workers could not start."""
    if "dashboard_address" in profile.scheduler_options and not importlib.util.find_spec("bokeh"):
        raise InputError("The dashboard needs bokeh: pip install 'ucanny_hpc[dashboard]'.")
    worker_batch(profile, ledger).check()


@contextlib.contextmanager
def supervised_jobs(
    profile: Profile, workers: int | None, state: Path, make_room: Callable[[], None] = lambda: None
) -> Iterator[Backend]:
    ledger = Ledger(state)
    with contextlib.ExitStack() as stack:
        stack.callback(ledger.remove_keys)
        key = _make_folders_and_key(profile, ledger)
        cluster = stack.enter_context(_scheduler(profile, key))
        client = stack.enter_context(Client(cluster, set_as_default=False))
        scheduler = cluster.scheduler
        address = profile.scheduler_options.get("contact_address", scheduler.address)
        batch = worker_batch(profile, ledger, f"tls://{address.split('://')[-1]}", key)
        with explained_write_errors(state.parent):
            ledger.record(batch.queue)
        stack.callback(_cancel_workers, ledger.workers)
        pool = Pool(
            batch,
            profile.job_count(workers),
            log_of=lambda job_id: worker_log(profile, ledger, job_id),
            connected_jobs=lambda: {_job_of(name) for name in list(scheduler.aliases)},
            make_room=make_room,
        )
        stack.callback(pool.close)
        logs = worker_log(profile, ledger, "").parent
        yield Backend(client, pool.supervise, advice=f"The workers' logs are in {logs}.")


def _job_of(worker_name: Any) -> str:
    return str(worker_name).removeprefix("job").split("-")[0]


def _make_folders_and_key(profile: Profile, ledger: Ledger) -> Path:
    folder = Path(profile.shared_temp_directory or Path.home())
    key = folder / f".{ledger.name}-{secrets.token_hex(4)}.pem"
    try:
        for needed in (ledger.folder, worker_log(profile, ledger, "").parent, folder):
            needed.mkdir(parents=True, exist_ok=True)
        ledger.key_pointer.write_text(str(folder))
        write_key(key)
    except OSError as error:
        raise InputError(
            f"Cannot write {error.filename or key}: {error.strerror}. Check `log-directory` and "
            "`shared-temp-directory` (by default your home) in the profile."
        ) from None
    return key


@contextlib.contextmanager
def _scheduler(profile: Profile, key: Path) -> Iterator[SpecCluster]:
    chosen = dict(profile.scheduler_options)
    dashboard = "dashboard_address" in chosen
    interface = chosen.pop("interface", None if "host" in chosen else profile.interface)
    options = server_options(key, interface) | chosen | {"dashboard": dashboard}
    pages = {"distributed.scheduler.http.routes": ["distributed.http.statics"]} if dashboard else {}
    with dask.config.set(NO_HTTP_ROUTES | pages):
        try:
            cluster = SpecCluster(
                scheduler={"cls": Scheduler, "options": options},
                security=options["security"],
                silence_logs=logging.CRITICAL,
            )
        except RuntimeError as error:
            raise InputError(
                f"{error}\nCheck `interface` and `scheduler-options` in the profile."
            ) from None
    with cluster:
        if dashboard:
            port = cluster.scheduler.http_server.port
            logger.warning("Dashboard: http://127.0.0.1:%d/status on this node", port)
        yield cluster


def _cancel_workers(workers: Queue) -> None:
    try:
        workers.cancel_all(wait=_CANCEL_WAIT)
    except SlurmError as error:
        command = workers.how_to_cancel(f"--name={workers.name}")
        logger.warning("Jobs may be left: run `%s`. %s", command, error)
