"""Rules for images of two grey levels, where a silhouette says more than the network does.

Those that take `ratings`, which is (confidence and overlap, proposal), change it in place.
"""

import numpy as np

from ucanny_hpc.finding.evidence import share_in
from ucanny_hpc.finding.levels import histogram
from ucanny_hpc.finding.overlaps import best_overlaps
from ucanny_hpc.finding.pyramid import Proposals
from ucanny_hpc.finding.silhouettes import Silhouettes

_MOST_HOLES = 0.3  # of an object's area. With more, it is a shell, and solid.
_WHOLE_SILHOUETTE = 0.85  # IoU
_TWO_LEVELS = 0.88  # separation
_FULL, _CORNERS = 0.98, 4  # of a rectangle's box, and the pixels that smoothing takes from it
_FEWEST_VOIDS = 3  # no letter has as many
_LIKELY = 0.7  # a pierced silhouette with this confidence outranks its own parts
_CONFIDENCE = 0.85  # by rule, and not fitted


def credit_rectangles(proposals: Proposals, ratings: np.ndarray) -> None:
    """Upright rectangles and nothing else are a drawing: a scale bar would have lettering."""
    bodies = proposals.scales[-1]
    whole = bodies.tallies["frame"] == 0
    boxes = np.prod(bodies.boxes[:, 2:] - bodies.boxes[:, :2], axis=1)
    is_full = bodies.tallies["area"] + _CORNERS >= _FULL * boxes
    is_full &= share_in(proposals.silhouettes.holes, bodies) < _MOST_HOLES
    if proposals.silhouettes.separation > _TWO_LEVELS and whole.any() and is_full[whole].all():
        own = ratings[:, -len(whole) :]
        np.maximum(own, _CONFIDENCE * whole, out=own)


def credit_owners(proposals: Proposals, ratings: np.ndarray) -> None:
    """Where the ground shows through a silhouette that holds nothing else, it is the object.

    The network takes such holes for colonies, and their owner for a dish, or else cuts it at them.
    """
    *scales, bodies = proposals.scales
    holes, count = proposals.silhouettes.holes, len(bodies.boxes)
    if proposals.silhouettes.separation < _TWO_LEVELS or not holes.any():
        return
    owners = [bodies.labels_at(scale.places) for scale in scales]
    is_void = [share_in(holes, scale) > 0.5 for scale in scales]
    voids = [
        np.bincount(owner[void & (scale.sharpness > 0.5)], minlength=count + 1)
        for scale, owner, void in zip(scales, owners, is_void, strict=True)
    ]
    owner, parts = np.concatenate(owners), ratings[:, :-count]
    is_body = np.max(voids, axis=0) >= _FEWEST_VOIDS
    is_body[0] = is_body[owner[~np.concatenate(is_void) & (parts[0] > _CONFIDENCE)]] = False
    pierced_share = share_in(holes, bodies)
    is_body[1:] |= (pierced_share > 0) & (ratings[0, -count:] > _LIKELY)
    is_body[1:] &= (pierced_share < _MOST_HOLES) & (bodies.tallies["frame"] == 0)
    parts[:, is_body[owner]] = 0
    ratings[:, -count:] = np.maximum(ratings[:, -count:], _CONFIDENCE * is_body[1:])


def pierced(labels: np.ndarray, silhouettes: Silhouettes) -> np.ndarray:
    """Open the holes in objects that are, but for them, a whole silhouette."""
    if not silhouettes.holes.any():
        return labels
    areas = histogram(labels)
    has_holes = np.bincount(labels[silhouettes.holes], minlength=len(areas)) < _MOST_HOLES * areas
    has_holes[1:] &= best_overlaps(labels, silhouettes.labels)[0] > _WHOLE_SILHOUETTE
    return labels * ~(silhouettes.holes & has_holes[labels])
