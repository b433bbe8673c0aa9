"""An image's measured outlines, as files for QuPath, Fiji and napari."""

import io
import json
import zipfile
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ucanny_hpc.results.shapes import signed_area
from ucanny_hpc.settings.folders import OWN_MARK

CORNER = 0.5  # ImageJ and GeoJSON count from a pixel's corner, and a store from its centre
DECIMALS = 4
MOVE_TO, LINE_TO, CLOSE = 0, 1, 4  # in the path of an ImageJ shape
LONGEST_COMMENT = 2**16 - 1  # of a zip archive


class Drawing(NamedTuple):
    rings: dict[int, list[np.ndarray]]  # by id, as `shapes.polygons` gives them
    measure: Callable[[], pd.DataFrame]  # gives numbers, by id
    shape: tuple[int, int]  # of the whole image
    record: dict[str, Any]  # where it is from, and what was left out


def to_geojson(drawing: Drawing) -> bytes:
    numbers = drawing.measure().to_dict("index")
    features = [
        {
            "type": "Feature",
            "id": layer,
            "geometry": _geometry(rings),
            "properties": {
                "objectType": "annotation",
                "name": str(layer),  # QuPath replaces the id, and keeps this
                "measurements": {k: v for k, v in numbers[layer].items() if np.isfinite(v)},
            },
        }
        for layer, rings in drawing.rings.items()
    ]
    return json.dumps(
        {"type": "FeatureCollection", **drawing.record, "features": features}
    ).encode()


def _geometry(rings: list[np.ndarray]) -> dict[str, Any]:
    import shapely

    shape = shapely.Polygon()
    for ring in sorted(rings, key=lambda ring: -abs(signed_area(ring))):
        # An outline may cross itself in a small loop, which makes a polygon invalid.
        drawn = shapely.Polygon((ring + CORNER).round(DECIMALS))
        parts = shapely.get_parts(shapely.make_valid(drawn, method="structure"))
        inside = max(parts, key=shapely.area)
        shape = shape | inside if signed_area(ring) >= 0 else shape - inside
    return shapely.geometry.mapping(shapely.orient_polygons(shape))


def to_rois(drawing: Drawing) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = json.dumps(drawing.record).encode()[:LONGEST_COMMENT]
        for layer, rings in drawing.rings.items():
            archive.writestr(f"{layer}.roi", _roi(str(layer), [ring + CORNER for ring in rings]))
    return content.getvalue()


def _roi(name: str, rings: list[np.ndarray]) -> bytes:
    from roifile import ROI_TYPE, ImagejRoi

    roi = ImagejRoi.frompoints(np.vstack(rings), name=name)
    roi.roitype = ROI_TYPE.POLYGON
    if len(rings) > 1:
        path = []
        for ring in rings:
            steps = np.column_stack([np.full(len(ring), LINE_TO), ring])
            steps[0, 0] = MOVE_TO
            path += [*steps.ravel(), CLOSE]
        box = {side: getattr(roi, side) for side in ("top", "left", "bottom", "right")}
        roi = ImagejRoi(roitype=ROI_TYPE.RECT, name=name, shape_roi_size=len(path), **box)
        roi.multi_coordinates = np.array(path, np.float32)
    return roi.tobytes()


def to_labels(drawing: Drawing) -> bytes:
    import tifffile

    from ucanny_hpc.outlines.polygons import Polygons
    from ucanny_hpc.outlines.raster import LabelImage

    owned = [(k, ring) for k, rings in enumerate(drawing.rings.values()) for ring in rings]
    polygons = Polygons.from_rings(
        [ring @ np.array([1, 1j]) for _, ring in owned],
        [owner for owner, _ in owned],
        [signed_area(ring) < 0 for _, ring in owned],
    )
    ids = np.array(list(drawing.rings), np.int64)
    labels = LabelImage(polygons, ids, drawing.shape)[:]
    content = io.BytesIO()
    tifffile.imwrite(
        content,
        labels.astype(np.promote_types(np.uint16, np.min_scalar_type(ids.max(initial=0)))),
        photometric="minisblack",
        compression="zlib",
        description=json.dumps({"software": OWN_MARK, **drawing.record}),
        metadata=None,
    )
    return content.getvalue()
