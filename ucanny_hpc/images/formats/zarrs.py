"""Zarr arrays, OME-Zarr images and datasets that xarray wrote."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import zarr

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.calibration import Calibration
from ucanny_hpc.images.formats.arrays import from_array, from_indexable, name_axes
from ucanny_hpc.images.raster import Raster, from_axes, join


@contextmanager
def open_zarr(path: Path, frame: int | None) -> Iterator[Raster]:
    if not _is_node(path):
        raise InputError(
            'it is a folder, and not Zarr. Name one file, or many with a pattern like "*.tif".'
        )
    node = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array):
        yield _from_member(path, node)
    elif _multiscale(node):
        yield _from_ome(node)
    elif "bioformats2raw.layout" in _ome_attributes(node):
        numbers = sorted(int(name) for name in node.group_keys() if name.isdecimal())
        yield join([_from_ome(node[str(number)]) for number in numbers], frame)
    else:
        images = {name: array for name, array in node.arrays() if array.ndim >= 2}
        if len(images) != 1:
            members = ", ".join(map(repr, sorted(images or node.keys())[:20])) or "nothing"
            raise InputError(f"it is a Zarr group that holds {members}. Add one name to the path.")
        name, array = images.popitem()
        yield _from_member(path / name, array)


def _is_node(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def _from_member(path: Path, array: Any) -> Raster:
    """Read an array with whatever calibration a group around it holds."""
    for parent in filter(_is_node, path.parents):
        group = zarr.open_group(parent, mode="r")
        levels = [parent / dataset["path"] for dataset in _multiscale(group).get("datasets", [])]
        if path in levels:
            return _from_ome(group, levels.index(path))
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    if names and _is_node(path.parent):
        import xarray as xr

        return from_array(xr.open_zarr(path.parent, chunks=None, consolidated=False)[path.name])
    return from_indexable(array, names or (), array.__getitem__)


def _ome_attributes(group: Any) -> dict[str, Any]:
    return dict(group.attrs.get("ome", group.attrs))


def _multiscale(group: Any) -> dict[str, Any]:
    return (_ome_attributes(group).get("multiscales") or [{}])[0]


def _from_ome(group: Any, level: int = 0) -> Raster:
    multiscale = _multiscale(group)
    dataset = multiscale["datasets"][level]
    array = group[dataset["path"]]
    # The earliest versions list no axes, and the next only their names.
    axes = [{"name": a} if isinstance(a, str) else a for a in multiscale.get("axes", "tczyx")]
    names = ["channel" if axis.get("type") == "channel" else axis["name"] for axis in axes]
    names = name_axes(array.shape, names)
    scales = [
        step["scale"]
        for holder in (dataset, multiscale)
        for step in holder.get("coordinateTransformations", [])
        if "scale" in step
    ]

    def spacing(axis: int) -> tuple[float, str]:
        return math.prod(scale[axis] for scale in scales), axes[axis].get("unit", "")

    row, column = spacing(names.index("y")), spacing(names.index("x"))
    calibration = Calibration.declared(row, column, "OME-Zarr scale") if scales else None
    described = _ome_attributes(group).get("omero", {}).get("channels", [])
    channels = [str(channel.get("label", "")) for channel in described]
    return from_axes(
        array.shape, names, array.__getitem__, channels=channels, calibration=calibration
    )
