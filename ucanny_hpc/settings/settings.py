"""Every setting, defined once: as a study file's key, a Python keyword and a flag."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.crop import Crop
from ucanny_hpc.images.rectangles import Rectangles
from ucanny_hpc.images.units import PixelSize, Quantity
from ucanny_hpc.outlines.table import SHAPES
from ucanny_hpc.parsing import fold, match_keys, to_fraction
from ucanny_hpc.sampling.distributions import Distribution
from ucanny_hpc.settings import limits, methods
from ucanny_hpc.settings.methods import THRESHOLDS
from ucanny_hpc.settings.points import Points
from ucanny_hpc.settings.segmenter import Segmenter
from ucanny_hpc.settings.typed import Typed
from ucanny_hpc.settings.values import (
    ARRAY_MARKER,
    PoissonNoise,
    area_value,
    boolean,
    choice,
    file_path,
    index_or_name,
    integer,
    is_array,
    mask_value,
    measure_names,
    noise_model,
    number,
    objects_value,
    odd_integer,
    read_as,
    response_value,
    to_plain,
    uncertain,
)

if TYPE_CHECKING:
    from numpy import ndarray as Array
else:
    Array = object

# These change how much is computed and where, but no sample's value.
STOPPING = ("digits", "max_samples")
EXECUTION = ("samples", *STOPPING, "cluster", "workers", "chunk_size")

Auto = Literal["auto"]
Stored = Literal["<array>"]
Threshold = Annotated[Distribution | Auto, read_as(uncertain(0), "auto")]
ReferenceThreshold = Annotated[float | None, read_as(number(0), "none")]


def _setting(default: Any, description: str) -> Any:
    return Field(default=default, description=description)


def _scale_uncertainty(value: Any) -> float:
    fraction = to_fraction(value)
    if not 0 <= fraction <= 0.15:
        raise InputError(f'must be 0 to 15%, written like "1%" or 0.01, not {value}')
    return fraction


def _profile(value: Any) -> str:
    return to_plain(file_path(value))


def _device(value: Any) -> str:
    # The nearest word to "gpu" is the wrong one, so both are named.
    if (word := fold(str(value))) not in ("cpu", "cuda"):
        raise InputError(f"{value!r} is not known. Give cpu, or cuda for NVIDIA GPUs")
    return word


class Settings(Typed):
    """Validated settings. Any value may be given as text; a bad one raises InputError.

    >>> Settings(samples="1e6", sigma="1:2").samples
    1000000
    """

    samples: Annotated[int, read_as(integer(1, limits.MAX_SAMPLES))] = _setting(
        1000, "Number of Monte Carlo samples. Asking an existing store for more extends it."
    )
    seed: Annotated[int, read_as(integer(0, 2**63 - 1))] = _setting(
        0, "Seed of the random numbers."
    )
    sampler: Annotated[str, choice("lhs", "random", "sobol")] = _setting(
        "lhs", "lhs (Latin hypercube), random, or sobol (Sobol' points, but lhs for the pixels)."
    )
    batch_size: Annotated[int, read_as(integer(1, limits.MAX_BATCH_SIZE))] = _setting(
        100, "Samples in one independent hypercube. Several batches give the Monte Carlo error."
    )
    digits: Annotated[int | None, read_as(integer(1, 15), "none")] = _setting(
        None, "Add batches until every area is stable to this many significant digits of its u."
    )
    max_samples: Annotated[int, read_as(integer(1, limits.MAX_SAMPLES))] = _setting(
        1_000_000, "With digits, add no samples beyond this many."
    )
    budget: Annotated[bool, read_as(boolean)] = _setting(
        False, "Also compute what an uncertainty budget needs, as `ucanny budget` does."
    )
    objects: Annotated[str | Path | Array, read_as(objects_value)] = _setting(
        "auto",
        "Which objects there are: network, edges (found anew in every sample), edges-once (found "
        "once, then traced), or a label image, a mask, ImageJ ROIs or GeoJSON. In a sweep, * in "
        "its name stands for each image's.",
    )
    points: Annotated[Points | None, read_as(Points.parse, "none")] = _setting(
        None, "Measure only the objects at these places, as 'row,column; row,column' in pixels."
    )
    measures: Annotated[str, read_as(measure_names)] = _setting(
        "all", "Which measures to compute, such as area or 'feret_min, feret_max'."
    )
    edge: Annotated[str, choice("auto", "step", "sphere", "rim")] = _setting(
        "auto",
        "The kind of edge: step (a flat object), sphere (absorbing or glowing) or rim (bright, as "
        "in SEM). By default it is read from the image.",
    )
    response: Annotated[str | float, read_as(response_value)] = _setting(
        "auto", "The camera's response: linear, srgb, or a gamma such as 2.2."
    )
    noise: Annotated[
        float | PoissonNoise | Path | Array | Stored | Auto,
        read_as(noise_model, "auto", ARRAY_MARKER),
    ] = _setting(
        "auto",
        "Each pixel's SD in grey levels, the file of an SD map, or poisson(gain, read_noise) "
        "with the grey level of no light as an optional third number.",
    )
    noise_correlation: Annotated[float | Auto, read_as(number(0, 100), "auto")] = _setting(
        "auto", "SD in pixels of the Gaussian kernel that correlates the noise; 0 for white noise."
    )
    quantise: Annotated[bool, read_as(boolean)] = _setting(
        False, "Round and clip perturbed pixels to the image's integer type."
    )
    sigma: Annotated[
        Distribution | Auto, read_as(uncertain(limits.MIN_SIGMA, limits.MAX_SIGMA), "auto")
    ] = _setting(
        "auto",
        "SD of the blur in pixels: a number, a:b (uniform), normal(mean, sd) or "
        "triangular(a, mode, b).",
    )
    kernel_size: Annotated[
        int | None, read_as(number(1, limits.MAX_KERNEL_SIZE, odd_integer), "none", "auto")
    ] = _setting(None, "Width of the blur kernel in pixels, odd. By default it follows sigma.")
    low: Threshold = _setting("auto", "Lower hysteresis threshold, in the same forms as sigma.")
    high: Threshold = _setting("auto", "Upper hysteresis threshold, in the same forms as sigma.")
    threshold_scale: Annotated[str, choice("relative", "absolute")] = _setting(
        "relative",
        "relative: thresholds are fractions of the sample's largest gradient. "
        "absolute: they are grey levels per pixel, or Lab units per pixel in colour.",
    )
    reference_sigma: Annotated[
        float | None, read_as(number(limits.MIN_SIGMA, limits.MAX_SIGMA), "none")
    ] = _setting(None, "Blur of the reference. By default the median of sigma.")
    reference_low: ReferenceThreshold = _setting(
        None, "Lower threshold of the reference. By default the median."
    )
    reference_high: ReferenceThreshold = _setting(
        None, "Upper threshold of the reference. By default the median."
    )
    filter: Annotated[
        str, choice("gaussian-sobel", "gaussian-derivative", "adate", "adate-centred")
    ] = _setting(
        "gaussian-sobel",
        "How the gradient is taken: gaussian-sobel, gaussian-derivative, adate (the improved "
        "filter, as published) or adate-centred (the same, without its shift).",
    )
    suppression: Annotated[str, choice("sector", "interpolated")] = _setting(
        "sector",
        "What an edge pixel must exceed: its two neighbours in the gradient's 45-degree sector, "
        "or values interpolated along the gradient.",
    )
    hysteresis: Annotated[str, choice("connected", "adjacent")] = _setting(
        "connected",
        "connected: keep weak edges joined to a strong one. adjacent: only those that touch one.",
    )
    closing: Annotated[int, read_as(integer(0, 16))] = _setting(
        1, "Iterations of 3x3 closing of the edges."
    )
    bridge: Annotated[int | Auto, read_as(integer(0, 1000), "auto")] = _setting(
        "auto", "Longest gap in an outline that is bridged, in pixels; 0 for none."
    )
    texture: Annotated[float | Auto, read_as(number(0, 1), "auto")] = _setting(
        "auto",
        "An edge across an object is erased if it is weaker than this fraction of the outline; "
        "0 keeps all. Needs bridge.",
    )
    pixel_size: Annotated[PixelSize | None, read_as(PixelSize.parse, "none", "auto")] = _setting(
        None,
        "Size of a pixel, such as '0.65 um', '500 nm / 153 px' from a scale bar, or "
        "'0.5 x 0.25 um' for rows and columns. By default it is read from the file.",
    )
    pixel_size_uncertainty: Annotated[float, read_as(_scale_uncertainty)] = _setting(
        0.0, "Relative standard uncertainty of the pixel size, such as 1%."
    )
    colour: Annotated[str, choice("grey", "lab")] = _setting(
        "grey", "grey measures brightness alone. lab finds edges of hue too, in an RGB image."
    )
    channel: Annotated[int | str | None, read_as(index_or_name, "none")] = _setting(
        None, "Channel to measure: its number, from 0, or its name."
    )
    frame: Annotated[int | None, read_as(integer(0), "none")] = _setting(
        None, "Frame of a stack to measure, from 0."
    )
    crop: Annotated[Crop | None, read_as(Crop.parse, "none")] = _setting(
        None, "Part to measure, as top:bottom,left:right in pixels."
    )
    mask: Annotated[Path | Array | Stored | Rectangles | None, read_as(mask_value, "none")] = (
        _setting(
            None,
            "Image of the same size that is non-zero where pixels are to be measured, or "
            "rectangles to leave out, as top:bottom,left:right with ; between them.",
        )
    )
    rebin: Annotated[int, read_as(integer(1, 1024))] = _setting(
        1, "Average blocks of this many pixels a side. Other settings stay in original pixels."
    )
    min_area: Annotated[float | Auto, read_as(area_value, "auto")] = _setting(
        "auto", "Smallest region that counts as an object, in pixels or such as '0.5 um^2'."
    )
    segmenter: Annotated[Segmenter | None, read_as(Segmenter.parse, "none")] = _setting(
        None, "module:function of your own, from an image to labels, to use in place of Canny."
    )
    keep_labels: Annotated[int | Literal["all"], read_as(integer(0, limits.MAX_SAMPLES), "all")] = (
        _setting(100, "How many samples keep their label image, or all.")
    )
    cluster: Annotated[str, read_as(_profile, "local")] = _setting(
        "local", "local, or the YAML profile of a SLURM site."
    )
    workers: Annotated[int | None, read_as(integer(1, limits.MAX_WORKERS), "none", "auto")] = (
        _setting(None, "Number of workers. By default one for each allowed CPU, or GPU.")
    )
    chunk_size: Annotated[int | None, read_as(integer(1, limits.MAX_SAMPLES), "none", "auto")] = (
        _setting(None, "Samples in one task. By default it follows the cost of a sample.")
    )
    device: Annotated[str, read_as(_device)] = _setting(
        "cpu", "What computes the samples: cpu, or cuda for NVIDIA GPUs."
    )

    if TYPE_CHECKING:  # which would otherwise ask for each field's own type

        def __init__(self, /, **values: Any) -> None: ...

    @model_validator(mode="after")
    def _check_relative_thresholds(self) -> Self:
        if self.threshold_scale == "relative":
            for name in THRESHOLDS:
                value = getattr(self, name)
                if value not in (None, "auto") and not Distribution.parse(value).fits(0, 1):
                    raise InputError(
                        f"{name}: {Distribution.parse(value)} is not a fraction (0 to 1) of the "
                        "largest gradient. For thresholds in grey levels per pixel, set "
                        "threshold_scale to absolute"
                    )
        return self

    @model_validator(mode="after")
    def _check_gradient(self) -> Self:
        if self.in_colour and self.channel is not None:
            raise InputError("colour lab uses red, green and blue together. Choose no channel")
        least = limits.MIN_PAIRED_KERNEL_SIZE
        if self.filter != "gaussian-sobel" and (self.kernel_size or least) < least:
            raise InputError(f"the filter {self.filter} needs a kernel_size of at least {least}")
        return self

    @model_validator(mode="after")
    def _check_budget_size(self) -> Self:
        if self.budget and self.most_samples > limits.MAX_BUDGET_SAMPLES:
            raise InputError(f"a budget has at most {limits.MAX_BUDGET_SAMPLES:,} samples")
        return self

    @model_validator(mode="after")
    def _check_device(self) -> Self:
        if self.on_gpu and self.segmenter:
            raise InputError(
                "device cuda runs Canny, and cannot run a segmenter. Set device to cpu; the "
                "segmenter itself may still use a GPU"
            )
        return self

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        if self.segmenter and self.has_own_objects:
            raise InputError(
                "a segmenter finds its own objects. Give objects or segmenter, not both"
            )
        by_network = not (self.segmenter or self.has_own_objects or "edges" in str(self.objects))
        if self.points and not by_network:
            raise InputError("points are looked up by the network. Give no objects or segmenter")
        return self

    @property
    def has_own_objects(self) -> bool:
        return not (isinstance(self.objects, str) and self.objects in methods.SOURCES)

    @property
    def method(self) -> methods.Method:
        """How samples are taken. A store of format 1 has no `objects`, and means edges."""
        if self.segmenter:
            return methods.SEGMENTER
        if self.has_own_objects or self.objects == "network":
            return methods.GUIDED
        return methods.EDGES_ONCE if self.objects == "edges-once" else methods.EDGES

    @property
    def shapes(self) -> tuple[str, ...]:
        """The measures that are computed besides the areas."""
        return tuple(name for name in SHAPES if self.measures == "all" or name in self.measures)

    @property
    def stretch(self) -> float:
        """The root of a pixel's height over its width."""
        return math.sqrt(self.pixel_size.row / self.pixel_size.column) if self.pixel_size else 1.0

    @property
    def on_gpu(self) -> bool:
        return self.device == "cuda"

    @property
    def local_threads(self) -> int:
        """How many threads preparing an image may use. On a cluster, it has one core."""
        from dask.system import cpu_count

        return (self.workers or cpu_count()) if self.cluster == "local" else 1

    @property
    def most_samples(self) -> int:
        """How many samples the run may come to."""
        return max(self.samples, self.max_samples) if self.digits else self.samples

    @property
    def in_colour(self) -> bool:
        """Whether the image is measured as red, green and blue."""
        return self.colour == "lab" and not self.segmenter

    @property
    def level_unit(self) -> str:
        """What gradients and absolute thresholds count, per pixel."""
        return "Lab unit" if self.in_colour else "grey level"

    @property
    def area_unit(self) -> float:
        """The area of one measured pixel, in the study's units."""
        return self.rebin**2 * (self.pixel_size.area if self.pixel_size else 1.0)

    @property
    def scale_uncertainty(self) -> float:
        """The relative standard uncertainty of lengths, that of reading a scale bar included."""
        reading = self.pixel_size.reading_uncertainty if self.pixel_size else 0
        return math.hypot(self.pixel_size_uncertainty, reading)

    def calibrated(self, pixel_size: PixelSize | None) -> Self:
        """Return a copy with the pixel size that is in force, and min_area in pixels."""
        area: object = self.min_area
        if isinstance(area, Quantity):
            if pixel_size is None:
                raise InputError(f"min_area is {area}, but the image has no pixel size. Give one.")
            area = float(f"{area.in_units(f'{pixel_size.unit}^2') / pixel_size.area:.6g}")
        return self.replace(pixel_size=pixel_size, min_area=area)

    def changed(self) -> list[str]:
        """Return the names of the settings that differ from their defaults."""
        fields = type(self).model_fields
        return [name for name, value in self.to_dict().items() if value != fields[name].default]

    def remarks(self) -> list[str]:
        """Return a sentence about any settings that were given in vain."""
        unused = ", ".join(name for name in self.changed() if name in self.method.unused)
        return [f"{self.method.reason}, so these are unused: {unused}."] if unused else []

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with some settings changed."""
        return type(self)(**dict(self) | match_keys(changes, type(self).model_fields))

    def to_dict(self) -> dict[str, Any]:
        """Return every setting as a number, text or None. An array becomes ARRAY_MARKER."""
        return {name: to_plain(value) for name, value in self}

    def to_typed(self) -> dict[str, Any]:
        """Like `to_dict`, but the segmenter has its folder, so that it is found from anywhere."""
        return self.to_dict() | {"segmenter": self.segmenter and self.segmenter.with_folder()}

    def identity(self) -> dict[str, Any]:
        """Return what, with the image's hash, decides every sample's value."""
        plain = self.to_dict()
        for name in ("mask", "noise", "objects"):
            value = getattr(self, name)
            if isinstance(value, Path) or is_array(value):
                plain[name] = ARRAY_MARKER
        return {name: value for name, value in plain.items() if name not in EXECUTION}

    def to_json(self) -> str:
        return json.dumps(self.to_dict())

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read `to_json` of any version: missing settings take defaults, unknown ones are left."""
        stored = json.loads(text)
        return cls(**{name: stored[name] for name in cls.model_fields if name in stored})

    def to_toml(self) -> str:
        """Return the lines of a study file that give exactly these settings."""
        return "".join(
            f"{name} = {json.dumps(value, ensure_ascii=False)}\n"
            for name, value in self.to_dict().items()
            if value is not None
        )
