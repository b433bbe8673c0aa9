"""Rough outlines that say which objects there are, from any source."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.outlines.contours import find_contours
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.raster import paint_objects
from ucanny_hpc.regions.labelled import find_rim
from ucanny_hpc.settings.limits import MAX_LAYERS

SPECK = 6  # pixels: a smaller hole, or stray part, is a slip of the pen
_NESTED_SHARE = 0.9  # of an object's area, which lies in its parent


@dataclass(frozen=True)
class Guides:
    """Entry k of each column describes the object that owns the rings of number k."""

    polygons: Polygons
    ids: np.ndarray
    parent_layer: np.ndarray  # 1 + the enclosing object's number; 0 for none
    cut: np.ndarray
    confidence: np.ndarray
    dropped: dict[str, int] = field(default_factory=dict)
    on_ridge: bool = False  # they lie on the ridge already, so no other is looked for

    def keeping(self, kept: np.ndarray, reason: str) -> Self:
        """Leave out some objects, and count them under the reason."""
        number, parent = np.append(0, np.cumsum(kept)), self.parent_layer
        while (orphans := (parent > 0) & ~kept[parent - 1]).any():
            parent = np.where(orphans, self.parent_layer[parent - 1], parent)
        polygons = self.polygons.take(kept[self.polygons.owner])
        return replace(
            self,
            polygons=replace(polygons, owner=number[polygons.owner]),
            ids=self.ids[kept],
            parent_layer=number[parent[kept]].astype(np.int32),
            cut=self.cut[kept],
            confidence=self.confidence[kept],
            dropped=self.dropped | {reason: int(np.count_nonzero(~kept))},
        )

    def renumbered(self) -> Self:
        return replace(self, ids=np.arange(1, len(self.ids) + 1, dtype=np.int32))

    def at_least(self, area: float) -> Self:
        areas = self.polygons.of_objects(self.polygons.areas, len(self.ids))
        return self.keeping(areas >= area, "min_area")


def check_count(objects: int) -> None:
    if objects > MAX_LAYERS:
        raise InputError(
            f"The image has {objects:,} layers, over the limit of {MAX_LAYERS:,}. If most are "
            "noise, raise the thresholds, sigma or min_area; otherwise crop it."
        )


def outline_labels(labels: np.ndarray) -> Polygons:
    """Return the rings of labels 1, 2, ..., less specks and the holes that other objects fill."""
    polygons = find_contours(labels)
    largest = np.zeros(labels.max(initial=0))
    np.maximum.at(largest, polygons.owner, polygons.areas)
    kept = polygons.areas >= np.where(
        polygons.hole, SPECK, np.minimum(largest, SPECK)[polygons.owner]
    )
    if (holes := np.flatnonzero(polygons.hole & kept)).size:
        rings = replace(polygons.take(holes), owner=np.arange(holes.size), hole=~kept[holes])
        inside = paint_objects(rings, holes.size, labels.shape)
        empty, full = (
            np.bincount(inside[at], minlength=holes.size + 1) for at in (labels == 0, labels > 0)
        )
        kept[holes] = (empty > full)[1:]
    return polygons.take(kept)


def guides_from_labels(labels: np.ndarray, pixels: Pixels, confidence: np.ndarray) -> Guides:
    """Take a label image of the measured pixels, with the labels 1 to len(confidence)."""
    ids = np.arange(1, len(confidence) + 1)
    return guides_from_polygons(outline_labels(labels), pixels, ids, confidence)


def guides_from_polygons(
    polygons: Polygons, pixels: Pixels, ids: np.ndarray, confidence: np.ndarray
) -> Guides:
    """Find which objects are nested and which cut, and leave out those that are not measured."""
    check_count(len(ids))
    height, width = pixels.shape
    parents, polygons = _find_parents(polygons, len(ids)), polygons.resampled(0.7)
    inner = np.round(polygons.points - 0.5 * polygons.normals)
    y, x = inner.imag.clip(0, height - 1).astype(int), inner.real.clip(0, width - 1).astype(int)
    measured = inner == x + 1j * y
    if pixels.mask is not None:
        measured &= pixels.mask[y, x]
    reached, seen = (
        polygons.of_objects(polygons.total(flags), len(ids)) > 0
        for flags in (~measured | find_rim(pixels.shape, pixels.mask)[y, x], measured)
    )
    points = polygons.points
    within = points.real.clip(-0.5, width - 0.5) + 1j * points.imag.clip(-0.5, height - 0.5)
    guides = Guides(polygons.moved_to(within), ids.astype(np.int32), parents, reached, confidence)
    return guides if seen.all() else guides.keeping(seen, "crop or mask")


def _find_parents(polygons: Polygons, count: int) -> np.ndarray:
    """An object's parent is the smallest that holds nearly all of it, and not in a hole."""
    import shapely

    parents = np.zeros(count, np.int32)
    if not len(polygons.owner):
        return parents
    corners = np.stack([polygons.points.real, polygons.points.imag], axis=1)
    rings = shapely.polygons(shapely.linearrings(corners, indices=polygons.ring))
    outer, owner = np.flatnonzero(~polygons.hole), polygons.owner
    inner, around = shapely.STRtree(rings).query(shapely.point_on_surface(rings[outer]), "within")
    inner = outer[inner]
    larger = (polygons.areas[around] > polygons.areas[inner]) & (owner[around] != owner[inner])
    inner, around = inner[larger], around[larger]
    # Smallest first. Whatever is outside the smallest ring round an object can be no closer.
    for ring, other in sorted(zip(inner, around, strict=True), key=lambda p: polygons.areas[p[1]]):
        if not parents[owner[ring]]:
            shared = shapely.intersection(*shapely.make_valid(rings[[ring, other]])).area
            if shared > _NESTED_SHARE * polygons.areas[ring]:
                parents[owner[ring]] = -1 if polygons.hole[other] else owner[other] + 1
    areas = np.append(np.inf, polygons.of_objects(polygons.areas, count))
    return np.where((parents > 0) & (areas[parents] > areas[1:]), parents, 0).astype(np.int32)
