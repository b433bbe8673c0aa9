"""The settings of a run, as a table and as a paragraph for a paper."""

import json
from pathlib import Path
from typing import Any

import xarray as xr

from ucanny_hpc.display.plots.style import pretty_units
from ucanny_hpc.display.tables import edge_remark
from ucanny_hpc.outlines import table
from ucanny_hpc.results.shapes import extent
from ucanny_hpc.sampling.distributions import Distribution
from ucanny_hpc.settings.methods import GUIDED, SEGMENTER
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.sweep import SHARED
from ucanny_hpc.settings.values import PoissonNoise
from ucanny_hpc.store.reading import read_settings

REFERENCES = {
    "clarke": "J. Clarke and L. R. Wright, The Uncertainty-Aware Canny Operator Edge Detection "
    "Method, NPL Report MS 49 (2023). doi:10.47120/npl.MS49",
    "jcgm": "JCGM 101:2008, Evaluation of measurement data: Supplement 1 to the Guide to the "
    "expression of uncertainty in measurement. Propagation of distributions using a Monte Carlo "
    "method.",
    "canny": "J. Canny, A computational approach to edge detection, IEEE Transactions on Pattern "
    "Analysis and Machine Intelligence 8, 679-698 (1986). doi:10.1109/TPAMI.1986.4767851",
    "devernay": "F. Devernay, A non-maxima suppression method for edge detection with sub-pixel "
    "accuracy, INRIA Research Report 2724 (1995).",
    "mckay": "M. D. McKay, R. J. Beckman and W. J. Conover, A comparison of three methods for "
    "selecting values of input variables in the analysis of output from a computer code, "
    "Technometrics 21, 239-245 (1979). doi:10.1080/00401706.1979.10489755",
    "magnusson": "L. V. Magnusson and R. Olsson, Improving the Canny edge detector using automatic "
    "programming: improving the filter.",
}
# Names in braces become citations.
SUBPIXEL = "the area inside its sub-pixel outline {devernay}, corrected for curvature"
COUNT = "the area of the pixels that bear its label"
MEASURES = {
    "area": SUBPIXEL,
    "net_area": f"{SUBPIXEL}, less that of the objects nested in it",
    "diameter": f"the diameter of the circle with {SUBPIXEL}",
    "pixel_area": "the count of its region's pixels and the edge pixels that border them",
    "region_area": "the pixel count of the region that held it, whether alone or merged",
}
_OVERLAP = "followed through the samples by overlap (intersection over union above 0.5)"
FOLLOWING = {
    "edges": _OVERLAP,
    "segmenter": _OVERLAP,
    "tracing": "traced in each sample along the ridge of the gradient {canny}",
}
SAMPLERS = {
    "lhs": "Latin hypercube sampling {mckay}",
    "random": "simple random sampling",
    "sobol": "a Sobol' sequence for the settings and Latin hypercubes {mckay} for the pixels",
}
FILTERS = {
    "gaussian-sobel": "a Gaussian blur and the Sobel operator",
    "gaussian-derivative": "a derivative-of-Gaussian filter",
    "adate": "the improved filter {magnusson}",
    "adate-centred": "a centred form of the improved filter {magnusson}",
}
CHOICES = {
    "noise": "the noise",
    "noise_correlation": "the noise's correlation",
    "sigma": "the blur",
    "kernel_size": "the blur kernel's width",
    "low": "the lower threshold",
    "high": "the upper threshold",
    "bridge": "the longest gap to bridge",
    "texture": "the weakest inner edge to keep",
    "min_area": "the smallest area",
    "objects": "the way of finding objects",
    "edge": "the kind of edge",
    "response": "the camera's response",
    "channel": "the channel",
    "crop": "the crop",
    "mask": "the mask",
}
DISTRIBUTIONS = {
    "uniform": "uniform from {:g} to {:g}",
    "normal": "normal with mean {:g} and standard deviation {:g}",
    "triangular": "triangular with least, likeliest and greatest values {:g}, {:g} and {:g}",
}


def setting_rows(data: xr.Dataset) -> list[tuple[str, str, str]]:
    """Each setting's name, value and origin. Folders stay out of a file that will be shared."""
    settings = read_settings(data)
    left_out = (*SHARED, *settings.method.unused)
    origins = dict.fromkeys(data.attrs["automatic"], "chosen automatically")
    origins["pixel_size"] = data.attrs["pixel_size_source"]
    return [
        (name, _setting_text(getattr(settings, name), plain), origins.get(name, ""))
        for name, plain in settings.to_dict().items()
        if plain is not None and name not in left_out
    ]


def _setting_text(value: Any, plain: Any) -> str:
    if isinstance(value, Path):
        return value.name
    return plain if isinstance(plain, str) else json.dumps(plain)


def methods(data: xr.Dataset, summary: xr.Dataset) -> tuple[str, list[str]]:
    """The paragraph, and the works that it cites in order."""
    settings, results = read_settings(data), summary.attrs
    version = json.loads(data.attrs["versions"])["ucanny_hpc"]
    batches = f" in {results['batches']:,} independent batches" * (results["batches"] > 1)
    measure = (
        MEASURES.get(results["measure"]) or f"the {table.MEASURES[results['measure']].meaning}"
    )
    if settings.method is SEGMENTER:
        measure = measure.replace(SUBPIXEL, COUNT).replace(MEASURES["pixel_area"], COUNT)
    sentences = [
        f"Objects were measured with ucanny_hpc {version}, which propagates uncertainty through "
        "image segmentation {clarke} by the Monte Carlo method {jcgm}.",
        _selection(data, settings),
        f"The image was first averaged over blocks of {settings.rebin} x {settings.rebin} pixels."
        * (settings.rebin > 1),
        _segmentation(settings),
        f"In each of {results['samples']:,} samples, drawn by {SAMPLERS[settings.sampler]}"
        f"{batches} (seed {settings.seed}), every pixel was perturbed by {_noise(settings)}.",
        _automatic(data, settings),
        _scale(settings),
        f"Each object of the unperturbed image was {FOLLOWING[settings.method.name]} and measured "
        f"as {measure}.",
        edge_remark(summary),
        "The method's own residual error was drawn into each value."
        * (results["measure"] not in table.COUNTS and settings.method is not SEGMENTER),
        "Estimates are means, standard uncertainties are standard deviations, and intervals are "
        f"the {'probabilistically ' * (results['interval'] == 'symmetric')}{results['interval']} "
        f"{100 * results['coverage']:g}% coverage intervals {{jcgm}}, all over the samples that "
        "gave the object a value.",
        "Objects cut by the frame or the mask were not measured.",
    ]
    text = " ".join(filter(None, sentences))
    cited = [name for name in REFERENCES if f"{{{name}}}" in text]
    cited.sort(key=lambda name: text.index(f"{{{name}}}"))
    for number, name in enumerate(cited, start=1):
        text = text.replace(f"{{{name}}}", f"[{number}]")
    return text, [REFERENCES[name] for name in cited]


def _selection(data: xr.Dataset, settings: Settings) -> str:
    """Which pixels of the file were measured."""
    left, right, bottom, top = (round(edge + 0.5) for edge in extent(data))
    parts = {
        f"frame {settings.frame}": settings.frame is not None,
        f"channel {settings.channel}": settings.channel is not None,
        f"rows {top} to {bottom - 1} and columns {left} to {right - 1}": settings.crop,
    }
    chosen = ", ".join(part for part, applies in parts.items() if applies)
    sentences = [
        f"The part measured was {chosen} (numbers count from 0)." * bool(chosen),
        "Pixels outside a mask were left out." * ("mask" in data),
    ]
    return " ".join(filter(None, sentences))


def _automatic(data: xr.Dataset, settings: Settings) -> str:
    names = [
        CHOICES.get(name, f"the setting {name}")
        for name in data.attrs["automatic"]
        if name not in (*settings.method.unused, "pixel_size")
    ]
    return f"The software chose these from the image: {', '.join(names)}." * bool(names)


def _segmentation(settings: Settings) -> str:
    plain = settings.to_dict()
    if segmenter := plain.get("segmenter"):
        return f"Regions were found by the function {segmenter}."
    colour = " of the CIELAB colour image" * settings.in_colour
    if settings.method is GUIDED:
        origin = "supplied" if settings.has_own_objects else "found by ucanny_hpc's U-Net"
        return (
            f"Rough outlines of the objects were {origin}. The gradient{colour} was taken with "
            f"{FILTERS[settings.filter]}, and the blur's width in pixels was "
            f"{_drawn(settings.sigma)}."
        )
    scale = {
        "relative": "as fractions of the largest gradient",
        "absolute": f"in {settings.level_unit}s per pixel",
    }[settings.threshold_scale]
    steps = {
        f" Gaps of up to {settings.bridge} pixels were bridged.": settings.bridge,
        f" Edges across an object were erased if weaker than {settings.texture} of its outline.": (
            settings.bridge and settings.texture
        ),
        f" Regions under {settings.min_area:g} pixels were ignored.": settings.min_area,
    }
    cleaning = "".join(sentence for sentence, applied in steps.items() if applied)
    return (
        f"Edges{colour} were found by Canny's method {{canny}} with "
        f"{FILTERS[settings.filter]}. The blur's width in pixels was "
        f"{_drawn(settings.sigma)}, and the hysteresis thresholds, {scale}, were "
        f"{_drawn(settings.low)} (lower) and {_drawn(settings.high)} (upper).{cleaning}"
    )


def _drawn(value: Distribution | str) -> str:
    distribution = Distribution.parse(value)
    if distribution.is_fixed:
        return f"fixed at {distribution.median:g}"
    return DISTRIBUTIONS[distribution.kind].format(*distribution.parameters)


def _noise(settings: Settings) -> str:
    noise = settings.noise
    if isinstance(noise, PoissonNoise):
        # An inverted image has more light at lower levels, which is stored as a negative gain.
        side = "downwards " * (noise.gain < 0)
        offset = f", {side}from grey level {noise.offset:g}" * bool(noise.offset)
        text = (
            f"shot noise (gain {abs(noise.gain):g}{offset}) and read noise "
            f"({noise.read_noise:g} grey levels)"
        )
    elif isinstance(noise, int | float):
        text = f"Gaussian noise of standard deviation {noise:g} grey levels"
    else:
        text = "Gaussian noise whose standard deviation came from a map"
    if settings.noise_correlation:
        text += f", correlated by a Gaussian kernel of {settings.noise_correlation:g} pixels"
    return text + ", then rounded and clipped to the image's type" * settings.quantise


def _scale(settings: Settings) -> str:
    size = settings.pixel_size
    if size is None:
        return "The image was not calibrated, so sizes are in pixels."
    text = f"The pixel size was {str(size).replace(size.unit, pretty_units(size.unit))}"
    if not settings.scale_uncertainty:
        return f"{text}, taken as exact."
    return (
        f"{text}, with a relative standard uncertainty of "
        f"{100 * settings.scale_uncertainty:.3g}% that all objects share."
    )
