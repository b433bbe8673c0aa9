"""Scheduler, driver and workers as the tasks of one `srun`, through dask-jobqueue's SLURMRunner."""

import contextlib
import json
import logging
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dask
from distributed import Client

from ucanny_hpc.errors import InputError, RunError
from ucanny_hpc.execution.backend import Backend, Site
from ucanny_hpc.execution.gpus import GpuThreadPoolExecutor
from ucanny_hpc.execution.security import NO_HTTP_ROUTES, read_key, server_options, write_key
from ucanny_hpc.execution.signals import handlers_kept
from ucanny_hpc.execution.versions import require_versions, versions
from ucanny_hpc.slurm.ledger import clear_leftovers
from ucanny_hpc.trials.gpu.devices import gpu_count

with handlers_kept():
    from dask_jobqueue.slurm import SLURMRunner

_SCHEDULER_RANK, _DRIVER_RANK = "0", "1"  # SLURMRunner's choice
_PATIENCE = 300  # seconds for a task to start, which is slow where thousands import at once


def is_driver() -> bool:
    """Whether this task is the one that drives the run."""
    if "SLURM_STEP_ID" not in os.environ or int(os.environ.get("SLURM_NTASKS", 0)) < 3:
        raise InputError(
            "This command runs under srun with three tasks or more: a scheduler, a driver and "
            "workers. Start it with slurm/allocation.sbatch."
        )
    return os.environ["SLURM_PROCID"] == _DRIVER_RANK


def serve(folder: Path, interface: str | None) -> None:
    """Be the scheduler or a worker until the driver is done."""
    _require_private(folder)
    _wait_for(folder / "key.pem")
    require_versions(json.loads((folder / "versions.json").read_text()))
    options = server_options(folder / "key.pem", interface)
    threads: dict[str, Any] = {"nthreads": int(os.environ.get("SLURM_CPUS_PER_TASK", 1))}
    rank = os.environ["SLURM_PROCID"]
    if (folder / "on-gpu").exists() and rank != _SCHEDULER_RANK:
        gpu = _claim_gpu(folder)
        (folder / f"task-{rank}.{'spare' if gpu is None else 'worker'}").touch()
        if gpu is None:
            return
        threads = {"nthreads": 1, "executor": GpuThreadPoolExecutor([gpu])}
    logging.getLogger("distributed").setLevel(logging.ERROR)
    # SLURMRunner ends each of these tasks by sending it SIGINT.
    with (
        tempfile.TemporaryDirectory() as scratch,
        dask.config.set({**NO_HTTP_ROUTES, "temporary-directory": scratch}),
        contextlib.suppress(KeyboardInterrupt),
    ):
        SLURMRunner(
            scheduler_file=str(folder / "scheduler.json").replace("{", "{{").replace("}", "}}"),
            scheduler_options=dict(options),
            # SLURM limits the memory. Dask's own limit would pause a worker for ever.
            worker_options=options | threads | {"memory_limit": 0, "death_timeout": _PATIENCE},
        )


def _claim_gpu(folder: Path) -> int | None:
    """Take one of this node's GPUs that no other task has. All tasks must see the same ones."""
    for gpu in range(gpu_count()):
        with contextlib.suppress(FileExistsError):
            (folder / f"node-{os.environ['SLURM_NODEID']}-gpu-{gpu}").mkdir()
            return gpu
    return None


def _count_gpu_workers(folder: Path, tasks: int) -> int:
    deadline = time.monotonic() + _PATIENCE
    while len(roles := [file.suffix for file in folder.glob("task-*")]) < tasks:
        if time.monotonic() > deadline:
            raise RunError(f"Only {len(roles)} of {tasks} worker tasks started in {_PATIENCE} s.")
        time.sleep(0.2)
    return roles.count(".worker")


@contextlib.contextmanager
def drive(folder: Path, *, on_gpu: bool = False) -> Iterator[Site]:
    """Connect to the other tasks, and end them afterwards."""
    _require_private(folder)
    (folder / "versions.json").write_text(json.dumps(versions()))
    if on_gpu:
        (folder / "on-gpu").touch()
    write_key(folder / "key.pem")
    tasks = int(os.environ["SLURM_NTASKS"]) - 2
    workers = _count_gpu_workers(folder, tasks) if on_gpu else tasks
    _wait_for(folder / "scheduler.json")
    client = Client(
        scheduler_file=str(folder / "scheduler.json"),
        security=read_key(folder / "key.pem"),
        set_as_default=False,
    )
    try:
        # A worker that came after a short run had ended would wait for a scheduler that is gone.
        client.wait_for_workers(workers, timeout=_PATIENCE)
    except TimeoutError as error:
        raise RunError(f"{error} Name a network that all nodes have with --interface.") from None

    def supervise(finished_tasks: int) -> None:
        if not client.nthreads():
            raise RunError("Every worker has ended; see the job's output. Submit it again.")

    started = contextlib.nullcontext(Backend(client, supervise))
    try:
        yield Site(sum(client.nthreads().values()), lambda state: started, clear_leftovers)
    except Exception:  # but not a signal, which SLURM sends to the scheduler too
        client.shutdown()
        raise
    client.shutdown()


def _require_private(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"This node cannot see {folder}. Use a folder on a shared file system.")
    if folder.stat().st_uid != os.getuid() or folder.stat().st_mode & 0o077:
        raise InputError(f"Others can use {folder}. Make a new folder with `mktemp -d`.")


def _wait_for(file: Path) -> None:
    deadline = time.monotonic() + _PATIENCE
    # Listing the folder gets past a network file system's memory that the file was absent.
    while file not in file.parent.iterdir():
        if time.monotonic() > deadline:
            raise RunError(f"No task wrote {file} in {_PATIENCE} s. Do all nodes share its folder?")
        time.sleep(0.2)
