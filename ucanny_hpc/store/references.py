"""A reference as a case's variables, and back. The store knows objects by their ids."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ucanny_hpc.finding.reference import Reference
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.store.ids import ids_to_numbers, numbers_to_ids
from ucanny_hpc.study.model import Study

# The fields of a Reference that are stored as they are, under their own names.
_AS_THEY_ARE = (
    *("centroid_y", "centroid_x", "cut", "reference_area", "model_u", "shared_u", "shape_u"),
    *("confidence", "contact", "intensity", "contrast", "edge_blur", "probes", "ring_reach"),
    *("edge_model", "edge_encoded", "edge_shift", "saturated", "depth", "edge_profile", "edge_fit"),
)


def _corner(origin: tuple[int, ...], rebin: int) -> complex:
    """Where the centre of the first measured pixel lies in the original image."""
    return complex(*origin[::-1]) + (rebin - 1) / 2 * (1 + 1j)


def reference_values(study: Study) -> dict[str, np.ndarray | None]:
    reference, rebin = study.reference, study.settings.rebin
    outlines, ids = reference.outlines, reference.ids
    points = _corner(study.origin, rebin) + rebin * outlines.points
    return {
        "layer": ids,
        "reference": numbers_to_ids(reference.labels, ids),
        "parent_layer": numbers_to_ids(reference.parent_layer, ids),
        "outline_y": points.imag,
        "outline_x": points.real,
        "ring_layer": ids[outlines.owner],
        "ring_size": outlines.sizes,
        "ring_is_hole": outlines.hole,
        **{name: getattr(reference, name) for name in _AS_THEY_ARE},
    }


def read_reference(
    read: Callable[[str], Any], origin: tuple[int, ...], rebin: int, dropped: dict[str, int]
) -> Reference:
    ids, corner = read("layer"), _corner(origin, rebin)
    y, x = (read("outline_y") - corner.imag) / rebin, (read("outline_x") - corner.real) / rebin
    first = np.append(0, np.cumsum(read("ring_size"), dtype=np.int64))
    owner = np.searchsorted(ids, read("ring_layer"))
    return Reference(
        labels=ids_to_numbers(read("reference"), ids),
        outlines=Polygons(x + 1j * y, first, owner, read("ring_is_hole")),
        ids=ids,
        parent_layer=ids_to_numbers(read("parent_layer"), ids),
        dropped=dropped,
        **{name: read(name) for name in _AS_THEY_ARE},
    )
