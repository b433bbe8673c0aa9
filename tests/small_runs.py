"""Small real runs, for the tests of the store and of execution."""

import xarray as xr

import ucanny_hpc
from ucanny_hpc.execution.backend import Site
from ucanny_hpc.execution.executing import execute
from ucanny_hpc.settings.files import load as load_plan

SETTINGS = {
    "noise": 8,
    "sigma": "1.2:1.8",
    "low": "0.05:0.2",
    "high": "0.3:0.5",
    "samples": 50,
    "chunk_size": 10,
    "keep_labels": 25,
    "batch_size": 20,
    "workers": 2,
}


def run(image, store, **changes):
    return ucanny_hpc.run(image, store, quiet=True, **SETTINGS | changes)


def outcome_of(image, store, *, sweep=None, backend=None, **changes):
    """Run, and return the count of tasks and samples that it took."""
    site = backend and Site(2, backend)
    return execute(load_plan(image, SETTINGS | changes, sweep), store, site, quiet=True)


def flags(**changes):
    return [f"--{name.replace('_', '-')}={value}" for name, value in (SETTINGS | changes).items()]


def plain(store):
    """Read a whole store with xarray and zarr alone."""
    return xr.open_zarr(store).load()


def files(store):
    """Return each file's content and inode, which any rewriting changes."""
    return {
        str(file.relative_to(store)): (file.read_bytes(), file.stat().st_ino)
        for file in store.rglob("*")
        if file.is_file()
    }


def flip_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 4
    file.write_bytes(content)
