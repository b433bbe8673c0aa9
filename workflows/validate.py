"""Do the intervals hold the true values? Prints the tables of docs/validation.md.

    python workflows/validate.py [TABLE ...] [--objects 1000] [--only TEXT] [SETTING=VALUE ...]

Each image is new, and the product is told nothing about it but, in the table `guided`, its rough
guides. The peers need the test extra.
"""

import argparse
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import edge_scenes
import numpy as np
import phantom_conditions as phantoms
from scipy import ndimage

import ucanny_hpc
from ucanny_hpc.images.phantoms import Shape

PEERS = ("Otsu count", "scikit-image contour", "DIPlib")
SHAPES = phantoms.TRUE_MEASURES[1:-1]
FERETS = ("feret_min", "feret_max")
FLAT_COLUMNS = "Shapes | Radius | Blur | Noise"
Found = dict[str, np.ndarray]


class Row(NamedTuple):
    title: str
    draw: Callable[[np.random.Generator], tuple[np.ndarray, list[Shape]]]
    measures: tuple[str, ...] = ()  # besides the area
    settings: dict[str, Any] = {}  # noqa: RUF012
    guided: bool = False
    with_peers: bool = False


def inside(shape: Shape, nested: bool) -> np.ndarray:
    """A pixel of the shape, clear of any shape nested in it."""
    near_rim = 0.15 * shape.centre + 0.85 * shape.vertices[0]
    return np.round(near_rim if nested else shape.centre).astype(int)


def ours(image: np.ndarray, pixels: np.ndarray, measures: tuple[str, ...], settings: dict) -> Found:
    """Return estimate, u, lower and upper of the layer at each pixel; NaN where there is none."""
    with tempfile.TemporaryDirectory() as folder:
        wanted = {"measures": ["area", *measures], "keep_labels": 0} | settings
        data = ucanny_hpc.run(image, Path(folder, "run.zarr"), quiet=True, **wanted)
        layer = data.reference.values[tuple(pixels.T // int(settings.get("rebin", 1)))]
        results = {}
        for measure in ("area", *measures):
            summary = data.ucanny.summary(measure)
            table = np.stack([summary[name] for name in ("estimate", "u", "lower", "upper")], 1)
            table[summary.detection.values < 0.5] = np.nan
            table = np.concatenate([np.full((1, 4), np.nan), table])
            results[measure] = table[np.searchsorted(data.layer.values, layer, "right")]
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


def measure_row(row: Row, objects: int, seed: int, settings: dict[str, Any]) -> Found:
    rng, found = np.random.default_rng([seed, zlib.crc32(row.title.encode())]), defaultdict(list)
    while sum(map(len, found["true area"])) < objects:
        image, shapes = row.draw(rng)
        nested = row.title.startswith("nested")
        pixels = np.array([inside(s, nested and k % 2 == 0) for k, s in enumerate(shapes)])
        given = {"objects": phantoms.rough_guides(shapes, image.shape, rng)} if row.guided else {}
        results = ours(image, pixels, row.measures, row.settings | given | settings)
        if row.with_peers:
            results |= peers(image if image.ndim == 2 else image.mean(axis=2), pixels)
        truth = {"area": np.array([shape.area for shape in shapes])}
        truth = phantoms.true_measures(shapes) if row.measures else truth
        for name, values in (results | {f"true {name}": v for name, v in truth.items()}).items():
            found[name].append(values)
    return {name: np.concatenate(parts) for name, parts in found.items()}


class Score(NamedTuple):
    missed: int
    bias: float
    rms: float
    u: float  # the median
    relative_u: float
    coverage: float


def score(table: np.ndarray, truth: np.ndarray) -> Score:
    """A value that is out by half counts as missed, and a missed one as not covered."""
    estimate, u, lower, upper = table.T
    error = np.where(np.abs(estimate / truth - 1) < 0.5, estimate - truth, np.nan)
    if np.isnan(error).all():
        return Score(len(error), np.nan, np.nan, np.nan, np.nan, 0.0)
    medians = (
        np.nanmedian(values) if np.isfinite(u).any() else np.nan for values in (u, u / truth)
    )
    bias, rms = np.nanmean(error / truth), np.sqrt(np.nanmean(error**2))
    return Score(
        np.isnan(error).sum(), bias, rms, *medians, np.mean((lower <= truth) & (truth <= upper))
    )


def peer_cells(found: Found) -> list[str]:
    if PEERS[0] not in found:
        return [""] * len(PEERS)
    scores = [score(np.outer(found[n], [1, *3 * [np.nan]]), found["true area"]) for n in PEERS]
    most = len(found["true area"]) / 2
    return [f"{s.bias:+.2%} ({s.rms:.1f})" if s.missed < most else "missed" for s in scores]


def flat_cells(found: Found) -> list[str]:
    area = score(found["area"], found["true area"])
    own = f"{area.bias:+.3%}", f"{area.rms:.2f}", f"{area.u / area.rms:.2f}", f"{area.coverage:.1%}"
    return [f"{len(found['area'])}", f"{area.missed}", *own, *peer_cells(found)]


def guided_cells(found: Found) -> list[str]:
    scores = [score(found[name], found[f"true {name}"]) for name in ("area", *SHAPES)]
    return [f"{s.bias:+.2%}, {s.u / s.rms:.1f}, {s.coverage:.1%}" for s in scores]


def instrument_cells(found: Found) -> list[str]:
    area, *ferets = (score(found[name], found[f"true {name}"]) for name in ("area", *FERETS))
    own = f"{area.bias:+.2%} ({area.rms:.1f})", f"{area.relative_u:.2%}", f"{area.coverage:.1%}"
    lengths = [f"{s.bias:+.2%}, {s.coverage:.0%}" for s in ferets]
    return [f"{area.missed}", *own, *lengths, *peer_cells(found)]


def flat_row(condition: phantoms.Condition) -> Row:
    with_peers = condition.group not in ("nested", "hue only")
    return Row(
        str(condition), partial(phantoms.draw, condition), (), condition.settings, False, with_peers
    )


INSTRUMENT_COLUMNS = "Scene | Missed | Bias | Median u | Coverage | `feret_min` | `feret_max`"
TABLES = {
    "flat": (
        [FLAT_COLUMNS, "Objects | Missed | Bias | RMS error | Median u / RMS | Coverage", *PEERS],
        list(map(flat_row, phantoms.CONDITIONS)),
        flat_cells,
    ),
    "guided": (
        [FLAT_COLUMNS, *(f"`{name}`" for name in ("area", *SHAPES))],
        [Row(str(c), partial(phantoms.draw, c), SHAPES, guided=True) for c in phantoms.GUIDED],
        guided_cells,
    ),
    "instruments": (
        [INSTRUMENT_COLUMNS, *PEERS],
        [
            Row(n, partial(edge_scenes.draw, n), FERETS, with_peers=True)
            for n in edge_scenes.INSTRUMENTS
        ],
        instrument_cells,
    ),
    "alone": (
        [INSTRUMENT_COLUMNS, *PEERS],
        [Row(n, partial(edge_scenes.draw, n, per_side=1), FERETS) for n in edge_scenes.ALONE],
        instrument_cells,
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help=f"tables, of {', '.join(TABLES)}, and settings")
    parser.add_argument("--objects", type=int, default=1000, help="at least, in each row")
    parser.add_argument("--only", default="", help="rows that contain this text")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    options = parser.parse_intermixed_args()
    settings = dict(word.split("=", 1) for word in options.words if "=" in word)
    for name in [word for word in options.words if "=" not in word] or TABLES:
        columns, rows, cells = TABLES[name]
        heading = " | ".join(columns)
        print(f"\n| {heading} |\n{'|---' * (heading.count('|') + 1)}|")
        for row in (row for row in rows if options.only in row.title):
            row = row._replace(with_peers=row.with_peers and options.peers)
            found = measure_row(row, options.objects, options.seed, settings)
            print(f"| {row.title} | {' | '.join(cells(found))} |", flush=True)


if __name__ == "__main__":
    main()
