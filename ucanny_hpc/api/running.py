"""Run a study into a store."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ucanny_hpc.errors import InputError
from ucanny_hpc.execution.backend import Site
from ucanny_hpc.execution.borrowed import borrowed_site
from ucanny_hpc.execution.executing import execute
from ucanny_hpc.execution.local import local_site
from ucanny_hpc.settings.files import load as load_plan
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.slurm.ledger import clear_leftovers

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
    execute(plan, store, choose_site(plan.settings, client), overwrite=overwrite, quiet=quiet)
    return open_store(store)


def choose_site(settings: Settings, client: "Client | None" = None) -> Site:
    """Return where the settings, or a client, say to run."""
    if settings.cluster == "local":
        site = local_site(settings) if client is None else borrowed_site(client, settings)
        return replace(site, on_claim=clear_leftovers)  # the last run may have been on SLURM
    if client is not None:
        raise InputError('Give a client or a cluster profile, not both. Set cluster="local".')
    from ucanny_hpc.slurm.backend import slurm_site
    from ucanny_hpc.slurm.profile_file import profile_for

    return slurm_site(profile_for(settings), settings.workers)
