"""A Dask cluster of threads in this process, with no open port.

The kernels release the GIL, so threads use every core. They start in milliseconds, share one copy
of the image, and need no `__main__` guard. For a sweep of many cases, they hand tasks to processes.
"""

import asyncio
import contextlib
import logging
import tempfile
from collections.abc import Iterator
from typing import Any

import dask
from dask.system import cpu_count
from distributed import Client, Scheduler, SpecCluster, Worker
from distributed.comm import inproc

from ucanny_hpc.execution.backend import Backend, Site
from ucanny_hpc.execution.gpus import GpuThreadPoolExecutor, local_gpu_count
from ucanny_hpc.execution.processes import ProcessForEachThread
from ucanny_hpc.settings.sweep import Plan

MANY_CASES = 16  # fewer would not repay the second that a process takes to start
CONFIGURATION = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # With one worker and no dashboard, these timers only take time from the samples.
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "1h",
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.active-memory-manager.start": False,
    # A laptop that sleeps must not find its only worker declared dead.
    "distributed.scheduler.worker-ttl": None,
}


class _Scheduler(Scheduler):
    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        """Dask serves HTTP even with no dashboard, and has no setting against it."""


class _Worker(Worker):
    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        """See `_Scheduler`."""

    async def close(self, *arguments: Any, **options: Any) -> Any:
        # A task that is compiling cannot be interrupted, and may not write once the run is over.
        options["executor_wait"] = False
        return await super().close(*arguments, **options)


def core_count(workers: int | None) -> int:
    return workers or cpu_count()


def local_site(plan: Plan) -> Site:
    settings, cases = plan.settings, plan.cases
    threads = (local_gpu_count if settings.on_gpu else core_count)(settings.workers)
    # A user's segmenter may exist only in this process.
    apart = len(cases) >= MANY_CASES and threads > 1
    apart &= not any(case.settings.segmenter for case in cases)
    return Site(threads, lambda state: local_backend(threads, on_gpu=settings.on_gpu, apart=apart))


@contextlib.contextmanager
def local_backend(
    workers: int | None, *, on_gpu: bool = False, apart: bool = False
) -> Iterator[Backend]:
    """Start `workers` threads. With `on_gpu` each has a GPU, or else with `apart` a process."""
    threads = core_count(workers)
    # This only labels in-process addresses. Unset, Dask looks for a route to the internet, and
    # warns on a node that has none.
    inproc.global_manager._ip = inproc.global_manager._ip or "127.0.0.1"
    # A worker with a memory limit pauses when it nears it, and the run would hang.
    worker_options: dict[str, Any] = {"nthreads": threads, "memory_limit": 0}
    if on_gpu:
        worker_options["executor"] = GpuThreadPoolExecutor(range(threads))
    elif apart:
        worker_options["executor"] = ProcessForEachThread(threads)
    # Dask imports from its scratch folder, and the default one is shared by a node's users.
    with _silence_dask(), tempfile.TemporaryDirectory(prefix="ucanny-") as scratch:
        with dask.config.set({**CONFIGURATION, "temporary-directory": scratch}):
            cluster = SpecCluster(
                scheduler={"cls": _Scheduler, "options": {"protocol": "inproc"}},
                workers={0: {"cls": _Worker, "options": {"protocol": "inproc", **worker_options}}},
            )
        loop: Any = cluster.loop
        loop.asyncio_loop.set_exception_handler(_ignore_stray_timeouts)
        with cluster, Client(cluster, set_as_default=False) as client:
            yield Backend(client)


def _ignore_stray_timeouts(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A timer of Dask's that fires while the cluster closes has nobody left to hear it."""
    if not isinstance(context.get("exception"), TimeoutError):
        loop.default_exception_handler(context)


@contextlib.contextmanager
def _silence_dask() -> Iterator[None]:
    """The driver explains a failed task itself, without the worker's traceback."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
