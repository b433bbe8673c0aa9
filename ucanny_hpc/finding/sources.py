"""Chooses between Canny's closed outlines and the network, and gets guides from either."""

from dataclasses import replace

import numpy as np

from ucanny_hpc.errors import InputError
from ucanny_hpc.finding.automatic import resolve_detection, resolve_if_plain, resolve_tracing
from ucanny_hpc.finding.canny import guides_from_edges
from ucanny_hpc.finding.guides import Guides, guides_from_labels
from ucanny_hpc.finding.network import FEWEST_CONTENTS, LEAST_CONFIDENCE, Found
from ucanny_hpc.finding.overlaps import shared_pixels
from ucanny_hpc.finding.pointing import find_at
from ucanny_hpc.finding.rims import without_rims
from ucanny_hpc.finding.search import fill, speck_area
from ucanny_hpc.finding.sighting import sight
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.regions.labelled import find_rim
from ucanny_hpc.settings.inputs import reference_values
from ucanny_hpc.settings.methods import EDGES
from ucanny_hpc.settings.settings import Settings

# In measured pixels. It does not follow an image's contents, so a sweep's images share it.
SIZE_FLOOR = 4
_HINT = 0.1  # the confidence at which the network does not contradict a closed outline
# One closed outline must hold these shares of an object's enclosed pixels, and of all its pixels.
_UNDIVIDED, _ENCLOSED = 0.8, 0.3
_ROUND, _DISH = 0.85, 0.1  # a circularity, and a share of the image


def find_guides(pixels: Pixels, settings: Settings) -> tuple[Settings, Guides, np.ndarray | None]:
    """Return the resolved settings, the guides, and the labels if samples are matched to them."""
    if settings.objects not in ("auto", "network"):
        settings = resolve_detection(pixels, settings)
        guides, labels = guides_from_edges(pixels, settings)
        if settings.method is EDGES:
            return settings, guides, labels
        return settings, without_rims(guides, labels, pixels), None
    settings = fill(settings, min_area=SIZE_FLOOR * settings.rebin**2)
    if settings.points:
        guides = _guides_at_points(pixels, settings)
    else:
        plain = _if_plain(pixels, settings) if settings.objects == "auto" else None
        confidences = (LEAST_CONFIDENCE, _HINT) if plain else (LEAST_CONFIDENCE,)
        found, *hints = sight(pixels, confidences, settings.local_threads)
        if plain:
            resolved, guides, labels = plain
            least = float(settings.min_area) / settings.rebin**2
            if _agree(guides, labels, found, hints.pop(), pixels, least):
                return resolved, without_rims(guides, labels, pixels), None
        guides = guides_from_labels(found.labels, pixels, found.confidence)
    guides = guides.at_least(float(settings.min_area) / settings.rebin**2)
    if not settings.points:
        guides = guides.renumbered()
    return resolve_tracing(pixels, settings.replace(objects="network"), guides), guides, None


def _if_plain(pixels: Pixels, settings: Settings) -> tuple[Settings, Guides, np.ndarray] | None:
    """Return what `edges-once` finds, if the image is plain and none of that is a speck."""
    if not (plain := resolve_if_plain(pixels, settings)):
        return None
    guides, labels = guides_from_edges(pixels, plain)
    speck = speck_area(reference_values(plain)[0], plain) / settings.rebin**2
    return None if guides.at_least(speck).dropped["min_area"] else (plain, guides, labels)


def _guides_at_points(pixels: Pixels, settings: Settings) -> Guides:
    """Each object's id is the number of its point."""
    assert settings.points
    places = []
    for point in settings.points.places:
        y, x = ((np.add(point, 0.5) - pixels.origin) // settings.rebin).astype(int).tolist()
        height, width = pixels.shape
        if not (0 <= y < height and 0 <= x < width and (pixels.mask is None or pixels.mask[y, x])):
            raise InputError(
                f'The point "{point[0]:g},{point[1]:g}" lies outside the image, its crop or its '
                "mask. Give the row first, then the column, in the whole image's pixels."
            )
        places.append((y, x))
    found, numbers = find_at(pixels, places)
    guides = guides_from_labels(found.labels, pixels, found.confidence)
    missed = {"points with no object of their own": len(places) - len(numbers)}
    return replace(guides, ids=numbers[guides.ids - 1], dropped=guides.dropped | missed)


def _agree(
    guides: Guides, layers: np.ndarray, found: Found, hints: Found, pixels: Pixels, least: float
) -> bool:
    """Whether the closed outlines hold the network's objects, and nothing else.

    They do not if they miss or split an object, or if one of them is lettering or a dish.
    """
    root = np.arange(len(guides.ids) + 1)
    parents = np.append(0, guides.parent_layer)
    while parents[root].any():
        root = np.where(parents[root], parents[root], root)
    outermost = root.astype(np.int32)[layers]

    count = len(guides.ids)
    shared = shared_pixels(outermost, found.labels, count, len(found.confidence))
    areas = np.bincount(shared.col, shared.data)
    missed = areas >= least
    missed[0] = missed[found.labels[find_rim(pixels.shape, pixels.mask)]] = False
    enclosed = np.bincount(shared.col, shared.data * (shared.row > 0))
    enough = np.maximum(_UNDIVIDED * enclosed, _ENCLOSED * areas)[shared.col]
    holds = (shared.row > 0) & (shared.col > 0) & (shared.data > enough)
    missed[shared.col[holds]] = False
    of_others = np.isin(shared.col, shared.col[holds]) & ~holds
    chipped = np.bincount(shared.row, shared.data * of_others, count + 1)[1:]

    shared = shared_pixels(outermost, hints.labels, count, len(hints.confidence))
    held = (shared.col > 0) & (2 * shared.data > np.bincount(shared.col, shared.data)[shared.col])
    contents, filled, whole = (
        np.bincount(shared.row, weights, count + 1)[1:]
        for weights in (held, shared.data * (shared.col > 0), shared.data)
    )
    is_object = (2 * filled > whole) | ((contents > 0) & (contents < FEWEST_CONTENTS))
    rings = guides.polygons
    lengths = np.maximum(rings.of_objects(rings.lengths, count), 1)
    roundness = 4 * np.pi * rings.of_objects(rings.areas, count) / lengths**2
    # Noise inside an object can chip a piece off it.
    is_object &= (2 * chipped < whole) | (roundness > _ROUND)
    # The network may pass over a plain ring, but lettering is not all round, and a dish is larger.
    is_object |= (contents == 0) & (roundness > _ROUND) & (whole < _DISH * layers.size)
    return not missed.any() and bool(is_object[(guides.parent_layer == 0) & ~guides.cut].all())
