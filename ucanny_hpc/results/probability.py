"""How often each pixel lies on an edge or in a layer, over the samples that kept their labels."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from scipy import ndimage

from ucanny_hpc.errors import InputError
from ucanny_hpc.regions.status import Status
from ucanny_hpc.results.samples import Samples, along, require
from ucanny_hpc.results.shapes import borders
from ucanny_hpc.stats.reduction import BLOCK_VALUES, slices
from ucanny_hpc.store.reading import read_settings


def edge_probability(data: xr.Dataset) -> xr.DataArray:
    samples = _kept_samples(data)
    on_edge = np.logical_not if read_settings(data).method.edges_in_labels else borders
    hits = sum(map(on_edge, _label_images(samples)))
    probability = _as_image(samples, hits, "lies on an edge")
    return probability.where(along(data, "mask", "y", "x")) if "mask" in data else probability


def layer_probability(data: xr.Dataset, layer: int | None = None) -> xr.DataArray:
    samples = _kept_samples(data)
    rows = slice(None) if layer is None else np.array([samples.position(layer)])
    matched = samples.read("status", rows, slice(None)) == Status.MATCHED
    regions = samples.read("layer_label", rows, slice(None))
    has_edges = read_settings(data).method.edges_in_labels
    hits = sum(
        _with_edges(np.isin(labels, regions[matched[:, sample], sample]), (labels == 0) & has_edges)
        for sample, labels in enumerate(_label_images(samples))
    )
    return _as_image(
        samples, hits, "lies in a layer" if layer is None else f"lies in layer {layer}"
    )


def _with_edges(inside: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The pixels that `pixel_area` counts: regions, and the edge pixels that border them."""
    return ndimage.binary_dilation(inside, np.ones((3, 3)), mask=edges)


def _kept_samples(data: xr.Dataset) -> Samples:
    if data.sizes.get("sample") != read_settings(data).samples:
        raise InputError(
            "Label images belong to the first samples of the store, so pixel probabilities "
            "need all samples. Select only layers, y or x."
        )
    kept = require(data, "label_image").sizes["kept_sample"]
    samples = Samples(data.isel(sample=slice(kept)))
    if not samples.count:
        raise InputError("No finished sample kept its label image. Run with keep_labels above 0.")
    return samples


def _label_images(samples: Samples) -> Iterator[np.ndarray]:
    images = require(samples.data, "label_image").transpose("kept_sample", "y", "x")
    for part in slices(samples.count, BLOCK_VALUES // images[0].size):
        yield from images[samples.positions[part]].values


def _as_image(samples: Samples, hits: np.ndarray | int, event: str) -> xr.DataArray:
    return xr.DataArray(
        hits / samples.count,
        coords={name: samples.data[name] for name in ("y", "x")},
        name="probability",
        attrs={
            "long_name": f"probability that a pixel {event}",
            "units": "1",
            "samples": samples.count,
        },
    )
