"""Polygons from ImageJ's ROI files and from GeoJSON, in the whole image's pixels."""

import json
import re
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ucanny_hpc.errors import InputError
from ucanny_hpc.finding.guides import check_count
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.parsing import read_text
from ucanny_hpc.settings.limits import MAX_ID

DRAWINGS = (".roi", ".zip", ".geojson", ".json")
_MOST_TWISTED = 0.1  # of a ring's area; a hand that closes a freehand line crosses it a little
_FURTHEST = 2  # image sides from the frame, beyond which no vertex belongs to this image


class Drawn(NamedTuple):
    title: str  # for a message
    names: tuple[Any, ...]  # what might be its id, the likeliest first
    shape: Any  # a shapely geometry, with a pixel's corners at whole numbers


def read_drawing(
    path: Path, size: tuple[int, int], frame: int | None
) -> tuple[Polygons, np.ndarray]:
    """Return the objects, in the order of their ids."""
    import shapely

    try:
        is_imagej = path.suffix.lower() in (".roi", ".zip")
        drawn = list(_read_rois(path, frame) if is_imagej else _read_features(path))
        check_count(len(drawn))
        for title, _, shape in drawn:
            _check_place(title, shape, size)
    except InputError as error:
        raise InputError(f"Cannot use the objects {path}: {error}") from None
    ids = _choose_ids(drawn)
    rings, owners, holes = [], [], []
    for number, index in enumerate(np.argsort(ids)):
        for part in shapely.get_parts(drawn[index].shape):
            for place, ring in enumerate([part.exterior, *part.interiors]):
                rings.append(shapely.get_coordinates(ring)[:-1] @ np.array([1, 1j]) - (0.5 + 0.5j))
                owners.append(number)
                holes.append(place > 0)
    return Polygons.from_rings(rings, owners, holes), np.sort(ids)


def _check_place(title: str, shape: Any, size: tuple[int, int]) -> None:
    (height, width), (left, top, right, bottom) = size, shape.bounds
    beyond = max(-left, -top, right - width, bottom - height)
    if (
        right <= 0
        or bottom <= 0
        or left >= width
        or top >= height
        or beyond > _FURTHEST * max(size)
    ):
        raise InputError(
            f"{title} lies at rows {top:g} to {bottom:g} and columns {left:g} to {right:g}, "
            f"outside the image of {height} x {width} pixels. Give this image's objects, in pixels."
        )


def _choose_ids(drawn: list[Drawn]) -> np.ndarray:
    """Take the first kind of name in which all are different whole numbers, or else the order."""
    for names in zip(*(one.names for one in drawn), strict=True):
        texts = [re.fullmatch(r"\s*(\d{1,10})(\.0)?\s*", str(name)) for name in names]
        ids = np.array([int(text[1]) if text else 0 for text in texts])
        if len(set(ids)) == len(ids) and 0 < ids.min() <= ids.max() <= MAX_ID:
            return ids
    return np.arange(1, len(drawn) + 1)


def _area_of(title: str, corners: Any) -> Any:
    """Return the area inside one ring, unless the ring is broken."""
    import shapely

    try:
        corners = np.array(corners, float)[:, :2]
    except (ValueError, TypeError, IndexError):
        raise InputError(f"{title} is not made of lists of [x, y] points.") from None
    if not np.isfinite(corners).all():
        raise InputError(f"{title} has a coordinate that is not a number.")
    if len(np.unique(corners, axis=0)) < 3:
        raise InputError(f"{title} has fewer than three corners, so it encloses nothing.")
    as_drawn = shapely.Polygon(corners)
    area = shapely.make_valid(as_drawn, method="structure", keep_collapsed=False)
    if not area.area:
        raise InputError(f"{title} encloses nothing: its corners lie on one line.")
    if abs(as_drawn.area / area.area - 1) > _MOST_TWISTED:
        raise InputError(
            f"{title} crosses itself ({shapely.is_valid_reason(as_drawn)}). Redraw it."
        )
    return area


def _read_rois(path: Path, frame: int | None) -> Iterator[Drawn]:
    import roifile
    import shapely

    try:
        rois = roifile.roiread(path)
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    except (ValueError, TypeError, struct.error, zipfile.BadZipFile):
        raise InputError("it is damaged, or holds something other than ImageJ ROIs.") from None
    kinds = roifile.ROI_TYPE
    for roi in rois if isinstance(rois, list) else [rois]:
        title, page = f"the ROI {roi.name!r}", roi.position or max(roi.z_position, roi.t_position)
        if frame is not None and page not in (0, frame + 1):
            continue
        if roi.roitype not in (kinds.POLYGON, kinds.RECT, kinds.OVAL, kinds.FREEHAND, kinds.TRACED):
            raise InputError(
                f"{title} is of the type {roi.roitype.name.lower()}, which encloses nothing. "
                "Delete it, or make it an area."
            )
        rings = roi.coordinates(multi=True)
        if roi.roitype == kinds.OVAL:  # roifile's points are for display, half a pixel inside
            turn = np.linspace(0, 2 * np.pi, 90, endpoint=False)
            unit = (1 + np.stack([np.cos(turn), np.sin(turn)], axis=1)) / 2
            rings = [(roi.left, roi.top) + unit * (roi.right - roi.left, roi.bottom - roi.top)]
        shape = shapely.Polygon()
        for ring in rings:  # by ImageJ's even-odd rule, a ring inside another is a hole
            shape = shape.symmetric_difference(_area_of(title, ring))
        yield Drawn(title, (roi.name,), shape)


def _read_features(path: Path) -> Iterator[Drawn]:
    import shapely

    try:
        document = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"it is not valid JSON ({error}).") from None
    if isinstance(document, dict):
        document = document.get("features", document.get("geometries", [document]))
    if not isinstance(document, list) or not all(isinstance(item, dict) for item in document):
        raise InputError("it is not GeoJSON. Give a FeatureCollection of polygons.")
    for place, feature in enumerate(document, 1):
        title, geometry = f"feature {place}", feature.get("geometry", feature)
        kind = geometry.get("type") if isinstance(geometry, dict) else None
        if kind not in ("Polygon", "MultiPolygon"):
            raise InputError(
                f"{title} is of the type {kind}. Give each a Polygon or a MultiPolygon."
            )
        parts = geometry.get("coordinates")
        parts = [parts] if kind == "Polygon" else parts
        if not (
            parts and isinstance(parts, list) and all(p and isinstance(p, list) for p in parts)
        ):
            raise InputError(f"{title} has no coordinates.")
        areas = [[_area_of(title, ring) for ring in rings] for rings in parts]
        shape = shapely.union_all([outer - shapely.union_all(holes) for outer, *holes in areas])
        if not shape.area:
            raise InputError(f"{title} encloses nothing: its holes fill it.")
        known = feature["properties"] if isinstance(feature.get("properties"), dict) else {}
        yield Drawn(title, (feature.get("id"), *map(known.get, ("id", "label", "name"))), shape)
