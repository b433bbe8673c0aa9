"""A user's own Dask cluster."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from dask.system import cpu_count
from distributed import Client

from ucanny_hpc.execution.backend import Backend, Site
from ucanny_hpc.execution.gpus import require_own_gpus
from ucanny_hpc.execution.versions import require_versions, versions
from ucanny_hpc.settings.settings import Settings


def borrowed_site(client: Client, settings: Settings) -> Site:
    if settings.on_gpu:
        require_own_gpus(client)

    @contextlib.contextmanager
    def start(state: Path) -> Iterator[Backend]:
        client.run(require_versions, versions())
        yield Backend(client)

    return Site(settings.workers or sum(client.nthreads().values()) or cpu_count(), start)
