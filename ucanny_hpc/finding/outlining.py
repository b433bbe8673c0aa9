"""From guides to the reference: each object's measured outline, and where samples look for it."""

import math
from typing import Any, NamedTuple

import numpy as np

from ucanny_hpc.edges.colour import white_level
from ucanny_hpc.edges.filters import default_kernel_size
from ucanny_hpc.finding.guides import Guides
from ucanny_hpc.finding.levels import strips
from ucanny_hpc.finding.pipeline import Pipeline
from ucanny_hpc.finding.reference import Reference
from ucanny_hpc.finding.search import fill
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.outlines import model_error
from ucanny_hpc.outlines.clearance import Surroundings
from ucanny_hpc.outlines.correcting import Corrected, correct
from ucanny_hpc.outlines.edge_choice import Camera
from ucanny_hpc.outlines.gradients import Gradients
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.raster import paint_objects
from ucanny_hpc.outlines.snapping import Ridge, find_ridge, seen_drift
from ucanny_hpc.outlines.table import MEASURED, PERIMETER
from ucanny_hpc.outlines.unblurring import Unblurred, unblur
from ucanny_hpc.sampling.distributions import Distribution
from ucanny_hpc.settings.inputs import reference_values
from ucanny_hpc.settings.limits import MAX_SIGMA
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.values import PoissonNoise, rounded

LEAST_SIGMA, USUAL_MOST_SIGMA = 1.2, 2.3
_SIGMA_PER_RADIUS = (1 / 8, 1 / 3.5)  # at the most, for large objects and for small ones
_WANTED_EDGE = 25.0  # in SD of the gradient's noise
_SOFT = 1.6  # times the filter's own variance
_SRGB_ODDS = {"uint8": 0.3, "other": 0.01}  # against a linear response, by the type of the pixels
_WIDEST_DRIFT = 1.3  # times the reference's sigma
_REACH_PER_WAVE = 5 / 7  # such weights pass as much noise as keeping the harmonics does


class Outlined(NamedTuple):
    ridge: Ridge
    unblurred: Unblurred
    corrected: Corrected
    contrast: np.ndarray  # by ring, in grey levels


def _pipeline(pixels: Pixels, settings: Settings) -> Pipeline:
    """Studies that differ only in how they are sampled must get the same outlines."""
    return Pipeline(pixels, settings.replace(seed=0, sampler="random"))


def _find_ridge(pixels: Pixels, guides: Guides, gradients: Gradients) -> Ridge:
    polygons = guides.polygons
    rough = None if guides.on_ridge else Surroundings(polygons, guides.parent_layer, pixels.shape)
    return find_ridge(polygons, gradients, rough)


def choose_sigma(pixels: Pixels, settings: Settings, guides: Guides) -> float:
    """Return the least blur at which the typical guide's edge stands well clear of the noise.

    It changes smoothly with the image, so that repeated scans get much the same.
    """
    least = min(LEAST_SIGMA * settings.rebin, MAX_SIGMA / 4)
    if not len(guides.ids):
        return least
    size = settings.kernel_size or default_kernel_size(least, settings.filter)
    pipeline = _pipeline(pixels, fill(settings, sigma=least).replace(kernel_size=size))
    gradients = Gradients(pipeline.detector, pipeline.masks(np.array([least]))[0])
    ridge = _find_ridge(pixels, guides, gradients)
    rings = ridge.polygons
    strength = np.abs(gradients.across(rings, np.zeros(1))[:, 0])
    noise = ridge.noise / np.maximum(rings.mean(strength), 1e-30)
    # An edge that is much wider than the blur has a flatter peak, which noise moves further.
    softness = np.maximum(ridge.width**2 / (_SOFT * gradients.filter_variance), 1)
    wanted = _WANTED_EDGE * np.median(noise * softness)
    radius = np.median(np.sqrt(np.abs(rings.areas) / np.pi))
    most = np.clip(USUAL_MOST_SIGMA, *np.multiply(_SIGMA_PER_RADIUS, radius)) / LEAST_SIGMA
    return rounded(min(least * max(min(wanted, most), 1), MAX_SIGMA / 2))


def outline_guides(pixels: Pixels, settings: Settings, guides: Guides) -> Outlined:
    pipeline, sigma = _pipeline(pixels, settings), reference_values(settings)[0]
    drawn = Distribution.parse(settings.sigma)
    other = min(drawn.highest, _WIDEST_DRIFT * sigma) if drawn.highest > sigma else drawn.lowest
    masks, other_masks = pipeline.masks(np.array([sigma, other]))
    gradients = Gradients(pipeline.detector, masks)
    ridge = _find_ridge(pixels, guides, gradients)
    surroundings = Surroundings(ridge.polygons, guides.parent_layer, pixels.shape)
    unblurred = unblur(ridge, gradients, surroundings, None if other == sigma else other_masks)
    contrast = ridge.polygons.mean(unblurred.contrast, ridge.slope != 0) / pipeline.grey.gain
    image, camera = _as_recorded(pixels, settings)
    corrected = correct(ridge, gradients, surroundings, unblurred, image, camera, contrast)
    drift = unblurred.drift
    if other != sigma and corrected.edges.modelled.any():
        # A model's boundary does not depend on our blur, however its ridge does.
        rings, excess = ridge.polygons, seen_drift(ridge, gradients, other_masks) - drift
        drift = drift + (corrected.edges.modelled * rings.mean(excess, ridge.readable))[rings.ring]
    unblurred = unblurred._replace(drift=drift / (other**2 - sigma**2 or 1))
    return Outlined(ridge, unblurred, corrected, contrast)


def _as_recorded(pixels: Pixels, settings: Settings) -> tuple[np.ndarray, Camera]:
    """Return the grey levels for the models of the edge, and what is known of their camera."""
    image = pixels.image.mean(axis=0) if settings.in_colour else pixels.image
    white = white_level(image if pixels.mask is None else image[pixels.mask], pixels.image_dtype)
    odds = _SRGB_ODDS.get(pixels.image_dtype, _SRGB_ODDS["other"])
    # Single precision would lose the detail of large values, which have no transfer curve anyway.
    typical = float(np.median(image[:: 1 + len(image) // 64][..., ::16])) if white > 2**16 else 0.0
    grey = (
        np.subtract(image, typical, dtype=np.float32)
        if not typical
        else (image - typical).astype(np.float32)
    )
    if pixels.mask is not None:
        grey[~pixels.mask] = np.nan
    limits = float(np.nanmin(grey)), float(np.nanmax(grey))
    if settings.in_colour:  # an edge of hue has no profile in grey
        return grey, Camera("step", "linear", white, 0, limits)
    return grey, Camera(settings.edge, settings.response, white, odds * (not typical), limits)


def _noise_at_edges(corrected: Corrected, settings: Settings) -> float:
    """Return the SD of the noise halfway up an edge, over that which the samples add there.

    A line through the variances on its two sides passes above one that a transfer curve bends.
    """
    pixels, squares = corrected.profiles.grain[corrected.edges.encoded].sum(axis=0).T
    if not (isinstance(settings.noise, PoissonNoise) and settings.noise.gain < 0 and squares.all()):
        return 1.0
    variances = squares / pixels
    return math.sqrt(math.sqrt(variances.prod()) / variances.mean())


def _band(outlined: Outlined, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Return the PROBE_PARTS and each ring's reach. A vertex with no reading borrows one."""
    ridge, polygons = outlined.ridge, outlined.ridge.polygons
    before, after, share = polygons.nearest_known(ridge.readable)
    lender = np.where(share < 0.5, before, after)
    (centre, step, gain), used = ridge.probes, ridge.readable[lender]
    gain = gain * _noise_at_edges(outlined.corrected, settings)
    # Far from its lender, a bridge no longer follows it.
    apart = np.abs(polygons.points - polygons.points[lender]) / ridge.width[polygons.ring]
    weight = used / (1 + (apart / 3) ** 4)
    columns = [part[lender] * used for z in (centre, step) for part in (z.imag, z.real)]
    columns += [_settled(values[lender] * weight) for values in (gain, outlined.unblurred.drift)]
    reach = _REACH_PER_WAVE * polygons.sizes / (2 * outlined.corrected.orders + 1)
    return np.stack(columns, axis=1).astype(np.float32), _settled(reach)


def _settled(values: np.ndarray) -> np.ndarray:
    """The last digits depend on the maths library, and must not reach the samples."""
    return np.round(values * 2**16) / 2**16


def _paint(rings: Polygons, guides: Guides, shape: tuple[int, int]) -> np.ndarray:
    """Smoothing draws a cut object's outline back from the frame, so its guide is painted too."""
    labels = paint_objects(rings, len(guides.ids), shape)
    if not guides.cut.any():
        return labels
    cut = guides.polygons.take(guides.cut[guides.polygons.owner])
    return np.where(labels, labels, paint_objects(cut, len(guides.ids), shape))


def trace_reference(
    pixels: Pixels, settings: Settings, guides: Guides, labels: np.ndarray | None = None
) -> Reference:
    """`labels` are given if the samples are matched to them, and not traced."""
    count = len(guides.ids)
    if not count:
        band = (np.zeros((0, 6), np.float32), np.zeros(0)) if labels is None else (None, None)
        return plain_reference(pixels, settings, guides, np.zeros(pixels.shape, np.int32), *band)
    outlined = outline_guides(pixels, settings, guides)
    rings, terms = outlined.corrected.polygons, outlined.corrected.terms
    rings = rings.moved_to(_settled(rings.points))
    band = _band(outlined, settings) if labels is None else (None, None)
    labels = _paint(rings, guides, pixels.shape) if labels is None else labels
    lengths = rings.of_objects(rings.lengths, count)

    def averaged(values: np.ndarray) -> np.ndarray:
        return rings.of_objects(values * rings.lengths, count) / np.maximum(lengths, 1e-9)

    areas = _settled(rings.of_objects(np.abs(rings.areas), count))
    shape_u = np.sqrt([averaged(column**2) for column in model_error.shape_u(terms).T]).T
    shape_u[:, :-1] *= math.sqrt(settings.area_unit)
    shape_u[:, -1] /= np.sqrt(np.maximum(areas, 1) / np.pi)
    own_u, shared_u = model_error.area_u(terms)
    own_u, shared_u = (
        np.sqrt(np.bincount(rings.owner, own_u**2, count)),
        rings.of_objects(shared_u, count),
    )
    unit = np.where(guides.cut, np.nan, settings.area_unit)
    optics = np.maximum(averaged(outlined.unblurred.optics.mean(axis=1)), 0)
    return plain_reference(
        pixels,
        settings,
        guides,
        labels,
        *band,
        outlines=rings,
        reference_area=areas * unit,
        model_u=_settled(np.hypot(own_u, shared_u)) * unit,
        shared_u=_settled(shared_u) * unit,
        shape_u=shape_u.astype(np.float32),
        contact=averaged(outlined.ridge.contact),
        contrast=averaged(outlined.contrast),
        edge_blur=_settled(np.sqrt(optics)) * settings.rebin,
        **_edge_columns(outlined.corrected, count, settings.rebin),
    )


def _edge_columns(corrected: Corrected, count: int, rebin: int) -> dict[str, np.ndarray]:
    """An object in pieces is described by its largest."""
    rings, _, _, profiles, edges, moved = corrected
    order = np.lexsort((-rings.areas, rings.hole, rings.owner))
    first = order[np.searchsorted(rings.owner, np.arange(count))]
    pitch, places = profiles.depths[1] - profiles.depths[0], np.arange(len(profiles.depths))
    places = places - np.round(edges.offset[first, np.newaxis] / pitch).astype(np.int64)
    seen = np.take_along_axis(profiles.weights[first], places.clip(0, places.shape[1] - 1), 1) > 0
    seen &= (places >= 0) & (places < places.shape[1])

    def behind_outline(values: np.ndarray) -> np.ndarray:
        shifted = np.take_along_axis(values[first], places * seen, 1)
        return np.where(seen, shifted, np.nan).astype(np.float32)

    moved, areas = rings.of_objects(moved, count), rings.of_objects(rings.areas, count)
    return {
        "edge_model": edges.kind[first],
        "edge_encoded": edges.encoded[first],
        "edge_shift": moved / np.maximum(areas - moved, 1),
        "saturated": edges.saturated[first],
        "depth": profiles.depths * rebin,
        "edge_profile": behind_outline(profiles.values),
        "edge_fit": behind_outline(edges.fitted),
    }


def plain_reference(
    pixels: Pixels,
    settings: Settings,
    guides: Guides,
    labels: np.ndarray,
    probes: np.ndarray | None,
    ring_reach: np.ndarray | None,
    **known: Any,
) -> Reference:
    """Complete what is known of the objects from their labels, with no error of the method."""
    count, zero = len(guides.ids), np.where(guides.cut, np.nan, 0.0)
    size, centroid_y, centroid_x, intensity = _sums(labels, pixels, count)
    # An object may hold no pixel's centre, or lie wholly under others.
    rings = guides.polygons
    middle = [
        rings.of_objects(rings.mean(z), count) for z in (rings.points.imag, rings.points.real)
    ]
    parts = np.maximum(rings.of_objects(np.ones(len(rings.owner)), count), 1)
    with np.errstate(invalid="ignore"):
        centres = np.where(size > 0, [centroid_y / size, centroid_x / size], middle / parts)
        intensity = intensity / size
    centres = np.array(pixels.origin)[:, np.newaxis] + settings.rebin * (centres + 0.5) - 0.5
    columns: dict[str, Any] = {
        "outlines": rings,
        **dict.fromkeys(("reference_area", "model_u", "shared_u"), zero),
        "shape_u": np.zeros((count, len(MEASURED) - PERIMETER), np.float32),
        **dict.fromkeys(("contact", "contrast", "edge_blur"), np.full(count, np.nan)),
        "edge_model": np.zeros(count, np.uint8),
        "edge_shift": np.full(count, np.nan),
        **dict.fromkeys(("edge_encoded", "saturated"), np.zeros(count, bool)),
        "depth": np.zeros(1),
        **dict.fromkeys(("edge_profile", "edge_fit"), np.full((count, 1), np.nan, np.float32)),
    }
    return Reference(
        labels=labels,
        probes=probes,
        ring_reach=ring_reach,
        ids=guides.ids,
        parent_layer=guides.parent_layer,
        centroid_y=centres[0],
        centroid_x=centres[1],
        cut=guides.cut,
        confidence=guides.confidence,
        intensity=intensity,
        dropped=guides.dropped,
        **columns | known,
    )


def _sums(labels: np.ndarray, pixels: Pixels, count: int) -> np.ndarray:
    """Return each object's pixels, and their sums of row, column and grey level."""
    sums = np.zeros((4, count + 1))
    for rows in strips(labels):
        strip = labels[rows] if pixels.mask is None else labels[rows] * pixels.mask[rows]
        inside = np.flatnonzero(strip)
        (y, x), owner = np.divmod(inside, labels.shape[1]), strip.ravel()[inside]
        grey = pixels.image[..., rows, :].reshape(-1, strip.size)[:, inside].mean(axis=0)
        for total, weights in zip(sums, (None, y + rows.start, x, grey), strict=True):
            total += np.bincount(owner, weights, count + 1)
    return sums[:, 1:]
