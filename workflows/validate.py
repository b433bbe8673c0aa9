"""Do the intervals hold the true area? Prints the tables of docs/validation.md.

    python workflows/validate.py [--objects 1000] [--only GROUP] [--no-peers] [SETTING=VALUE ...]

Each image is new, and the product is told nothing about it. The peers need the test extra.
"""

import argparse
import tempfile
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from phantom_conditions import CONDITIONS, Condition, draw
from scipy import ndimage

import ucanny_hpc
from ucanny_hpc.images.phantoms import Shape

PEERS = ("Otsu count", "scikit-image contour", "DIPlib")
COLUMNS = "Shapes | Radius | Blur | Noise"


def inside(shape: Shape, nested: bool) -> np.ndarray:
    """A pixel of the shape, clear of any shape nested in it."""
    near_rim = 0.15 * shape.centre + 0.85 * shape.vertices[0]
    return np.round(near_rim if nested else shape.centre).astype(int)


def ours(image: np.ndarray, pixels: np.ndarray, settings: dict[str, Any]) -> dict[str, np.ndarray]:
    """Return estimate, u, lower and upper of the layer at each pixel; NaN where there is none."""
    with tempfile.TemporaryDirectory() as folder:
        data = ucanny_hpc.run(image, Path(folder, "run.zarr"), quiet=True, **settings)
        layer = data.reference.values[tuple(pixels.T // int(settings.get("rebin", 1)))]
        results = {}
        for measure in ("area", "pixel_area"):
            summary = data.ucanny.summary(measure)
            table = np.stack([summary[name] for name in ("estimate", "u", "lower", "upper")], 1)
            table[summary.detection.values < 0.5] = np.nan
            results[measure] = np.concatenate([np.full((1, 4), np.nan), table])[layer]
        return results


def peers(image: np.ndarray, pixels: np.ndarray) -> dict[str, np.ndarray]:
    """Areas above Otsu's threshold of the lightly smoothed image, in three usual ways."""
    import diplib
    from skimage import filters, measure

    grey = ndimage.gaussian_filter(image.astype(float), 1)
    grey *= 1 if grey[tuple(pixels.T)].mean() > np.median(grey) else -1
    level = filters.threshold_otsu(grey)
    labels, count = ndimage.label(ndimage.binary_fill_holes(grey > level))
    areas = np.full((3, count + 1), np.nan)
    areas[0, 1:] = np.bincount(labels.ravel())[1:]
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        window = tuple(slice(max(side.start - 2, 0), side.stop + 2) for side in box)
        contour = max(measure.find_contours(grey[window], level), key=len)
        areas[1, number] = Shape(contour).area
    # DIPlib's way to a precise area: sum a softly clipped image over a little more than the object.
    span = (grey[grey > level].mean() - grey[grey <= level].mean()) / 2
    soft = (diplib.ErfClip(grey, level, span, "range") - level) / span + 0.5
    around = diplib.GrowRegions(labels.astype(np.uint32), None, -1, 3)
    areas[2, 1:] = np.asarray(diplib.MeasurementTool.Measure(around, soft, ["Mass"]))[:, 0]
    return dict(zip(PEERS, areas[:, labels[tuple(pixels.T)]], strict=True))


def measure_condition(
    condition: Condition, objects: int, seed: int, with_peers: bool, settings: dict[str, Any]
) -> dict[str, np.ndarray]:
    rng = np.random.default_rng([seed, zlib.crc32(str(condition).encode())])
    found = defaultdict(list)
    while sum(map(len, found["truth"])) < objects:
        image, shapes = draw(condition, rng)
        nested = condition.group == "nested"
        pixels = np.array([inside(s, nested and k % 2 == 0) for k, s in enumerate(shapes)])
        results = ours(image, pixels, condition.settings | settings)
        results |= peers(image, pixels) if with_peers and image.ndim == 2 and not nested else {}
        for name, values in (results | {"truth": [shape.area for shape in shapes]}).items():
            found[name].append(values)
    return {name: np.concatenate(parts) for name, parts in found.items()}


def relative_error(estimate: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """NaN for a missed object, which one that is out by half is too."""
    error = estimate / truth - 1
    return np.where(np.abs(error) < 0.5, error, np.nan)


def coverage(table: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean((table[:, 2] <= truth) & (truth <= table[:, 3])))


def own_row(found: dict[str, np.ndarray]) -> list[str]:
    truth, (estimate, u, *_) = found["truth"], found["area"].T
    error = relative_error(estimate, truth)
    rms = np.sqrt(np.nanmean((error * truth) ** 2))
    return [
        f"{len(truth)}",
        f"{np.isnan(error).sum()}",
        f"{np.nanmean(error):+.3%}",
        f"{rms:.2f}",
        f"{np.nanmedian(u) / rms:.2f}",
        f"{coverage(found['area'], truth):.1%}",
    ]


def peer_row(found: dict[str, np.ndarray]) -> list[str]:
    truth, counted = found["truth"], found["pixel_area"]
    errors = [relative_error(v, truth) for v in (counted[:, 0], *(found[name] for name in PEERS))]
    cells = [
        f"{np.nanmean(error):+.2%} ({np.sqrt(np.nanmean((error * truth) ** 2)):.1f})"
        if np.isfinite(error).mean() > 0.5
        else "missed"
        for error in errors
    ]
    return [f"{coverage(counted, truth):.1%}", *cells]


def heading(*names: str) -> str:
    columns = [*COLUMNS.split(" | "), *names]
    return f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", metavar="SETTING=VALUE")
    parser.add_argument("--objects", type=int, default=1000, help="at least, in each condition")
    parser.add_argument("--only", default="", help="conditions whose row contains this text")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    options = parser.parse_args()
    settings = dict(setting.split("=", 1) for setting in options.settings)

    print(heading("Objects", "Missed", "Bias", "RMS error", "Median u / RMS", "Coverage"))
    beside = []
    for condition in (c for c in CONDITIONS if options.only in str(c)):
        found = measure_condition(condition, options.objects, options.seed, options.peers, settings)
        print(f"| {condition} | {' | '.join(own_row(found))} |", flush=True)
        if PEERS[0] in found:
            beside.append(f"| {condition} | {' | '.join(peer_row(found))} |")
    if beside:
        print("", heading("`pixel_area` coverage", "`pixel_area`", *PEERS), *beside, sep="\n")


if __name__ == "__main__":
    main()
