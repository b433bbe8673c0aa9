"""The variables of a case, and their Zarr metadata. A later format has all of an earlier one's."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ucanny_hpc.finding.reference import PROBE_PARTS
from ucanny_hpc.outlines.table import (
    COUNTS,
    EDGES,
    MEASURED,
    MEASURES,
    PERIMETER,
    POPULATION,
    SHAPES,
    Definition,
)
from ucanny_hpc.regions.status import Status
from ucanny_hpc.store.array import array_metadata
from ucanny_hpc.store.references import reference_values
from ucanny_hpc.study.model import Study

FORMAT_VERSION = 2

MAX_PLANE_CHUNK_PIXELS = 2**23

BY_LAYER = ("sample", "layer")
BY_MIX = ("sample", "mix", "layer")
BY_SAMPLE = ("sample",)
PLANE = ("y", "x")
LAYER = ("layer",)
PROFILE = ("layer", "depth")


@dataclass(frozen=True)
class Variable:
    dimensions: tuple[str, ...]
    dtype: str  # empty if the study decides
    long_name: str
    units: str = "1"  # {area}, {length} and {threshold} are the study's
    fill_value: int = 0  # of an integer; floats are filled with NaN
    attributes: dict[str, Any] = field(default_factory=dict)


STATUS_FLAGS = {
    "flag_values": [0, *(status.value for status in Status)],
    "flag_meanings": " ".join(["not_computed", *(status.name.lower() for status in Status)]),
}
EDGE_FLAGS = {"flag_values": list(range(len(EDGES))), "flag_meanings": " ".join(EDGES)}


def _defined(dimensions: tuple[str, ...], dtype: str, definition: Definition) -> Variable:
    units = {None: "pixel", 0: "1", 1: "{length}", 2: "{area}"}[definition.power]
    return Variable(dimensions, dtype, definition.meaning, units)


VARIABLES = {
    **{name: _defined(BY_LAYER, "float64", MEASURES[name]) for name in ("area", *COUNTS)},
    **{name: _defined(BY_LAYER, "float32", MEASURES[name]) for name in SHAPES},
    "method_factor": Variable(
        BY_LAYER, "float32", "draw of the method's error, as a factor on area"
    ),
    "hole_area": Variable(BY_LAYER, "float64", "area of the holes that are no layers", "{area}"),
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
    **{name: _defined(BY_SAMPLE, "float64", figure) for name, figure in POPULATION.items()},
    # xarray masks an integer only if it has this attribute, and a count of 0 is a result.
    "object_count": replace(
        _defined(BY_SAMPLE, "int32", POPULATION["object_count"]),
        fill_value=-1,
        attributes={"_FillValue": -1},
    ),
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
    "shared_u": Variable(LAYER, "float64", "part of model_u that all layers share", "{area}"),
    "shape_u": Variable(
        ("layer", "shape_measure"),
        "float32",
        "standard uncertainty of the method in shape, at a given area",
        "{length}",
        attributes={"shape_measures": " ".join(MEASURED[PERIMETER:])},
    ),
    "confidence": Variable(LAYER, "float64", "probability that the layer is an object"),
    "contact": Variable(LAYER, "float64", "share of the outline that has no ridge of its own"),
    "intensity": Variable(LAYER, "float64", "mean of the layer's own pixels", "grey level"),
    "contrast": Variable(
        LAYER, "float64", "step at the outline, inside less outside", "grey level"
    ),
    "edge_blur": Variable(LAYER, "float64", "standard deviation of the optics' blur", "pixel"),
    "edge_model": Variable(LAYER, "uint8", "likeliest kind of edge", attributes=EDGE_FLAGS),
    "edge_encoded": Variable(LAYER, "bool", "whether that model's response is not linear"),
    "edge_shift": Variable(LAYER, "float64", "share by which the edge's model changed the area"),
    "saturated": Variable(LAYER, "bool", "whether the edge is clipped"),
    "edge_profile": Variable(PROFILE, "float32", "mean of the image across the edge", "grey level"),
    "edge_fit": Variable(PROFILE, "float32", "that of the edge's model", "grey level"),
    "depth": Variable(("depth",), "float64", "distance inside the outline", "pixel"),
    "outline_y": Variable(("vertex",), "float64", "row of the outline's vertex", "pixel"),
    "outline_x": Variable(("vertex",), "float64", "column of the outline's vertex", "pixel"),
    "ring_layer": Variable(("ring",), "int32", "layer whose outline the ring is part of"),
    "ring_size": Variable(("ring",), "int32", "number of the ring's vertices"),
    "ring_is_hole": Variable(("ring",), "bool", "whether the ring is a hole"),
    "ring_reach": Variable(
        ("ring",), "float64", "vertices over which a sample's moves are smoothed"
    ),
    "probes": Variable(
        ("vertex", "probe_part"),
        "float32",
        "where the vertex looks for the ridge, in measured pixels",
        attributes={"probe_parts": " ".join(PROBE_PARTS)},
    ),
    "cut": Variable(LAYER, "bool", "whether the frame or the mask cuts the layer"),
    "sweep_layer": Variable(LAYER, "int32", "id of the object in all cases of its image"),
    "layer": Variable(LAYER, "int32", "layer id"),
    "y": Variable(("y",), "float64", "row in the original image", "pixel"),
    "x": Variable(("x",), "float64", "column in the original image", "pixel"),
}

# By method, where a variable holds something else.
OTHER_NAMES = {
    "segmenter": {"area": "area of the labelled pixels", "pixel_area": "count of labelled pixels"},
    "tracing": {"label_image": "id of the innermost layer at each pixel"},
}
COLOUR_IMAGE = Variable(("channel", *PLANE), "", "red, green and blue as measured", "grey level")

# Tasks write the variables that begin with one of these dimensions. The rest are written once.
SAMPLE_DIMENSIONS = ("sample", "kept_sample")


@dataclass(frozen=True)
class Chunking:
    """Samples in a chunk. A chunk of label images never straddles two chunks of samples."""

    samples: int
    kept_samples: int


def label_type(study: Study) -> np.dtype:
    """Return a type that holds any label. Found anew, every other pixel may be a region."""
    regions = 0 if study.reference.probes is not None else math.prod(study.shape) / 2
    fits = max(regions, study.reference.ids.max(initial=0)) <= np.iinfo("uint16").max
    return np.dtype("uint16" if fits else "uint32")


def kept_sample_count(keep_labels: int | str, samples: int) -> int:
    return samples if isinstance(keep_labels, str) else min(keep_labels, samples)


def bytes_per_sample(study: Study, mix_count: int = 0) -> int:
    """Return the size of one sample's results before compression, without its label image."""
    layers = study.reference.layer_count
    values = {BY_SAMPLE: 1, BY_LAYER: layers, BY_MIX: mix_count * layers}
    return sum(
        np.dtype(variable.dtype).itemsize * values[variable.dimensions]
        for variable in _variables(study).values()
        if variable.dimensions[0] == "sample"
    )


def _variables(study: Study, swept: bool = False) -> dict[str, Variable]:
    used = {
        "mask": study.mask is not None,
        "noise": study.noise_map is not None,
        "hole_area": study.has_holes,
        "method_factor": study.has_method_error,
        "sweep_layer": swept,
        **dict.fromkeys(("probes", "ring_reach"), study.reference.probes is not None),
        **dict.fromkeys(("mixed_area", "mixed_pixel_area"), study.settings.budget),
        **{name: name in study.settings.shapes for name in SHAPES},
    }
    variables = VARIABLES | ({"image": COLOUR_IMAGE} if study.settings.in_colour else {})
    return {name: variable for name, variable in variables.items() if used.get(name, True)}


def fixed_values(study: Study) -> dict[str, np.ndarray]:
    """Return the variables that do not depend on the samples."""
    rebin = study.settings.rebin
    centres = {
        name: origin + rebin * np.arange(size) + (rebin - 1) / 2
        for name, origin, size in zip(PLANE, study.origin, study.shape, strict=True)
    }
    values = {
        "image": study.image,
        "mask": study.mask,
        "noise": study.noise_map,
        **reference_values(study),
        **centres,
    }
    return {name: value for name, value in values.items() if value is not None}


def describe_arrays(study: Study, chunking: Chunking, *, swept: bool) -> dict[str, dict[str, Any]]:
    """Return the Zarr metadata of each array that the study's case has."""
    from ucanny_hpc.study.mixes import mixes, varied_groups  # loads numba, which no reader needs

    settings, layers = study.settings, study.reference.layer_count
    (height, width), outlines = study.shape, study.reference.outlines
    strips = math.ceil(height * width / MAX_PLANE_CHUNK_PIXELS)
    sizes_and_chunks = {
        "sample": (settings.samples, chunking.samples),
        "kept_sample": (
            kept_sample_count(settings.keep_labels, settings.samples),
            chunking.kept_samples,
        ),
        "layer": (layers, layers),
        "mix": (len(mixes(study)),) * 2,
        "vertex": (len(outlines.points), min(len(outlines.points), MAX_PLANE_CHUNK_PIXELS)),
        "depth": (len(study.reference.depth),) * 2,
        "ring": (len(outlines.owner),) * 2,
        "probe_part": (len(PROBE_PARTS),) * 2,
        "shape_measure": (len(MEASURED) - PERIMETER,) * 2,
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
    labels = label_type(study)
    dtypes = {"image": study.image.dtype.name, "label_image": labels.name}
    names, arrays = OTHER_NAMES.get(settings.method.name, {}), {}
    for name, variable in _variables(study, swept).items():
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
