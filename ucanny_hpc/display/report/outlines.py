"""The outlines that the page draws, with their bands and the room for their labels."""

from typing import Any

import numpy as np
import shapely
import xarray as xr

from ucanny_hpc.results import shapes

STEPS_IN_A_PIXEL = 100


def drawn_outlines(data: xr.Dataset, areas: xr.Dataset) -> list[dict[str, Any]]:
    """For each row of the summary `areas`: its `rings`, `band` and `label`, in original pixels.

    A ring is its first x and y, and then the differences, in whole steps. The band's half-width is
    that of the area's interval, spread along the outline. A label is x, y and its clear radius.
    """
    layers = areas["layer"].values
    measured = shapes.polygons(data) if "outline_y" in data else {}
    shown = shapes.outlines(data, layers)
    rings = {layer: [outline.points] for layer, outline in shown.items()} | measured
    with np.errstate(divide="ignore", invalid="ignore"):
        spreads = (areas["upper"].values - areas["lower"].values) / 2 / areas["estimate"].values
    drawn: dict[int, dict[str, Any]] = {}
    lines, bands = [], []
    for layer, spread in zip(layers.tolist(), np.nan_to_num(spreads, posinf=0), strict=True):
        own = [ring for ring in rings.get(layer, []) if len(ring) > 2]
        closed = [shapely.linearrings(ring) for ring in own]
        area = abs(sum(map(shapes.signed_area, own)))
        band = spread * area / (sum(ring.length for ring in closed) or 1)
        drawn[layer] = {"rings": list(map(_steps, own)), "band": round(band, 3), "label": None}
        lines += closed
        bands += [band] * len(closed)

    if lines and shown:
        places = np.array([outline.label_position for outline in shown.values()])
        (_, nearest), distances = shapely.STRtree(lines).query_nearest(
            shapely.points(places), return_distance=True, all_matches=False
        )
        labels = np.column_stack([places, distances - np.array(bands)[nearest]]).round(2)
        for layer, label in zip(shown, labels.tolist(), strict=True):
            drawn[layer]["label"] = label
    return list(drawn.values())


def _steps(ring: np.ndarray) -> list[int]:
    whole = np.round(ring * STEPS_IN_A_PIXEL).astype(np.int64)
    whole[1:] -= whole[:-1].copy()
    return whole.ravel().tolist()
