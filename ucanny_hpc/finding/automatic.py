"""Resolves "auto" in the blur, the thresholds and the rules for regions."""

from ucanny_hpc.edges.filters import default_kernel_size
from ucanny_hpc.errors import InputError
from ucanny_hpc.finding.guides import Guides
from ucanny_hpc.finding.outlining import choose_sigma
from ucanny_hpc.finding.search import LOW_OVER_HIGH, RANGE, Choice, Search, bridge_for, fill
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.sampling.distributions import Distribution
from ucanny_hpc.settings.inputs import reference_values
from ucanny_hpc.settings.methods import CLOSING
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.values import rounded


def imply_objects(settings: Settings) -> Settings:
    """Whoever gives thresholds or mending wants the report's method, unless they point."""
    implied = not settings.segmenter and any(name in CLOSING for name in settings.changed())
    return fill(settings, objects="edges") if implied and not settings.points else settings


def resolve_detection(pixels: Pixels, settings: Settings) -> Settings:
    """Replace each "auto" that finding objects by their edges needs, once the noise is known."""
    settings = _complete_thresholds(fill(settings, objects="edges"))
    if settings.bridge == 0:
        settings = fill(settings, texture=0)
    if "auto" in (settings.sigma, settings.high, settings.texture, settings.min_area):
        settings = _with_choice(settings, Search(pixels, settings).choose())
    return _with_bridge(settings)


def resolve_if_plain(pixels: Pixels, settings: Settings) -> Settings | None:
    """Return the settings of `edges-once`, if the image is plain."""
    settings = _complete_thresholds(settings.replace(objects="edges-once"))
    search = Search(pixels, settings)
    if (choice := search.plain()) and search.is_stark(choice):
        return _with_bridge(_with_choice(settings, choice))
    return None


def _with_choice(settings: Settings, choice: Choice) -> Settings:
    # Thresholds that only find the objects have no part in the samples.
    threshold = _range_about if "thresholds" in settings.method.draws else rounded
    return fill(
        settings,
        sigma=_range_about(choice.sigma),
        low=threshold(choice.low),
        high=threshold(choice.high),
        texture=choice.texture,
        min_area=round(choice.min_area),
    )


def _with_bridge(settings: Settings) -> Settings:
    return _with_kernel_size(fill(settings, bridge=bridge_for(reference_values(settings)[0])))


def resolve_tracing(pixels: Pixels, settings: Settings, guides: Guides) -> Settings:
    """Replace each "auto" that tracing these guides needs, once the noise is known."""
    if settings.sigma == "auto":
        settings = settings.replace(sigma=_range_about(choose_sigma(pixels, settings, guides)))
    return _with_kernel_size(settings)


def _with_kernel_size(settings: Settings) -> Settings:
    widest = max(Distribution.parse(settings.sigma).highest, settings.reference_sigma or 0)
    size = settings.kernel_size or default_kernel_size(widest, settings.filter)
    return settings.replace(kernel_size=size)


def _complete_thresholds(settings: Settings) -> Settings:
    """Leave both thresholds to be chosen, or neither."""
    relative = settings.threshold_scale == "relative"
    if settings.low != "auto":
        high = rounded(settings.low.median / LOW_OVER_HIGH)
        return fill(settings, high=min(high, 1) if relative else high)
    if settings.high != "auto":
        return fill(settings, low=rounded(LOW_OVER_HIGH * settings.high.median))
    if relative and (settings.reference_low, settings.reference_high) != (None, None):
        raise InputError(
            "reference_low and reference_high are relative, but automatic thresholds are "
            "absolute. Give low and high too, or set threshold_scale to absolute."
        )
    return settings.replace(threshold_scale="absolute")


def _range_about(value: float) -> Distribution:
    return Distribution.uniform(rounded((1 - RANGE) * value), rounded((1 + RANGE) * value))
