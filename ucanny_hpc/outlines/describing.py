"""Says which kinds of edge were found, and what they did to the areas."""

import numpy as np

from ucanny_hpc.outlines.table import EDGES
from ucanny_hpc.terminal import count


def edge_names(model: np.ndarray, encoded: np.ndarray) -> np.ndarray:
    """Return each object's model as a word, such as "sphere" or "step+gamma"."""
    names = np.array([[name, f"{name}+gamma"] for name in EDGES])
    return names[np.nan_to_num(model).astype(np.int64), (encoded == 1).astype(np.int64)]


def describe_edges(names: np.ndarray, shift: np.ndarray) -> str:
    """Return a sentence about the objects that have a shift, or nothing if none has."""
    parts = []
    for name in sorted(set(names[np.isfinite(shift)].tolist())):
        own, (kind, _, gamma) = shift[(names == name) & np.isfinite(shift)], name.partition("+")
        camera = " under a camera's transfer curve" * bool(gamma)
        moved = f", which moved their areas by {np.median(own):+.1%}" * bool(own.any())
        parts.append(f"{EDGES[kind]}{camera} in {count(own.size, 'object')}{moved}")
    return f"The edge was taken to be {'; '.join(parts)}." if parts else ""
