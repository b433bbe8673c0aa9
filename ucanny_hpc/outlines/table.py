"""Every measure of an object and every figure of a population, defined once.

The store, the summaries, the plots and the help all read these tables.
"""

from typing import NamedTuple


class Definition(NamedTuple):
    title: str
    power: int | None  # of length in its units; None for a count of original pixels
    meaning: str


_INSIDE = "area inside the sub-pixel outline"
_CALIPERS = "distance between parallel lines that touch the outline"
_ELLIPSE = "axis of the ellipse with the same second moments"

MEASURES = {
    "area": Definition("Area", 2, _INSIDE),
    "net_area": Definition("Net area", 2, f"{_INSIDE}, less holes and nested objects"),
    "diameter": Definition("Equivalent diameter", 1, "diameter of the circle of equal area"),
    "perimeter": Definition("Perimeter", 1, "length of the outer outline"),
    "feret_min": Definition("Least Feret diameter", 1, f"least {_CALIPERS}"),
    "feret_max": Definition("Greatest Feret diameter", 1, f"greatest {_CALIPERS}"),
    "major_axis": Definition("Major axis", 1, f"long {_ELLIPSE}"),
    "minor_axis": Definition("Minor axis", 1, f"short {_ELLIPSE}"),
    "aspect_ratio": Definition("Aspect ratio", 0, "least over greatest Feret diameter"),
    "circularity": Definition("Circularity", 0, "4 pi times the area over the perimeter squared"),
    "solidity": Definition("Solidity", 0, "area over that of the convex hull"),
    "pixel_area": Definition("Pixel count", None, "count of region and edge pixels"),
    "region_area": Definition(
        "Pixel count of the holding region", None, "pixel count of the region that holds the object"
    ),
}
COUNTS = tuple(name for name, measure in MEASURES.items() if measure.power is None)
# Those that the setting `measures` can leave out. The others all follow from areas.
SHAPES = (
    *("perimeter", "feret_min", "feret_max", "major_axis", "minor_axis"),
    *("aspect_ratio", "circularity", "solidity"),
)

# What the measuring step gives for one outline, in order.
MEASURED = (
    *("area", "hole_area", "perimeter", "feret_min", "feret_max"),
    *("major_axis", "minor_axis", "solidity"),
)
AREA, HOLE_AREA, PERIMETER, FERET_MIN, FERET_MAX, MAJOR_AXIS, MINOR_AXIS, SOLIDITY = range(8)

# The kinds of edge, in the order of their numbers in a store.
EDGES = {
    "step": "a step",
    "shaded": "a step with shading behind it",
    "sphere": "a sphere",
    "rim": "a bright rim",
}

POPULATION = {
    "object_count": Definition("Objects", 0, "number of objects"),
    "total_area": Definition("Total area", 2, "total area of the objects"),
    "mean_diameter": Definition("Mean diameter", 1, "mean equivalent diameter"),
    "d10": Definition("D10", 1, "10th percentile of the diameters"),
    "d50": Definition("D50", 1, "median of the diameters"),
    "d90": Definition("D90", 1, "90th percentile of the diameters"),
}
