"""The variables of a case, and their Zarr metadata. Format 1 only ever gains variables."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ucanny_hpc.store.array import array_metadata
from ucanny_hpc.study.model import Study

FORMAT_VERSION = 1

MAX_PLANE_CHUNK_PIXELS = 2**23

BY_LAYER = ("sample", "layer")
BY_MIX = ("sample", "mix", "layer")
BY_SAMPLE = ("sample",)
PLANE = ("y", "x")
LAYER = ("layer",)


@dataclass(frozen=True)
class Variable:
    dimensions: tuple[str, ...]
    dtype: str  # empty if the study decides
    long_name: str
    units: str = "1"  # {area}, {length} and {threshold} are the study's
    fill_value: int = 0  # of an integer; floats are filled with NaN
    attributes: dict[str, Any] = field(default_factory=dict)


STATUS_FLAGS = {
    "flag_values": [0, 1, 2, 3, 4],
    "flag_meanings": "not_computed matched open merged split",
}

VARIABLES = {
    "area": Variable(BY_LAYER, "float64", "area inside the sub-pixel outline", "{area}"),
    "pixel_area": Variable(BY_LAYER, "float64", "count of region and edge pixels", "pixel"),
    "region_area": Variable(
        BY_LAYER, "float64", "pixel count of the region that holds the layer", "pixel"
    ),
    "status": Variable(BY_LAYER, "uint8", "state of the layer", attributes=STATUS_FLAGS),
    "layer_label": Variable(BY_LAYER, "int32", "number of the layer's region, 0 for none"),
    "label_image": Variable(("kept_sample", *PLANE), "", "number of each pixel's region"),
    "mixed_area": Variable(BY_MIX, "float64", "area with some inputs drawn again", "{area}"),
    "mixed_pixel_area": Variable(BY_MIX, "float64", "count with some inputs drawn again", "pixel"),
    "sigma": Variable(BY_SAMPLE, "float64", "standard deviation of the blur", "pixel"),
    "low": Variable(BY_SAMPLE, "float64", "lower threshold", "{threshold}"),
    "high": Variable(BY_SAMPLE, "float64", "upper threshold", "{threshold}"),
    "scale": Variable(BY_SAMPLE, "float64", "factor on lengths"),
    "batch": Variable(BY_SAMPLE, "int64", "independent batch, -1 until computed", fill_value=-1),
    # xarray masks an integer only if it has this attribute, and a count of 0 is a result.
    "object_count": Variable(
        BY_SAMPLE, "int32", "number of objects", fill_value=-1, attributes={"_FillValue": -1}
    ),
    "total_area": Variable(BY_SAMPLE, "float64", "total area of the objects", "{area}"),
    "mean_diameter": Variable(BY_SAMPLE, "float64", "mean equivalent diameter", "{length}"),
    "d10": Variable(BY_SAMPLE, "float64", "10th percentile of the diameters", "{length}"),
    "d50": Variable(BY_SAMPLE, "float64", "median of the diameters", "{length}"),
    "d90": Variable(BY_SAMPLE, "float64", "90th percentile of the diameters", "{length}"),
    "done": Variable(BY_SAMPLE, "bool", "whether the sample is computed and stored"),
    "image": Variable(PLANE, "", "image as measured", "grey level"),
    "mask": Variable(PLANE, "bool", "whether the pixel is measured"),
    "noise": Variable(PLANE, "float32", "standard deviation of the noise", "grey level"),
    "reference": Variable(PLANE, "int32", "innermost layer at the pixel, 0 for none"),
    "parent_layer": Variable(LAYER, "int32", "enclosing layer, 0 for none"),
    "centroid_y": Variable(LAYER, "float64", "row of the centroid", "pixel"),
    "centroid_x": Variable(LAYER, "float64", "column of the centroid", "pixel"),
    "reference_area": Variable(LAYER, "float64", "area in the unperturbed image", "{area}"),
    "model_u": Variable(LAYER, "float64", "standard uncertainty of the method", "{area}"),
    "cut": Variable(LAYER, "bool", "whether the frame or the mask cuts the layer"),
    "sweep_layer": Variable(LAYER, "int32", "id of the object in all cases of its image"),
    "layer": Variable(LAYER, "int32", "layer id"),
    "y": Variable(("y",), "float64", "row in the original image", "pixel"),
    "x": Variable(("x",), "float64", "column in the original image", "pixel"),
}

SEGMENTER_NAMES = {"area": "area of the labelled pixels", "pixel_area": "count of labelled pixels"}
COLOUR_IMAGE = Variable(("channel", *PLANE), "", "red, green and blue as measured", "grey level")

# The fields of a Reference that are stored under their own names.
LAYER_COLUMNS = ("parent_layer", "centroid_y", "centroid_x", "reference_area", "model_u", "cut")
# Tasks write the variables that begin with one of these dimensions. The rest are written once.
SAMPLE_DIMENSIONS = ("sample", "kept_sample")


@dataclass(frozen=True)
class Chunking:
    """Samples in a chunk. A chunk of label images never straddles two chunks of samples."""

    samples: int
    kept_samples: int


def label_type(shape: tuple[int, ...]) -> np.dtype:
    """Return a type that holds any region's number. At most every other pixel is a region."""
    return np.dtype("uint16" if math.prod(shape) <= 2 * np.iinfo("uint16").max else "uint32")


def kept_sample_count(keep_labels: int | str, samples: int) -> int:
    return samples if isinstance(keep_labels, str) else min(keep_labels, samples)


def bytes_per_sample(layers: int, mix_count: int = 0) -> int:
    """Return the size of one sample's results before compression, without its label image."""
    values = {BY_SAMPLE: 1, BY_LAYER: layers, BY_MIX: mix_count * layers}
    return sum(
        np.dtype(variable.dtype).itemsize * values[variable.dimensions]
        for variable in VARIABLES.values()
        if variable.dimensions[0] == "sample"
    )


def fixed_values(study: Study) -> dict[str, np.ndarray]:
    """Return the variables that do not depend on the samples."""
    reference, rebin = study.reference, study.settings.rebin
    centres = {
        name: origin + rebin * np.arange(size) + (rebin - 1) / 2
        for name, origin, size in zip(PLANE, study.origin, study.shape, strict=True)
    }
    values = {
        "image": study.image,
        "mask": study.mask,
        "noise": study.noise_map,
        "reference": reference.labels,
        "layer": np.arange(1, reference.layer_count + 1),
        **{name: getattr(reference, name) for name in LAYER_COLUMNS},
        **centres,
    }
    return {name: value for name, value in values.items() if value is not None}


def describe_arrays(study: Study, chunking: Chunking, *, swept: bool) -> dict[str, dict[str, Any]]:
    """Return the Zarr metadata of each array that the study's case has."""
    from ucanny_hpc.study.mixes import mixes, varied_groups  # loads numba, which no reader needs

    settings, layers = study.settings, study.reference.layer_count
    height, width = study.shape
    strips = math.ceil(height * width / MAX_PLANE_CHUNK_PIXELS)
    sizes_and_chunks = {
        "sample": (settings.samples, chunking.samples),
        "kept_sample": (
            kept_sample_count(settings.keep_labels, settings.samples),
            chunking.kept_samples,
        ),
        "layer": (layers, layers),
        "mix": (len(mixes(study)),) * 2,
        "channel": (3, 1),
        "y": (height, math.ceil(height / strips)),
        "x": (width, width),
    }
    relative = settings.threshold_scale == "relative"
    units = {
        "area": study.area_units,
        "length": study.length_units,
        "threshold": "1" if relative else f"{settings.level_unit} / pixel",
    }
    dtypes = {"image": study.image.dtype.name, "label_image": label_type((height, width)).name}
    used = {
        "mask": study.mask is not None,
        "noise": study.noise_map is not None,
        "sweep_layer": swept,
        "mixed_area": settings.budget,
        "mixed_pixel_area": settings.budget,
    }
    names = SEGMENTER_NAMES if settings.segmenter else {}
    arrays = {}
    for name, variable in VARIABLES.items():
        if used.get(name, True):
            if name == "image" and settings.in_colour:
                variable = COLOUR_IMAGE
            dtype = variable.dtype or dtypes[name]
            arrays[name] = array_metadata(
                {dimension: sizes_and_chunks[dimension] for dimension in variable.dimensions},
                dtype,
                {"f": "NaN", "b": False}.get(np.dtype(dtype).kind, variable.fill_value),
                {
                    "long_name": names.get(name, variable.long_name),
                    "units": variable.units.format_map(units),
                    **variable.attributes,
                },
            )
            if variable.dimensions == BY_MIX:
                arrays[name]["attributes"]["groups"] = " ".join(varied_groups(study))
    return arrays
