"""How well and how fast objects are found with no options, on the images that were set aside.

    python -m benchmarks.detection DATA [--part test] [--objects auto] [--samples 50]

DATA holds particles/ and nuclei/ (NAME.png and NAME_mask.png). Outermost layers are scored by their
measured outlines, holes filled, at IoU > 0.5, among the objects clear of the frame. The peer is
Otsu's threshold plus a watershed, given the better polarity and the better of two marker spacings
for each image.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy import ndimage
from skimage import feature, filters, morphology, segmentation

import ucanny_hpc
from training.scoring import f1_score, judge, whole_labels
from training.splits import KINDS, image_paths, read_pair
from ucanny_hpc.finding.sighting import sight
from ucanny_hpc.images.pixels import Pixels

CONFIDENCE_BINS = (0, 0.6, 0.75, 0.9, 1)


def measure(image: np.ndarray, samples: int, objects: str) -> tuple[np.ndarray, pd.DataFrame]:
    """Return an image of the outermost layers, numbered from 1, and a row for each layer."""
    with tempfile.TemporaryDirectory() as folder:
        options = {"measures": "area", "keep_labels": 0, "quiet": True, "workers": 1}
        result = ucanny_hpc.run(image, folder, samples=samples, objects=objects, **options)
        table = result.ucanny.summary().to_dataframe().assign(confidence=result.confidence.values)
        return outermost_labels(result, table), table


def outermost_labels(result: xr.Dataset, table: pd.DataFrame) -> np.ndarray:
    outermost = np.zeros(len(table) + 1, np.int32)
    for layer, row in table.iterrows():
        is_found = row["detection"] >= 0.5 or row["flags"] == "cut"
        outermost[layer] = outermost[row["parent_layer"]] or layer * is_found
    labels = outermost[result.reference.values]
    for layer, box in enumerate(ndimage.find_objects(labels), 1):
        if box:
            labels[box][ndimage.binary_fill_holes(labels[box] == layer) & (labels[box] == 0)] = (
                layer
            )
    return labels


def watershed(image: np.ndarray, spacing: int) -> np.ndarray:
    """The peer, for bright objects whose centres are at least `spacing` pixels apart."""
    smooth = ndimage.gaussian_filter(image.astype(float), 2)
    inside = morphology.remove_small_objects(smooth > filters.threshold_otsu(smooth), max_size=30)
    inside = morphology.remove_small_holes(inside, max_size=1000)
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(inside), 1)
    peaks = feature.peak_local_max(depth * inside, spacing, exclude_border=False)
    markers = np.zeros(image.shape, int)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    labels = segmentation.watershed(-depth, markers, mask=inside)
    areas = np.bincount(labels.ravel())
    return labels * (areas >= np.median(areas) / 4)[labels]


def score(path: Path, options: argparse.Namespace) -> tuple[dict, pd.DataFrame]:
    """Return an image's scores, and a row for each of its objects that counts."""
    image, truth = read_pair(path)
    labels, table = measure(image, options.samples, options.objects)
    counted, real, wanted = judge(labels, truth)
    unflagged = table.loc[counted, "flags"].values == ""
    peers = (watershed(sign * image, gap) for sign in (1, -1) for gap in (5, 10))
    scores = {
        "name": path.stem,
        "light": np.median(image) > 100,
        "F1": f1_score(labels, truth),
        "peer": max(f1_score(peer, truth) for peer in peers) if options.peer else np.nan,
        "true": wanted,
        "unflagged": unflagged.sum(),
        "right": (unflagged & real).sum(),
    }
    return scores, pd.DataFrame({"confidence": table.loc[counted, "confidence"], "real": real})


def print_scores(name: str, images: pd.DataFrame) -> None:
    right = images["right"].sum()
    print(
        f"{name:12}{len(images):7}{images['F1'].mean():7.3f}{images['F1'].sem():7.3f}"
        f"{images['peer'].mean():6.2f}{right / images['unflagged'].sum():16.1%}"
        f"{right / images['true'].sum():17.1%}",
        flush=True,
    )


def finding_seconds(image: np.ndarray) -> float:
    pixels, times = Pixels(image, None, None, (0, 0), "float32", ""), []
    for _ in range(2):
        start = time.process_time()
        sight(pixels)
        times.append(time.process_time() - start)
    return min(times)


def print_times(paths: list[Path]) -> None:
    """Time the middle 512 x 512 of each image, which is repeated if it is smaller."""
    images = [np.tile(read_pair(path)[0], (2, 2))[:512, :512] for path in paths]
    seconds = [finding_seconds(image) for image in images]
    print(f"\n512 x 512: median {np.median(seconds):.3f} s, slowest {max(seconds):.3f} s")
    for copies in (2, 4):
        large = np.tile(images[np.argmax(seconds)], (copies, copies))
        print(f"the slowest, {copies**2} times over: {finding_seconds(large):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", default="test", choices=("test", "validation"))
    parser.add_argument("--objects", default="auto")
    parser.add_argument("--samples", type=int, default=50)
    parser.add_argument("--peer", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--time", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()

    print(f"{'':12} images     F1  error  peer  unflagged real  found unflagged")
    everything, objects = [], []
    for kind in KINDS:
        paths = image_paths(options.data, kind, options.part)
        paths = [path for path in paths if whole_labels(read_pair(path)[1]).size]
        scores, rows = zip(*(score(path, options) for path in paths), strict=True)
        images = pd.DataFrame(scores)
        print_scores(kind, images)
        if kind == "nuclei":
            print_scores("  stained", images[images["light"]])
        everything += paths
        objects += rows
    table = pd.concat(objects)
    groups = table.groupby(pd.cut(table["confidence"], CONFIDENCE_BINS), observed=True)
    print("\n", groups.mean().round(2).assign(objects=groups.size()))
    if options.time:
        print_times(everything[::3])


if __name__ == "__main__":
    main()
