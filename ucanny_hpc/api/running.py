"""Run a study into a store."""

import inspect
import os
import textwrap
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
from ucanny_hpc.settings.sweep import Plan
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

    Calling it again finishes what is missing.

    Args:
        image: A file, folder, pattern or array, a list of those, or a study file.
        store: The folder for the results, such as "cells.zarr".
        sweep: Lists of values, such as {"sigma": [1, 2]}. Every combination is a case.
        client: A Dask client whose workers can see the store. By default this machine is used.
        overwrite: Replace a store that holds another study, which is otherwise refused.
        quiet: Write no progress to standard error.
        **settings: Any of those below. They override a study file's.

    >>> data = ucanny_hpc.run("cells.tif", "cells.zarr", samples=1000)
    >>> data.area.mean("sample").dims
    ('layer',)
    """
    from ucanny_hpc.api.opening import open as open_store

    plan = load_plan(image, settings, sweep)
    execute(plan, store, choose_site(plan, client), overwrite=overwrite, quiet=quiet)
    return open_store(store)


def _settings_help() -> str:
    lines = (
        textwrap.fill(
            f"{name}={field.default!r}: {field.description}",
            width=96,
            initial_indent=" " * 4,
            subsequent_indent=" " * 8,
        )
        for name, field in Settings.model_fields.items()
    )
    return "\n".join(["Settings, with their defaults:", *lines])


run.__doc__ = inspect.cleandoc(run.__doc__ or "") + "\n\n" + _settings_help()


def choose_site(plan: Plan, client: "Client | None" = None) -> Site:
    """Return where the settings, or a client, say to run."""
    settings = plan.settings
    if settings.cluster == "local":
        site = local_site(plan) if client is None else borrowed_site(client, settings)
        return replace(site, on_claim=clear_leftovers)  # the last run may have been on SLURM
    if client is not None:
        raise InputError('Give a client or a cluster profile, not both. Set cluster="local".')
    from ucanny_hpc.slurm.backend import slurm_site
    from ucanny_hpc.slurm.profile_file import profile_for

    return slurm_site(profile_for(settings), settings.workers)
